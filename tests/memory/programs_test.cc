// Whole programs, for what depends on how a process is built, started or ended.
#include "common/devices.hpp"
#include "common/shell.hpp"

namespace ferry::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::FieldsAre;
using testing::HasSubstr;

class Programs : public OnDevice {
 protected:
  Outcome run(const std::string& script) {
    return shell("set -e; cp $root/tests/memory/inputs/* .; export FERRY_DEVICE=" + GetParam() +
                 "; c++() { ferry c++ -std=c++20 -O1 \"$@\"; }\n" + script);
  }

 private:
  ScratchFolder folder_;
};
FERRY_ON_GPUS(Programs);

TEST_P(Programs, KeepTheirMemoryUnlessToldAndStillCrashAndExit) {
  EXPECT_THAT(
      run(R"(
    c++ steps.cc; ./a.out plain; FERRY_RESIDENT=off ./a.out plain; FERRY_RESIDENT=off ./a.out promise; ./a.out exit
    ulimit -c 0; { ./a.out crash; } 2>/dev/null || echo $?)"),
      prints(
          "stays\n1835008\ncopied\n1835008\nstays\n1835008\nstays\nat exit 1835008\nstays\n1835008\n139\n"));
  EXPECT_THAT(
      run("FERRY_LOG=summary ./a.out plain"),
      FieldsAre(0, "stays\n1835008\n",
                AllOf(ContainsRegex("steps.cc:[0-9]+ +7 +cpu\\+" + GetParam() + " +7 "),
                      ContainsRegex("the host took back 2.1 MB in [0-9]+ pieces.*: a read by a.out\\+0x"))));
}

TEST_P(Programs, CopyWhereTheWrappersAreNotInForceUnlessPromised) {
  EXPECT_THAT(
      run("c++ -shared -fPIC -DLIBRARY steps.cc -o steps.so; gcc opener.c; ./a.out plain; ./a.out promise"),
      prints("copied\n1835008\nstays\n1835008\n"));
  EXPECT_THAT(run("FERRY_LOG=1 ./a.out plain").err,
              HasSubstr("a block is copied: ferry does not hear of calls to"));
}

TEST_P(Programs, CopyBesideMpiUnlessPromised) {
  EXPECT_THAT(run(R"(
    echo 'int x;' | gcc -shared -xc - -o libmpi.so; c++ steps.cc -L. -Wl,--no-as-needed,-rpath=. -lmpi
    ./a.out plain; ./a.out promise)"),
              prints("copied\n1835008\nstays\n1835008\n"));
}

TEST_P(Programs, MayKeepAllTheirObjectsInOneBlock) {
  EXPECT_THAT(run("c++ steps.cc arena.cc; ./a.out plain"), prints("copied\n1835008\n"));
}

class EmulatedPrograms : public Programs {};
FERRY_ON_DEVICES(EmulatedPrograms, "emulated");

TEST_P(EmulatedPrograms, MayHaveMoreDataThanTheDeviceAndKeepThePartsBeforeAFailure) {
  EXPECT_THAT(run("c++ many_arrays.cc; FERRY_EMULATED_MB=32 ./a.out"),
              prints("item 5; 1 1\n" + std::string(24, '1') + "\n"));
}

TEST_P(EmulatedPrograms, RunInSlicesUnderAWatchdog) {
  EXPECT_THAT(
      run("export FERRY_EMULATED_WATCHDOG=1; c++ kept_blocks.cc; ./a.out; c++ steps.cc; ./a.out plain"),
      prints("133326667\nstays\n1835008\n"));
}

}  // namespace
}  // namespace ferry::test
