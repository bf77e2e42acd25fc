// `ferry cc` and `ferry c++`, in the builds that users have.
#include "common/devices.hpp"
#include "common/shell.hpp"

namespace ferry::test {
namespace {

using testing::AllOf;
using testing::FieldsAre;
using testing::HasSubstr;

constexpr const char* plain = "300 303 306\n";
constexpr const char* with_bonus = "3300 3303 3306\n";

class Builds : public OnDevice {
 protected:
  Outcome run(const std::string& script) const {
    return shell("set -e; cp $root/tests/driver/inputs/* .; export FERRY_CACHE=$PWD/cache FERRY_DEVICE=" +
                 GetParam() + "\n" + script);
  }

 private:
  ScratchFolder folder_;
};
FERRY_ON_EVERY_DEVICE(Builds);

TEST_P(Builds, MixedOptimisationInAnyOrder) {
  EXPECT_THAT(
      run("ferry c++ -O0 -g -Werror -Wall -Wno-unused -c main.cc; ferry c++ -O3 -c model.cc; ferry cc -Os -c "
          "offset.c\n"
          "ferry c++ main.o model.o offset.o -o a; ferry c++ -no-pie offset.o model.o main.o -o b; ./a; ./b"),
      prints(std::string(plain) + plain));
}

TEST_P(Builds, StaticAndSharedLibraries) {
  EXPECT_THAT(run("ferry cc -O2 -fPIC -shared offset.c -o liboffset.so; ferry c++ -O2 -c model.cc; ar rc "
                  "libmodel.a model.o\n"
                  "ferry c++ -O2 main.cc -L. -lmodel -loffset -Wl,-rpath,. -o app; ./app"),
              prints(plain));
}

TEST_P(Builds, TheLinkersChoiceOfDefinitionHoldsWithOneCache) {
  EXPECT_THAT(
      run("ferry c++ -O2 -c main.cc model.cc; ferry cc -O2 -c offset.c bonus.c\n"
          "ferry c++ main.o model.o offset.o -o weak; ferry c++ main.o model.o offset.o bonus.o -o strong\n"
          "./weak; ./strong; ./weak"),
      prints(std::string(plain) + with_bonus + plain));
}

TEST_P(Builds, ObjectsFromGccRunOnTheCpuAndAreNamedOnAGpu) {
  const Outcome outcome =
      run("gcc -O2 -c bonus.c; ferry cc -O2 -c offset.c; ferry c++ -O2 main.cc model.cc offset.o bonus.o -o "
          "app; ./app");
  if (GetParam() == "cpu") {
    EXPECT_THAT(outcome, prints(with_bonus));
  } else {
    EXPECT_THAT(outcome,
                prints(AllOf(HasSubstr("offset.c:4: a GPU cannot call bonus"), HasSubstr("ferry cc"))));
  }
}

TEST_P(Builds, PluginsComeAndGo) {
  EXPECT_THAT(
      run("ferry c++ -O2 -fPIC -c model.cc; ferry cc -O2 -fPIC -c offset.c bonus.c\n"
          "ferry c++ -shared model.o offset.o -o a.so; ferry c++ -shared model.o offset.o bonus.o -o b.so\n"
          "ferry c++ -O2 -DPLUGINS main.cc -o app; ./app ./a.so ./b.so ./a.so"),
      prints(std::string(plain) + with_bonus + plain));
}

TEST_P(Builds, ExamplesRunAndANewProcessCompilesNothing) {
  EXPECT_THAT(run("for name in bound_function class_hierarchy; do\n"
                  "  ferry c++ -O2 $root/examples/closures/$name.cc -o $name; ./$name; FERRY_LOG=1 ./$name "
                  "2>>log >/dev/null\n"
                  "done; grep -c \"items on $FERRY_DEVICE .*cache hit\" log"),
              prints("The spectrum peaks at 28.214\nThe book is worth 8750509.00\n2\n"));
}

TEST_P(Builds, FuseJustWhereTheirOwnCodeDoes) {
  if (!__builtin_cpu_supports("fma")) GTEST_SKIP() << "this processor has no FMA";
  EXPECT_THAT(run("for flags in '' -ffp-contract=fast -mfma '-mfma -ffp-contract=off'; do\n"
                  "  ferry cc -O2 $flags gap.c -o gap; ./gap\n"
                  "done"),
              prints("0 0\n0 0\n1 1\n0 0\n"));
}

TEST(Driver, TakesWhatClangTakes) {
  const ScratchFolder folder;
  save("h.h", "int g(void);");
  save("m.c", "int main(void) { return 0; }");
  save("g.c", "int g(void) { return 1; }");
  save("omp.c", "#include <omp.h>\nint main(void) { return omp_get_thread_num(); }");
  EXPECT_THAT(shell(R"(set -e
    ferry cc -Werror -c -- m.c g.c; echo '-static m.o -o a' >static.rsp; echo '-r m.o g.o -o r.o' >r.rsp
    while read -r words; do ferry $words >log 2>&1 </dev/null || { echo "$words"; cat log; }; done <<'END'
c++ -x c++-header h.h -o h.gch
cc h.h
cc @static.rsp
cc @r.rsp
cc --static m.o -o a
cc -static-pie m.o -o a
cc -nostdlib -no-pie -Wl,-r m.o g.o -o r.o
cc -m32 -nostdlib -shared g.c -o g32.so
cc -isystem . -v
cc -M m.c -Werror
cc -flto -O2 m.c g.c -o a -Werror
cc -fopenmp omp.c -o a
END)"),
              prints(""));
}

TEST(Driver, LinksFerryWhereverASharedLibraryCanBeLinked) {
  const ScratchFolder folder;
  save("m.c", "int main(void) { return 0; }");
  EXPECT_THAT(shell(R"(set -e; ferry cc -c m.c; echo m.o >files.rsp
    for words in @files.rsp '-Xlinker -E m.o' '-- m.o' 'm.o -Wl,-static -lm -Wl,-Bdynamic' '-shared m.o'; do
      ferry cc $words; readelf -d a.out | grep -c libferry
    done)"),
              prints("1\n1\n1\n1\n1\n"));
}

TEST(Driver, IsCMakesCompiler) {
  const ScratchFolder folder;
  EXPECT_THAT(shell("CC='ferry cc' CXX='ferry c++' cmake -S $root/tests/driver/inputs -B . -G Ninja >log && "
                    "ninja >log &&\n"
                    "FERRY_DEVICE=emulated ./app"),
              prints(plain));
}

TEST(Driver, ObjectsWithNoLoopLinkWithoutFerry) {
  const ScratchFolder folder;
  save("hello.c", "#include <stdio.h>\nint main(void) { puts(\"hello\"); }");
  EXPECT_THAT(shell("ferry cc -O2 -D_FORTIFY_SOURCE=2 -c hello.c && gcc hello.o && ./a.out && ! readelf -S "
                    "hello.o | grep debug"),
              prints("hello\n"));
  EXPECT_THAT(shell("ferry cc -v"), FieldsAre(0, "", HasSubstr("clang version 22")));
}

TEST(Driver, AProgramFromGccLoadsFunctionsThroughPkgConfig) {
  const ScratchFolder folder;
  save("host.cc", R"(
    #include <cstdio>
    #include <ferry/ferry.hpp>
    int main() {
      auto f = ferry::load_string("double f(double x, double y) { return x * y; }", "f.c").function<double(double, double)>("f");
      std::printf("%g\n", ferry::map(ferry::bind(f, std::placeholders::_1, 10.0), std::vector<double>{1, 2})[1]);
    })");
  EXPECT_THAT(shell("export PKG_CONFIG_PATH=$bin/../lib/pkgconfig\n"
                    "g++ -std=c++17 -Wall -Wextra -Werror host.cc $(pkg-config --cflags --libs ferry) "
                    "-Wl,-rpath,$bin/../lib &&\n"
                    "FERRY_DEVICE=emulated ./a.out && ! ldd $bin/../lib/libferry.so | grep -iE 'llvm|cuda'"),
              prints("20\n"));
}

}  // namespace
}  // namespace ferry::test
