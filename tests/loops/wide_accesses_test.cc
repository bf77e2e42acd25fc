// Accesses that a GPU joins or widens because of how a launch's pointers lie, which the next launch may
// change.
#include <cstring>
#include <numeric>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;

class WideAccesses : public LoopTest {};
FERRY_ON_EVERY_DEVICE(WideAccesses);

TEST_P(WideAccesses, NeighboursMayStartAnywhere) {
  std::vector<int> numbers(4100);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const size_t shift : {0, 1, 2, 4}) {
    const int* from = numbers.data() + shift;
    expect_serial_results(1000, [=](size_t i) {
      return from[4 * i + 3] + 3 * from[4 * i] + 5 * from[4 * i + 1] + 7 * from[4 * i + 2] + from[4 * i + 4];
    });
  }
}

TEST_P(WideAccesses, PackedStructsMayStartAnywhere) {
  struct [[gnu::packed]] Pair {
    double weight;
    int first, second;
  };
  std::vector<char> bytes(1001 * sizeof(Pair));
  for (const size_t shift : {0, 4, 1}) {
    auto* pairs = reinterpret_cast<Pair*>(bytes.data() + shift);
    for (int i = 0; i < 1000; ++i) pairs[i] = {0.5 * i, 999 - i, 2 * i};
    expect_serial_results(1000, [=](size_t i) { return pairs[pairs[i].first].weight + pairs[i].second; });
  }
}

TEST_P(WideAccesses, StoresKeepTheirOrderWhenTheirArraysComeToOverlap) {
  std::vector<double> one(2000);
  std::vector<double> other(2000);
  const auto fill = [&](double* first, double* second) {
    const auto store = [=](size_t i) {
      first[2 * i] = 1, second[2 * i + 1] = 2;
      first[2 * i + 1] = 3, second[2 * i] = 4;
    };
    for_each(1000, store, options);
  };
  fill(one.data(), other.data());
  EXPECT_THAT((std::array{one[8], one[9], other[8], other[9]}), testing::ElementsAre(1, 3, 4, 2));
  fill(one.data(), one.data());
  EXPECT_THAT((std::array{one[8], one[9]}), testing::ElementsAre(4, 3));
}

TEST_P(WideAccesses, LongRowsOfEveryLengthAndStartKeepTheirOrder) {
  constexpr int rows = 300;
  std::vector<int> starts{0};
  for (int row = 0; row < rows; ++row) starts.push_back(starts.back() + row % 101);
  std::vector<int> columns(starts.back());
  std::vector<double> values(starts.back());
  for (int k = 0; k < starts.back(); ++k) columns[k] = k * 7 % 97, values[k] = 1.0 / (k + 1);
  expect_serial_results(rows, [&](size_t row) {
    double total = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k) total = total / 2 + values[k] * values[columns[k]];
    return total;
  });
}

}  // namespace
}  // namespace ferry::test
