// A file with no state gets its native code only when the host first calls it.
#include <ferry/ferry.hpp>

#include <cfenv>
#include <thread>

#include "common/devices.hpp"
#include "common/shell.hpp"

namespace ferry::test {
namespace {

using std::vector;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

/// While it lasts, nothing can be linked.
class NoLinker {
 public:
  NoLinker() { setenv("TMPDIR", "/proc/no-such-folder", 1); }
  NoLinker(const NoLinker&) = delete;
  NoLinker& operator=(const NoLinker&) = delete;
  ~NoLinker() { unsetenv("TMPDIR"); }
};

/// The cache has never seen it.
Module load_new(const std::string& text, const std::string& name = "source.c") {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return load_string(text + "\nlong long stamp(void) { return " + std::to_string(now) + "; }", name);
}

bool waits(const std::string& text, const std::string& name = "source.c") {
  const NoLinker no_linker;
  const std::string error = error_of([&] { load_new(text, name); });
  EXPECT_THAT(error, testing::AnyOf("(nothing was thrown)", HasSubstr("TMPDIR"))) << text;
  return error == "(nothing was thrown)";
}

TEST(NativeCode, WaitsOnlyIfTwoCopiesCannotBeToldApart) {
  EXPECT_TRUE(waits("#include <math.h>\ndouble rate = 2; double f(double x) { return exp(rate * x); }"));
  EXPECT_TRUE(
      waits("static const int t[] = {1, 2}; static int at(const int* p, int k) { return p[k]; }"
            "int f(int k) { return at(t, k); }"));
  for (const char* text : {
           "int calls; int f(void) { return ++calls; }",
           "int n; void set(int* p) { *p = 1; } void f(void) { set(&n); }",
           "_Thread_local int n; int f(void) { return n; }",
           "__attribute__((constructor)) static void start(void) {}",
           "static const int t[2]; const int* f(void) { return t; }",
           "static const int t[2]; void f(const int** out) { *out = t; }",
           "static const int t[2]; long f(void) { return (long)t; }",
           "static const int t[2]; void f(void (*tell)(const int*)) { tell(t); }",
           "void g(void) {} int is_g(void (*h)(void)) { return h == g; }",
           R"(static const char* const t[] = {"a", "b"}; int f(int k) { return *t[k]; })",
           R"(void f(void) { __asm__("nop"); })",
           "__attribute__((ms_abi)) int f(int k) { return k; }",
       }) {
    EXPECT_FALSE(waits(text)) << text;
  }
}

TEST(NativeCode, TheFirstCallKeepsItsArgumentsAndTheCallersState) {
  const auto digits = load_new(R"(
        double digits(int a, int b, int c, int d, int e, int f, int g, double h, double i, double j, double k,
                      double l, double m, double n, double o) {
          const double all[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o};
          double sum = 0;
          for (int at = 0; at < 15; ++at) sum = 10 * sum + all[at];
          return sum;
        })")
                          .function<double(int, int, int, int, int, int, int, double, double, double, double,
                                           double, double, double, double)>("digits");
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(FE_UPWARD);
  errno = EDOM;
  const double result = digits(1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6);
  EXPECT_EQ(errno, EDOM);
  EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(result, 123456789123456);
}

TEST(NativeCode, ManyThreadsMakeTheFirstCall) {
  const auto twice = load_new("int twice(int x) { return 2 * x; }").function<int(int)>("twice");
  vector<int> results(8);
  {
    vector<std::jthread> threads;
    threads.reserve(results.size());
    for (int& result : results) threads.emplace_back([&] { result = twice(21); });
  }
  EXPECT_THAT(results, Each(42));
}

TEST(NativeCode, AFailureToBuildItIsReportedAndCanBeRepaired) {
  const auto next = load_new("int next(int x) { return x + 1; }").function<int(int)>("next");
  {
    const NoLinker no_linker;
    EXPECT_THAT(error_of([&] { next(1); }), HasSubstr("TMPDIR"));
    EXPECT_THAT(error_of([&] { next.pointer(); }), HasSubstr("TMPDIR"));
  }
  int (*pointer)(int) = next.pointer();
  const NoLinker no_linker;
  EXPECT_EQ(pointer(1), 2);
}

TEST(NativeCode, MoreFunctionsThanThereAreStubs) {
  std::string text = "static const int table[] = {3, 4}; int at(int k) { return table[k]; }";
  for (int k = 0; k < 400; ++k) text += "void f" + std::to_string(k) + "(void) {}";
  const auto load = [&] { return load_string(text, "many.c"); };
  const vector modules{load(), load(), load(), load()};
  for (const Module& module : modules) EXPECT_EQ(module.function<int(int)>("at")(1), 4);
}

class WaitingCode : public OnDevice {};
FERRY_ON_EVERY_DEVICE(WaitingCode);

TEST_P(WaitingCode, KernelsSeeItsConstantsBeforeAndAfter) {
  const auto entry = load_new(R"(
    static const struct { char tag; double weight; } table[] = {{'a', 0.5}, {'b', 1.5}};
    static float offsets[3] = {0, 10};
    double entry(int k) { return table[k].tag * table[k].weight + offsets[k] + "xy"[k]; })")
                         .function<double(int)>("entry");
  EXPECT_THAT(map(entry, vector{1, 0}, options), ElementsAre(278, 168.5));
  EXPECT_EQ(entry(1), 278);
  EXPECT_THAT(map(entry, vector{1, 0}, options), ElementsAre(278, 168.5));
  EXPECT_EQ(last_report().compilations, 0);
}

TEST(NativeCode, ALibrarysInitialiserAndADestructorAtExitCanMakeTheFirstCall) {
  const ScratchFolder folder;
  save("plugin.cc", R"(
    #include <ferry/ferry.hpp>
    #include <cstdio>
    #include <optional>
    #include <unistd.h>
    struct Last {
      std::optional<ferry::Function<int(int)>> f;
      ~Last() {
        std::printf("%d %d ", (*f)(1), ferry::map(*f, std::vector{2})[0]);
        try {
          ferry::map(*f, std::vector{2}, ferry::Options{ferry::Device::emulated});
        } catch (const ferry::Error& error) {
          std::puts(error.what());
        }
      }
    } last;
    const bool started = [] {
      const auto f = ferry::load_string("int f(int x) { return x + 1; }", "a.c").function<int(int)>("f");
      std::printf("%d ", ferry::sum(64, [&](std::size_t i) { return usleep(i == 0 ? 50000 : 0) + f(0); }));
      last.f = ferry::load_string("int f(int x) { return x + 2; }", "b.c").function<int(int)>("f");
      return true;
    }();)");
  save("host.c", "#include <dlfcn.h>\nint main(void) { return !dlopen(\"./plugin.so\", RTLD_NOW); }");
  EXPECT_THAT(
      shell("export PKG_CONFIG_PATH=$bin/../lib/pkgconfig FERRY_CACHE=off FERRY_DEVICE=cpu\n"
            "clang++-22 -shared -fPIC plugin.cc $(pkg-config --cflags --libs ferry) -o plugin.so\n"
            "clang-22 host.c -o host && LD_LIBRARY_PATH=$bin/../lib timeout 60 ./host"),
      prints(testing::StartsWith("64 3 4 ferry cannot compile any more, because the program is exiting")));
}

}  // namespace
}  // namespace ferry::test
