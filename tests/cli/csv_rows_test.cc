// Rows that are not data: totals, empty rows and remarks.
#include "cli/table_fixture.hpp"

namespace ferry::cli {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;
using CsvRows = TableTest;

const std::string three_rows = "region,id,x,y\nE,a,1,2\nE,b,3,4\nE,c,5,6\n";
const std::string clean = "x,y\n1,2\n3,4\n5,6\n";

TEST_F(CsvRows, TotalsAreFoundUnderAnyLabelAtAnyBatchSize) {
  for (const std::size_t rows : {1, 3, 4, 100}) {
    batch_rows = rows;
    for (const char* row : {"E,Total,9,12", "Total Q1,,9,12", "East Total,,9,12", "Sub-total,,9,12", ",,9,12",
                            "Total (3 rows),,,12", "2024 total,all,7,7", "\u5408\u8a08,z,9,12", "E,z,9,4",
                            "Average,z,3,4", "E,z,9.001,12"}) {
      const std::string table = three_rows + row + "\n\n,,,\n";
      EXPECT_THAT(read_table(table), AllOf(StartsWith("1: t.csv:5: "), HasSubstr("--totals skip"))) << row;
      EXPECT_EQ(read_table(table, {.totals = Totals::skip}), clean) << row;
    }
  }
  EXPECT_THAT(read_table("x,y\n1,2\n3,4\n5,6\n9,12\n"),
              HasSubstr("t.csv:5: this is the sum of the rows above"));
  EXPECT_EQ(read_table(three_rows + ",,,\nTotal,,9,12\n",
                       {.totals = Totals::skip, .empty_rows = EmptyRows::refuse}),
            clean);
  EXPECT_THAT(read_table("x,y\n1,2\n3,7\n4,9\n"), HasSubstr("t.csv:4: this is the sum"));
  EXPECT_EQ(read_table(clean + "9,12\n", {.totals = Totals::keep}), clean + "9,12\n");
}

TEST_F(CsvRows, SubtotalsAreSkippedAndOtherFilesStayInStep) {
  parameters = {record("p", {{"x", real}, {"y", whole}, {"z", real}})};
  save("z.csv", "z\n10\n20\n30\n40\n50\n");
  save("t.csv", three_rows + "East Total,,9,12\nW,a,7,8\nW,b,1,1\nW,,8,9\nGrand Total,,17,21\n");
  for (const std::size_t rows : {2, 100}) {
    batch_rows = rows;
    EXPECT_EQ(read({.files = {"z.csv", "t.csv"}, .csv = {.totals = Totals::skip}}),
              "x,y,z\n1,2,10\n3,4,20\n5,6,30\n7,8,40\n1,1,50\n");
  }
}

TEST_F(CsvRows, DataIsNotTakenForTotals) {
  for (const std::string table :
       {"x,y\n1,10\n2,20\n3,30\n", "x,y\n0,0\n1,10\n2,20\n3,30\n", "x,y\n1,1\n1,1\n1,1\n1,1\n",
        "x,y\n0,0\n0,0\n0,0\n0,0\n", "x,y\n1,2\n3,4\n5,6\n9,7\n"}) {
    EXPECT_EQ(read_table(table), table);
  }
  std::string powers = "x,y\n";
  for (int power = 1; power <= 4096; power *= 2) powers += fmt::format("{0},{0}\n", power);
  EXPECT_EQ(read_table(powers), powers);
  EXPECT_EQ(read_table("film,x,y\nAlien,1,2\nTotal Recall,3,4\nMean Girls,5,6\n"), clean);
  EXPECT_THAT(read_table("film,x,y\nAlien,1,2\nTotal Recall,,4\nUp,5,6\n"), HasSubstr("t.csv:3: column 2"));
}

TEST_F(CsvRows, ALabelThatATextInputTakesNeedsTheSumToo) {
  parameters = {scalar("s", text), scalar("x")};
  EXPECT_EQ(read_table("s,x\na,1\nb,4\nTotal,9\n"), "s,x\na,1\nb,4\nTotal,9\n");
  EXPECT_THAT(read_table("s,x\na,1\nb,4\nTotal,5\n"), HasSubstr("'Total' looks like a row of totals"));
}

TEST_F(CsvRows, AnEmptyRowIsRefusedWhereRowsMustLineUp) {
  save("y.csv", "y\n3\n4\n\n\n");
  for (const char* table : {"x,n\n1,a\n,\n2,b\n", "x\n1\n\n2\n"}) {
    save("x.csv", table);
    EXPECT_THAT(read({.files = {"x.csv", "y.csv"}}), StartsWith("1: x.csv:3: this row is empty"));
    EXPECT_EQ(read({.files = {"x.csv", "y.csv"}, .csv = {.empty_rows = EmptyRows::skip}}), "x,y\n1,3\n2,4\n");
  }
  EXPECT_EQ(read({.files = {save("x.csv", "x,n\n1,a\n\n2,b\n,\n"), "y.csv"}}), "x,y\n1,3\n2,4\n");
}

TEST_F(CsvRows, ARowThatMayBeCommentedOutIsRefused) {
  EXPECT_THAT(read_table("n,x,y\na,1,2\n# b,3,4\n"), HasSubstr("t.csv:3: this line starts with '#'"));
  EXPECT_THAT(read_table("#n,x,y\na,1,2\n#b,3,4\n"), HasSubstr("t.csv:3: this line starts with '#'"));
  EXPECT_EQ(read_table("n,x,y\n\"# b\",3,4\n"), "x,y\n3,4\n");
  EXPECT_EQ(read_table("n x y\n# 1 2\nb 3 4\n"), "x,y\n3,4\n");
}

}  // namespace
}  // namespace ferry::cli
