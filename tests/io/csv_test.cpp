#include "support/arrays.hpp"
#include "support/files.hpp"

namespace systole::testing {
namespace {

class Csv : public ::testing::Test {
 protected:
  Array load(std::string_view bytes, const io::CsvOptions& options = {}) const {
    return io::load_csv(folder_.write("table.csv", bytes), options);
  }

  TemporaryFolder folder_;
};

std::string in_utf16(std::string_view ascii, bool is_big_endian) {
  std::string bytes;
  for (const char each : ascii)
    bytes += is_big_endian ? std::string{'\0', each} : std::string{each, '\0'};
  return bytes;
}

TEST_F(Csv, ReadsOneTableHoweverItWasSaved) {
  const std::vector<std::string> dialects{
      "1,2.5\n-3,40",
      "a,b\n+1, 2.50 \n\n-3,4e1\n",
      "\xef\xbb\xbf\"a; \"\"x\"\"\",\"b\nc\"\r\n\"1\",\"2.5\"\r\n-3,40\r\n,\r\n\x1a",
      "x,|v|\n1,2.5\n# a, b\n-3,40\n",
      "a;b\r1;2,5\r\u22123;40\r",
      "sep=;\n1;2,5;\n-3;40;\n",
      "# a, b\n  1   2.5 \n# more\n -3\t40\n",
      "\xff\xfe" + in_utf16("a\tb\r\n1\t2.5\r\n-3\t40\r\n", false),
      "\xfe\xff" + in_utf16("1,2.5\n-3,40\n", true),
      "caf\xe9;\x80\n1;2,5\n-3;40\n",
      "EU,NA\n1,2.5\n-3,40\n",
      "#X,Y\n1,2.5\n########\n-3,40\n",
      "#ID,1st\n1,2.5\n-3,40\n\"\",\"\"\n",
      "5\" pipe,\"b\" \n1,2.5\n-3,40\n",
      "\"a b\"  \"c\"\n1 2.5\n#TODO more\n-3 40\n",
      "a,b\n1,\"2,5\"\n-3,40,\n"};
  for (const std::string& each : dialects)
    EXPECT_TRUE(is(load(each), "f32[2,2]", {1, 2.5, -3, 40})) << each;
}

TEST_F(Csv, TakesColumnsByNameAndLeavesTheOthersUnread) {
  const std::string text =
      "Survey\n\nname,ann\xe9"
      "e,1999\nlynx,1900,4\n\"hare, snowshoe\",1901,\n";
  EXPECT_TRUE(is(load(text, {.columns = {"1999"}, .skip_lines = 1}), "f32[2,1]", {4, kNaN}));
  EXPECT_ERROR(
      "not UTF-8 text: byte 0xe9 at offset 16, in line 3; save it as UTF-8, or name its encoding",
      load(text, {.columns = {"ann\u00e9e"}, .skip_lines = 1}));
  EXPECT_TRUE(is(
      load(
          text,
          {.dtype = f64, .columns = {"1999", "ann\u00e9e"}, .skip_lines = 1, .encoding = "latin1"}),
      "f64[2,2]", {4, 1900, kNaN, 1901}));
  EXPECT_TRUE(is(load("0,1\n200,7.0\n", {.dtype = u8, .header = true}), "u8[1,2]", {200, 7}));
  EXPECT_TRUE(is(load("#N/A,1\nNA,inf\n"), "f32[2,2]", {kNaN, 1, kNaN, kInfinity}));
  EXPECT_TRUE(is(load("a,b\n"), "f32[0,2]", {}));
}

TEST_F(Csv, LosesNoRowOfTheTable) {
  EXPECT_TRUE(is(load("colour,x\n#ff0000,1\nblue,2\n", {.columns = {"x"}}), "f32[2,1]", {1, 2}));
  EXPECT_TRUE(is(load(",\n1,2\n,\n3,4\n,\n"), "f32[3,2]", {1, 2, kNaN, kNaN, 3, 4}));
  EXPECT_TRUE(is(load("1\t2\n\t\n3\t4\n"), "f32[3,2]", {1, 2, kNaN, kNaN, 3, 4}));
  EXPECT_TRUE(is(load("Body mass\n1,5\n\"\"\n2\n"), "f32[3,1]", {1.5, kNaN, 2}));
  EXPECT_TRUE(is(load("\t\nBody mass\n1\n"), "f32[1,1]", {1}));
  EXPECT_TRUE(is(load("3.4028235e+38\n"), "f32[1,1]", {std::numeric_limits<float>::max()}));
}

TEST_F(Csv, ReadsWhatPythonWrote) {
  for (const char* name : {"savetxt.csv", "quoted.csv"}) {
    EXPECT_EQ(io::load_csv(from_numpy(name), {.columns = {"x", "é"}}).to_vector<float>(),
              (std::vector<float>{1, 2.5, -3, 1234.5, 20240132, 0.125}));
  }
}

TEST_F(Csv, UnmarkedUtf16NeedsItsName) {
  const std::string bytes = in_utf16("1,2\n", false);
  EXPECT_ERROR("byte 0x00 at offset 1", load(bytes));
  EXPECT_TRUE(is(load(bytes, {.encoding = "UTF-16LE"}), "f32[1,2]", {1, 2}));
}

TEST_F(Csv, AMarkThatMaySeparateThousandsIsNotGuessed) {
  const std::string text = "a;b\n1;950\n2;1.250\n3;12.500\n";
  EXPECT_ERROR("a number like \"1.250\" may have decimals or thousands; set `decimal`", load(text));
  EXPECT_ERROR("if it has a thousands separator, set `decimal`", load(text, {.dtype = i32}));
  EXPECT_TRUE(is(load(text, {.decimal = ','}), "f32[3,2]", {1, 950, 2, 1250, 3, 12500}));
  EXPECT_TRUE(is(load(text, {.decimal = '.'}), "f32[3,2]", {1, 950, 2, 1.25, 3, 12.5}));
  EXPECT_TRUE(is(load("1.250;0.500\n"), "f32[1,2]", {1.25, 0.5}));
  EXPECT_TRUE(is(load("1,250;2\n"), "f32[1,2]", {1.25, 2}));
  EXPECT_ERROR("the decimal mark must be '.' or ','", load(text, {.decimal = ';'}));
}

TEST_F(Csv, ACellThatSurelySeparatesThousandsDecidesForTheTable) {
  EXPECT_TRUE(is(load("\"2,000\",\"-1,234.50\"\n"), "f32[1,2]", {2000, -1234.5}));
  EXPECT_TRUE(is(load("2.000;1.234,50;0,5\n"), "f32[1,3]", {2000, 1234.5, 0.5}));
  EXPECT_TRUE(is(load("1.234.567;2.000\n", {.dtype = i32}), "i32[1,2]", {1234567, 2000}));
  EXPECT_TRUE(is(load("1 234,5;-2\u00a0000;1\u202f000\u202f000;3'000\n"), "f32[1,4]",
                 {1234.5, -2000, 1e6, 3000}));
  EXPECT_ERROR("\"12 34\", which is not a number", load("1;12 34\n"));
  EXPECT_ERROR("\"1.5\", which does not fit the decimal mark ','", load("1.5;1.234,5\n"));
  EXPECT_ERROR("\"31.01.2024\", which is not a number", load("1;31.01.2024\n"));
}

TEST_F(Csv, NoIntegerIsRounded) {
  for (const char* text : {"20240131", "20240131.0", "-16777217", "x\n20.240.131"})
    EXPECT_ERROR("an integer that f32 would round; set dtype to f64 or i64", load(text));
  EXPECT_ERROR("that bf16 would round", load("257", {.dtype = bf16}));
  EXPECT_ERROR("that f16 would round", load("2049", {.dtype = f16}));
  EXPECT_ERROR("that f64 would round; set dtype to i64", load("9007199254740993", {.dtype = f64}));
  EXPECT_EQ(load("20240131,9007199254740994", {.dtype = f64}).to_vector<double>(),
            (std::vector{20240131.0, 9007199254740994.0}));
  EXPECT_EQ(load("9007199254740993,-9223372036854775808", {.dtype = i64}).to_vector<std::int64_t>(),
            (std::vector<std::int64_t>{9007199254740993, INT64_MIN}));
  EXPECT_EQ(load("18446744073709551615", {.dtype = u64}).to_vector<std::uint64_t>().at(0),
            UINT64_MAX);
  EXPECT_ERROR("not a number of i64", load("9223372036854775808", {.dtype = i64}));
  EXPECT_TRUE(is(load("-128,1e2", {.dtype = i8}), "i8[1,2]", {-128, 100}));
  EXPECT_TRUE(is(load("256,0.5", {.dtype = bf16}), "bf16[1,2]", {256, 0.5}));
}

TEST_F(Csv, FractionsAndScientificNotationAreRounded) {
  EXPECT_EQ(load("0.1,20240131.5,6.02e23,16777216,1000000000").to_vector<float>(),
            (std::vector{0.1f, 20240132.0f, 6.02e23f, 16777216.0f, 1e9f}));
}

TEST_F(Csv, AHeaderMayBeAComment) {
  for (const char* text : {"# x,y\n1,2\n3,4\n", "#x,y\n1,2\n3,4\n", "# Survey\n# x y\n1 2\n3 4\n",
                           "#;x\n2;1\n4;3\n"}) {
    EXPECT_EQ(load(text).shape(), (Shape{2, 2})) << text;
    EXPECT_EQ(load(text, {.header = true}).shape(), (Shape{2, 2})) << text;
    EXPECT_TRUE(is(load(text, {.columns = {"x"}}), "f32[2,1]", {1, 3})) << text;
  }
  EXPECT_TRUE(is(load("#,name,y\n1,lynx,2\n", {.columns = {"#", "y"}}), "f32[1,2]", {1, 2}));
  EXPECT_TRUE(is(load("# a, b\nx,y\n1,2\n", {.header = true}), "f32[1,2]", {1, 2}));
  EXPECT_ERROR("its header begins with \"# x\", \"y\"", load("# x,y\n1,2\n", {.columns = {"z"}}));

  const std::string years = "# Survey\n1999,2000\n1,2\n";
  EXPECT_ERROR("its header may be line 2, or the comment \"# Survey\"",
               load(years, {.header = true}));
  EXPECT_TRUE(is(load(years, {.header = true, .skip_lines = 1}), "f32[1,2]", {1, 2}));
  EXPECT_TRUE(is(load(years, {.columns = {"2000"}}), "f32[1,1]", {2}));
}

TEST_F(Csv, AHeaderOfNumbersIsNotTakenForData) {
  for (const char* text : {",0,1\n0,5,6\n", ",1999,2000\n0,5,6\n", "0,1,2\n0.0,5.0,6.0\n"}) {
    EXPECT_ERROR("a header of numbers as pandas writes one; set `header`", load(text));
    EXPECT_TRUE(is(load(text, {.header = true}), "f32[1,3]", {0, 5, 6}));
    EXPECT_EQ(load(text, {.header = false}).shape(), (Shape{2, 3}));
  }
  EXPECT_TRUE(is(load("0,1,2\n3,4,5\n"), "f32[2,3]", {0, 1, 2, 3, 4, 5}));
  EXPECT_TRUE(is(load("0,1\n0.5,0.75\n", {.header = false}), "f32[2,2]", {0, 1, 0.5, 0.75}));
}

TEST_F(Csv, ASpreadsheetsErrorIsNoComment) {
  for (const std::string cell : {"#NV", "########", "#WERT!", "#¡VALOR!", "#Н/Д"}) {
    for (const std::string& text : {"x\n1\n" + cell + "\n2\n", cell + "\n1\n2\n", "1\n" + cell,
                                    cell + ";1\n2;3\n", "1 2\n" + cell + " 3\n"})
      EXPECT_ERROR("which is a spreadsheet's error", load(text)) << text;
  }
  EXPECT_TRUE(is(load("#####\n# Survey\n#####\n1\n#note\n2\n"), "f32[2,1]", {1, 2}));
  EXPECT_TRUE(is(load("#N/A,1\n#N/A,2\n"), "f32[2,2]", {kNaN, 1, kNaN, 2}));
}

TEST_F(Csv, AHeadingAboveALoneColumnIsAComment) {
  for (const std::string heading : {"#TIME", "#температура", "##########\n#Results\n##########"})
    EXPECT_TRUE(is(load(heading + "\n1\n2\n"), "f32[2,1]", {1, 2})) << heading;
}

TEST_F(Csv, ASpreadsheetsErrorInACodePageIsNoComment) {
  EXPECT_ERROR("a spreadsheet's error", load("v\n1\n#\xa1"
                                             "DIV/0!\n2\n"));
}

TEST_F(Csv, ACommaIsNotTakenForADecimalMarkOrASeparatorOnAHint) {
  EXPECT_ERROR("not a number", load("x,y\n10.100.100.100,2.250\n", {.dtype = f64}));
  EXPECT_ERROR("may end at a decimal comma", load("1 250,5\n12 500,5\n"));
  EXPECT_TRUE(is(load("sep=;\n1 250,5\n12 500,5\n"), "f32[2,1]", {1250.5, 12500.5}));
  EXPECT_TRUE(is(load("1 250,5\n", {.decimal = '.'}), "f32[1,2]", {1250, 5}));
  EXPECT_TRUE(is(load("+1250,\u22121250\n"), "f32[1,2]", {1250, -1250}));
  EXPECT_TRUE(is(load("1,\u2212123\n"), "f32[1,2]", {1, -123}));
}

TEST_F(Csv, TwoColumnsThatPandasNumberedAreNotTakenForData) {
  EXPECT_ERROR("set `header`", load("0,1\n1.5,2.5\n"));
}

TEST_F(Csv, AnIntegerBeyondEveryIntegerDtypeIsRounded) {
  EXPECT_EQ(load("602214076000000000000000\n", {.dtype = f64}).item<double>(), 6.02214076e23);
}

TEST_F(Csv, AQuotedEmptyCellOfALoneColumnIsARow) {
  EXPECT_TRUE(is(load("x\n1\n\"\"\n"), "f32[2,1]", {1, kNaN}));
  EXPECT_TRUE(is(load("\"\"\n1\n\"\"\n\n"), "f32[3,1]", {kNaN, 1, kNaN}));
}

TEST_F(Csv, ATitleIsNamedAsTheLikelyCause) {
  for (const std::string title :
       {"Survey", "Survey,", "Survey of hares", "Survey 2020", "Survey, 2020"}) {
    const std::string text = title + "\nx,y\n1,2\n";
    EXPECT_ERROR("skip_lines", load(text)) << title;
    EXPECT_TRUE(is(load(text, {.skip_lines = 1}), "f32[1,2]", {1, 2}));
  }
  EXPECT_ERROR("if it is the header, below a title, set skip_lines to 2",
               load("Survey,\n\nx,y\n1,2\n"));
}

TEST_F(Csv, NamesWhatItCannotRead) {
  EXPECT_ERROR("table.csv\": line 3, column 2 has \"x\", which is not a number of f32",
               load("a,b\n1,2\n3,x\n"));
  EXPECT_ERROR("line 1, column 1 has \"x\"", load("x,2\n3,4\n"));
  EXPECT_ERROR("line 2, column 1 has \"#DIV/0!\"", load("1,2\n#DIV/0!,4\n"));
  EXPECT_ERROR("line 2 has 1 cells, and the first row has 2", load("1,2\n3"));
  EXPECT_ERROR("line 2 has 3 cells", load("1,2\n3,4,5"));
  EXPECT_ERROR("the quote in line 2 is never closed", load("1,2\n3,\"4\n"));
  EXPECT_ERROR("line 2 has text after a closing quote",
               load("n,x\n\"a\"b,1\n\"c\",2\n", {.columns = {"x"}}));
  EXPECT_ERROR("line 2, column 2 has no value, and i32 has no NaN",
               load("1,2\n3,\n", {.dtype = i32}));
  EXPECT_ERROR("0 columns named \"c\"; its header begins with \"a\", \"b\"",
               load("a,b\n", {.columns = {"c"}}));
  EXPECT_ERROR("\"256\", which is not a number of u8", load("256\n", {.dtype = u8}));
  EXPECT_ERROR("\"1e39\", which is not a number of f32", load("1e39\n"));
  EXPECT_ERROR("may have decimals or thousands", load("a\tb\n1,234\t5\n"));
  EXPECT_ERROR("both commas and points", load("1.234;5,5\n"));
  EXPECT_ERROR("it has no rows", load(""));
  EXPECT_ERROR("use load_npy", load("\x93NUMPY"));
  std::filesystem::resize_file(folder_.write("large.csv", ""), std::uint64_t{2} << 30);
  EXPECT_ERROR("larger than 1 GiB", io::load_csv(folder_.path() / "large.csv"));
}

}  // namespace
}  // namespace systole::testing
