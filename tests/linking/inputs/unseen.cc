#include "state.hpp"

// GCC builds these, so they have no IR.
extern "C" double call(double (*function)());
extern "C" void set_hidden(double);
extern "C" double get_hidden();

thread_local double rate = 1;
thread_local long calls;
thread_local std::vector<double>* table;

int main() {
  rate = 5;
  show("number", [](std::size_t) { return call([] { return rate; }); });
  show("count", [](std::size_t) { return call([] { return ++calls, rate; }); });
  std::printf("calls %ld\n", calls);

  std::vector<double> values{6};
  table = &values;
  show("pointer", [](std::size_t) { return call([] { return table->front(); }); });
  table = nullptr;

  set_hidden(7);
  show("foreign", [](std::size_t) { return get_hidden(); });
}
