#include <ferry/reduce.hpp>

#include <vector>

#include "algorithms/samples.hpp"
#include "common/devices.hpp"

namespace ferry::test {
namespace {

class Grids : public OnDevice {
 protected:
  void expect_fast_kernel() {
    if (GetParam() == "cpu") {
      EXPECT_GT(last_report().lanes, 1) << last_report().note;
    } else {
      EXPECT_EQ(last_report().note, "");
    }
  }
};
FERRY_ON_EVERY_DEVICE(Grids);

TEST_P(Grids, AStencilIsVectorisedAndUnchecked) {
  const int nz = 20, ny = 31, nx = 45;
  const std::vector<int> now = random_numbers(nz * ny * nx, 1000);
  const auto step = [&now, nx = nx, ny = ny](std::vector<int>& next) {
    return [&now, &next, nx, ny](int z, int y, int x) {
      const int at = ((z + 1) * ny + y + 1) * nx + x + 1;
      next[at] = now[at - 1] + 2 * now[at + 1] + 3 * now[at - nx] + 4 * now[at + nx] + 5 * now[at - nx * ny] +
                 6 * now[at + nx * ny];
    };
  };
  std::vector<int> found(now.size()), expected = found;
  for (int z = 0; z < nz - 2; ++z) {
    for (int y = 0; y < ny - 2; ++y) {
      for (int x = 0; x < nx - 2; ++x) step(expected)(z, y, x);
    }
  }
  for_each({nz - 2, std::size_t{ny - 2}, short{nx - 2}}, step(found), options);
  expect_fast_kernel();
  EXPECT_EQ(found, expected);
}

TEST_P(Grids, AStencilMayTestForTheEdges) {
  const std::vector<int> now = random_numbers(std::size_t{130} * 257, 1000);
  const std::size_t ny = 130, nx = now.size() / ny;
  const auto at = [&](std::size_t y, std::size_t x) {
    const std::size_t i = y * nx + x;
    return y == 0 || x == 0 || y == ny - 1 || x == nx - 1
               ? 0
               : now[i - nx] - now[i + nx] + now[i - 1] * now[i + 1];
  };
  std::vector<int> found(now.size()), expected;
  for (std::size_t i = 0; i < now.size(); ++i) expected.push_back(at(i / nx, i % nx));
  for_each({ny, nx}, [&](std::size_t y, std::size_t x) { found[y * nx + x] = at(y, x); }, options);
  expect_fast_kernel();
  EXPECT_EQ(found, expected);
}

TEST_P(Grids, ReductionsGoInTheOrderOfNestedLoops) {
  const auto term = [](std::size_t z, std::size_t y, std::size_t x) { return Line(2 * z + 3, 100 * y + x); };
  Line expected(5, 7);
  for (int i = 0; i < 9 * 11 * 13; ++i) expected = then(expected, term(i / 143, i / 13 % 11, i % 13));
  EXPECT_EQ(reduce({9, 11U, 13L}, term, Line(5, 7), then, options), expected);
  EXPECT_EQ(reduce({3, 4}, [](int y, int x) { return 10 * y - x; }, 0, std::bit_or<>(), options), -1);
  EXPECT_EQ(sum({3, 4}, [](int y, int x) { return 10.0 * y + x; }, options), 138);
  const auto nested = [](int z, int y, int x) { return sum({z, y, x}, [](int, int, int) { return 1; }); };
  EXPECT_EQ(sum({3, 4, 5}, nested, options), 3 * 6 * 10);
}

TEST_P(Grids, MayBeEmptyButNotNegativeOrEndless) {
  const auto one = [](auto... /*indices*/) { return 1; };
  EXPECT_EQ(sum({1L << 40, 1L << 40, 0}, one, options), 0);
  EXPECT_EQ(error_of([&] { for_each({-2, -3}, one, options); }), "a loop cannot have -2 by -3 items");
  const auto nested = [one](std::size_t i) { for_each({2, static_cast<long>(i) - 1}, one); };
  EXPECT_EQ(error_of([&] { for_each(3, nested, options); }), "a loop cannot have -1 items");
  EXPECT_EQ(error_of([&] { for_each({1L << 32, 1L << 32, 2}, one, options); }),
            "4294967296 by 4294967296 by 2 items are more than the limit of 2^56");
}

}  // namespace
}  // namespace ferry::test
