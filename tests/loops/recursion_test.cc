// Recursion that a GPU runs as a loop over frames of its own, until it goes too deep for those.
#include <memory>
#include <mutex>

#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;

class Recursion : public LoopTest {};
FERRY_ON_EVERY_DEVICE(Recursion);

int ackermann(int m, int n) { return m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1)); }

TEST_P(Recursion, OneCallMayFeedAnotherAndGoEverDeeper) {
  for (const int most : {5, 300})
    expect_serial_results(
        64, [&](size_t i) { return ackermann(static_cast<int>(i % 3), static_cast<int>(i * 37 % most)); });
}

struct Path {
  double length;
  long turns[5];
};

[[gnu::noinline]] float wander(Path path, int left, double* best);

[[gnu::noinline]] void explore(double* best, int left, Path path) {
  double own = 0;
  for (int turn = 0; turn < left; ++turn) {
    path.turns[turn % 5] += turn + left;
    path.length += wander(path, turn, turn % 2 == 0 ? &own : best);
  }
  *best = *best / 2 + own + path.length + static_cast<double>(path.turns[left % 5]);
}

float wander(Path path, int left, double* best) {
  ++path.turns[left % 5];
  if (left > 0) explore(best, left, path);
  return static_cast<float>(path.turns[0] - path.turns[1]);
}

TEST_P(Recursion, FunctionsMayCallEachOtherWithStructsAndWithTheirLocals) {
  expect_serial_results(70, [](size_t i) {
    double best = 0;
    explore(&best, static_cast<int>(i % 7), {static_cast<double>(i), {1, 2, 3, 4, 5}});
    return best;
  });
}

void swap_and_mix(unsigned a, unsigned b, unsigned depth, unsigned& mixed) {
  if (depth == 0) return;
  swap_and_mix(b, a, depth - 1, mixed);
  mixed = mixed * 31 + a;
  swap_and_mix(a + b, a, depth - 1, mixed);
  mixed ^= b;
}

TEST_P(Recursion, ParametersMayChangePlaces) {
  expect_serial_results(100, [](size_t i) {
    unsigned mixed = 1;
    swap_and_mix(i, 7, i % 9, mixed);
    return mixed;
  });
}

void count_under_lock(std::mutex& mutex, int& count, int depth) {
  if (depth == 0) return void(++count);
  if (depth == 3) mutex.lock();
  count_under_lock(mutex, count, depth - 1);
  count_under_lock(mutex, count, depth - 1);
  if (depth == 3) mutex.unlock();
}

TEST_P(Recursion, ALockMayBeHeldAcrossItsCalls) {
  std::mutex mutex;
  int count = 0;
  for_each(64, [&](size_t i) { count_under_lock(mutex, count, static_cast<int>(3 + i % 2)); }, options);
  EXPECT_EQ(count, 32 * 8 + 32 * 16);
}

struct Node {
  virtual ~Node() = default;
  virtual std::shared_ptr<const int> least(int above) const = 0;
};

struct Leaf : Node {
  explicit Leaf(int number) : value(std::make_shared<int>(number)) {}
  std::shared_ptr<const int> least(int above) const override { return *value > above ? value : nullptr; }
  std::shared_ptr<const int> value;
};

struct Fork : Node {
  std::shared_ptr<const int> least(int above) const override {
    const std::shared_ptr<const int> one = left->least(above), other = right->least(above);
    return !other || (one && *one < *other) ? one : other;
  }
  std::shared_ptr<Node> left, right;
};

std::shared_ptr<Node> grow(int first, int count) {
  if (count == 1) return std::make_shared<Leaf>(first * 37 % 101);
  const auto fork = std::make_shared<Fork>();
  fork->left = grow(first, count / 3 + 1);
  fork->right = grow(first + count / 3 + 1, count - count / 3 - 1);
  return fork;
}

long climb(const Node& tree, int from, int steps) {
  const std::shared_ptr<const int> next = steps > 0 ? tree.least(from) : nullptr;
  return next ? 3 * climb(tree, *next, steps - 1) + *next : 0;
}

TEST_P(Recursion, OneOverVirtualObjectsMayLieWithinAnother) {
  const std::shared_ptr<Node> tree = grow(0, 40);
  expect_serial_results(100, [&](size_t i) { return climb(*tree, static_cast<int>(i), 5); });
}

}  // namespace
}  // namespace ferry::test
