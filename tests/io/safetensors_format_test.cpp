#include "io/safetensors_format.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <algorithm>
#include <random>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace systole::detail::io {
namespace {

using namespace std::string_literals;

std::string file_of(const std::string& header, const std::string& data = "") {
  std::string bytes;
  for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(header.size() >> shift);
  return bytes + header + data;
}

std::string tensor(const char* name, const char* dtype, const char* shape, const char* offsets) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, dtype,
                     shape, offsets);
}

std::vector<Entry> entries_of(const SafetensorsReader& reader) {
  std::vector<Entry> entries;
  for (const std::string& name : reader.names())
    entries.push_back({name, reader.type(entries.size())});
  return entries;
}

std::string content(const SafetensorsReader& reader, std::size_t index) {
  return std::string(as_text(reader.read(index).bytes));
}

struct Safetensors : ::testing::Test {
  void save(const std::vector<Entry>& entries, const Metadata& metadata = {}) const {
    write_safetensors(path, entries, metadata, {},
                      [](std::size_t index, std::span<std::byte> bytes) {
                        std::ranges::fill(bytes, static_cast<std::byte>(index));
                      });
  }
  SafetensorsReader open(const std::string& bytes) const {
    return SafetensorsReader(folder.write(path, bytes));
  }
  SafetensorsReader open(const std::string& members, std::size_t data_bytes) const {
    return open(file_of("{" + members + "}", std::string(data_bytes, '\2')));
  }
  testing::TemporaryFolder folder;
  std::filesystem::path path = folder.path() / "model.safetensors";
};

TEST_F(Safetensors, WritesAPaddedHeaderAndTheWidestDTypeFirst) {
  save({{"a", {u8, {3}}}, {"b", {f32, {}}}}, {{"k", "v"}});
  // The checksums are from Python's xxhash.xxh3_128_hexdigest.
  std::string header =
      R"({"__metadata__"  :{"systole.checksums":"327f5c46bb7aff4801ad2e5a87777231 )"
      R"(f21da334f2869f1beb5d658bb22f286b 36c1c489e531d74963be1b784a82604f","k":"v"},)" +
      tensor("a", "U8", "3", "4,7") + "," + tensor("b", "F32", "", "0,4") + "}";
  while (header.size() % 8 != 0) header += ' ';
  EXPECT_EQ(testing::read_file(path), file_of(header, "\1\1\1\1\0\0\0"s));
}

TEST_F(Safetensors, ReadsBackEveryDTypeAndOddShape) {
  std::vector<Entry> entries;
  for (const DType dtype :
       {boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, c64, c128}) {
    for (const Shape& shape : {Shape{2, 3}, Shape{}, Shape{0}, Shape{0, 3}, Shape{2, 0, 4}}) {
      entries.push_back({fmt::format("\"é\n{}", entries.size()), {dtype, shape}});
    }
  }
  const Metadata metadata{{"text", "猫\n\0"s}, {"", ""}};
  save(entries, metadata);
  const SafetensorsReader reader(path);
  ASSERT_EQ(entries_of(reader), entries);
  EXPECT_EQ(reader.metadata(), metadata);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    EXPECT_EQ(content(reader, i), std::string(entries[i].type.bytes(), static_cast<char>(i)));
  }
}

TEST_F(Safetensors, RefusesToWriteBadNames) {
  EXPECT_ERROR("two tensors are named \"a\"", save({{"a", {}}, {"a", {}}}));
  EXPECT_ERROR("\"__metadata__\" is reserved", save({{"__metadata__", {}}}));
  EXPECT_ERROR("\"systole.checksums\" is reserved", save({}, {{"systole.checksums", ""}}));
  EXPECT_ERROR("valid UTF-8", save({{"\xff", {}}}));
  EXPECT_ERROR("valid UTF-8", save({}, {{"key", "\xff"}}));
  EXPECT_FALSE(exists(path));
}

TEST_F(Safetensors, KeepsReadingAFileThatIsReplaced) {
  const SafetensorsReader reader = open(tensor("a", "U8", "2", "0,2"), 2);
  save({});
  EXPECT_EQ(content(reader, 0), "\2\2");
}

TEST_F(Safetensors, AcceptsLeadingSpacesAndNullMetadata) {
  EXPECT_TRUE(open(file_of(R"(  {"__metadata__":null} )")).names().empty());
}

TEST_F(Safetensors, AcceptsAHeaderThatWasIndentedAndReordered) {
  const std::string header =
      "{\r\n\t\"\\u0061\": {\"shape\": [ 1 ], \"data_offsets\": [0, 1], \"dtype\": "
      "\"U8\"}\r\n}\r\n";
  EXPECT_EQ(entries_of(open(file_of(header, "x"))), (std::vector<Entry>{{"a", {u8, {1}}}}));
}

TEST_F(Safetensors, RefusesAShapeThatDisagreesWithItsBytes) {
  EXPECT_ERROR("it is damaged: tensor \"a\" is f32[1000,1000], which takes 4000000 bytes",
               open(tensor("a", "F32", "1000,1000", "0,4"), 4));
  EXPECT_ERROR("at most 2^48", open(tensor("a", "U8", "4294967296,4294967296", "0,0"), 0));
  EXPECT_ERROR("data_offsets are [4]", open(tensor("a", "F32", "", "4"), 4));
}

TEST_F(Safetensors, RefusesOffsetsThatDoNotTileTheData) {
  const std::string first = tensor("a", "U8", "2", "0,2");
  EXPECT_ERROR("overlap", open(first + "," + tensor("b", "U8", "2", "1,3"), 3));
  EXPECT_ERROR("gap", open(first + "," + tensor("b", "U8", "2", "3,5"), 5));
  EXPECT_ERROR("cut short", open(first, 1));
  EXPECT_ERROR("trailing bytes", open(first, 3));
}

TEST_F(Safetensors, RefusesNumbersThatAreNotCounts) {
  for (const char* number : {"-1", "1.0", "9223372036854775808", "1e30", "\"1\"", "null"}) {
    EXPECT_ERROR("shape must be a list of whole numbers",
                 open(tensor("a", "U8", number, "0,1"), 1));
  }
  EXPECT_ERROR("too large", open(tensor("a", "U8", "1e999", "0,1"), 1));
}

TEST_F(Safetensors, RefusesDuplicateKeys) {
  const std::string member = tensor("a", "U8", "0", "0,0");
  EXPECT_ERROR("\"a\" appears twice", open(member + "," + member, 0));
  EXPECT_ERROR("\"dtype\" appears twice", open(R"("a":{"dtype":"U8","dtype":"I8"})", 0));
}

TEST_F(Safetensors, RefusesAMalformedHeader) {
  EXPECT_ERROR("wrongly nested", open(R"("a":{"shape":)" + std::string(100'000, '['), 0));
  EXPECT_ERROR("wrongly nested", open(file_of("[]")));
  EXPECT_ERROR("not a JSON object", open(file_of("1")));
  EXPECT_ERROR("not valid JSON", open(file_of("")));
  EXPECT_ERROR("NUL", open(file_of("{}\0x"s)));
  EXPECT_ERROR("has no dtype", open(R"("a":1)", 0));
  EXPECT_ERROR("a list of names", open(R"("__metadata__":{"systole.c128":"[1]"})", 0));
  EXPECT_ERROR("static values is malformed", open(R"("__metadata__":{"systole.fixed":"["})", 0));
  EXPECT_ERROR("strings to strings", open(R"("__metadata__":{"k":1})", 0));
}

TEST_F(Safetensors, RefusesAnImpossibleHeaderLength) {
  EXPECT_ERROR("too few", open("abc"));
  EXPECT_ERROR("cut short", open(file_of("{}      ").substr(0, 12)));
  EXPECT_ERROR("over 100000000 bytes", open(std::string(16, '\xff')));
}

TEST_F(Safetensors, AnUnsupportedDTypeSpoilsOnlyItsTensor) {
  const SafetensorsReader reader =
      open(tensor("a", "F8_E4M3", "3", "0,3") + "," + tensor("b", "U8", "2", "4,6") + "," +
               tensor("c", "F4", "2", "3,4"),
           6);
  EXPECT_EQ(content(reader, 1), "\2\2");
  EXPECT_ERROR("tensor \"a\" has the unsupported dtype \"F8_E4M3\"; load the others by name",
               reader.read(0));
  EXPECT_ERROR("needs a start and an end", open(tensor("a", "F4", "2", "1,0"), 0));
}

TEST_F(Safetensors, StoresC128AsPairsOfF64) {
  save({{"z", {c128, {3}}}});
  EXPECT_NE(testing::read_file(path).find(tensor("z", "F64", "3,2", "0,48")), std::string::npos);
  const std::string note = R"("__metadata__":{"systole.c128":"[\"z\"]"},)";
  EXPECT_EQ(open(note + tensor("z", "F64", "1,2", "0,16"), 16).type(0), (ir::Type{c128, {1}}));
  EXPECT_EQ(open(note + tensor("z", "F32", "1,2", "0,8"), 8).type(0), (ir::Type{f32, {1, 2}}));
}

TEST_F(Safetensors, RefusesABoolThatIsNeitherTrueNorFalse) {
  EXPECT_ERROR("other than 0 or 1", content(open(tensor("a", "BOOL", "1", "0,1"), 1), 0));
}

TEST_F(Safetensors, RecognisesFilesGivenByMistake) {
  EXPECT_ERROR("git lfs pull", open("version https://git-lfs.github.com/spec/v1\n"));
  EXPECT_ERROR("zip file", open("PK\3\4\0\0\0\0\0\0"s));
  EXPECT_ERROR("it is a pickle", open("\x80\x02\x8a\x0al\xfc\x9c\x46"));
  EXPECT_ERROR("it is a pickle", open("\x80\x04\x95\x10\0\0\0\0\0\0\0"s));
}

TEST_F(Safetensors, RefusesWhatIsNotAFile) {
  EXPECT_ERROR("No such file", SafetensorsReader{path});
  EXPECT_ERROR("it is a folder", SafetensorsReader{folder.path()});
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_ERROR("not a regular file", SafetensorsReader{path});
}

TEST_F(Safetensors, ReadsOrCleanlyRefusesAnyMutation) {
  // Without checksums, which would stop every mutation before the parser.
  const std::string original =
      file_of(R"({"__metadata__":{"k":"v"},)" + tensor("a", "BOOL", "3", "16,19") + "," +
                  tensor("b", "F32", "2,2", "0,16") + "," + tensor("c", "I16", "0", "16,16") + "}",
              std::string(19, '\1'));
  const std::string alphabet = "{}[]\",:-.e0129 \n\\\xff\0"s;
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string bytes = original;
    for (int edit = 0; edit <= trial % 3; ++edit) {
      const std::size_t position = random() % bytes.size();
      bytes[position] = alphabet[random() % alphabet.size()];
    }
    if (trial % 10 == 0) bytes.resize(random() % bytes.size());
    remove(path);
    try {
      const SafetensorsReader reader = open(bytes);
      for (std::size_t i = 0; i < reader.names().size(); ++i) {
        ASSERT_LE(content(reader, i).size(), bytes.size());
      }
    } catch (const Error& error) {
      ASSERT_EQ(std::string_view(error.what()).find('\n'), std::string_view::npos) << error.what();
    }
  }
}

}  // namespace
}  // namespace systole::detail::io
