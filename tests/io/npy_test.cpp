#include <fmt/format.h>

#include <numeric>

#include "support/arrays.hpp"
#include "support/files.hpp"

namespace systole::testing {
namespace {

using namespace std::string_literals;

/// Made by tests/data/numpy/make.py.
class Npy : public ::testing::Test {
 protected:
  Array load(const std::string& bytes) const { return io::load_npy(folder_.write(path_, bytes)); }

  Array load(const std::string& dict, const std::string& data) const {
    return load("\x93NUMPY\1\0"s + static_cast<char>(dict.size() % 256) +
                static_cast<char>(dict.size() / 256) + dict + data);
  }

  Array load(const std::string& descriptor, const std::string& shape,
             const std::string& data) const {
    return load(
        fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({})}}", descriptor, shape),
        data);
  }

  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_.path() / "x.npy";
};

TEST_F(Npy, ReadsEveryVersionAndOrderThatNumPyWrites) {
  std::vector<double> counting(24);
  std::iota(counting.begin(), counting.end(), 0);
  for (const std::string name :
       {"plain", "fortran", "big_endian_fortran", "version_2", "version_3"})
    EXPECT_TRUE(is(io::load_npy(from_numpy(name + ".npy")), "i32[2,3,4]", counting)) << name;
  EXPECT_TRUE(is(io::load_npy(from_numpy("bfloat16.npy")), "bf16[2]", {1.5, -100}));
}

TEST_F(Npy, WritesTheVeryBytesThatNumPyDoes) {
  for (const char* name : {"plain.npy", "bfloat16.npy"}) {
    io::save_npy(path_, io::load_npy(from_numpy(name)));
    EXPECT_EQ(read_file(path_), read_file(from_numpy(name)));
  }
}

TEST_F(Npy, EmptyAndScalarArraysReadBack) {
  for (const Array& x : {zeros({0}), zeros({0, 3}), zeros({2, 0, 4}), array(0.1), array(true)}) {
    io::save_npy(path_, x);
    EXPECT_TRUE(agree(io::load_npy(path_), x));
  }
  EXPECT_TRUE(
      is(load("{'descr':'<f4','fortran_order':True,'shape':(2,0,4)}", ""), "f32[2,0,4]", {}));
  EXPECT_TRUE(is(load("{'descr':'|u1','fortran_order':True,'shape':()}", "\7"), "u8[]", {7}));
}

TEST_F(Npy, ReadsHeadersAsOtherWritersSpellThem) {
  for (const char* dict :
       {"{'descr': '<i2', 'fortran_order': False, 'shape': (1L, 2L), }",
        R"({"shape":(1,2,),"fortran_order":False,"descr":"=i2"})",
        " {\t'descr' : 'i2' ,\r\n'fortran_order' : True , 'shape' : ( 1 , 2 ) }\n"}) {
    EXPECT_TRUE(is(load(dict, "\1\0\0\1"s), "i16[1,2]", {1, 256})) << dict;
  }
}

TEST_F(Npy, AnyByteButZeroIsTrue) {
  const Array mask = load("|b1", "4,", "\0\1\2\xff"s);
  io::save_npy(path_, mask);
  EXPECT_TRUE(read_file(path_).ends_with("\n\0\1\1\1"s));
}

TEST_F(Npy, RefusesWhatIsNotNumbers) {
  EXPECT_ERROR("pickled Python objects", io::load_npy(from_numpy("objects.npy")));
  EXPECT_ERROR("it holds strings (dtype \"<U3\")", io::load_npy(from_numpy("strings.npy")));
  EXPECT_ERROR("it has a structured dtype", io::load_npy(from_numpy("structured.npy")));
  EXPECT_ERROR("it holds times (dtype \"<M8[ns]\")", load("<M8[ns]", "0,", ""));
  EXPECT_ERROR("its dtype \"<f16\" is not supported", load("<f16", "0,", ""));
  EXPECT_ERROR("its dtype \"\" is not supported", load("", "0,", ""));
}

TEST_F(Npy, RefusesAShapeThatDisagreesWithItsBytes) {
  EXPECT_ERROR("it is cut short: f32[1000,1000] takes 4000000 bytes, but 4 follow the header",
               load("<f4", "1000, 1000", "1234"));
  EXPECT_ERROR("it is cut short", load("<c16", "16777216, 16777216", "1234"));
  EXPECT_ERROR("it has trailing bytes: u8[3] takes 3 bytes, but 4", load("|u1", "3,", "1234"));
  EXPECT_ERROR("at most 2^48 elements", load("|u1", "4294967296, 4294967296", ""));
  EXPECT_ERROR("cannot be negative", load("|u1", "-2, -2", "1234"));
  EXPECT_ERROR("a whole number below 2^63", load("|u1", "18446744073709551620,", "1234"));
  EXPECT_ERROR("over 64 axes", load("|u1", fmt::format("{}", fmt::join(Shape(65, 1), ",")), "1"));
}

TEST_F(Npy, RefusesAMalformedHeader) {
  EXPECT_ERROR("it is empty", load(""));
  EXPECT_ERROR("it is not an npy file", load("1,2,3\n4,5,6\n"));
  EXPECT_ERROR("it is of version 4.0", load("\x93NUMPY\4\0\0\0\0\0"s));
  EXPECT_ERROR("its header claims 4294967295 bytes", load("\x93NUMPY\2\0\xff\xff\xff\xff"s));
  EXPECT_ERROR("cut short inside its header", load("\x93NUMPY\1\0\xff\xff{"s));
  EXPECT_ERROR("needs the keys descr, fortran_order and shape", load("{'shape': ()}", ""));
  EXPECT_ERROR("\"shape\" appears twice", load("{'shape': (), 'shape': ()}", ""));
  EXPECT_ERROR("unknown key \"code\"", load("{'code': exit()}", ""));
  EXPECT_ERROR("expected True or False at \"1}\"", load("{'fortran_order': 1}", ""));
  EXPECT_ERROR("expected a quoted string", load("{'descr", ""));
  EXPECT_ERROR("expected its end", load("{} {}", ""));
}

TEST_F(Npy, EachLoaderPointsToTheRightOne) {
  EXPECT_ERROR("use load_npz", io::load_npy(from_numpy("stored.npz")));
  EXPECT_ERROR("use load_safetensors", io::load_npy(from_numpy("small.safetensors")));
  EXPECT_ERROR("use load_safetensors", io::load_npz(from_numpy("small.safetensors")));
  EXPECT_ERROR("use load_npy", io::load_npz(from_numpy("plain.npy")));
  EXPECT_ERROR("use load_npy", io::load_safetensors(from_numpy("plain.npy")));
  EXPECT_ERROR("git lfs pull", load("version https://git-lfs.github.com/spec/v1\n"));
  EXPECT_ERROR("gzip", load("\x1f\x8b\x08\0\0\0\0\0"s));
}

TEST_F(Npy, AFailedSaveLeavesTheOldFile) {
  folder_.write(path_, "old");
  EXPECT_ERROR("save_npy: the array holds nothing", io::save_npy(path_, Array()));
  EXPECT_ERROR("NumPy takes at most 64 axes, got 65",
               io::save_npy(path_, array({1}, Shape(65, 1))));
  EXPECT_EQ(read_file(path_), "old");
}

}  // namespace
}  // namespace systole::testing
