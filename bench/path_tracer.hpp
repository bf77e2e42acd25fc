// A path tracer over spheres, planes and boxes: as classes with virtual functions, and as one tagged struct.
#pragma once

#include "workloads.hpp"

namespace bench {

struct Ray {
  Vector origin, direction;
};
inline constexpr double missed = 1e30;
inline constexpr double nearest_hit = 1e-6;

ANYWHERE inline Vector unit(Vector v) { return 1 / std::sqrt(dot(v, v)) * v; }

struct Sphere {
  Vector centre;
  double radius;

  ANYWHERE double distance(const Ray& ray) const {
    const Vector gap = centre - ray.origin;
    const double along = dot(gap, ray.direction);
    const double square = along * along - dot(gap, gap) + radius * radius;
    return square < 0 ? missed : along - std::sqrt(square);
  }
  ANYWHERE Vector normal(Vector point) const { return unit(point - centre); }
};

struct Plane {
  Vector up;
  double height;

  ANYWHERE double distance(const Ray& ray) const {
    const double slope = dot(up, ray.direction);
    return slope < 0 ? (height - dot(up, ray.origin)) / slope : missed;
  }
  ANYWHERE Vector normal(Vector /*point*/) const { return up; }
};

struct Cube {
  Vector centre;
  double half;

  ANYWHERE double distance(const Ray& ray) const {
    const Vector gap = centre - ray.origin;
    const Vector rate{1 / ray.direction.x, 1 / ray.direction.y, 1 / ray.direction.z};
    const Vector middle{gap.x * rate.x, gap.y * rate.y, gap.z * rate.z};
    const Vector span = half * Vector{std::fabs(rate.x), std::fabs(rate.y), std::fabs(rate.z)};
    const Vector in = middle - span;
    const Vector out = middle + span;
    const double entry = std::fmax(in.x, std::fmax(in.y, in.z));
    return entry < std::fmin(out.x, std::fmin(out.y, out.z)) ? entry : missed;
  }
  ANYWHERE Vector normal(Vector point) const {
    const Vector gap = (1 + 1e-9) / half * (point - centre);
    return {std::trunc(gap.x), std::trunc(gap.y), std::trunc(gap.z)};
  }
};

struct Shape {
  ANYWHERE explicit Shape(double albedo) : albedo(albedo) {}
  ANYWHERE virtual ~Shape() {}
  ANYWHERE virtual double distance(const Ray& ray) const = 0;
  ANYWHERE virtual Vector normal(Vector point) const = 0;
  double albedo;
};

template <class Geometry>
struct Solid : Shape {
  ANYWHERE Solid(Geometry geometry, double albedo) : Shape(albedo), geometry(geometry) {}
  ANYWHERE double distance(const Ray& ray) const override { return geometry.distance(ray); }
  ANYWHERE Vector normal(Vector point) const override { return geometry.normal(point); }
  Geometry geometry;
};

struct TaggedShape {
  enum Kind { sphere, plane, cube } kind;
  Vector place;
  double size, albedo;

  ANYWHERE double distance(const Ray& ray) const {
    if (kind == sphere) return Sphere{place, size}.distance(ray);
    return kind == plane ? Plane{place, size}.distance(ray) : Cube{place, size}.distance(ray);
  }
  ANYWHERE Vector normal(Vector point) const {
    if (kind == sphere) return Sphere{place, size}.normal(point);
    return kind == plane ? Plane{place, size}.normal(point) : Cube{place, size}.normal(point);
  }
  ANYWHERE Shape* make_object() const {
    if (kind == sphere) return new Solid<Sphere>({place, size}, albedo);
    if (kind == plane) return new Solid<Plane>({place, size}, albedo);
    return new Solid<Cube>({place, size}, albedo);
  }
};

inline constexpr int shape_count = 18;

/// A floor, a wall, and four rows of spheres and cubes.
inline TaggedShape shape(std::size_t k) {
  if (k == 16) return {TaggedShape::plane, {0, 1, 0}, -1, 0.7};
  if (k == 17) return {TaggedShape::plane, {0, 0, -1}, -12, 0.5};
  const std::size_t row = k / 4;
  return {k % 3 == 0 ? TaggedShape::cube : TaggedShape::sphere,
          {2.0 * static_cast<double>(k % 4) - 3, -0.3, 3 + 2.0 * static_cast<double>(row)},
          0.7,
          0.5 + 0.025 * static_cast<double>(k)};
}

inline constexpr int samples = 4;
inline constexpr int bounces = 6;

/// The brightness of one pixel of a square picture. `scene` is a list of pointers to shapes.
template <class Scene>
ANYWHERE double trace(const Scene& scene, std::size_t pixel, std::size_t side) {
  const std::size_t row = pixel / side;
  Generator random{pixel};
  double light = 0;
  for (int sample = 0; sample < samples; ++sample) {
    const double x = (static_cast<double>(pixel % side) + random.uniform()) / static_cast<double>(side);
    const double y = (static_cast<double>(row) + random.uniform()) / static_cast<double>(side);
    Ray ray{{0, 1.5, -2}, unit({x - 0.5, 0.2 - y, 1})};
    double weight = 1;
    for (int bounce = 0; bounce < bounces; ++bounce) {
      decltype(&*scene[0]) hit = nullptr;
      double reach = missed;
      for (std::size_t k = 0; k < scene.size(); ++k) {
        const double distance = scene[k]->distance(ray);
        if (distance > nearest_hit && distance < reach) reach = distance, hit = &*scene[k];
      }
      if (!hit) {
        light += weight * (1 + ray.direction.y);
        break;
      }
      const Vector point = ray.origin + reach * ray.direction;
      const double height = 2 * random.uniform() - 1;
      const auto [sine, cosine] = turn(2 * M_PI * random.uniform());
      const double radius = std::sqrt(1 - height * height);
      ray = {point, unit(hit->normal(point) + Vector{radius * cosine, radius * sine, height})};
      weight *= hit->albedo;
    }
  }
  return light / samples;
}

}  // namespace bench
