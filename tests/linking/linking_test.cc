// A kernel links as its program did. Each script's programs share one cache.
#include "linking/builds.hpp"

namespace ferry::test {
namespace {

using testing::MatchesRegex;

using Links = WithInputs;
FERRY_ON_EVERY_DEVICE(Links);

TEST_P(Links, NeighboursThatShareAnAddress) {
  save("empty.c", R"(
    void never(void) { __builtin_unreachable(); }
    long twice(long x) { return 2 * x; }
    const long none[0], pair[2] = {3, 4};
    __attribute__((section("steps"), used)) const long first = 10;
    __attribute__((section("steps"), used)) const long second = 20;)");
  save("use.c", R"(
    extern const long pair[], __start_steps[], __stop_steps[];
    long twice(long), (*volatile pointer)(long) = twice;
    long value(long i) {
      long sum = twice(1) + pointer(2) + pair[i % 2] + __start_steps[i % 2];
      for (const long *step = __start_steps; step != __stop_steps; ++step) sum += *step;
      return sum;
    })");
  EXPECT_THAT(run("ferry cc -O2 empty.c use.c main.c; ./a.out"), prints("5450\n"));
}

TEST_P(Links, FoldedFunctionsKeepTheirOwnMeaning) {
  save("halves.c", R"(
    long positive(long x) { if (x < 0) __builtin_unreachable(); return x / 2; }
    unsigned long any(unsigned long x) { return x / 2; })");
  save("use.c", R"(
    unsigned long any(unsigned long), (*volatile pointer)(unsigned long) = any;
    long value(long i) { return (any(-1 - i) >> 60) + (pointer(-1 - i) >> 60); })");
  EXPECT_THAT(
      run("ferry cc -O2 -ffunction-sections -fuse-ld=gold -Wl,--icf=all halves.c use.c main.c; ./a.out\n"
          "nm a.out | grep -E ' (any|positive)$' | cut -c1-16 | uniq | wc -l"),
      prints("1400\n1\n"));
}

TEST_P(Links, WeakAliasesAbsentNamesAndCommonVariables) {
  save("use.c", R"(
    static long usual(void) { return 1; }
    long hook(void) __attribute__((weak, alias("usual")));
    long extra(void) __attribute__((weak));
    extern const long offset __attribute__((weak));
    long common;
    long value(long i) { return hook() + (extra ? extra() : 0) + (&offset ? offset : 0) + common; })");
  save("hook.c", "long hook(void) { return 2; } long common = 1000;");
  save("extra.c", "long extra(void) { return 10; } const long offset = 100;");
  EXPECT_THAT(run("ferry cc -O2 -fcommon -c use.c hook.c extra.c main.c\n"
                  "for more in '' extra.o hook.o ''; do ferry cc use.o main.o $more; ./a.out; done"),
              prints("100\n11100\n100200\n100\n"));
}

TEST_P(Links, InterposedAndCopiedConstants) {
  save("rate.c", "const long rate[2] = {2, 2};");
  save("use.c", "extern const long rate[]; long value(long i) { return rate[i % 2]; }");
  save("own.c", "const long rate[2] = {3, 3};");
  EXPECT_THAT(
      run("ferry cc -O2 -shared -fPIC rate.c -o librate.so; ferry cc -O2 -fno-pic -c use.c main.c own.c\n"
          "gcc -c own.c -o foreign.o\n"
          "for own in '' own.o foreign.o; do\n"
          "  ferry cc -no-pie use.o main.o $own $here -Wl,--no-as-needed -lrate; ./a.out\n"
          "done"),
      prints("200\n300\n300\n"));
}

TEST_P(Links, InterposedFunctions) {
  save("library.c", R"(
    __attribute__((noinline)) long part(long i) { return i; }
    long value(long i) { return part(i); })");
  save("next.c", R"(
    #define _GNU_SOURCE
    #include <dlfcn.h>
    static long (*next)(long);
    __attribute__((constructor)) static void find(void) { next = dlsym(RTLD_NEXT, "part"); }
    long part(long i) { return next(i) + 1; })");
  const Outcome outcome =
      run("ferry cc -O0 -shared -fPIC library.c -o libpart.so; ferry cc -O2 -fno-pic -c main.c next.c\n"
          "gcc -c next.c -o foreign.o\n"
          "for own in '' next.o foreign.o; do ferry cc -no-pie main.o $own $here -lpart; ./a.out; done");
  EXPECT_THAT(outcome, prints(MatchesRegex(on_cpu() ? "4950\n5050\n5050\n"
                                                    : "4950\n5050\nlibrary.c:3: a GPU cannot call part.*")));
}

TEST_P(Links, WrappedAndChosenFunctions) {
  save("part.c", R"(
    static long fast(long i) { return i; }
    static void *choose(void) { return fast; }
    long chosen(long) __attribute__((ifunc("choose")));
    long part(long i) { return chosen(i); })");
  save("use.c", R"(
    long part(long), __real_part(long);
    long __wrap_part(long i) { return __real_part(i) + 1; }
    long value(long i) { return part(i); })");
  EXPECT_THAT(run("ferry cc -O2 -Wl,--wrap=part part.c use.c main.c; ./a.out"), prints("5050\n"));
}

TEST_P(Links, InstrumentedBuilds) {
  save("use.c", "long value(long i) { static const long odd[] = {1, 3}; return i > 1000 ? 0 : odd[i % 2]; }");
  EXPECT_THAT(run("for flags in '-O2 -fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc' '-O1 "
                  "--coverage' \\\n"
                  "    '-O2 -fprofile-generate' '-O1 -fsanitize=address,undefined' '-O0 "
                  "-finstrument-functions -pg'; do\n"
                  "  ferry cc $flags use.c main.c; ASAN_OPTIONS=detect_leaks=0 FERRY_LOG=1 ./a.out 2>>log\n"
                  "done; ! grep 'own code' log"),
              prints("200\n200\n200\n200\n200\n"));
}

TEST(UndefinedFunction, IsShownWithItsCallers) {
  const ScratchFolder folder;
  save("f.c",
       "double g(double);\n"
       "static double half(double x) { return g(x) / 2; }\n"
       "double f(double x) { return half(x); }");
  EXPECT_THAT(
      shell("ferry check f.c --fn f --device emulated"),
      fails(1,
            "f.c:2: g is declared but not defined; add the file that defines it, or its library with -l\n"
            "    in half at f.c:2\n    called from f at f.c:3\n"));
}

}  // namespace
}  // namespace ferry::test
