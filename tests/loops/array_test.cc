#include <functional>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Arrays : public LoopTest {};
FERRY_ON_EVERY_DEVICE(Arrays);

class ArraysOnAGpu : public LoopTest {};
FERRY_ON_GPUS(ArraysOnAGpu);

template <class Grid>
void smooth(const Grid& from, Grid& to, size_t width, size_t cell) {
  const size_t x = cell % width;
  const bool on_edge = x == 0 || x == width - 1 || cell < width || cell + width >= from.size();
  to[cell] =
      on_edge ? from[cell] : (from[cell - 1] + from[cell + 1] + from[cell - width] + from[cell + width]) / 4;
}

TEST_P(Arrays, AStencilMovesNothingBetweenSteps) {
  std::vector<double> serial(1000 * 20);
  for (size_t cell = 0; cell < serial.size(); ++cell) serial[cell] = static_cast<double>(cell * cell % 97);
  std::vector<double> serial_next(serial.size());
  Array<double> now(serial);
  Array<double> next(serial.size());
  size_t width = serial.size() / 20;
  for (int step = 0; step < 5; ++step) {
    for_each(now.size(), [&](size_t cell) { smooth(now, next, width, cell); }, options);
    std::swap(now, next);
    if (step > 0) EXPECT_EQ(last_report().bytes_to_device + last_report().bytes_from_device, 0);
    for (size_t cell = 0; cell < serial.size(); ++cell) smooth(serial, serial_next, width, cell);
    std::swap(serial, serial_next);
  }
  EXPECT_EQ(now.to_vector(), serial);
}

TEST_P(Arrays, HostAndDevicesTakeTurns) {
  Array<int> numbers{1, 2, 3};
  const auto twice = [&](size_t i) { numbers[i] *= 2; };
  for_each(3, twice, options);
  numbers.write()[1] += 1;
  for_each(3, twice, options);
  for_each(3, twice, {.device = "cpu"});
  for_each(3, twice, {.device = "emulated"});
  for_each(3, twice, options);
  EXPECT_THAT(numbers.to_vector(), ElementsAre(32, 80, 96));
  EXPECT_THAT(map([](int number) { return number / 16; }, numbers, options), ElementsAre(2, 5, 6));
}

TEST_P(Arrays, AnElementThatEveryItemReadsIsNeverStale) {
  Array<long> step(1);
  Array<long> total(100);
  for (long round = 1; round <= 3; ++round) {
    for_each(1, [&](size_t) { step[0] += round; }, options);
    for_each(total.size(), [&](size_t i) { total[i] += step[0]; }, options);
  }
  EXPECT_THAT(total.to_vector(), Each(1 + 3 + 6));
}

TEST_P(Arrays, AnOpenViewSeesTheLoopsWrites) {
  Array<int> numbers(2000, 1);
  const auto twice = [&](size_t i) { numbers[i] *= 2; };
  for_each(numbers.size(), twice, options);
  {
    const auto view = numbers.read();
    for_each(numbers.size(), twice, options);
    EXPECT_EQ(view[1999], 4);
  }
  for_each(numbers.size(), twice, options);
  EXPECT_THAT(numbers.to_vector(), Each(8));
}

TEST_P(Arrays, ARerunStartsFromTheSameContents) {
  constexpr size_t count = 5000;
  Array<int> counts(count, 10);
  Array<int> scattered(count, 10);
  std::vector<std::vector<int>> far_apart(count, std::vector<int>(300, 1));
  for (int launch = 0; launch < 2; ++launch) {
    for_each(
        count,
        [&](size_t i) {
          scattered[++counts[i] - 11 - launch + i] += 1;
          counts[i] += far_apart[i][299] - 1;
        },
        options);
  }
  EXPECT_EQ(last_report().rounds, 1);
  EXPECT_THAT(counts.to_vector(), Each(12));
  EXPECT_THAT(scattered.to_vector(), Each(12));
}

TEST_P(Arrays, AThrowingItemWritesOnce) {
  Array<int> counts(100);
  const auto count_up = [&](size_t i) {
    if (++counts[i] == 2 && i == 7) throw std::range_error("two");
  };
  for_each(100, count_up, options);
  EXPECT_THROW(for_each(100, count_up, options), std::range_error);
  EXPECT_EQ(counts.read()[7], 2);
}

TEST_P(ArraysOnAGpu, AFailedLaunchLeavesTheContents) {
  Array<long> numbers(1000, 5);
  const auto follow = [&](size_t i) { numbers[i] = i == 900 ? *reinterpret_cast<long*>(numbers[i] * 8) : 0; };
  EXPECT_THAT(error_of([&] { for_each(1000, follow, options); }), HasSubstr("invalid address 0x28"));
  EXPECT_THAT(numbers.to_vector(), Each(5));
}

TEST_P(ArraysOnAGpu, AnotherThreadMayWriteTheArrayOfAnEarlierLaunch) {
  const std::vector<size_t> places{2, 0, 1};
  const auto scatter = [&](Array<size_t>& into, size_t steps) {
    const auto churn = [&](size_t i) {
      size_t number = i;
      for (size_t step = 0; step < steps; ++step) number = number * number + step;
      into[places[i]] = number;
    };
    for_each(places.size(), churn, options);
  };
  Array<size_t> earlier(3);
  Array<size_t> later(3);
  scatter(earlier, 1);
  std::thread writer([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));  // into the long launch
    earlier.write()[0] = 7;
  });
  scatter(later, 40'000'000);
  writer.join();
  EXPECT_THAT(earlier.to_vector(), ElementsAre(7, 4, 0));
}

TEST_P(Arrays, OneThatOnlyTheItemsFindIsWrittenInEachLaunch) {
  Array<int> even(1);
  Array<int> odd(1);
  const std::vector<Array<int>*> targets{&even, &odd};
  for (int launch = 1; launch <= 3; ++launch) {
    for_each(targets.size(), [&](size_t i) { (*targets[i])[0] += static_cast<int>(i) + 1; }, options);
    EXPECT_EQ(even.read()[0], launch);
    EXPECT_EQ(odd.read()[0], 2 * launch);
  }
}

TEST(Array, RefusesWhatItCannotDo) {
  Array<double> numbers(3);
  EXPECT_THAT(error_of([&] { numbers[0] = 1; }), HasSubstr("read() or write()"));
  EXPECT_THAT(error_of([] { Array<double>(size_t{1} << 62); }), HasSubstr("no memory"));
  EXPECT_TRUE(Array<double>(size_t{0}).to_vector().empty());
}

}  // namespace
}  // namespace ferry::test
