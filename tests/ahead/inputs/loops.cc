#include <cmath>
#include <cstdio>
#include <ferry/ferry.hpp>
#include <memory>

struct Shape {
  virtual ~Shape() = default;
  virtual double area(double size) const = 0;
};
struct Square : Shape {
  double (*times)(double, double) = [](double a, double b) { return a * b; };
  double area(double size) const override { return times(size, size); }
};
struct Disc : Shape {
  double area(double size) const override {
    static const double pi = std::acos(-size / size);
    if (size > 1000) throw std::range_error("too large");
    return pi * size * size;
  }
};

int main() {
  const std::unique_ptr<Shape> shapes[] = {std::make_unique<Square>(), std::make_unique<Disc>()};
  const auto area = [&](std::size_t i) { return shapes[i % 2]->area(i + 1); };
  for (const std::size_t count : {100, 200, 2000}) {
    try {
      std::printf("%.6f\n", ferry::sum(count, area));
    } catch (const std::range_error& error) {
      std::puts(error.what());
    }
    std::fprintf(stderr, "%s\n", ferry::last_report().note.c_str());
  }
}
