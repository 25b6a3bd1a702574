#include "lm/text.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace lm {
namespace {

using namespace std::string_literals;
using systole::testing::TemporaryFolder;

std::u32string read_saved(std::string_view bytes, const std::string& encoding = "") {
  return read_text(TemporaryFolder().write("input.txt", bytes), encoding);
}

template <class Char>
std::string serialize(const std::basic_string<Char>& units, bool big_endian) {
  std::string bytes;
  for (const Char unit : units) {
    for (std::size_t i = 0; i < sizeof unit; ++i) {
      bytes += static_cast<char>(unit >> (8 * (big_endian ? sizeof unit - 1 - i : i)));
    }
  }
  return bytes;
}

TEST(ReadText, ReadsUtf8WithOrWithoutMarks) {
  EXPECT_EQ(read_saved("café 猫 😀\n"), U"café 猫 😀\n");
  EXPECT_EQ(read_saved("\ufeffcafé\n\ufeff猫\n"), U"café\n猫\n");
}

TEST(ReadText, ReadsUtf16AndUtf32ByTheirMarkOrName) {
  const std::pair<std::u16string, std::u32string> texts[] = {
      {u"To be, café 😀\n", U"To be, café 😀\n"},
      {u"Привет, мир\n", U"Привет, мир\n"},
      {u"吾輩は猫である。一番上", U"吾輩は猫である。一番上"},
      {u"नमस्ते दुनिया\n", U"नमस्ते दुनिया\n"}};
  for (const auto& [narrow, wide] : texts) {
    for (const bool big_endian : {false, true}) {
      EXPECT_EQ(read_saved(serialize(narrow, big_endian), big_endian ? "UTF-16BE" : "UTF-16LE"),
                wide);
      EXPECT_ERROR("--encoding", read_saved(serialize(narrow, big_endian)));
      EXPECT_EQ(read_saved(serialize(u"\ufeff" + narrow, big_endian)), wide);
      EXPECT_EQ(read_saved(serialize(wide, big_endian), big_endian ? "UTF-32BE" : "UTF-32LE"),
                wide);
      EXPECT_EQ(read_saved(serialize(U"\ufeff" + wide, big_endian)), wide);
    }
  }
}

TEST(ReadText, TurnsEveryLineEndIntoLf) {
  EXPECT_EQ(read_saved("a\r\n\r\nb\rc\n\x1a"), U"a\n\nb\nc\n");
}

TEST(ReadText, RefusesDamagedUtf8) {
  EXPECT_ERROR("not UTF-8 text: byte 0xe9 at offset 6", read_saved("café \xe9 au lait\n"));
  EXPECT_ERROR("at offset 6", read_saved("\ufeffcaf\xe9 au lait\n"));
}

TEST(ReadText, RefusesACutOffLastCharacter) {
  EXPECT_ERROR("byte 0xe2 at offset 6", read_saved("To be \xe2\x80"));
  EXPECT_ERROR("not UTF-16 text: byte 0x79 at offset 4", read_saved("\xff\xfex\0y"s));
}

TEST(ReadText, ReadsOtherEncodingsOnlyWhenTheyAreNamed) {
  const std::tuple<const char*, std::string, std::u32string> files[] = {
      {"KOI8-R", "\xf0\xd2\xc9\xd7\xc5\xd4", U"Привет"},
      {"SHIFT_JIS", "\x82\xb1\x82\xf1\x82\xc9\x82\xbf\x82\xcd", U"こんにちは"},
      {"GBK", "\xc4\xe3\xba\xc3\xca\xc0\xbd\xe7", U"你好世界"},
      {"CP1250", "by\xb3o", U"było"},
      {"CP1250",
       "ve\xe8"
       "er",
       U"večer"},
      {"WINDOWS-1252", "It\x92s a caf\xe9, 5 \x80", U"It’s a café, 5 €"}};
  for (const auto& [encoding, bytes, text] : files) {
    EXPECT_ERROR("--encoding", read_saved("A greeting for you: " + bytes + "\n"));
    EXPECT_EQ(read_saved(bytes, encoding), text);
  }
}

TEST(ReadText, LetsANamedEncodingOverrideUtf8) { EXPECT_EQ(read_saved("é", "latin1"), U"Ã©"); }

TEST(ReadText, RefusesAnUnknownEncoding) {
  EXPECT_ERROR("the encoding \"runes\" is unknown", read_saved("text", "runes"));
}

TEST(ReadText, RefusesAnEmptyFile) {
  for (const char* bytes : {"", "\ufeff", "\xff\xfe"}) {
    EXPECT_ERROR("input.txt\": the file is empty", read_saved(bytes));
  }
}

TEST(ReadText, RefusesBinaryData) {
  EXPECT_ERROR("byte 0x00 at offset 101", read_saved(std::string(100, 'a') + "\n\0"s));
  EXPECT_ERROR("binary, with '\\x01' (U+0001) at character 2", read_saved("ab\x01\x02\x03"));
}

TEST(ReadText, SaysWhyAPathCannotBeRead) {
  const TemporaryFolder folder;
  EXPECT_ERROR("is a folder", read_text(folder.path()));
  EXPECT_ERROR(R"(a\nb": No such file)", read_text(folder.path() / "a\nb"));
}

TEST(ReadText, RefusesMoreThan64MiB) {
  const TemporaryFolder folder;
  const auto path = folder.write("large.txt", "");
  resize_file(path, (64 << 20) + 1);
  EXPECT_ERROR("larger than 64 MiB", read_text(path));
  EXPECT_ERROR("larger than 64 MiB", read_text("/dev/zero"));
}

TEST(ReadText, ReadsAPipe) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  ASSERT_EQ(write(ends[1], "piped", 5), 5);
  close(ends[1]);
  EXPECT_EQ(read_text("/dev/fd/" + std::to_string(ends[0])), U"piped");
  close(ends[0]);
}

TEST(Utf8, ConvertsBothWays) {
  EXPECT_EQ(to_utf8(U"aé猫😀"), "aé猫😀");
  EXPECT_EQ(from_utf8("aé猫😀"), U"aé猫😀");
}

TEST(Utf8, RefusesWhatIsNotUnicode) {
  EXPECT_ERROR("invalid UTF-8 at byte offset 3", from_utf8("caf\xe9"));
  EXPECT_ERROR("U+D800 is not a Unicode character", to_utf8(std::u32string(1, 0xd800)));
}

TEST(Describe, EscapesWhatCannotBeShown) {
  EXPECT_EQ(describe(U'é'), "'é' (U+00E9)");
  EXPECT_EQ(describe(U'"'), "'\"' (U+0022)");
  EXPECT_EQ(describe(U'\n'), R"('\n' (U+000A))");
  EXPECT_EQ(describe(0x9b), R"('\x9b' (U+009B))");
  EXPECT_EQ(describe(0xd800), "U+D800");
}

}  // namespace
}  // namespace lm
