#include "cli/table_fixture.hpp"

namespace ferry::cli {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;
using InputsByName = TableTest;

TEST_F(InputsByName, RangesMakeAGridWhoseLastChangesFastest) {
  EXPECT_EQ(read({.ranges = {"y=0:1:3", "x=2:1:2"}}), "x,y\n2,0\n1,0\n2,0.5\n1,0.5\n2,1\n1,1\n");
}

TEST_F(InputsByName, ARangeGivesTheNumbersThatOneWouldType) {
  EXPECT_EQ(read({.values = {"y=0"}, .ranges = {"x=-0.3:0.7:11"}}),
            "x\n-0.3\n-0.2\n-0.1\n0\n0.1\n0.2\n0.3\n0.4\n0.5\n0.6\n0.7\n");
  EXPECT_EQ(read({.values = {"y=0"}, .ranges = {"x=-1e308:1e308:3"}}), "x\n-1e+308\n0\n1e+308\n");
  parameters = {scalar("n", {.kind = Field::unsigned_integer, .size = 8})};
  EXPECT_EQ(read({.ranges = {"n=18446744073709551615:18446744073709551611:3"}}),
            "n\n18446744073709551615\n18446744073709551613\n18446744073709551611\n");
}

TEST_F(InputsByName, BadRangesAreUsageErrors) {
  parameters = {scalar("x"), scalar("n", whole)};
  for (const auto& [range, message] : std::vector<std::pair<std::string, std::string>>{
           {"x=0:1", "NAME=FROM:TO:COUNT"},
           {"x=0:1:0.1", "how many values"},
           {"x=0:1:0", "how many values"},
           {"x=0:inf:2", "finite"},
           {"x=a:1:2", "'a' is not a number"},
           {"x=0:1:1e13", "more than 10^12"},
           {"n=0:10:10", "a count of 11 gives steps of 1"},
           {"n=0:3e9:2", "outside the range"},
           {"0:1:2", "start with an input's name"},
       }) {
    EXPECT_THAT(read({.ranges = {range}}), AllOf(StartsWith("2: --range " + range), HasSubstr(message)));
  }
}

TEST_F(InputsByName, EachRowOfATableMeetsTheWholeGridAtAnyBatchSize) {
  show_constants = true;
  parameters = {record("o", {{"a", real}, {"b", whole}, {"c", real}}), scalar("k")};
  const InputOptions options{{save("t.csv", "a\n1\n2\n3\n")}, {"c=9", "k=8"}, {"b=4:5:2"}};
  for (const std::size_t rows : {1, 2, 3, 4, 100}) {
    batch_rows = rows;
    EXPECT_EQ(read(options), "a,b,c,k\n1,4,9,8\n1,5,9,8\n2,4,9,8\n2,5,9,8\n3,4,9,8\n3,5,9,8\n") << rows;
  }
}

TEST_F(InputsByName, FilesAreReadSideBySide) {
  save("x.csv", "x\n1\n2\n");
  EXPECT_EQ(read({.files = {"x.csv", save("y.csv", "y\n3\n4\n")}}), "x,y\n1,3\n2,4\n");
  EXPECT_EQ(read({.files = {"x.csv", save("y.csv", "y\n3\n")}}),
            "1: y.csv ends after 1 row, but x.csv has more");
  EXPECT_THAT(read({.files = {"x.csv", "x.csv"}}), StartsWith("2: x is given twice"));
  EXPECT_EQ(read({.files = {save("day=1.csv", "x,y\n1,2\n")}}), "x,y\n1,2\n");
}

TEST_F(InputsByName, AFlagTakesThePlaceOfAColumnButNotOfAnotherFlag) {
  show_constants = true;
  EXPECT_EQ(read({{save("t.csv", "x,y\n1,unread\n")}, {"y=5"}}), "x,y\n1,5\n");
  EXPECT_EQ(read({{}, {"x=1"}, {"X=0:1:2"}}), "2: x is given twice, by --set x=1 and by --range X=0:1:2");
}

TEST_F(InputsByName, FieldsAnswerToTheirOwnAndToQualifiedNames) {
  parameters = {
      record("s", {{"centre.x", real}, {"centre.y", real}, {"y", real}, {"v[0]", real}, {"v[1]", real}})};
  const std::string clean = "centre.x,centre.y,y,v[0],v[1]\n1,2,3,4,5\n";
  EXPECT_EQ(read_table("x,Centre Y,y,s.v[0],V[1]\n1,2,3,4,5\n"), clean);
  show_constants = true;
  EXPECT_EQ(read({.values = {"centre=1,2", "s.y=3", "v=4, 5"}}), clean);
  EXPECT_THAT(read({.values = {"v=4"}}), StartsWith("2: --set v=4: s.v takes 2 values"));
}

TEST_F(InputsByName, AnExactMatchWins) {
  parameters = {scalar("T"), scalar("t")};
  EXPECT_EQ(read_table("t,T\n1,2\n"), "T,t\n2,1\n");
  EXPECT_THAT(read_table("T\n1\n"), HasSubstr("there is no column for t"));
  parameters = {scalar("t")};
  EXPECT_EQ(read_table("T,t\n1,2\n"), "t\n2\n");
}

TEST_F(InputsByName, RealAmbiguityIsRefusedUntilAColumnIsChosen) {
  EXPECT_THAT(read_table("x,y,x\n1,2,3\n"), EndsWith("choose with --column x=1 or --column x=3"));
  EXPECT_EQ(read({.files = {"t.csv"}, .columns = {"x=3"}}), "x,y\n3,2\n");
  parameters = {record("a", {{"x", real}}), record("b", {{"x", real}})};
  EXPECT_THAT(read_table("x,b.x\n1,2\n"), HasSubstr("'x' could be a.x or b.x"));
  EXPECT_EQ(read({.files = {"t.csv"}, .columns = {"a.x=x"}}), "a.x,b.x\n1,2\n");
  EXPECT_THAT(read({.values = {"x=1"}}), StartsWith("2: --set x=1: 'x' could be a.x or b.x"));
}

TEST_F(InputsByName, MissingAndUnknownNamesSuggestTheNearest) {
  parameters = {scalar("spot"), scalar("strike")};
  EXPECT_THAT(read_table("spot,strik\n1,2\n"),
              StartsWith("1: t.csv:1: there is no column for strike; did you mean 'strik'?"));
  EXPECT_EQ(read({.files = {"t.csv"}, .columns = {"strike=Strik"}}), "spot,strike\n1,2\n");
  EXPECT_THAT(read({.files = {"t.csv"}, .columns = {"strike=k"}}), HasSubstr("needs one column named 'k'"));
  EXPECT_EQ(read({.values = {"strke=1"}}),
            "2: --set strke=1: f has no input named 'strke'; did you mean 'strike'?");
  EXPECT_THAT(read({.values = {"spot=1"}}), StartsWith("2: no value is given for strike"));
}

TEST_F(InputsByName, AWritableParameterIsSuppliedWhollyOrNotAtAll) {
  parameters = {scalar("x"), record("state", {{"a", real}, {"b", real}})};
  parameters[1].writable = true;
  EXPECT_EQ(Inputs({.parameters = parameters}, {.values = {"x=1"}}).supply(1), Supply::none);
  EXPECT_THAT(read_table("x,a\n1,2\n"), HasSubstr("there is no column for b"));
  parameters.erase(parameters.begin());
  EXPECT_THAT(read_table("other\n1\n"), HasSubstr("there is no column for a, b"));
}

TEST_F(InputsByName, ARowIsDescribedByItsLineAndValues) {
  Inputs inputs({.parameters = parameters}, {{save("t.csv", "x\n\n1\n\n2\n")}, {}, {"y=0:2:3"}});
  Rows rows = inputs.make_rows(6);
  ASSERT_EQ(inputs.read(rows, 6), 6U);
  EXPECT_EQ(inputs.describe(rows, 4), "t.csv:5 (x=2, y=1)");
  EXPECT_EQ(inputs.expected_rows(), 6);
}

}  // namespace
}  // namespace ferry::cli
