#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "support/arrays.hpp"
#include "support/files.hpp"

namespace systole::testing {
namespace {

using namespace std::string_view_literals;

class TextFile : public ::testing::Test {
 protected:
  std::string read(std::string_view bytes, const io::TextOptions& options = {}) const {
    return io::read_text(folder_.write("text.txt", bytes), options);
  }

  TemporaryFolder folder_;
};

TEST_F(TextFile, AByteOrderMarkNamesTheEncodingAndIsDropped) {
  for (const std::string_view bytes :
       {"\xc4\x8d\r\n"sv, "\xef\xbb\xbf\xc4\x8d\r\n"sv, "\xff\xfe\x0d\x01\r\0\n\0"sv,
        "\xfe\xff\x01\x0d\0\r\0\n"sv, "\xff\xfe\0\0\x0d\x01\0\0\r\0\0\0\n\0\0\0"sv,
        "\0\0\xfe\xff\0\0\x01\x0d\0\0\0\r\0\0\0\n"sv})
    EXPECT_EQ(read(bytes), "č\r\n");
  EXPECT_EQ(read(""), "");
}

TEST_F(TextFile, ConvertsFromTheNamedEncoding) {
  EXPECT_EQ(read("ve\xe8", {.encoding = "windows-1250"}), "več");
  EXPECT_EQ(read("ve\xe8", {.encoding = "windows-1252"}), "veè");
  EXPECT_EQ(read("\xff\xfev\0"sv, {.encoding = "UTF-16LE"}), "v");
  EXPECT_EQ(read("\xff\xfe", {.encoding = "latin1"}), "ÿþ");
  // This code page holds each letter back, in case an accent follows.
  EXPECT_EQ(read("ba", {.encoding = "windows-1258"}), "ba");
  EXPECT_EQ(read(std::string(100'000, '\x80'), {.encoding = "windows-1252"}).size(), 300'000);
}

TEST_F(TextFile, GuessesNoEncoding) {
  EXPECT_ERROR(
      "text.txt\": it is not UTF-8 text: byte 0xe8 at offset 5, in line 2; save it as UTF-8, or "
      "name its encoding with --encoding",
      read("ok\nve\xe8r"));
  EXPECT_ERROR("not UTF-8 text: byte 0x00 at offset 1", read("o\0k\0"sv));
  EXPECT_ERROR("byte 0xc4 at offset 4", read("\xef\xbb\xbfv\xc4"));
}

TEST_F(TextFile, RefusesWhatIsNotValidInItsEncoding) {
  EXPECT_ERROR("not windows-1252 text: byte 0x81 at offset 2, in line 2",
               read("a\n\x81", {.encoding = "windows-1252"}));
  EXPECT_ERROR("not UTF-16 text: byte 0x6b at offset 4", read("\xff\xfeo\0k"sv));
  EXPECT_ERROR("not latin1 text: line 1 holds a NUL", read("o\0k\0"sv, {.encoding = "latin1"}));
  EXPECT_ERROR("not UTF-8 text", read("\xf4\x90\x80\x80", {.encoding = "UTF-8"}));
  EXPECT_ERROR("the encoding \"klingon\" is unknown", read("a", {.encoding = "klingon"}));
}

TEST_F(TextFile, ReadsAPipe) {
  const std::filesystem::path pipe = folder_.path() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const std::string text(200'000, 'a');
  const std::jthread writer([&] { std::ofstream(pipe) << text; });
  EXPECT_EQ(io::read_text(pipe), text);
}

TEST_F(TextFile, StopsAtMaxBytes) {
  EXPECT_EQ(read("abc", {.max_bytes = 3}), "abc");
  EXPECT_ERROR("larger than 2 bytes", read("abc", {.max_bytes = 2}));
  EXPECT_ERROR("larger than 1 MiB", io::read_text("/dev/zero", {.max_bytes = 1 << 20}));
}

TEST_F(TextFile, RefusesWhatIsNotAFile) {
  EXPECT_ERROR("No such file", io::read_text(folder_.path() / "absent"));
  EXPECT_ERROR("it is a folder", io::read_text(folder_.path()));
}

}  // namespace
}  // namespace systole::testing
