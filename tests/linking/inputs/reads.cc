#include <thread>

#include "state.hpp"

extern "C" {
extern __thread double c_rate;
void set_hidden(double);
double get_hidden();
}

struct Model {
  virtual double at() const { return 1; }
};
struct Other : Model {
  double at() const override { return 9; }
};

thread_local double rate = 1;
thread_local std::vector<double> table(4, 3.0);
thread_local const Model* model;
thread_local double* target;

std::vector<double>& weights() {
  thread_local std::vector<double> values(2, 1.0);
  return values;
}

void show_all(double value) {
  show("untouched", [](std::size_t i) { return table[i % 4]; });
  rate = c_rate = value;
  set_hidden(value);
  table.assign(9, value);
  weights().assign(3, value);
  show("set", [](std::size_t i) { return rate + c_rate + get_hidden() + table[i % 9] + weights()[i % 3]; });
}

int main() {
  show_all(5);
  std::thread(show_all, 7).join();
  show_all(2);

  const Other other;
  std::vector<double> filled(items);
  model = &other;
  target = filled.data();
  show("pointers", [](std::size_t i) { return target[i] = model->at(); });

  const auto loaded = ferry::load_string(
      "_Thread_local double k = 1; void set(double x) { k = x; } double f(double x) { return k * x; }", "f.c");
  loaded.function<void(double)>("set").pointer()(4);
  const auto results = ferry::map(loaded.function<double(double)>("f"), filled);
  std::printf("loaded %g %g\n", results.front(), results.back());
}
