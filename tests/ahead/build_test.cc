// `ferry build`. What it makes runs here with no compiler in reach.
#include "ahead/scenes.hpp"

namespace ferry::test {
namespace {

using testing::AllOf;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;

/// Each test builds once, and runs the result on the CPU and on the device.
class Built : public OnDevice {
 protected:
  Outcome run(const std::string& script) const {
    return run_script(R"(
      build() { quiet ferry build --device $device "$@"; }
      run_on_both() {
        FERRY_DEVICE=cpu bare "$@" >cpu.out 2>notes
        if grep "own code" notes >&2; then return 1; fi
        quiet bare "$@" | diff cpu.out -
        cat cpu.out
      }
    )" + script,
                      GetParam());
  }
};
FERRY_ON_GPUS(Built);

TEST_P(Built, CLoopsSumsAndIntegralsAgreeWithGcc) {
  EXPECT_THAT(run("build loops.c -o loops.o; gcc loops.o $libs -o built\n"
                  "gcc loops.c $(pkg-config --cflags ferry) $libs -o plain; FERRY_DEVICE=cpu quiet ./plain "
                  ">plain.out\n"
                  "run_on_both ./built | diff plain.out -; sed -n '1,3p;$p' plain.out"),
              prints("309.000000000\n11.000000000\n313.000000000\n1998.000000000\n"));
}

TEST_P(Built, VirtualCallsStaticsAndExceptions) {
  EXPECT_THAT(run("build loops.cc -o loops.o; gcc loops.o $libs -o built; run_on_both ./built"),
              prints("706061.458621\n5585131.497368\ntoo large\n"));
}

TEST_P(Built, MapsOfCAndLuaFunctions) {
  EXPECT_THAT(
      run("build functions.c --fn blend --fn flip --fn look_up -o functions.o\n"
          "build functions.lua --fn band --fn is_likely -o libmodel.so; rm functions.lua\n"
          "gcc -Wall -Werror use_functions.c functions.o ./libmodel.so -Wl,-rpath,$PWD $libs -o built\n"
          "g++ -Wall -Werror -fsyntax-only -include functions.h -x c++ /dev/null; run_on_both ./built"),
      prints("1.0625 10003 5\n4 7\n100 0.25\n24 10027 0 1\n"
             "1 functions.lua:7: attempt to index a nil value\n  with x = 101\n"
             "2 blend_map was given a null pointer\n"));
}

TEST_P(Built, PointerParametersAreTheRealElements) {
  EXPECT_THAT(run("build nodes.c --fn is_left --fn mark --fn make_root --fn add -o nodes.o\n"
                  "gcc -Wall -Werror use_nodes.c nodes.o $libs -o built; run_on_both ./built"),
              prints("1 7 1\n3 12\n14\n"));
}

TEST_P(Built, OnlyAProcessorWithFmaFuses) {
  if (!__builtin_cpu_supports("fma")) GTEST_SKIP() << "this processor has no FMA";
  EXPECT_THAT(run(R"(
    echo 'double gap(double c, double a) { return c * c - a * a; }' >gap.c
    echo '#include <stdio.h>
          #include "gap.h"
          int main(void) { double x = 0.1, y; return gap_map(1, &x, &x, &y) || !printf("%d\n", y != 0); }' >use.c
    for flags in "" -mfma; do
      build $flags gap.c --fn gap -o gap.o; gcc use.c gap.o $libs -o built; run_on_both ./built
    done)"),
              prints("0\n1\n"));
}

TEST_P(Built, ASharedPointerIsCopiedBesideIostream) {
  EXPECT_THAT(run("build shared.cc -o shared.o; gcc shared.o $libs -o built; run_on_both ./built"),
              prints("21 1\n"));
}

constexpr const char* ring = "0.0 1.000000000\n2.0 0.447213595\n4.0 0.242535625\n";

TEST_P(Built, ASharedLibraryIsPreloadedOverTheOriginal) {
  EXPECT_THAT(
      run("sed -i 's/charge_count = 2000/charge_count = 20/' main.c; build field_ferry.c -o libfast.so\n"
          "gcc -shared -fPIC field.c -o libfield.so -lm; gcc main.c ./libfield.so -lm -o ring\n"
          "run_on_both env LD_PRELOAD=./libfast.so FERRY_LOG=1 ./ring; grep -c \"items on $device\" "
          "messages"),
      prints(std::string(ring) + "1\n"));
}

TEST_P(Built, PythonCallsItOnNumpyArraysAndItCanBeOpenedAgain) {
  EXPECT_THAT(run("build functions.c --fn blend -o libblend.so; cp libblend.so libcopy.so\n"
                  "python=python3; $python -c 'import numpy' 2>/dev/null || python=/usr/bin/python3\n"
                  "run_on_both $python use_numpy.py"),
              prints("True True True\n"));
}

TEST(Build, TheExampleOfTheDocsRunsWithItsMakefile) {
  EXPECT_THAT(run_script("quiet make -s ring ring_ferry; ./ring\n"
                         "FERRY_DEVICE=auto LD_DEBUG=files bare ./ring_ferry 2>loaded\n"
                         "! grep -iE 'llvm|clang|libferry-' loaded"),
              prints(std::string(ring) + ring));
}

TEST(Build, EachLevelOfProcessorHasItsOwnVectorCode) {
  EXPECT_THAT(run_script(R"(
    FERRY_DUMP=stages quiet ferry build field_ferry.c --device cpu -o field.o; gcc main.c field.o $libs
    for register in zmm ymm xmm; do grep -qE "sqrtpd.*%$register" stages/*/kernel.s; done
    for lacking in AVX512F AVX2; do
      GLIBC_TUNABLES=glibc.cpu.hwcaps=-$lacking FERRY_LOG=1 bare ./a.out 2>>log
    done
    ! grep -E "own code| 1 lane" log)"),
              prints(std::string(ring) + ring));
}

TEST(Build, KeepsTheSymbolsAndRunsNothing) {
  EXPECT_THAT(run_script(R"(
    echo 'int host(void); int seen; static int own; __attribute__((constructor)) static void start(void) { seen = host(); }
          __attribute__((weak)) int bonus(void) { return own++; } double twice(double x) { return 2 * x; }' >keep.c
    echo 'int mine;' >keep.h
    quiet ferry build keep.c --fn twice --device cpu -o keep.o --depfile keep.d
    nm -g keep.o | grep -v ferry_ | cut -c18-; cat keep.h; grep -c twice_map keep_map.h; grep -c /keep.c keep.d)"),
              prints("W bonus\nU host\nB seen\nT twice\nT twice_map\nint mine;\n1\n1\n"));
}

TEST(Build, AWeakFunctionThatTheProgramOverridesIsNotAssumed) {
  EXPECT_THAT(run_script(R"(
    echo '__attribute__((weak)) int bonus(void) { return 1; } int f(int x) { return x + bonus(); }' >weak.c
    echo '#include "weak.h"
          int main(void) { int x = 5; return f_map(1, &x, &x) ? 0 : x; }' >use.c
    echo 'int bonus(void) { return 2; }' >strong.c
    quiet ferry build weak.c --fn f --device cpu -o weak.o
    for other in "" strong.c; do gcc use.c weak.o $other $libs; bare ./a.out || echo $?; done)"),
              prints("6\n7\n"));
}

TEST(Build, ACallIntoAnotherFileNeedsTheCompilerOnAGpuAndSaysSo) {
  const Outcome outcome = run_script(R"(
    echo 'int (*chosen)(int); int f(int x) { return chosen(x); }' >call.c
    echo '#include <stdio.h>
          #include "call.h"
          extern int (*chosen)(int); int twice(int x) { return 2 * x; }
          int main(void) { int x = 5; chosen = twice; f_map(1, &x, &x) ? puts(ferry_last_error()) : printf("%d\n", x); }' >use.c
    quiet ferry build call.c --fn f --device emulated -o call.o; ferry cc -rdynamic use.c call.o
    FERRY_DEVICE=cpu bare ./a.out; ./a.out; bare ./a.out)",
                                     "emulated");
  EXPECT_THAT(outcome,
              prints(testing::StartsWith("10\n10\na precompiled loop calls twice through a pointer")));
}

TEST(Build, ListsWhatAGpuCannotDoAndWritesNothing) {
  const Outcome outcome = run_script(R"(
    echo '#include <stdio.h>
          static double from_file(void) { return fopen("data", "r") != NULL; }
          double f(double x) { return x < 0 ? from_file() : x; }' >io.c
    ferry build io.c --fn f --device emulated -o io.o || { echo $?; ls io.*; }
    quiet ferry build io.c --fn f --device emulated --allow-refusals -o io.o; ls io.o)");
  EXPECT_THAT(outcome, FieldsAre(0, "1\nio.c\nio.o\n",
                                 AllOf(HasSubstr("io.c:2: a GPU cannot call fopen"), HasSubstr("io.c:3"))));
}

TEST(Build, RefusesBadRequests) {
  EXPECT_THAT(run_script("ferry build functions.c --fn blend"), fails(2, "-o NAME.o"));
  EXPECT_THAT(run_script("ferry build functions.c --fn blent -o f.o"), fails(1, "did you mean 'blend'"));
  EXPECT_THAT(run_script("ferry build functions.lua -o f.o"), fails(2, "--fn"));
  EXPECT_THAT(run_script("ferry build functions.c --fn blend -o f.o --header field.h"),
              fails(2, "field.h exists"));
  EXPECT_THAT(run_script("echo 'double f(int n, ...) { return n; }' >v.c; ferry build v.c --fn f -o f.o"),
              fails(1, "v.c:1: f cannot be mapped"));
  EXPECT_THAT(run_script(R"(echo 'local ffi = require "ffi"; ffi.cdef "void *malloc(size_t);"
                                  local p = ffi.cast("double *", ffi.C.malloc(8)); function f(i) return p[i] end' >p.lua
                            ferry build p.lua --fn f -o f.o)"),
              fails(1, "FFI pointer"));
}

TEST(Build, ClangIsQuietAboutTheStandardLibraryAndNotAboutTheUser) {
  const Outcome outcome = run_script(R"(
    echo '#include <algorithm>
          [[deprecated]] int old() { return 1; }
          double f(double x) { double a[] = {x, 1}; std::stable_sort(a, a + 2); return a[0] + old(); }' >sort.cc
    ferry c++ -std=c++20 -fsyntax-only sort.cc; ferry map sort.cc --fn f --set x=3 | tail -1)");
  EXPECT_THAT(
      outcome,
      FieldsAre(0, "2\n", AllOf(HasSubstr("'old' is deprecated"), Not(HasSubstr("temporary_buffer")))));
}

}  // namespace
}  // namespace ferry::test
