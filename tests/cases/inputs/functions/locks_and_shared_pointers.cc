#include <memory>
#include <mutex>
#include <shared_mutex>

static std::mutex plain;
static std::recursive_mutex recursive;
static std::shared_mutex shared;
static const auto owner = std::make_shared<int>(5);
static int inside = 0;

// The first attempt throws, so the second initialises.
static double once_despite_a_throw(double x) {
  std::once_flag flag;
  double calls = 0;
  for (int attempt = 0; attempt < 3; ++attempt) {
    try {
      std::call_once(flag, [&](double step) { calls += step; if (attempt == 0) throw 1; }, x);
    } catch (int) {
    }
  }
  return calls;
}

double f(double x) {
  static std::once_flag flag;
  static int initialisations = 0;
  std::call_once(flag, [] { ++initialisations; });
  x = once_despite_a_throw(x) * initialisations;
  const std::weak_ptr<int> weak = owner;
  { std::shared_lock reader(shared); }
  { std::unique_lock writer(shared); }
  std::scoped_lock outer(plain, recursive);
  std::lock_guard inner(recursive);
  volatile int& count = inside;
  const int before = count;
  count = before + 1;
  const double value = x * *weak.lock() + before;
  count = before;
  return value;
}
