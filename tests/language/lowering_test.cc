// What `ferry check` makes of awkward code: the PTX that it keeps, and what it refuses.
#include <gmock/gmock.h>

#include <string>

#include "common/shell.hpp"

namespace ferry::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Lowering : public testing::Test {
 protected:
  static Outcome check(const std::string& name, const std::string& source) {
    return shell("ferry check " + save(name, source) + " --fn f --device emulated --emit ptx");
  }

  static std::string ptx_of(const std::string& source) {
    const Outcome outcome = check("input.cc", source);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr(".entry"));
    return outcome.out;
  }

  static void expect_refusal(const std::string& second_line, const std::string& words) {
    const Outcome outcome = check("input.c", "#include <immintrin.h>\n" + second_line + "\n");
    EXPECT_EQ(outcome.status, 1) << outcome.err;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("input.c:2"), HasSubstr(words)));
  }

 private:
  ScratchFolder folder_;
};

TEST_F(Lowering, AThrowThatLeavesTheItemTakesItsMessageWithIt) {
  const std::string ptx = ptx_of(R"(
      #include <iostream>
      #include <sstream>
      #include <stdexcept>
      double f(double x) {
        if (x >= 0) return 2 * x;
        std::ostringstream message;
        message << "negative: " << x << std::endl;
        std::cerr << message.str();
        throw std::domain_error(message.str() + std::to_string(x));
      })");
  EXPECT_THAT(ptx, AllOf(Not(HasSubstr("allocate")), Not(HasSubstr("printf"))));
}

TEST_F(Lowering, AUniformRealNeedsNoLongDouble) {
  const std::string source = R"(
      #include <random>
      double f(int seed) {
        std::default_random_engine engine(seed);
        return std::uniform_real_distribution<REAL>()(engine);
      })";
  EXPECT_THAT(ptx_of("using REAL = double;" + source), Not(HasSubstr("ferry_extended")));
  EXPECT_THAT(ptx_of("using REAL = long double;" + source), HasSubstr("ferry_extended"));
}

TEST_F(Lowering, NoInexactInstructionStandsInForLibm) {
  const std::string ptx = ptx_of("#include <cmath>\nfloat f(float x) { return std::sqrt(x); }");
  EXPECT_THAT(ptx, HasSubstr("sqrt.rn.f32"));
}

TEST_F(Lowering, AConversionToUnsignedDoesNotSaturate) {
  EXPECT_THAT(ptx_of("unsigned f(double x) { return x; }"), HasSubstr("cvt.rzi.s64.f64"));
  EXPECT_THAT(ptx_of("unsigned char f(float x) { return x; }"), HasSubstr("cvt.rzi.s32.f32"));
}

TEST_F(Lowering, WhatTheBackEndCannotSelectIsRefusedWithItsLine) {
  expect_refusal("double f(double x) { return (__float128)x / 3 + 1; }", "__float128");
  expect_refusal("_Atomic __int128 total; long f(long x) { return total += x; }", "atomic");
  expect_refusal("long f(long x) { return x + __builtin_readcyclecounter(); }", "readcyclecounter");
  expect_refusal("__attribute__((target(\"crc32\"))) int f(int x) { return _mm_crc32_u32(0, x); }", "crc32");
  expect_refusal("int f(long x) { return *(int __seg_fs *)x; }", "segment");
  expect_refusal("double f(double x) { return (_BitInt(200))((long double)x * x + x) % 7; }", "long double");
  expect_refusal(
      "static int g(void) { return 1; } double f(double x) { return x + ((double (*)(void))g)(); }",
      "prototype");
}

}  // namespace
}  // namespace ferry::test
