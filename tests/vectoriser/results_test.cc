// Vector code against native code, for each instruction set that this processor has.
#include <gmock/gmock.h>

#include <cfenv>
#include <cmath>
#include <csignal>
#include <limits>

#include "vectoriser/table.hpp"

namespace ferry::test {
namespace {

using testing::NanSensitiveDoubleNear;
using testing::Pointwise;

struct Target {
  Processor processor;
  unsigned lanes;
};

class Results : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override {
    if (!GetParam().processor.is_available) {
      GTEST_SKIP() << "this processor lacks " << GetParam().processor.name;
    }
  }

  static RangeFunction vectorise(const Program& program, const std::string& item) {
    const Kernel kernel = program.compile(item, GetParam().processor, GetParam().lanes);
    EXPECT_EQ(kernel.lanes, GetParam().lanes) << item << ": " << kernel.note;
    return Program::load(kernel);
  }

  template <class Real>
  void expect_within_four_ulps(const Program& program, const std::string& item) {
    const std::vector<double> expected = table.run(program.native(item));
    const std::vector<double> actual = table.run(vectorise(program, item));
    for (std::size_t index = 0; index < expected.size(); ++index) {
      const Real size = std::abs(expected[index]);
      const double ulp =
          std::isfinite(size) ? std::nextafter(size, std::numeric_limits<Real>::max()) - size : 0;
      EXPECT_THAT(actual[index], NanSensitiveDoubleNear(expected[index], 4 * ulp)) << item << " " << index;
    }
  }

  Table table;
};

TEST_P(Results, AwkwardItemsAgreeWithNativeCode) {
  const Program program(INPUTS "/vectorised.cc");
  for (const char* item : {"stream",
                           "lattice",
                           "escape_count",
                           "guarded_division",
                           "guarded_loads",
                           "stencil",
                           "clamped_stencil",
                           "comparisons_of_indices",
                           "series_of_varying_length",
                           "exact_common_cases",
                           "long_divisions",
                           "index_that_wraps",
                           "index_that_wraps_in_32_bits",
                           "backwards",
                           "complement_of_index",
                           "matrix_product",
                           "edges_of_wide_rows",
                           "scaled_points",
                           "mixed_records",
                           "records_of_pointers",
                           "overlapping_move",
                           "median_of_five",
                           "grid_of_constant_width",
                           "long_products",
                           "whole_numbers",
                           "tables_of_bytes_and_shorts",
                           "weighted_rows",
                           "swapped_colours",
                           "narrow_columns",
                           "extremes_of_nan",
                           "sorted_local_array",
                           "punned_local_array",
                           "local_array_passed_to_recursion",
                           "variable_length_array",
                           "scratch_from_calloc",
                           "scratch_vectors",
                           "blocks_from_earlier_turns",
                           "copies_of_varying_size",
                           "wide_numbers",
                           "overflow_checks",
                           "complex_numbers",
                           "interpreter",
                           "jump_into_loop",
                           "assertions_that_hold",
                           "rare_paths_that_return",
                           "atomic_counts"}) {
    const RangeFunction kernel = vectorise(program, item);
    for (const auto [begin, end] : {std::pair{0L, Table::count}, {5L, 6L}, {9L, 9L}, {3L, 131L}}) {
      const std::vector<double> expected = table.run(program.native(item), begin, end);
      EXPECT_THAT(table.run(kernel, begin, end), Pointwise(NanSensitiveDoubleNear(0), expected))
          << item << " from " << begin;
    }
  }
}

TEST_P(Results, DivisionFaultsInActiveLanesOnly) {
  const Program program(INPUTS "/vectorised.cc");
  for (const char* item : {"divides_by_zero", "quotient_overflows", "long_quotient_overflows"}) {
    const RangeFunction kernel = vectorise(program, item);
    const std::vector<double> expected = table.run(program.native(item), 1, 20);
    EXPECT_EQ(table.run(kernel, 1, 20), expected);
    EXPECT_EXIT(table.run(kernel, 1, 21), testing::KilledBySignal(SIGFPE), "") << item;
  }
}

TEST_P(Results, MathematicalFunctionsAreWithinFourUlps) {
  const Program program(INPUTS "/libm.cc");
  expect_within_four_ulps<double>(program, "doubles");
  expect_within_four_ulps<float>(program, "floats");
  expect_within_four_ulps<double>(program, "sine_and_cosine");
  expect_within_four_ulps<double>(program, "complex_functions");
  expect_within_four_ulps<double>(program, "powers_and_tails");
}

TEST_P(Results, DependNeitherOnTheRangeNorOnWhoInitialisesAStatic) {
  const Program program(INPUTS "/libm.cc");
  const Kernel kernel = program.compile("static_table", GetParam().processor, GetParam().lanes);
  ASSERT_EQ(kernel.lanes, GetParam().lanes) << kernel.note;
  const RangeFunction first_copy = Program::load(kernel);
  const RangeFunction second_copy = Program::load(kernel);
  const auto backwards_singly = [&](long begin, long end, const columns* data) {
    for (long index = end; index > begin; --index) second_copy(index - 1, index, data);
  };
  const std::vector<double> whole = table.run(first_copy);
  EXPECT_EQ(table.run(backwards_singly), whole);
  EXPECT_THAT(table.run(program.native("static_table")), Pointwise(NanSensitiveDoubleNear(1e-12), whole));
}

TEST_P(Results, NeitherRegroupingNorOddNeighboursChangeAnyBits) {
  const Program program(INPUTS "/libm.cc");
  for (const char* item : {"sines_of_a_counter", "repeated_logarithms", "powers_and_tails"}) {
    const RangeFunction kernel = vectorise(program, item);
    const auto singly = [&](long begin, long end, const columns* data) {
      for (long index = begin; index < end; ++index) kernel(index, index + 1, data);
    };
    const std::vector<double> whole = table.run(kernel);
    EXPECT_THAT(table.run(singly), Pointwise(NanSensitiveDoubleNear(0), whole)) << item;
    const std::vector<double> native = table.run(program.native(item));
    for (long index = 0; index < Table::count; ++index) {
      const double error = std::isfinite(native[index]) ? 1e-9 * (1 + std::abs(native[index])) : 0;
      EXPECT_THAT(whole[index], NanSensitiveDoubleNear(native[index], error)) << item << " " << index;
    }
  }
}

TEST_P(Results, IdleLanesDoNotDwindleToSubnormals) {
  const RangeFunction kernel = vectorise(Program(INPUTS "/vectorised.cc"), "halves_until_small");
  std::feclearexcept(FE_UNDERFLOW);
  EXPECT_EQ(table.run(kernel, 0, 4)[0], 0.3 * 0.3 * 0.3);
  EXPECT_FALSE(std::fetestexcept(FE_UNDERFLOW));
}

TEST_P(Results, AnExceptionArrivesAfterEveryStartedItemIsDestroyed) {
  const Program program(INPUTS "/throwing.cc");
  for (const char* item : {"throws_after_writing", "throws_before_writing"}) {
    const RangeFunction kernel = vectorise(program, item);
    EXPECT_THAT([&] { table.run(kernel); },
                testing::ThrowsMessage<std::runtime_error>(testing::StrEq("40 at 3")));
    EXPECT_EQ(std::uncaught_exceptions(), 0);
    const std::vector<double> out = table.results();
    EXPECT_EQ(out[4 * 40], 1) << item;
    for (long index = 0; index < Table::count; ++index) {
      const double started = out[4 * index];
      EXPECT_EQ(out[4 * index + 1], index >= 40 && index <= 42 ? Table::unwritten : started)
          << item << " " << index;
      EXPECT_EQ(out[4 * index + 2], started) << item << " " << index;
    }
  }
}

TEST(InvariantDivision, GivesTheBitsOfRealDivision) {
  if (!avx2().is_available) GTEST_SKIP() << "this processor lacks " << avx2().name;
  const Program program(INPUTS "/vectorised.cc");
  const Kernel kernel = program.compile("invariant_divisors", {avx512().name, true, avx2().name}, 8);
  EXPECT_THAT(kernel.assembly, testing::ContainsRegex("vfn?madd[0-9]+pd"));
  Table table;
  const std::vector<double> expected = table.run(program.native("invariant_divisors"));
  EXPECT_EQ(table.run(Program::load(kernel)), expected);
}

INSTANTIATE_TEST_SUITE_P(On, Results,
                         testing::Values(Target{sse2(), 4}, Target{avx2(), 16}, Target{avx512(), 32}),
                         [](const auto& test) { return std::to_string(test.param.lanes) + "_lanes"; });

}  // namespace
}  // namespace ferry::test
