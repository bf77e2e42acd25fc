// Whole programs, in unusual surroundings and with unusual ends.
#include "base/threads/cores.hpp"
#include "common/shell.hpp"

namespace ferry::test {
namespace {

using testing::HasSubstr;

class Programs : public testing::Test {
 protected:
  static Outcome run(const std::string& input, const std::string& script) {
    return shell(
        "export FERRY_CACHE=$PWD/cache FERRY_DEVICE=cpu; ulimit -c 0\n"
        "ferry " +
        std::string(input.ends_with(".c") ? "cc" : "c++") + " -O2 -g $root/tests/process/inputs/" + input +
        " || exit\n" + script);
  }

 private:
  ScratchFolder folder_;
};

TEST_F(Programs, ExitInAnItemRunsHandlersOnceAndGivesItsStatus) {
  EXPECT_THAT(run("exits.c", R"(
    for how in first last all stuck; do timeout 60 ./a.out $how; echo $?; done)"),
              prints("cleaned up\n7\ncleaned up\n7\ncleaned up\n7\ncleaned up\n7\n"));
}

TEST_F(Programs, GoOnAndEndAfterTheMainThreadHas) {
  EXPECT_THAT(run("main_thread_ends.c", "timeout 60 ./a.out && FERRY_DEVICE=emulated timeout 60 ./a.out"),
              prints("1 2\n1 2\n"));
}

TEST_F(Programs, GiveItemsTheStackThatTheLimitAllows) {
  if (shell("ulimit -s unlimited").status != 0) GTEST_SKIP() << "the stack has a hard limit";
  EXPECT_THAT(run("deep.c", R"(
    (ulimit -s 8192; ./a.out 7) && (ulimit -s 65536; ./a.out 60) && (ulimit -s unlimited; ./a.out 100) &&
    (ulimit -s unlimited -v $((2000000 * $(nproc))); ./a.out 100))"),
              prints("right\nright\nright\nright\n"));
}

TEST_F(Programs, HaveStackForEveryLanesLocals) {
  EXPECT_THAT(run("tables.c", "ulimit -s 512; ./a.out"), prints("right, in lanes\n"));
}

TEST_F(Programs, EndAForkedChildThatReturnsFromItsItem) {
  if (runtime::cpu_threads() == 1) GTEST_SKIP() << "with one thread the child loses none";
  EXPECT_THAT(run("child_returns.c", "timeout 60 ./a.out"),
              testing::FieldsAre(0, "1 1\n", HasSubstr("an item forked, and the child returned")));
}

TEST_F(Programs, RunUnderGdb) {
  if (shell("gdb -nx -batch -ex run true").status != 0) GTEST_SKIP() << "gdb cannot run programs here";
  const Outcome outcome =
      run("loops.c", "timeout -s KILL 100 gdb -nx -batch -ex run -ex 'info shared' ./a.out");
  EXPECT_THAT(outcome.out, HasSubstr("1 2 3\n"));
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("Could not load shared library symbols")));
}

TEST_F(Programs, CacheNothingFromALinkerThatFailed) {
  // The pretend ld leaves half a library, and then ends as it is told.
  save("half.c", R"(#define _GNU_SOURCE
    #include <errno.h>
    #include <signal.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    static const char *output;
    __attribute__((constructor)) static void start(int count, char **words) {
      for (int k = 1; k + 1 < count && strstr(program_invocation_short_name, "ld"); ++k)
        if (strcmp(words[k], "-o") == 0) output = strdup(words[k + 1]);
    }
    __attribute__((destructor)) static void end(void) {
      if (!output || truncate(output, 4096) != 0) return;
      if (getenv("KILLED")) raise(SIGKILL);
      _exit(1);
    })");
  EXPECT_THAT(run("loops.c", R"(
    gcc -shared -fPIC half.c -o half.so; export FERRY_DEVICE=emulated ASAN_OPTIONS=verify_asan_link_order=0
    KILLED=1 LD_PRELOAD=$PWD/half.so ./a.out | head -1
    LD_PRELOAD=$PWD/half.so ./a.out ignoring-children | head -1
    (ulimit -f 1; ./a.out | grep -o 'File too large')
    ./a.out ignoring-children)"),
              prints("the linker was killed:\nthe linker failed:\nFile too large\n1 2 3\n"));
}

TEST_F(Programs, CompileWithTheirStandardStreamsClosed) {
  EXPECT_THAT(run("loops.c", "FERRY_DEVICE=emulated ./a.out <&- 2>&-"), prints("1 2 3\n"));
}

TEST_F(Programs, UseEveryCoreThoughOpenMpBindsTheCaller) {
  EXPECT_THAT(shell(R"(
    gcc -fopenmp $root/tests/process/inputs/bound.c -I$bin/../include -L$bin/../lib -lferry -Wl,-rpath,$bin/../lib
    export FERRY_DEVICE=cpu; diff <(./a.out) <(OMP_PROC_BIND=true ./a.out) && ./a.out)"),
              prints(HasSubstr(" threads")));
}

}  // namespace
}  // namespace ferry::test
