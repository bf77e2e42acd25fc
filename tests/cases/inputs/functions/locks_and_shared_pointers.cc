#include <memory>
#include <mutex>
#include <shared_mutex>

static std::mutex plain;
static std::recursive_mutex recursive;
static std::shared_mutex shared;
static const auto owner = std::make_shared<int>(5);
static int inside = 0;

double f(double x) {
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
