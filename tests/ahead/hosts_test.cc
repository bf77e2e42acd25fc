// ferry in programs that use MPI, fork, or bring libraries of their own.
#include "ahead/scenes.hpp"

namespace ferry::test {
namespace {

using Ranks = OnDevice;
FERRY_ON_GPUS(Ranks);

// The runs start together on an empty cache, and the program compares each result with the call without MPI.
TEST_P(Ranks, GiveTheSameBitsAndShareErrors) {
  EXPECT_THAT(run_script(R"(
    ferry c++ -std=c++17 -O1 -Wall -Wextra -Werror -DOMPI_SKIP_MPICXX $(mpicc --showme:compile) ranks.cc $(mpicc --showme:link)
    for n in 4 2 1; do FERRY_DEVICE=cpu mpirun -n $n ./a.out all >$n.out; done; diff 1.out 2.out; diff 1.out 4.out
    for n in 2 1; do mpirun -n $n ./a.out >>device.out; done; uniq device.out | wc -l; tail -n +2 1.out)",
                         GetParam()),
              prints("1\nall agree\n"));
}

/// A driver with two GPUs, which says which is opened and then fails.
Outcome with_driver(int version, const std::string& script) {
  return run_script("gcc -shared -fPIC -DVERSION=" + std::to_string(version) + R"( driver.c -o libcuda.so.1 \
      $(grep -ohE '\bcu[A-Z]\w+' $root/src/runtime/gpu/cuda/driver.hpp | sort -u | grep -vwFf <(grep -oE 'cu\w+' driver.c) |
        sed 's/.*/-Wl,--defsym=&=fail/')
    export LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH
    echo 'double f(double x) { return x; }' >f.c; map() { ferry map f.c --fn f --set x=7 "$@"; }
  )" + script);
}

TEST(Hosts, RanksTakeTheGpusOfTheirMachineInTurn) {
  EXPECT_THAT(with_driver(12000, R"(
    opened() { { map "$@" 2>&1 || true; } | grep -o 'opened .' | uniq; }
    opened --device gpu
    OMPI_COMM_WORLD_LOCAL_RANK=1 SLURM_LOCALID=0 opened --device gpu
    MPI_LOCALRANKID=2 opened --device gpu
    SLURM_LOCALID=3 opened --device gpu
    FLUX_TASK_LOCAL_ID=1 SLURM_LOCALID=0 opened --device gpu
    JSM_NAMESPACE_LOCAL_RANK=1 opened --device gpu
    SLURM_LOCALID=3 opened --device gpu:0)"),
              prints("opened 0\nopened 1\nopened 0\nopened 1\nopened 1\nopened 1\nopened 0\n"));
}

TEST(Hosts, TheDriverStartsWhileTheFilesLoad) {
  EXPECT_THAT(with_driver(12000, R"(
    echo 'int system(const char *);
      __attribute__((constructor)) void g(void) { system("until grep -q opened log; do sleep 0.01; done"); }' >>f.c
    timeout 30 ferry map f.c --fn f --set x=7 --device gpu 2>log || echo $?)"),
              prints("3\n"));
}

TEST(Hosts, AnOldDriverIsNamedAndAutoDoesWithout) {
  EXPECT_THAT(with_driver(11040, "map --device gpu"), fails(3, "too old: it supports CUDA 11.4"));
  EXPECT_THAT(with_driver(11040, "map --device auto | tail -1"), prints("7\n"));
}

TEST(Hosts, AForkedChildRunsLoopsOnSeveralThreads) {
  EXPECT_THAT(run_script("gcc -O1 forks.c $(pkg-config --cflags ferry) $libs; timeout 60 ./a.out"),
              prints("done\n"));
}

TEST(Hosts, TheirOwnLlvmAndLuaAreNeverCalled) {
  EXPECT_THAT(run_script(R"(
    for name in LLVMContextCreate _ZN4llvm11LLVMContextC1Ev lua_newstate luaL_newstate; do
      echo "void $name(void) { __builtin_trap(); }"
    done >own.c
    gcc -shared -fPIC own.c -o own.so
    LD_PRELOAD=./own.so ferry map functions.lua --fn band --set x=3 | tail -1
    LD_PRELOAD=./own.so ferry map functions.c --fn blend --set x=3 --set n=1 | tail -1)"),
              prints("24\n10\n"));
}

TEST(Hosts, SeeOnlyFerrysSymbolsAndNoLlvmOrCuda) {
  EXPECT_THAT(run_script(R"(
    nm -DC --defined-only $bin/../lib/libferry.so | cut -c20- >names; grep -c '^ferry_for_each$' names
    nm -D --defined-only $(gcc -print-file-name=libc.so.6) | cut -c20- | cut -d@ -f1 >wrappable
    grep -vE '^((typeinfo|typeinfo name|vtable) for |[^(]* )?ferry(_|::)' names | grep -vxFf wrappable || true
    ldd $bin/../lib/libferry.so | grep -iE 'llvm|clang|cuda|lua|mpi' || true)"),
              prints("1\n"));
}

}  // namespace
}  // namespace ferry::test
