#include <ferry/ferry.hpp>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/devices.hpp"
#include "common/shell.hpp"
#include "loading/inputs/shapes.h"

namespace ferry::test {
namespace {

using std::vector;
using std::placeholders::_1;
using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

Module shapes() { return load({FERRY_ROOT "/tests/loading/inputs/shapes.c"}); }

class Loaded : public OnDevice {};
FERRY_ON_EVERY_DEVICE(Loaded);

/// As the dynamic linker does it, which ferry's wrappers do not hear.
long make_writable(void* page) {
  long result = SYS_mprotect;
  asm volatile("syscall"
               : "+a"(result)
               : "D"(page), "S"(4096L), "d"(long{PROT_READ | PROT_WRITE})
               : "rcx", "r11", "memory");
  return result;
}

TEST_P(Loaded, AFilesPageMayBecomeWritableUnheard) {
  const Module module =
      load_string("int store(long at, int n) { return n ? *(int*)at = n : *(int*)at; }", "store.c");
  const auto store = module.function<int(long, int)>("store");
  const int file = memfd_create("page", 0);
  ASSERT_EQ(ftruncate(file, 4096), 0);
  auto* page = static_cast<int*>(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE, file, 0));
  const vector place{reinterpret_cast<long>(page)};
  for (int launch = 0; launch < 3; ++launch)
    EXPECT_THAT(map(store, place, vector{0}, options), ElementsAre(0));
  ASSERT_EQ(make_writable(page), 0);
  map(store, place, vector{7}, options);
  EXPECT_EQ(*page, 7);
  munmap(page, 4096);
  close(file);
}

TEST_P(Loaded, StructsPassByValue) {
  const Module module = shapes();
  EXPECT_THAT(
      map(module.function<Floats(Floats, float)>("scale"), vector<Floats>{{1, 2, 3}, {4, 5, 6}}, 2, options),
      ElementsAre(FieldsAre(2, 4, 6), FieldsAre(8, 10, 12)));
  EXPECT_THAT(map(module.function<Mixed(Mixed, Tiny)>("heavier"), vector<Mixed>{{'a', 1.5}},
                  vector<Tiny>{{{0, 0, 2}}}, options),
              ElementsAre(FieldsAre('c', 2.5)));
  EXPECT_THAT(map(module.function<Large(Large)>("grow"), vector<Large>{{{1, 2}, 2}}, options),
              ElementsAre(FieldsAre(ElementsAre(1, 2, 9, 0, 0), 3)));
}

TEST_P(Loaded, StructsPassByPointer) {
  const Module module = shapes();
  EXPECT_THAT(
      map(module.function<double(const Large*)>("total"), vector<Large>{{{1, 0, 0, 0, 5}, 2}}, options),
      ElementsAre(8));
  vector<Mixed> updated{{1, 1}, {2, 1}};
  map(module.function<void(Mixed*)>("bump"), updated, options);
  EXPECT_THAT(updated, ElementsAre(FieldsAre(1, 2), FieldsAre(2, 3)));
}

TEST_P(Loaded, ScalarsOfEveryKind) {
  const Module module = shapes();
  EXPECT_THAT(map(module.function<bool(unsigned char, bool)>("odd"), vector{1, 2, 255},
                  vector{false, true, true}, options),
              ElementsAre(true, true, false));
  EXPECT_THAT(map(module.function<long double(long double)>("halve"), vector{3.0L}, options),
              ElementsAre(1.5L));
  EXPECT_TRUE(map(module.function<__int128(long long, signed char)>("widen"), vector{1LL << 40}, -1,
                  options)[0] == -(__int128{1} << 80));
}

TEST_P(Loaded, BoundValuesAndPointersCompileOnce) {
  const auto pick = shapes().function<double(const double*, int)>("pick");
  const vector<double> first{10, 20, 30};
  const vector<double> second{1, 2, 3};
  EXPECT_THAT(map(bind(pick, first.data(), _1), vector{2, 0}, options), ElementsAre(30, 10));
  EXPECT_THAT(map(bind(pick, second.data(), _1), vector{1, 2}, options), ElementsAre(2, 3));
  EXPECT_EQ(last_report().compilations, 0);
  EXPECT_EQ(bind(pick, _1, 1)(first.data()), 20);
}

TEST_P(Loaded, GlobalsAreInitialisedOnceAndShared) {
  const Module module = load_string(R"(
    #include <vector>
    std::vector<double> weights(3, 2.0);
    void set(double weight) { weights.assign(5, weight); }
    namespace model { double weigh(double x) { return x * weights.back(); } })");
  const auto weigh = module.function<double(double)>("weigh");
  EXPECT_THAT(map(weigh, vector{1.0, 2.0}, options), ElementsAre(2, 4));
  module.function<void(double)>("set")(10);
  EXPECT_THAT(map(weigh, vector{1.0, 2.0}, options), ElementsAre(10, 20));
}

TEST_P(Loaded, PairsAndArraysOfKnownLength) {
  const Module module = load_string(R"(
    #include <utility>
    std::pair<int, double> split(double x) { return {int(x), x - int(x)}; }
    double weigh(const double w[3], double x) { return (w[0] + w[2]) * x; })");
  EXPECT_THAT(map(module.function<std::pair<int, double>(double)>("split"), vector{2.5}, options),
              ElementsAre(std::pair(2, 0.5)));
  const vector<double> weights{1, 2, 3};
  EXPECT_THAT(
      map(module.function<double(const double*, double)>("weigh"), weights.data(), vector{2.0}, options),
      ElementsAre(8));
}

TEST_P(Loaded, ManyItemsKeepTheirOrder) {
  vector<long> numbers(3000001);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<long>(i);
  vector<long> results =
      map(load_string("long f(long n) { return -n; }", "f.c").function<long(long)>("f"), numbers, options);
  for (long& result : results) result = -result;
  EXPECT_TRUE(results == numbers);
}

TEST(Module, APointerLivesAsLongAsAFunction) {
  const auto f =
      load_string("static int base = 40; int f(int x) { return base + x; }").function<int(int)>("f");
  int (*plain)(int) = f.pointer();
  EXPECT_EQ(plain(2), 42);
}

TEST(Module, OverloadsAreChosenBySignature) {
  const Module module = load_string("int f(int) { return 1; } int f(double) { return 2; }", "two.cc");
  EXPECT_EQ(module.function<int(double)>("f")(0), 2);
  EXPECT_THAT(error_of([&] { module.function<int(float)>("f"); }),
              AllOf(HasSubstr("asked for as int32_t(float)"), HasSubstr("two.cc:1: int f(double)")));
}

TEST(Module, MistakesAreExplained) {
  const ScratchFolder folder;
  EXPECT_THAT(error_of([] { shapes().function<double(double)>("havle"); }),
              HasSubstr("did you mean 'halve'?"));
  EXPECT_THAT(error_of([] { load_string("int f(int x) {\n return y; }", "bad.c"); }),
              HasSubstr("bad.c:2:9: error: use of undeclared identifier 'y'"));
  EXPECT_THAT(error_of([] { load_string("int g(int);\nint f(int x) { return g(x); }", "half.c"); }),
              HasSubstr("half.c:2: g is declared but not defined"));
  EXPECT_THAT(error_of([] { load({save("a.c", "int n = 1;"), save("b.c", "int n = 2;")}); }),
              HasSubstr("n is defined in both a.c and b.c"));
  EXPECT_THAT(error_of([] { load({"absent.c"}); }), HasSubstr("cannot read absent.c"));
  EXPECT_THAT(error_of([] {
                map(shapes().function<Floats(Floats, float)>("scale"), vector<Floats>(2), vector<float>(3));
              }),
              HasSubstr("arrays of 2 and 3 elements"));
}

TEST(Module, AClosureWithoutIrRunsOnlyOnTheCpu) {
  vector<int> squares(100);
  const auto square = [&](std::size_t i) { squares[i] = static_cast<int>(i * i); };
  EXPECT_THAT(error_of([&] { for_each(squares.size(), square, {.device = "emulated"}); }),
              HasSubstr("ferry c++"));
  for_each(squares.size(), square, {.device = "cpu"});
  EXPECT_EQ(squares[99], 9801);
}

}  // namespace
}  // namespace ferry::test
