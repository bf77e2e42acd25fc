// `ferry check` lists what a GPU cannot do, wherever the function can reach it.
#include "common/shell.hpp"

namespace ferry::test {
namespace {

using testing::AllOf;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;

Outcome check(const std::string& file, const std::string& text) {
  const ScratchFolder folder;
  return shell("ferry check " + save(file, text) + " --fn f --device emulated");
}

TEST(Refusals, AllAreListedWithTheirCallChains) {
  const Outcome outcome = check("io.c", R"(#include <stdio.h>
    #include <stdlib.h>
    static double gain(void) { return fopen("gain", "r") ? 2 : 1; }
    double calibrate(double x) { return x * gain(); }
    double f(double x) { return x > 1e9 ? system("alarm") : calibrate(x); }
    void unrelated(void) { remove("gain"); })");
  EXPECT_THAT(outcome,
              FieldsAre(1, "",
                        AllOf(HasSubstr("io.c:3: a GPU cannot call fopen\n"
                                        "    in gain at io.c:3\n"
                                        "    called from calibrate at io.c:4\n"
                                        "    called from f at io.c:5\n"
                                        "  Do input and output before or after the loop"),
                              HasSubstr("io.c:5: a GPU cannot call system"), Not(HasSubstr("remove")))));
}

TEST(Refusals, ObjectsThatAGlobalInitialiserBuilt) {
  const Outcome outcome = check("sources.cc", R"(#include <ctime>
    #include <memory>
    struct Source { virtual double next() const { return 1; } };
    struct Clock : Source { double next() const override { return std::time(nullptr); } };
    std::shared_ptr<Source> sources[] = {std::make_shared<Source>(), std::make_shared<Clock>()};
    double f(double x) { return sources[x > 5]->next(); })");
  EXPECT_THAT(
      outcome,
      FieldsAre(1, "", AllOf(HasSubstr("sources.cc:4: a GPU cannot call time"), HasSubstr("Clock::next"))));
}

TEST(Refusals, AFunctionThatNoPointerHoldsIsNoTarget) {
  EXPECT_EQ(check("table.c", R"(#include <math.h>
    #include <stdlib.h>
    double noisy(double x) { return x + system("true"); }
    double (*shapes[])(double) = {sin, cos};
    double f(double x) { return shapes[x > 5](x); })")
                .status,
            0);
}

}  // namespace
}  // namespace ferry::test
