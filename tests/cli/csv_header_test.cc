// Finding the header and the separator.
#include "cli/table_fixture.hpp"

namespace ferry::cli {
namespace {

using testing::HasSubstr;

class Header : public TableTest {
 protected:
  std::string read_by_number(std::string_view bytes, const CsvOptions& csv = {}) const {
    return read({.files = {save("t.csv", bytes)}, .columns = {"x=1", "y=2"}, .csv = csv});
  }
};

TEST_F(Header, SpacesInsideCellsDoNotSeparate) {
  for (const char* table : {
           "Sample\tX (kg)\tY\nRun 1\t2.5\t10\n",
           "Sample, X (kg), Y\nRun 1, 2.5, 10\n",
           "Sample | X [kg] | Y\nRun 1 | 2.5 | 10\n",
           "Sample X (kg) Y\n\"Run 1\" 2.5 10\n",
           "a, b;x;y\n1,5;2,5;10\n",
       }) {
    EXPECT_EQ(read_table(table), "x,y\n2.5,10\n") << table;
  }
  for (const auto& [table, message] : std::vector<std::pair<std::string, std::string>>{
           {"Sample\tx kg\ty\nRun 1\t2.5\t10\n", "The columns are 'Sample', 'x kg', 'y'"},
           {"y;x, kg\n10;2,5\n", "The columns are 'y', 'x, kg'"},
           {"Sample  x (kg)  y\nRun 1  2.5  10\n", "a value with a space in it needs quotes"},
           {"Sample  x    y  Top Speed\nRun 1   2.5  10  7\n", "spaces seem both to separate cells"},
           {"x y\n1 2.5 10\n", "row names needs a heading"},
       }) {
    EXPECT_THAT(read_table(table), HasSubstr(message)) << table;
  }
}

TEST_F(Header, ASeparatorInsideAHeadingDoesNotSeparate) {
  parameters = {scalar("x")};
  EXPECT_THAT(read_table("x, kg;y, m\n2,5;10,5\n"), HasSubstr("The columns are 'x, kg', 'y, m'"));
  EXPECT_EQ(read({.files = {"t.csv"}, .columns = {"x=x, kg"}}), "x\n2.5\n");
}

TEST_F(Header, AUnitIsLeftOutOnlyWhereThatIsSafe) {
  EXPECT_EQ(read_table("x (error),X,y\n1,2,3\n"), "x,y\n2,3\n");
  EXPECT_THAT(read_table("x (m),x (ft),y\n1,2,3\n"),
              HasSubstr("columns 1 ('x (m)') and 2 ('x (ft)') both name x"));
  EXPECT_THAT(read_table("x[1],y\n1,2\n"), HasSubstr("there is no column for x"));
  EXPECT_THAT(read_table("x (%),y\n1,2\n"), HasSubstr("there is no column for x"));
}

TEST_F(Header, ATableWithNoneKeepsItsFirstRow) {
  for (const char* table :
       {"1.5,10\n2,20\n", "1.5e+00 1.0e+01\n2 20\n", "1,5;10\n2;20\n", "1,5 10,0\n2,0 20,0\n",
        "# made by hand\n1.5\t10\n2\t20\n", "a,b\n1.5,10\n2,20\n", "# a b\n1.5 10\n2 20\n"}) {
    EXPECT_EQ(read_by_number(table), "x,y\n1.5,10\n2,20\n") << table;
  }
  EXPECT_EQ(read_by_number("1.5,1\n"), "x,y\n1.5,1\n");
  EXPECT_EQ(read_by_number("1.5,1\n2,a\n"), "1: t.csv:2: column 2: 'a' is not a number");
}

TEST_F(Header, AFirstLineThatCouldBeEitherNeedsAnOption) {
  for (const char* table :
       {"2,1\n3,4\n", "NA,10\n3,4\n", "1.5,2,Ann\n3,4,Bob\n", "nan,inf\n3,4\n", "1.5,2,x\n3,4,y\n"}) {
    EXPECT_THAT(read_by_number(table), HasSubstr("--header 1 or --header none")) << table;
  }
  EXPECT_EQ(read_by_number("2,1\n3,4\n", {.header_line = no_header}), "x,y\n2,1\n3,4\n");
  EXPECT_EQ(read_by_number("2023,2024\n3,4\n", {.header_line = 1}), "x,y\n3,4\n");
  EXPECT_EQ(read({.files = {"t.csv"}, .columns = {"x=2024", "y=2023"}}), "x,y\n4,3\n");
  parameters = {scalar("x", text), scalar("y", letter)};
  EXPECT_THAT(read_by_number("Ann,P\nBob,C\n"), HasSubstr("--header 1 or --header none"));
}

TEST_F(Header, DataAboveItIsNotATitle) {
  EXPECT_THAT(read_table("Ann,1,2\nname,x,y\nZoe,3,4\n"),
              HasSubstr("t.csv:1: this looks like a row of data"));
  EXPECT_EQ(read_table("Ann,1,2\nname,x,y\nZoe,3,4\n", {.header_line = 2}), "x,y\n3,4\n");
}

TEST_F(Header, TwoRemarksThatCouldBeItNeedAnOption) {
  const char* table = "# x against y\n# t x y\n0 1 2\n";
  EXPECT_THAT(read_table(table), HasSubstr("lines 1 and 2 could each be the header"));
  EXPECT_EQ(read_table(table, {.header_line = 2}), "x,y\n1,2\n");
}

}  // namespace
}  // namespace ferry::cli
