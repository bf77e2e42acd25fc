// Each program must print what Clang's own build of it prints. A comment after a directive says what else to
// expect: `stays: REASON` for a loop that runs as written, and `items: N` for the size of its launch on a
// GPU.
#include <regex>
#include <sstream>

#include "common/devices.hpp"
#include "common/shell.hpp"

namespace ferry::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class OpenMp : public OnDevice {
 protected:
  Outcome run(const std::string& script) const {
    return shell(
        "set -e; cp -r $root/tests/openmp/inputs/* .; unset FERRY_STRICT; export OMP_NUM_THREADS=3 "
        "FERRY_DEVICE=" +
        GetParam() + "\n" + script);
  }

  void check(const std::string& file, const std::string& flags) const {
    const std::string compile =
        (file.ends_with(".c") ? "ferry cc " : "ferry c++ ") + flags + " -fopenmp -lm " + file;
    const Outcome plain = run(compile + " -o plain; ./plain");
    const Outcome offloaded = run(compile + " --offload; grep -q stays: " + file +
                                  " || export FERRY_STRICT=1; FERRY_LOG=1 ./a.out");
    ASSERT_THAT(plain, prints(Not("")));
    ASSERT_EQ(offloaded.status, 0) << offloaded.err;
    EXPECT_EQ(offloaded.out, plain.out);
    EXPECT_THAT(offloaded.err, Not(HasSubstr("calling thread alone")));

    std::istringstream source(contents(file));
    int number = 0;
    for (std::string line; std::getline(source, line);) {
      const std::string place = file + ":" + std::to_string(++number) + ": ";
      const std::string stays = place + "this loop runs on host threads: ";
      std::smatch note;
      if (std::regex_search(line, note, std::regex("stays: (.*)"))) {
        EXPECT_THAT(offloaded.err, ContainsRegex(stays + "[^\n]*" + note.str(1)));
      } else if (std::regex_search(line, std::regex("^#pragma omp.* (for|distribute)")) &&
                 !line.ends_with("inside")) {
        const bool has_count =
            GetParam() != "cpu" && std::regex_search(line, note, std::regex("items: ([0-9]+)"));
        EXPECT_THAT(offloaded.err,
                    ContainsRegex(place + (has_count ? note.str(1) : "[0-9]+") + " items? on " + GetParam()));
        EXPECT_THAT(offloaded.err, Not(HasSubstr(stays)));
      }
    }
  }

 private:
  ScratchFolder folder_;
};
FERRY_ON_EVERY_DEVICE(OpenMp);

TEST_P(OpenMp, LoopFormsAndClauses) { check("clauses.c", "-O2"); }
TEST_P(OpenMp, ObjectsWithoutOptimisation) { check("objects.cc", "-O0 -g"); }
TEST_P(OpenMp, ThreadsKeepTheirOwnResults) { check("threads.c", "-O2"); }
TEST_P(OpenMp, InnerLoopsBecomeItemsWhereAddressesAllow) { check("nests.c", "-O2"); }
TEST_P(OpenMp, LoopsWhoseLengthsChange) { check("many_lengths.c", "-O2"); }
TEST_P(OpenMp, ThreadsGetLibompsSharesOfLoopsThatStay) { check("owners.c", "-O2"); }
TEST_P(OpenMp, SharedVariablesShowTheirLatestValues) { check("shared_values.c", "-O2"); }

using OpenMpOnCpu = OpenMp;
FERRY_ON_DEVICES(OpenMpOnCpu, "cpu");

TEST_P(OpenMpOnCpu, KernelsThatCannotGainGiveWayToTheProgramsCode) {
  EXPECT_THAT(run("ferry cc -fopenmp -O2 no_gain.c -lm; ./a.out >plain\n"
                  "ferry cc --offload -fopenmp -O2 no_gain.c -lm; FERRY_LOG=1 ./a.out 2>log | cmp - plain\n"
                  "for line in 14 22; do grep -c \"no_gain.c:$line: .* items on\" log; done"),
              prints("6\n2\n"));
}

TEST_P(OpenMpOnCpu, AStoreCannotChangeALocalWidth) {
  EXPECT_THAT(run("for flag in '' --offload; do\n"
                  "  ferry cc $flag -fopenmp -O2 -DALONE -S shared_values.c\n"
                  "  grep -Eq 'p(add|sub)d' shared_values.s && echo vectors || echo scalars\n"
                  "done"),
              prints("scalars\nvectors\n"));
}

TEST_P(OpenMpOnCpu, EveryLaunchGivesTheSameBits) {
  EXPECT_THAT(run("ferry cc --offload -fopenmp -O2 same_bits.c -lm; ./a.out | sort | uniq -c | cut -c7"),
              prints("8\n8\n"));
}

using OpenMpOnce = OpenMp;
FERRY_ON_DEVICES(OpenMpOnce, "emulated");

TEST_P(OpenMpOnce, LoopsThatNeedTheirThreadsStay) { check("stays.c", "-O2"); }

TEST_P(OpenMpOnce, LoopsThatShareDataByTheirScheduleStay) { check("shares.c", "-O2"); }

TEST_P(OpenMpOnce, CallsAreFollowedAcrossFiles) {
  const std::string link = "ferry cc --offload -fopenmp -O2 project/main.c term.o; FERRY_STRICT=1 ./a.out";
  EXPECT_THAT(run("ferry cc --offload -c project/term.c; " + link), prints("499500\n"));
  EXPECT_THAT(run("ferry cc --offload -fopenmp -DBY_THREAD -c project/term.c; " + link),
              fails(1,
                    "main.c:7: this loop cannot be offloaded, and FERRY_STRICT is set: an iteration asks for "
                    "its thread's number, at project/term.c:"));
  EXPECT_THAT(run("gcc -c project/term.c; " + link),
              fails(1, "may call term, which was not compiled with --offload"));
  EXPECT_THAT(run("FERRY_DEVICE=auto FERRY_LOG=summary ./a.out"),
              testing::FieldsAre(0, "499500\n", ContainsRegex("main.c:7 +1 +host .* may call term")));
}

TEST_P(OpenMpOnce, ChunksStayWholeIfAnotherFileWrites) {
  EXPECT_THAT(run("ferry cc --offload -fopenmp -DIN_CHUNKS project/*.c; FERRY_LOG=1 ./a.out"),
              testing::FieldsAre(0, "499500\n", HasSubstr("main.c:7: 20 items on emulated")));
}

TEST_P(OpenMpOnce, LaterStepsNeedNoCopiesOrChecks) {
  EXPECT_THAT(run("ferry cc --offload -fopenmp -O2 steps.c; FERRY_LOG=1 ./a.out 2>log\n"
                  "sed '1,/^step 4/d' log | tee last | grep -c ' 0.0 kB up, 0.0 kB down'; wc -l <last\n"
                  "tail -1 last | grep -o '[0-9.]* kB up, .* down'"),
              prints("15 1 12080232\n85\n86\n0.0 kB up, 16.4 kB down\n"));
}

TEST_P(OpenMpOnce, OneThreadRunsInOrder) {
  EXPECT_THAT(run("ferry cc --offload -fopenmp project/*.c; OMP_NUM_THREADS=1 ./a.out"),
              testing::FieldsAre(0, "499500\n", HasSubstr("set OMP_NUM_THREADS to 2 or more")));
}

TEST_P(OpenMpOnce, CMakeFindsOpenMp) {
  EXPECT_THAT(
      run("CC='ferry cc --offload' cmake -S project -B build -G Ninja >log; cmake --build build >log\n"
          "FERRY_LOG=1 build/total"),
      testing::FieldsAre(0, "499500\n", HasSubstr("main.c:7: 1000 items on emulated")));
}

TEST_P(OpenMpOnce, MpisWrapperTakesTheFlag) {
  EXPECT_THAT(run("OMPI_CC='ferry cc --offload' mpicc -fopenmp project/*.c; FERRY_LOG=1 ./a.out"),
              testing::FieldsAre(0, "499500\n", HasSubstr("main.c:7: 1000 items on emulated")));
}

}  // namespace
}  // namespace ferry::test
