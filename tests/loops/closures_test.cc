// Objects built on the host, used in a loop. The arithmetic is exact, so results must match to the bit.
#include <ferry/ferry.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <thread>
#include <unordered_map>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;
using testing::Each;
using testing::ElementsAre;

class Closures : public LoopTest {};
FERRY_ON_EVERY_DEVICE(Closures);

struct Rule {
  virtual ~Rule() = default;
  virtual std::function<long(long)> with_offset(long offset) const = 0;
};

template <long Factor>
struct Scale : Rule {
  std::vector<long> table = {Factor, 2 * Factor, 3 * Factor};
  std::function<long(long)> with_offset(long offset) const override {
    return [copy = table, offset](long x) { return copy[x % 3] * x + offset; };
  }
};

template <long... Factors>
std::vector<std::unique_ptr<Rule>> make_rules(std::integer_sequence<long, Factors...> /*factors*/) {
  std::vector<std::unique_ptr<Rule>> rules;
  (rules.push_back(std::make_unique<Scale<Factors>>()), ...);
  return rules;
}

TEST_P(Closures, VirtualMethodsReturnFunctions) {
  const auto rules = make_rules(std::make_integer_sequence<long, 12>());
  expect_serial_results(300, [&](size_t i) {
    long value = static_cast<long>(i);
    for (const auto& rule : rules) value = rule->with_offset(7)(value) % 1009;
    return value;
  });
  EXPECT_LE(report.compilations, 4) << "twelve types met in turn must not cost a compilation each";
}

TEST_P(Closures, StandardContainersAreRead) {
  std::map<std::string, long> ordered;
  std::unordered_map<long, std::string> names;
  for (long k = 0; k < 200; ++k)
    ordered[names[k] = "a name too long to be kept inline " + std::to_string(k)] = k * k;
  expect_serial_results(400, [&](size_t i) {
    const auto name = names.find(static_cast<long>(i));
    return name == names.end() ? -1 : ordered.at(name->second);
  });
}

TEST_P(Closures, ItemsGiveContainersToTheHost) {
  expect_serial_results(500, [](size_t i) {
    std::vector<std::string> words;
    // NOLINTNEXTLINE(performance-inefficient-vector-operation): growing is what is tested
    for (size_t k = 0; k < i % 7; ++k) words.push_back(std::string(20 + k, 'a') + std::to_string(i));
    return words;
  });
}

TEST_P(Closures, ItemsFreeAndGrowTheHostsBlocks) {
  std::vector<std::vector<int>> rows(200, std::vector<int>{1, 2});
  ferry::for_each(rows.size(), [&](size_t i) { rows[i].insert(rows[i].end(), {3, 4, 5}); }, options);
  for (std::vector<int>& row : rows) row.push_back(6);
  EXPECT_THAT(rows, Each(ElementsAre(1, 2, 3, 4, 5, 6)));
}

TEST_P(Closures, AlignedBlocksKeepTheirAlignment) {
  struct alignas(256) Wide {
    size_t value;
  };
  std::vector<std::unique_ptr<Wide>> kept(100);
  ferry::for_each(kept.size(), [&](size_t i) { kept[i] = std::make_unique<Wide>(Wide{i}); }, options);
  for (size_t i = 0; i < kept.size(); ++i) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(kept[i].get()) % 256, 0);
    EXPECT_EQ(kept[i]->value, i);
  }
}

int tables_built = 0;

long from_static_table(size_t index) {
  static const std::vector<long> table = [] {
    ++tables_built;
    std::vector<long> squares(64);
    for (long k = 0; k < 64; ++k) squares[k] = k * k;
    return squares;
  }();
  return table[index % 64];
}

TEST_P(Closures, AStaticIsInitialisedOnce) {
  for (int launch = 0; launch < 2; ++launch) expect_serial_results(1000, from_static_table);
  EXPECT_EQ(tables_built, 1);
}

long count_paths(long steps) { return steps < 2 ? 1 : (count_paths(steps - 1) * 3 + steps) % 1000003; }

TEST_P(Closures, DeepRecursionGetsMoreStack) {
  expect_serial_results(64, [](size_t i) { return count_paths(static_cast<long>(10 * i)); });
}

TEST_P(Closures, ASmallArrayMayBeSweptLessFarEachTime) {
  expect_serial_results(100, [](size_t i) {
    std::array<size_t, 34> row{};
    for (int level = 32; level >= 0; --level) {
      for (int k = 0; k <= level; ++k) row[k] = std::max(3 * row[k + 1] + row[k], i * k + level) % 1021;
    }
    return row[0] + 1021 * row[20];
  });
}

TEST_P(Closures, LargeLocalsWork) {
  expect_serial_results(40, [](size_t i) {
    std::array<unsigned char, 100000> marks{};
    for (size_t at = 0; at < marks.size(); at += i + 2) marks[at] = 1;
    return std::accumulate(marks.begin(), marks.end(), 0);
  });
}

TEST_P(Closures, NestedLoopsRunInsideAnItem) {
  expect_serial_results(100, [](size_t i) {
    std::array<size_t, 9> parts{};
    ferry::for_each(parts.size(), [&](size_t k) { parts[k] = i * k; });
    return std::accumulate(parts.begin(), parts.end(), size_t{0});
  });
}

TEST_P(Closures, AtomicAdditionsKeepSubnormalFloats) {
  constexpr float tiny = std::numeric_limits<float>::denorm_min();
  std::vector<float> totals(3);
  const auto add = [&](size_t i) {
    __atomic_fetch_add(&totals[i % 3], i % 3 == 0 ? 1.0F : i % 2 == 0 ? tiny : 0.0F, __ATOMIC_RELAXED);
  };
  for_each(600, add, options);
  EXPECT_EQ(totals, (std::vector{200.0F, 100 * tiny, 100 * tiny}));
}

TEST_P(Closures, AtomicsAndLocksCountEveryItem) {
  std::atomic<long> visits = 0;
  std::atomic_flag busy;
  long total = 0;
  ferry::for_each(
      600,
      [&](size_t i) {
        ++visits;
        while (busy.test_and_set(std::memory_order_acquire)) {
        }
        total += static_cast<long>(i);
        busy.clear(std::memory_order_release);
      },
      options);
  EXPECT_EQ(visits, 600);
  EXPECT_EQ(total, 599 * 600 / 2);
}

TEST_P(Closures, HostThreadsLaunchAtOnceOnNeighbouringBytes) {
  std::vector<std::array<char, 3>> cells(3000);
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int part = 0; part < 3; ++part) {
    threads.emplace_back([&, part] {
      for (int pass = 0; pass < 10; ++pass)
        ferry::for_each(cells.size(), [&](size_t i) { cells[i][part] += 1; }, options);
    });
  }
  threads.clear();
  EXPECT_THAT(cells, Each(ElementsAre(10, 10, 10)));
}

TEST_P(Closures, MapTakesAnyCallable) {
  const std::vector<std::string> words{"one", "three", "seventeen"};
  const std::vector<size_t> extra{10, 20, 30};
  const auto length = [](const std::string& word, size_t more, size_t scale) {
    return scale * word.size() + more;
  };
  EXPECT_THAT(ferry::map(length, words, extra, 2, options), ElementsAre(16, 30, 48));
  EXPECT_THAT(ferry::map([](size_t n) { return n > 15; }, extra, options), ElementsAre(false, true, true));
}

TEST_P(Closures, ALoadedFunctionIsCalledFromAClosure) {
  const char* text = "static long calls[8]; long twice(long x) { calls[x] += 1; return 2 * x + calls[x]; }";
  const std::function<long(long)> first = load_string(text, "twice.c").function<long(long)>("twice");
  const auto second = load_string(text, "twice.c").function<long(long)>("twice");
  ASSERT_EQ(second(3), 7);
  std::vector<long> results(4);
  ferry::for_each(
      4, [&](size_t i) { results[i] = 100 * first(static_cast<long>(i)) + second(static_cast<long>(i)); },
      options);
  EXPECT_THAT(results, ElementsAre(101, 303, 505, 708)) << "each load has globals of its own";
}

TEST_P(Closures, TheCInterfaceRunsAndNests) {
  setenv("FERRY_DEVICE", GetParam().c_str(), 1);
  std::array<std::array<size_t, 3>, 2> grid{};
  const auto fill_row = [](size_t row, void* rows) {
    ferry_for_each(
        3, [](size_t k, void* cells) { static_cast<size_t*>(cells)[k] += k + 1; },
        static_cast<std::array<size_t, 3>*>(rows)[row].data());
  };
  EXPECT_EQ(ferry_for_each(grid.size(), fill_row, grid.data()), 0);
  EXPECT_THAT(grid, Each(ElementsAre(1, 2, 3)));
  EXPECT_EQ(last_report().device.name(), GetParam());
  EXPECT_EQ(ferry_for_each(1, nullptr, nullptr), 2);
  EXPECT_THAT(ferry_last_error(), testing::HasSubstr("null pointer"));
  unsetenv("FERRY_DEVICE");
}

}  // namespace
}  // namespace ferry::test
