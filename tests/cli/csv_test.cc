#include <random>

#include "cli/table_fixture.hpp"

namespace ferry::cli {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;
using Csv = TableTest;

std::string utf16(std::u16string_view characters, bool big_endian) {
  std::string bytes;
  for (const char16_t c : u"\ufeff" + std::u16string(characters)) {
    bytes += static_cast<char>(big_endian ? c >> 8 : c);
    bytes += static_cast<char>(big_endian ? c : c >> 8);
  }
  return bytes;
}

TEST_F(Csv, EveryWayOfSavingGivesTheSameRows) {
  for (const std::string& table : std::vector<std::string>{
           "x,y\n1234.5,-0.05\n2,3",
           "\xef\xbb\xbfx,y\r\n1234.5,-0.05\r\n2,3\r\n",
           "x,y\r1234.5,-0.05\r2,3\r\x1a",
           utf16(u"x\ty\r\n1234.5\t\u22120.05\r\n2\t3\r\n", false),
           utf16(u"x,y\n1234.5,-0.05\n2,3\n", true),
           "x;y\n1234.5;-0.05\n2;3\n",
           "x;y\n1.234,50;-0,05\n2;3\n",
           "x\ty\n1\u202f234,5\t-0,05\n2\t3\n",
           "x,y\n\"1234,5\",\"-0,05\"\n2,3\n",
           "sep=:\nx:y\n1234.5:-0.05\n2:3\n",
           "x|y\n1'234.5|0.05-\n2|3\n",
           "# x y\n  1.2345e+03   -5.0D-2\n2\t3\n",
           " \"X\" , Y \n \"$1,234.50\" , (0.05) \n+2,\u00a03\n",
           "x,y\n1234.5,-5%\n200 %,3\n",
           "\nx,y\n\n1234.5,-0.05\n  \n,\n\"\",\"\"\n2,3\n,,\n\n",
           "Rates; a 5\" report,,\n,,\nx,12,\nx,y,\n1234.5,-0.05,\n2,3,\n",
           "# Exported: 2024-01-02\n# x\nx,y\n1234.5,-0.05\n# a remark\n2,3\n",
           "x (m),y [m/s]\n1234.5,-0.05\n2,3\n",
           "x (m) y (s)\n1234.5 -0.05\n2 3\n",
           "\"x\" \"y\"\n\"1\" 1234.5 -0.05\n\"2\" 2 3\n",
           "\"x\";\"y\"\n\"a\";1234,5;-0,05\n\"b\";2;3\n",
           "\"\",\"x\",\"y\"\n\"1\",1234.5,-0.05\n\"2\",2,3\n",
           "#x y\n1234.5 -0.05\n#7 8\n\n\n# block 2\n2 3\n",
           "## x\ty\n1234.5\t-0.05\n#remark\n2\t3\n",
           "#,x,y\n#1,1234.5,-0.05\n# remark,,\n#2,2,3\n",
           "# x y\n1234.5\t-0.05\n2\t3\n",
           "x,\ty\n1234.5,\t-0.05\n2,\t3\n",
           "x and y\n\nx y\n1234.5 -0.05\n2 3\n",
           "# x,y\n1234.5 -0.05\n2 3\n",
           "# x y\n1234.5,-0.05\n2,3\n",
           "#\tx\ty\n1234.5\t-0.05\n2\t3\n",
           "\tx y\t\n\t1234.5 -0.05\n2 3\n",
           "```csv\nx,y\n1234.5,-0.05\n2,3\n```\n",
           ",y,note,x,note\n0,-0.05,\"two\nlines, \"\"quoted\"\"\",1234.5,caf\xe9\n1,3,5\" disk,2,\n",
       }) {
    EXPECT_EQ(read_table(table), "x,y\n1234.5,-0.05\n2,3\n") << table;
  }
}

TEST_F(Csv, ABadCellIsNamedByFileLineAndColumn) {
  EXPECT_EQ(read_table("Title\r\n\r\nnote,x,y\r\n\"a\r\nb\",1,2\r\nc,3,n/a\r\n"),
            "1: t.csv:6: column 3 ('y'): 'n/a' is not a number");
  EXPECT_EQ(read_table("x,y\n,2\n"), "1: t.csv:2: column 1 ('x'): the cell is empty");
  EXPECT_THAT(read_table("x,y\n#N/A,2\n"), HasSubstr("'#N/A' is not a number"));
  EXPECT_THAT(read_table("x,y\n\x1b[2J,2\n"), HasSubstr("'\\x1b[2J' is not"));
  for (const char* bad : {"--1", "(-1)", "1 2", "12,34.5", "01.02.2024", "$5%", "1-2", "5 kg"}) {
    EXPECT_THAT(read_table(fmt::format("x;y\n{};0.5\n", bad)), HasSubstr("is not a number")) << bad;
  }
}

TEST_F(Csv, TheFirstOfManyBadCellsIsReported) {
  batch_rows = 50000;
  std::string table = "x,y\n";
  for (int line = 2; line < 40000; ++line) table += line < 9000 ? "1,2\n" : "1,bad\n";
  EXPECT_THAT(read_table(table), StartsWith("1: t.csv:9000: "));
}

TEST_F(Csv, AnAmbiguousMarkNeedsEvidenceOrAnOption) {
  EXPECT_THAT(read_table("x;y\n1.234;2\n"),
              AllOf(HasSubstr("could be 1.234 or 1234"), HasSubstr("--decimal")));
  EXPECT_THAT(read_table("x,y\n\"1,234\",2\n"), HasSubstr("could be 1234 or 1.234"));
  EXPECT_THAT(read_table("x\ty\n1.234\t2,5\n"), HasSubstr("could be 1.234 or 1234"));
  EXPECT_EQ(read_table("x,y\n1.234,2\n"), "x,y\n1.234,2\n");
  EXPECT_EQ(read_table("x;y\n1.234;2\n", {.decimal = Decimal::point}), "x,y\n1.234,2\n");
  EXPECT_EQ(read_table("x;y\n1.234;2\n", {.decimal = Decimal::comma}), "x,y\n1234,2\n");
  EXPECT_EQ(read_table("x;y\n1.234;2\n1;0,125\n"), "x,y\n1234,2\n1,0.125\n");
  EXPECT_THAT(read_table("x;y\n1,5;2,5\n0.5;1\n"),
              HasSubstr("t.csv:3: column 1 ('x'): '0.5' needs a decimal point"));
}

TEST_F(Csv, APercentSignUnderAPercentHeadingNeedsAnOption) {
  parameters = {scalar("rate_pct")};
  EXPECT_THAT(read_table("Rate Pct\n7.1%\n"), HasSubstr("--percent"));
  EXPECT_EQ(read_table("Rate Pct\n7.1%\n", {.percent = Percent::number}), "rate_pct\n7.1\n");
  EXPECT_EQ(read_table("Rate Pct\n7.1%\n", {.percent = Percent::fraction}), "rate_pct\n0.071\n");
}

TEST_F(Csv, TotalsAndUnitsNeedAnOption) {
  const char* totals = "name,x,y\na,1,2\nTotal:,1,2\n";
  EXPECT_THAT(read_table(totals), AllOf(StartsWith("1: t.csv:3: 'Total:'"), HasSubstr("--totals skip")));
  EXPECT_EQ(read_table(totals, {.totals = Totals::skip}), "x,y\n1,2\n");
  EXPECT_EQ(read_table(totals, {.totals = Totals::keep}), "x,y\n1,2\n1,2\n");
  EXPECT_THAT(read_table("x,y\nm,kg\n1,2\n"), HasSubstr("--skip-line 2"));
  EXPECT_EQ(read_table("x,y\nm,kg\n1,2\n", {.skipped_lines = {2}}), "x,y\n1,2\n");
}

TEST_F(Csv, RowsThatMayHaveShiftedAreRefused) {
  EXPECT_THAT(read_table("x,y\n1,234.5,2\n"),
              HasSubstr("t.csv:2: this row has 3 cells, but the header on line 1 has 2"));
  EXPECT_THAT(read_table("x,y,\n1,234.5,2,\n"), HasSubstr("this row has 4 cells"));
  EXPECT_THAT(read_table("x,y,unused\n1,2\n"), HasSubstr("this row has 2 cells"));
  EXPECT_THAT(read_table("x,y,note\n1,2,\"open\n3,4,\n"),
              HasSubstr("t.csv:2: column 3: a quote is not closed"));
}

TEST_F(Csv, ATableOfOneColumn) {
  parameters = {scalar("x")};
  EXPECT_THAT(read_table("x\n1,5\n"), HasSubstr("--decimal comma"));
  EXPECT_EQ(read_table("x\n1,5\n", {.decimal = Decimal::comma}), "x\n1.5\n");
  EXPECT_THAT(read_table("x\n1\n\"\"\n"), HasSubstr("t.csv:3: column 1 ('x'): the cell is empty"));
}

TEST_F(Csv, WhatIsNotATableIsNamed) {
  EXPECT_THAT(read_table(""), StartsWith("1: t.csv is empty"));
  EXPECT_THAT(read_table("PK\x03\x04zip"), HasSubstr("save the sheet as CSV"));
  EXPECT_THAT(read_table(utf16(u"x,y\n", false).substr(2)), HasSubstr("UTF-16 with no byte-order mark"));
  EXPECT_THAT(read_table(utf16(u"x,y\n1,2", false) + "!"), HasSubstr("is not valid in the encoding"));
  EXPECT_THAT(read_table("1,2\n3,4\n"), HasSubstr("has no header line; choose its columns by number"));
  EXPECT_THAT(read_table("x,y\n1,\"" + std::string(21 << 20, '2')),
              HasSubstr("t.csv:2: this row is longer than 16 MiB"));
  EXPECT_EQ(read({.files = {"absent.csv"}}), "1: cannot read absent.csv: No such file or directory");
  EXPECT_EQ(read_table("x,y\n"), "x,y\n");
}

TEST_F(Csv, RecordsMayStraddleTheChunksThatAreRead) {
  batch_rows = 1000;
  // The padding moves a chunk's end across every byte of a short record and its line end.
  const std::string record = "\"a\"\"\r\n\",7,8\r\n";
  for (std::size_t shift = 0; shift <= record.size(); ++shift) {
    const std::string table = "n,x,y\r\n" + std::string((4 << 20) - 9 - shift, 'p') + ",1,2\r\n" + record;
    EXPECT_EQ(read_table(table), "x,y\n1,2\n7,8\n") << shift;
    EXPECT_THAT(read_table(table + ",bad,1"), StartsWith("1: t.csv:5: ")) << shift;
  }
}

TEST_F(Csv, TextIsQuotedAndCannotBecomeAFormula) {
  parameters = {scalar("s", text)};
  EXPECT_EQ(read_table("s\n\"a,\"\"b\"\"\"\n=1+1\n\" @x\"\n-2\n\"\"\nTotal\n"),
            "s\n\"a,\"\"b\"\"\"\n'=1+1\n\"' @x\"\n'-2\n\"\"\nTotal\n");
}

TEST_F(Csv, DamagedTablesGiveRowsOrAMessage) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): repeatable
  parameters = {scalar("x"), scalar("y", whole), scalar("s", text)};
  const std::string_view noise = "\"\",;\t \r\n.-%(e#\xff\xe2";
  for (int trial = 0; trial < 500; ++trial) {
    std::string table = "x,y,s\n\"1,234.5\",12,abc\n-5%,(3),\"q\"\"\"\n";
    for (int edit = 0; edit < 3; ++edit) table[random() % table.size()] = noise[random() % noise.size()];
    EXPECT_THAT(read_table(table), testing::AnyOf(StartsWith("x,y,s\n"), StartsWith("1: t.csv"))) << table;
  }
}

}  // namespace
}  // namespace ferry::cli
