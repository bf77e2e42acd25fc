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

TEST(Refusals, AFunctionThatOnlyRunsAtExitIsNoTarget) {
  EXPECT_EQ(check("log.cc", R"(#include <cstdio>
    struct Log { double rate; ~Log() { std::remove("log"); } } outer{2};
    void halve(double* x) { *x /= 2; }
    void negate(double* x) { *x = -*x; }
    void (*steps[])(double*) = {halve, negate};
    double f(double x) { static Log inner{x}; steps[x > 5](&x); return x * inner.rate * outer.rate; })")
                .status,
            0);
}

TEST(CompilerFaults, OnAGpuAreRefusalsUnlessStrict) {
  const ScratchFolder folder;
  save("later.c", R"(
    void fence(void) __asm__("llvm.nvvm.tcgen05.fence.before.thread.sync");
    double f(double x) { fence(); return 2 * x; })");
  const std::string map = " ferry map later.c --fn f --set x=4 --device emulated";
  const auto remedy = HasSubstr("Run this loop on the cpu device");
  EXPECT_THAT(shell("FERRY_STRICT=0" + map).err, AllOf(HasSubstr("Cannot select"), remedy));
  EXPECT_THAT(shell("FERRY_STRICT=1" + map).err, AllOf(HasSubstr("Cannot select"), Not(remedy)));
}

}  // namespace
}  // namespace ferry::test
