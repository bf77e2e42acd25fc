#include <coroutine>

struct Generator {
  struct promise_type {
    double value;
    Generator get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(double next) { return value = next, std::suspend_always{}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };
  std::coroutine_handle<promise_type> handle;
  ~Generator() { handle.destroy(); }
};

static Generator powers(double x) {
  for (double power = 1; power < 100 && power > 0.01; power *= x) co_yield power;
}

double f(double x) {
  const Generator generator = powers(x);
  double total = 0;
  for (generator.handle(); !generator.handle.done(); generator.handle()) total += generator.handle.promise().value;
  return total;
}
