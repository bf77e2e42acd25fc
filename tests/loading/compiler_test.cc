// What the compiler shows of its work, and of its faults.
#include "common/shell.hpp"

namespace ferry::test {
namespace {

using testing::_;
using testing::FieldsAre;
using testing::HasSubstr;

TEST(Compiler, PassesAreTimedAndDumpedByName) {
  const ScratchFolder folder;
  save("f.c", "int f(int x) { return 100 / x; }\n");
  EXPECT_THAT(shell(R"(
    export FERRY_CACHE=off FERRY_DUMP_PASSES=check-divisions,flatten
    for device in cpu emulated; do
      FERRY_DUMP=$device ferry map f.c --fn f --range x=5:5:1 --device $device | tail -n 1
      basename -a $device/*/pass-* | cut -d- -f3-
      awk '$2 == "generate" && $3 > 0 { print "timed" }' $device/*/passes.txt
    done
    grep -q 'call void @ferry_device_stop' emulated/*/pass-*)"),
              prints("5,20\nflatten.ll\ntimed\n5,20\ncheck-divisions.ll\ntimed\n"));
}

/// A kernel is built for this processor, and none since 2015 has XOP. So LLVM cannot select the instruction.
TEST(Compiler, AFaultLeavesNativeCodeToUsersAndFailsTests) {
  if (__builtin_cpu_supports("xop")) GTEST_SKIP() << "this processor has XOP";
  const ScratchFolder folder;
  save("f.c", R"(
    #include <x86intrin.h>
    __attribute__((target("xop"))) static double fraction(double x) { return _mm_frcz_pd(_mm_set1_pd(x))[0]; }
    double f(double x) { return x < 0 ? fraction(x) : 2 * x; })");
  const std::string command = "FERRY_CACHE=off ferry map f.c --fn f --range x=5:5:1 --device cpu";
  EXPECT_THAT(shell(command), FieldsAre(4, _, HasSubstr("LLVM could not compile")));
  EXPECT_THAT(shell("FERRY_STRICT=0 " + command), FieldsAre(0, HasSubstr("5,10\n"), _));
}

}  // namespace
}  // namespace ferry::test
