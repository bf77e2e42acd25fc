// A recursive ray tracer as a first course writes it: a tree of shared_ptrs to virtual shapes, whose hits
// carry a shared_ptr to a virtual material. The size is the number of spheres, and a step is a picture.
#include <algorithm>

#include "step_harness.hpp"

namespace bench {
namespace {

struct Triple {
  double at[3];

  friend Triple operator+(Triple a, Triple b) {
    return {a.at[0] + b.at[0], a.at[1] + b.at[1], a.at[2] + b.at[2]};
  }
  friend Triple operator*(double s, Triple a) { return {s * a.at[0], s * a.at[1], s * a.at[2]}; }
  friend Triple operator-(Triple a, Triple b) { return a + -1 * b; }
  friend double dot(Triple a, Triple b) { return a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2]; }
};

Triple unit(Triple a) { return 1 / std::sqrt(dot(a, a)) * a; }

struct Ray {
  Triple origin, direction;
};

struct Dice {
  std::uint64_t seed;

  double roll() { return noise(seed++); }
  Triple direction() { return unit({roll() - 0.5, roll() - 0.5, roll() - 0.5}); }
};

struct Material {
  virtual ~Material() = default;
  /// Returns the part of the light that is passed on.
  virtual double scatter(Triple& direction, Triple normal, Dice& dice) const = 0;
};

struct Matte : Material {
  explicit Matte(double albedo) : albedo(albedo) {}
  double scatter(Triple& direction, Triple normal, Dice& dice) const override {
    direction = unit(normal + 0.99 * dice.direction());
    return albedo;
  }
  double albedo;
};

struct Metal : Material {
  explicit Metal(double roughness) : roughness(roughness) {}
  double scatter(Triple& direction, Triple normal, Dice& dice) const override {
    direction = unit(direction - 2 * dot(direction, normal) * normal + roughness * dice.direction());
    return 0.9;
  }
  double roughness;
};

struct Hit {
  double distance = 1e30;
  Triple normal{};
  std::shared_ptr<Material> material;
};

struct Box {
  Triple low, high;

  bool is_met(const Ray& ray, double before) const {
    double after = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double rate = 1 / ray.direction.at[axis];
      const double one = (low.at[axis] - ray.origin.at[axis]) * rate,
                   other = (high.at[axis] - ray.origin.at[axis]) * rate;
      after = std::max(after, std::min(one, other));
      before = std::min(before, std::max(one, other));
      if (before <= after) return false;
    }
    return true;
  }
};

struct Shape {
  virtual ~Shape() = default;
  virtual bool hit(const Ray& ray, Hit& nearest) const = 0;
  Box box{};
};

struct Sphere : Shape {
  Sphere(Triple centre, double radius, std::shared_ptr<Material> material)
      : centre(centre), radius(radius), material(std::move(material)) {
    box = {centre - radius * Triple{1, 1, 1}, centre + radius * Triple{1, 1, 1}};
  }
  bool hit(const Ray& ray, Hit& nearest) const override {
    const Triple gap = centre - ray.origin;
    const double along = dot(gap, ray.direction), square = along * along - dot(gap, gap) + radius * radius;
    if (square < 0) return false;
    const double distance = along - std::sqrt(square);
    if (distance < 1e-6 || distance >= nearest.distance) return false;
    nearest.distance = distance;
    nearest.normal = 1 / radius * (distance * ray.direction - gap);
    nearest.material = material;
    return true;
  }
  Triple centre;
  double radius;
  std::shared_ptr<Material> material;
};

using Shapes = std::vector<std::shared_ptr<Shape>>;

struct Branch : Shape {
  bool hit(const Ray& ray, Hit& nearest) const override {
    if (!box.is_met(ray, nearest.distance)) return false;
    const bool on_left = left->hit(ray, nearest);
    return right->hit(ray, nearest) || on_left;
  }
  std::shared_ptr<Shape> left, right;
};

std::shared_ptr<Shape> grow(Shapes::iterator begin, Shapes::iterator end, int axis) {
  if (end - begin == 1) return *begin;
  const auto middle = begin + (end - begin) / 2;
  std::nth_element(begin, middle, end,
                   [=](auto& a, auto& b) { return a->box.low.at[axis] < b->box.low.at[axis]; });
  const auto branch = std::make_shared<Branch>();
  branch->left = grow(begin, middle, 2 - axis);
  branch->right = grow(middle, end, 2 - axis);
  for (int k = 0; k < 3; ++k) {
    branch->box.low.at[k] = std::min(branch->left->box.low.at[k], branch->right->box.low.at[k]);
    branch->box.high.at[k] = std::max(branch->left->box.high.at[k], branch->right->box.high.at[k]);
  }
  return branch;
}

double light_along(Ray ray, const Shape& world, int depth, Dice& dice) {
  Hit hit;
  if (depth == 0) return 0;
  if (!world.hit(ray, hit)) return 1 + ray.direction.at[1];
  ray.origin = ray.origin + hit.distance * ray.direction;
  const double passed = hit.material->scatter(ray.direction, hit.normal, dice);
  return passed * light_along(ray, world, depth - 1, dice);
}

void render(const Job& job) {
  constexpr std::size_t side = 1024;
  constexpr int samples = 8;
  const double width = std::sqrt(job.size);
  Dice dice{1};
  Shapes spheres;
  while (spheres.size() < job.size) {
    const Triple centre{(dice.roll() - 0.5) * width, dice.roll(), (dice.roll() - 0.5) * width};
    std::shared_ptr<Material> material = std::make_shared<Matte>(dice.roll());
    if (dice.roll() < 0.3) material = std::make_shared<Metal>(dice.roll() / 2);
    spheres.push_back(std::make_shared<Sphere>(centre, 0.3 + 0.3 * dice.roll(), std::move(material)));
  }
  const std::shared_ptr<Shape> world = grow(spheres.begin(), spheres.end(), 0);
  std::vector<double> picture(side * side);
  Steps<Backend> steps(job);
  while (steps.next()) {
    const auto shade = [&](std::size_t pixel) {
      Dice own{pixel << 20};
      const std::size_t row = pixel / side;
      double light = 0;
      for (int sample = 0; sample < samples; ++sample) {
        const double x = (static_cast<double>(pixel % side) + own.roll()) / side - 0.5;
        const double z = (static_cast<double>(row) + own.roll()) / side;
        light += light_along({{0, width / 2, -width / 2}, unit({x, -1, 0.5 + z})}, *world, 10, own);
      }
      picture[pixel] = light / samples;
    };
#ifdef _OPENMP
#pragma omp parallel for schedule(dynamic, 256)
    for (std::size_t pixel = 0; pixel < picture.size(); ++pixel) shade(pixel);
#else
    Backend::for_each(picture.size(), shade);
#endif
  }
  steps.print(checksum_of<Backend>(picture));
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  return bench::run_job({{"scene-tree", bench::render}}, count, arguments);
}
