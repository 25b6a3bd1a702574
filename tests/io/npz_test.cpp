#include <sys/resource.h>

#include <csignal>
#include <future>

#include "io/npy_format.hpp"
#include "support/arrays.hpp"
#include "support/files.hpp"

namespace systole::testing {
namespace {

using namespace std::string_literals;
using Named = std::map<std::string, Array>;

std::string field(std::uint64_t value, std::size_t bytes) {
  return {reinterpret_cast<const char*>(&value), bytes};
}

std::string npy_of(std::int64_t claimed, std::size_t bytes) {
  return detail::io::npy_header({u8, {claimed}}) + std::string(bytes, '\7');
}

std::uint32_t crc_of(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1) * 0xedb88320;
  }
  return ~crc;
}

/// A member of a zip file. It starts out honest.
struct Member {
  Member(std::string called, const std::string& content, bool deflate = false)
      : name(std::move(called)),
        data(content),
        method(deflate ? 8 : 0),
        crc(crc_of(content)),
        bytes(content.size()) {
    // One last block of deflate, of the kind that holds its bytes as they are.
    if (deflate) data = '\1' + field(bytes, 2) + field(~bytes, 2) + content;
    packed_bytes = data.size();
  }
  std::string name, data;
  std::uint64_t flags = 0, method, crc, bytes, packed_bytes = 0;
};

std::string zip_of(const std::vector<Member>& members) {
  std::string file, directory;
  for (const Member& m : members) {
    directory += "PK\1\2" + field(0, 4) + field(m.flags, 2) + field(m.method, 2) + field(0, 4) +
                 field(m.crc, 4) + field(UINT64_MAX, 8) + field(m.name.size(), 2) + field(20, 2) +
                 std::string(10, '\0') + field(file.size(), 4) + m.name + field(1, 2) +
                 field(16, 2) + field(m.bytes, 8) + field(m.packed_bytes, 8);
    file += "PK\3\4" + std::string(22, '\0') + field(m.name.size(), 4) + m.name + m.data;
  }
  return file + directory + "PK\5\6" + field(0, 4) + field(members.size(), 2) +
         field(members.size(), 2) + field(directory.size(), 4) + field(file.size(), 4) +
         field(0, 2);
}

class Npz : public ::testing::Test {
 protected:
  Named load(const std::string& bytes, const io::NpzOptions& options = {}) const {
    return io::NpzFile(folder_.write(path_, bytes), options).load();
  }

  /// Loads a file of one member, x.npy, after `lie` has changed it.
  template <class F>
  Named load_lie(const std::string& content, bool deflate, const F& lie) const {
    Member member("x.npy", content, deflate);
    lie(member);
    return load(zip_of({member}), {.max_bytes = UINT64_MAX});
  }

  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_.path() / "tree.npz";
};

void expect_every_dtype(const Named& arrays) {
  const std::map<std::string, std::string> reals{
      {"i1", "i8"},  {"i2", "i16"}, {"i4", "i32"}, {"i8", "i64"}, {"u1", "u8"}, {"u2", "u16"},
      {"u4", "u32"}, {"u8", "u64"}, {"f2", "f16"}, {"f4", "f32"}, {"f8", "f64"}};
  EXPECT_EQ(arrays.size(), 14);
  for (const auto& [code, dtype] : reals)
    EXPECT_TRUE(is(arrays.at(code), dtype + "[2,3]", {0, 1, 2, 3, 4, 5}));
  EXPECT_TRUE(is(arrays.at("b1"), "bool[2,3]", {0, 1, 1, 1, 1, 1}));
  for (const auto& [code, dtype] : {std::pair("c8", c64), std::pair("c16", c128)}) {
    EXPECT_EQ(arrays.at(code).dtype(), dtype);
    EXPECT_EQ(arrays.at(code).to_vector<std::complex<double>>().at(5), std::complex(5.0, -10.0));
  }
}

TEST_F(Npz, ReadsEveryDTypeStoredOrDeflatedInEitherByteOrder) {
  expect_every_dtype(io::load_npz(from_numpy("stored.npz")));
  expect_every_dtype(io::load_npz(from_numpy("deflated_big_endian.npz")));
}

TEST_F(Npz, InflatesAMemberOfManyChunks) {
  const auto values = io::load_npz(from_numpy("long.npz")).at("x").to_vector<int>();
  ASSERT_EQ(values.size(), 100'000);
  for (std::size_t i = 0; i < values.size(); ++i) ASSERT_EQ(values[i], i % 7);
}

TEST_F(Npz, AMemberThatIsNotNumbersSpoilsOnlyItself) {
  const io::NpzFile file(from_numpy("piped.npz"));
  EXPECT_EQ(file.names(), (std::vector<std::string>{"x", "labels"}));
  EXPECT_EQ(file.load(Array(), "x").to_vector<int>().at(23), 23);
  EXPECT_ERROR("piped.npz\": member \"labels.npy\": it holds strings", file.load());
}

TEST_F(Npz, TreesReadBack) {
  io::save_npz(path_, io::load_npz(from_numpy("stored.npz")));
  expect_every_dtype(io::load_npz(path_));

  const std::vector<nn::Linear> layers{{zeros({2, 0, 4}), array(0.5)}, {zeros({0}), array({1, 2})}};
  io::save_npz(path_, layers);
  EXPECT_TRUE(agree(io::load_npz(path_, layers), layers));
  EXPECT_TRUE(agree(io::NpzFile(path_).load(nn::Linear{Array(), Array()}, "1"), layers[1]));
  EXPECT_ERROR("has \"1.bias\" as i32[2], but the tree has it as f64[]",
               io::NpzFile(path_).load(array(0.5), "1.bias"));

  io::save_npz(path_, Named{{"x", array(1)}, {"x.mean", array(2)}});
  EXPECT_TRUE(is(io::NpzFile(path_).load(Array(), "x"), "i32[]", {1}));
  io::save_npz(path_, Named{});
  EXPECT_TRUE(io::load_npz(path_).empty());
}

TEST_F(Npz, UnzipFindsNumPysOwnBytesInWhatWeWrite) {
  io::save_npz(path_, Named{{"a", array(1)}, {"b", io::load_npy(from_numpy("plain.npy"))}});
  const std::string command =
      "unzip -q '" + path_.string() + "' -d '" + folder_.path().string() + "'";
  ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
  EXPECT_EQ(read_file(folder_.path() / "b.npy"), read_file(from_numpy("plain.npy")));
}

TEST_F(Npz, AFailedSaveLeavesTheOldFile) {
  folder_.write(path_, "old");
  const Array x = array(1);
  EXPECT_ERROR("must be valid UTF-8", io::save_npz(path_, Named{{"\xff", x}}));
  EXPECT_ERROR("is reserved", io::save_npz(path_, Named{{"__fixed__", x}}));
  EXPECT_ERROR("without NUL", io::save_npz(path_, Named{{"a\0b"s, x}}));
  EXPECT_ERROR("over 65531 bytes", io::save_npz(path_, Named{{std::string(65532, 'a'), x}}));
  const std::map<std::string, Named> clash{{"a", {{"b.c", x}}}, {"a.b", {{"c", x}}}};
  EXPECT_ERROR("two arrays are named \"a.b.c\"", io::save_npz(path_, clash));
  EXPECT_ERROR("at most 64 axes", io::save_npz(path_, std::pair(x, array({1}, Shape(65, 1)))));
  EXPECT_EQ(read_file(path_), "old");
}

TEST_F(Npz, AFullDiskLeavesTheOldFile) {
  folder_.write(path_, "old");
  const Array x = array(std::vector<float>(50'000), {50'000});
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100'000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_ERROR("tree.npz\": File too large", io::save_npz(path_, x));
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(read_file(path_), "old");
}

TEST_F(Npz, AnOpenFileOutlastsASaveAndServesManyThreads) {
  const Array x = arange(100'000);
  io::save_npz(path_, x);
  const io::NpzFile file(path_);
  io::save_npz(path_, array(1));
  std::vector<std::future<Array>> loads(8);
  for (auto& each : loads)
    each = std::async(std::launch::async, [&] { return file.load(Array()); });
  for (auto& each : loads) EXPECT_EQ(each.get().to_vector<int>(), x.to_vector<int>());
}

TEST_F(Npz, SkipsFoldersAndAComment) {
  std::string bytes = zip_of(
      {{"d/", ""}, {"d/.DS_Store", "?"}, {"__MACOSX/d/._x.npy", "?"}, {"d/x.npy", npy_of(1, 1)}});
  bytes.replace(bytes.size() - 2, 2, field(4, 2) + "PK\5\6");
  EXPECT_TRUE(agree(load(bytes), Named{{"d/x", array<std::uint8_t>({7})}}));
}

TEST_F(Npz, RefusesSizesThatLieWithoutAllocatingThem) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 47;
  const std::string content = npy_of(kHuge, 100);
  const auto as_header_says = [](Member& m) { m.bytes += kHuge - 100; };
  for (const bool deflate : {false, true}) {
    EXPECT_ERROR(deflate ? "it claims 140737488355456 bytes, but holds 228" : "it is damaged",
                 load_lie(content, deflate, as_header_says));
    EXPECT_ERROR("it is cut short", load_lie(content, deflate, [](Member&) {}));
    EXPECT_ERROR("\"x.npy\": it is damaged", load_lie(content, deflate, [](Member& m) {
                   m.bytes = m.packed_bytes = UINT64_MAX;
                 }));
  }
  EXPECT_ERROR("it claims 129 bytes, but holds more",
               load_lie(npy_of(1, 60'000), true, [](Member& m) { m.bytes = 129; }));
}

TEST_F(Npz, RefusesAZipBomb) {
  Member bomb("x.npy", npy_of(1, 1), true);
  bomb.bytes = (1 << 30) + 1;
  EXPECT_ERROR("unpack to over 1073741824 bytes, as a zip bomb would", load(zip_of({bomb})));

  const std::string two =
      zip_of({{"a.npy", npy_of(72, 72), true}, {"b.npy", npy_of(72, 72), true}});
  EXPECT_ERROR("raise max_bytes", load(two, {.max_bytes = 399}));
  EXPECT_EQ(load(two, {.max_bytes = 400}).size(), 2);

  Member outer("a.npy", npy_of(1, 1));
  ++outer.packed_bytes;
  EXPECT_ERROR("\"a.npy\": it claims 129 bytes, but holds more",
               load(zip_of({outer, {"b.npy", npy_of(1, 1)}})));
}

TEST_F(Npz, RefusesADamagedMember) {
  const std::string content = npy_of(9, 9);
  EXPECT_ERROR("checksum", load_lie(content, false, [](Member& m) { m.data.back() = 0; }));
  EXPECT_ERROR("checksum", load_lie(npy_of(0, 0), true, [](Member& m) { ++m.crc; }));
  EXPECT_ERROR("it is damaged", load_lie(content, true, [](Member& m) { m.packed_bytes /= 2; }));
  EXPECT_ERROR("it is damaged", load_lie(content, true, [](Member& m) { m.data[0] = 7; }));
  EXPECT_ERROR("it is encrypted", load_lie(content, false, [](Member& m) { m.flags = 1; }));
  EXPECT_ERROR("compressed by a method", load_lie(content, false, [](Member& m) { m.method = 6; }));
}

TEST_F(Npz, RefusesADamagedDirectory) {
  const Member x("x.npy", npy_of(1, 1));
  const std::string good = zip_of({x});
  const auto with = [&](std::size_t offset, char byte) {
    return std::string(good).replace(offset, 1, 1, byte);
  };
  const std::size_t end = good.size() - 22;
  EXPECT_ERROR("it is empty", load(""));
  EXPECT_ERROR("it is not a zip file", load("1,2,3\n"));
  EXPECT_ERROR("cut short", load(good.substr(0, good.size() - 1)));
  EXPECT_ERROR("split zip file", load(with(end + 4, 1)));
  EXPECT_ERROR("it is damaged", load(with(end + 10, 100)));
  EXPECT_ERROR("it is damaged", load(with(end + 15, 100)));
  EXPECT_ERROR("two arrays are named \"x\"", load(zip_of({x, x})));
  EXPECT_ERROR("torch.save", load(zip_of({{"model/data.pkl", "\x80\x02"}})));
}

}  // namespace
}  // namespace systole::testing
