// The standard algorithms under `ferry c++ --offload`.
#include <algorithm>

#include "base/threads/cores.hpp"
#include "common/devices.hpp"
#include "common/shell.hpp"

namespace ferry::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;

class Execution : public OnDevice {
 protected:
  /// The tests' FERRY_STRICT makes a call that stays on the host an error.
  Outcome run(const std::string& command, const std::string& settings = "") {
    setenv("programs", PROGRAMS, 1);
    return shell("FERRY_DEVICE=" + GetParam() + " " + settings + " \"$programs\"/" + command);
  }

  /// FILE:LINE of the line that ends with the comment.
  static std::string place_of(const std::string& comment) {
    const std::string text = contents(FERRY_ROOT "/tests/execution/inputs/rules.cc");
    const auto end = text.begin() + text.find("// " + comment + "\n");
    return "rules.cc:" + std::to_string(std::count(text.begin(), end, '\n') + 1);
  }

 private:
  ScratchFolder folder_;
};
FERRY_ON_EVERY_DEVICE(Execution);

const auto agrees = prints("compared\n");

TEST_P(Execution, ElementwiseAlgorithms) { EXPECT_THAT(run("algorithms elementwise"), agrees); }
TEST_P(Execution, Lifetimes) { EXPECT_THAT(run("algorithms lifetimes"), agrees); }
TEST_P(Execution, Searches) { EXPECT_THAT(run("algorithms searches"), agrees); }
TEST_P(Execution, ReductionsAndScans) { EXPECT_THAT(run("algorithms reductions"), agrees); }
TEST_P(Execution, Filters) { EXPECT_THAT(run("algorithms filters"), agrees); }
TEST_P(Execution, SortsMergesAndSets) { EXPECT_THAT(run("algorithms sorted"), agrees); }
TEST_P(Execution, CountersViewsListsAndBits) { EXPECT_THAT(run("iterators iterators"), agrees); }
TEST_P(Execution, StringsOwnersAndNestedCalls) { EXPECT_THAT(run("iterators elements"), agrees); }

TEST_P(Execution, WhatNeedsOrderRunsInOrderAndSaysWhy) {
  EXPECT_THAT(run("iterators in_order", "FERRY_STRICT=0"),
              FieldsAre(0, "compared\n",
                        AllOf(HasSubstr("can only be used in order"), HasSubstr("proxies"),
                              HasSubstr("generator"), HasSubstr("overlaps"), HasSubstr("cannot be copied"))));
  EXPECT_THAT(run("iterators in_order").err, ContainsRegex("iterators.cc:[0-9]+: .*FERRY_STRICT"));
}

TEST_P(Execution, SequentialPoliciesKeepTheOrder) {
  EXPECT_THAT(run("rules sequential"), prints("16000000000 2513\n"));
}

TEST_P(Execution, AsManyItemsAsThreadsMayWaitForEachOther) {
  if (runtime::cpu_threads() < 2) GTEST_SKIP() << "there is one core";
  EXPECT_THAT(run("rules waits", "FERRY_STRICT=0 timeout 60"), FieldsAre(0, "12497500\n", testing::_));
}

TEST_P(Execution, AnItemsExceptionTerminates) {
  EXPECT_THAT(run("rules throws"), fails(128 + SIGABRT, "item 4321"));
}

TEST_P(Execution, TheSummaryNamesTheCall) {
  EXPECT_THAT(run("rules sequential", "FERRY_LOG=summary").err,
              AllOf(ContainsRegex(place_of("reduce") + " +[0-9]+ +" + GetParam()), Not(HasSubstr(".hpp"))));
}

class ExecutionOnGpu : public Execution {};
FERRY_ON_GPUS(ExecutionOnGpu);

TEST_P(ExecutionOnGpu, ARefusedPassGoesOnOnTheCpuAndIsReportedOnce) {
  const Outcome outcome = run("rules refused", "FERRY_STRICT=0");
  EXPECT_THAT(outcome,
              FieldsAre(0, "8336666\n", HasSubstr(place_of("remove_if") + ": this loop runs on host")));
  const std::string message = place_of("visit_all") + ": this loop runs on host";
  EXPECT_THAT(outcome.err, HasSubstr(message));
  EXPECT_EQ(outcome.err.find(message), outcome.err.rfind(message));
  EXPECT_THAT(run("rules refused"),
              fails(128 + SIGABRT, place_of("visit_all") + ": this loop cannot be offloaded"));
}

}  // namespace
}  // namespace ferry::test
