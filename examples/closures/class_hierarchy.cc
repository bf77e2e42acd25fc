// Objects of several classes, built on the host and called virtually in a parallel loop.
//   ferry c++ -O2 class_hierarchy.cc -o class_hierarchy && ./class_hierarchy
#include <ferry/ferry.hpp>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <numeric>
#include <vector>

struct Contract {
  virtual ~Contract() = default;
  virtual double payoff(double spot) const = 0;
};

struct Call : Contract {
  explicit Call(double strike) : strike(strike) {}
  double payoff(double spot) const override { return std::max(spot - strike, 0.0); }
  double strike;
};

struct Basket : Contract {
  double payoff(double spot) const override {
    double total = 0;
    for (const auto& part : parts) total += part->payoff(spot);
    return total;
  }
  std::vector<std::unique_ptr<Contract>> parts;
};

int main() {
  std::vector<std::unique_ptr<Contract>> book;
  for (int k = 0; k < 100000; ++k) {
    auto basket = std::make_unique<Basket>();
    for (int leg = 0; leg <= k % 4; ++leg)
      basket->parts.push_back(std::make_unique<Call>(50 + 0.25 * (k % 81)));
    book.push_back(std::move(basket));
  }

  std::vector<double> value(book.size());
  ferry::for_each(book.size(), [&](std::size_t i) { value[i] = book[i]->payoff(95); });

  std::printf("The book is worth %.2f\n", std::accumulate(value.begin(), value.end(), 0.0));
}
