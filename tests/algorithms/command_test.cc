#include "common/shell.hpp"

namespace ferry::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::MatchesRegex;

class IntegrateCommand : public testing::Test {
 protected:
  IntegrateCommand() {
    save("f.c", "#include <math.h>\ndouble f(double x, double p) { return pow(x, p); }\n");
  }

  /// The integrals in that column, to nine decimal places.
  static Outcome values(const std::string& arguments, int column = 1) {
    return shell("ferry integrate " + arguments + " | awk -F, 'NR > 1 { printf \"%.9f \", $" +
                 std::to_string(column) + " }'");
  }

 private:
  ScratchFolder folder_;
};

TEST_F(IntegrateCommand, GivesARowForEachInput) {
  EXPECT_THAT(shell("ferry integrate f.c --fn f --over x=0:1 --range p=0:1:2"),
              prints(MatchesRegex("p,value,error,evaluations,converged\n0,[^\n]*,true\n1,[^\n]*,true\n")));
  EXPECT_THAT(values("f.c --fn f --over x=0:1 --range p=0:1:2", 2), prints("1.000000000 0.500000000 "));
  EXPECT_THAT(values("f.c --fn f --over x=0:1 --over p=2:3"), prints("0.287682072 "));
}

TEST_F(IntegrateCommand, TakesAnyLuaExpression) {
  const auto integral = [](const std::string& text, const std::string& more = "") {
    return values("--lua \"$(cat " + save("text", text) + ")\" --over x=0:1 " + more);
  };
  EXPECT_THAT(integral("(function(t) local u = { k = t } return u.k * #'a ]] b' end)(x) -- note"),
              prints("3.000000000 "));
  EXPECT_THAT(integral("sin(pi * X) * math.pi * exp", "--set exp=2"), prints("4.000000000 "));
  EXPECT_THAT(integral("ferry.integrate(function(y) return y end, 0, x).value"), prints("0.166666667 "));
  save("rows.csv", "Rate,unused\n4,1\n");
  EXPECT_THAT(values("--lua 'rate * x' --over x=0:1 --in rows.csv", 2), prints("2.000000000 "));
  EXPECT_THAT(integral("x +* 1"), fails(1, "--lua:1: unexpected symbol near '*'"));
  EXPECT_THAT(integral("ln(x)"), fails(1, "attempt to call global 'ln'"));
}

TEST_F(IntegrateCommand, AnEasyIntegralNeverOpensTheGpusDriver) {
  const std::string count = " 2>&1 | grep -c 'file=libcuda' || true";
  EXPECT_THAT(
      shell("LD_DEBUG=files ferry integrate f.c --fn f --over x=0:1 --set p=0.5 --device auto" + count),
      prints("0\n"));
  EXPECT_THAT(shell("LD_DEBUG=files ferry devices" + count), prints(testing::Ne("0\n")));
}

TEST_F(IntegrateCommand, BadRowsAreWrittenAndExplained) {
  EXPECT_THAT(shell("ferry integrate f.c --fn f --over x=0:1 --range p=-2:1:2"),
              FieldsAre(1, MatchesRegex("[^\n]*\n-2,[^\n]*,false\n1,[^\n]*,true\n"),
                        AllOf(HasSubstr("p=-2: the integral seems to diverge at x=0"), HasSubstr("1 of 2"))));
  EXPECT_THAT(shell("ferry integrate f.c --fn f --over x=-1:1 --set p=0.5"),
              FieldsAre(1, HasSubstr("false"), ContainsRegex("NaN or infinite at x=-0\\.")));
  EXPECT_THAT(shell("ferry integrate f.c --fn f --over x=0:1 --set p=0.5 --max-evaluations 50"),
              FieldsAre(1, HasSubstr("false"), HasSubstr("raise --max-evaluations")));
}

TEST_F(IntegrateCommand, ZeroNeedsAnAbsoluteTolerance) {
  const std::string zero = "ferry integrate --lua '0 * x' --over x=0:1";
  EXPECT_THAT(shell(zero),
              FieldsAre(1, HasSubstr("false"), AllOf(HasSubstr("all zero"), HasSubstr("--abs-tol"))));
  EXPECT_THAT(shell(zero + " --abs-tol 1e-14"), prints(ContainsRegex("\n0,0,[0-9]+,true")));
  const std::string nested =
      "ferry.integrate(function(y) return 0 end, 0, 1, { abs_tol = given > 0 and given or nil })";
  EXPECT_THAT(values("--over x=0:1 --max-evaluations 200 --lua '" + nested +
                         ".converged and 1 or 2' --range given=0:1e-14:2",
                     2),
              prints("2.000000000 1.000000000 "));
}

TEST_F(IntegrateCommand, RoundingAboveTheToleranceIsNotConvergence) {
  const std::string wave = "ferry integrate --lua '400 * sin(x)' --over x=0:6.283185307179586";
  EXPECT_THAT(shell(wave), FieldsAre(1, HasSubstr("false"), HasSubstr("larger --abs-tol")));
  EXPECT_THAT(shell(wave + " --abs-tol 1e-11"), prints(HasSubstr("true")));
}

TEST_F(IntegrateCommand, RefusesWrongUsage) {
  EXPECT_THAT(shell("ferry integrate f.c --fn f --set p=1"), fails(2, "--over x=0:1"));
  EXPECT_THAT(shell("ferry integrate f.c --fn f --over x=0 --set p=1"), fails(2, "NAME=FROM:TO"));
  EXPECT_THAT(shell("ferry integrate f.c --fn f --over x=0:nan --set p=1"), fails(2, "not a number"));
  EXPECT_THAT(shell("ferry integrate f.c --fn f --over x=0:1 --set x=1"), fails(2, "given twice"));
}

TEST_F(IntegrateCommand, PlotsCurvesAndHeatMaps) {
  EXPECT_THAT(shell("ferry integrate f.c --fn f --over x=0:1 --range p=0:3:9 --plot curve.png --out a.csv"),
              prints(""));
  EXPECT_THAT(shell("ferry map f.c --fn f --range x=1:2:9 --range p=0:3:9 --plot map.png --out b.csv"),
              prints(""));
  for (const char* name : {"curve.png", "map.png"})
    EXPECT_THAT(contents(name), testing::StartsWith("\x89PNG"));
  EXPECT_THAT(shell("ferry map f.c --fn f --set x=1 --set p=1 --plot none.png"),
              fails(2, "one input that varies"));
}

}  // namespace
}  // namespace ferry::test
