// Steps that read their indices from memory.
#pragma once

#include <numeric>
#include <utility>

#include "step_harness.hpp"

namespace bench {

struct SparseMatrix {
  std::vector<int> starts{0}, columns;
  std::vector<double> values;
};

inline SparseMatrix laplacian(int side) {
  SparseMatrix matrix;
  const int rows = side * side * side;
  matrix.columns.reserve(std::size_t{7} * rows);
  matrix.values.reserve(std::size_t{7} * rows);
  const auto add = [&](int column, double value) {
    matrix.columns.push_back(column);
    matrix.values.push_back(value);
  };
  for (int row = 0; row < rows; ++row) {
    add(row, 6.01);
    for (const int stride : {1, side, side * side}) {
      if (row / stride % side > 0) add(row - stride, -1);
      if (row / stride % side < side - 1) add(row + stride, -1);
    }
    matrix.starts.push_back(static_cast<int>(matrix.columns.size()));
  }
  return matrix;
}

/// A step is one iteration, for a cube of the given side. Every twentieth starts on a new right-hand side.
template <class B>
void conjugate_gradients(const Job& job) {
  SparseMatrix matrix = laplacian(static_cast<int>(job.size));
  const std::size_t n = matrix.starts.size() - 1;
  const Vector<B, int> starts(std::move(matrix.starts)), columns(std::move(matrix.columns));
  const Vector<B, double> values(std::move(matrix.values));
  Vector<B, double> x(n), r(n), p(n), q(n);
  double norm = 0;
  Steps<B> steps(job);
  while (steps.next()) {
    if (const std::size_t number = steps.number(); number % 20 == 0) {
      B::for_each(n, LOOP(std::size_t i) { p[i] = r[i] = noise(number * n + i); });
      norm = B::sum(n, LOOP(std::size_t i) { return r[i] * r[i]; });
    }
    B::for_each(
        n, LOOP(std::size_t row) {
          double total = 0;
          for (int k = starts[row]; k < starts[row + 1]; ++k) total += values[k] * p[columns[k]];
          q[row] = total;
        });
    const double alpha = norm / B::sum(n, LOOP(std::size_t i) { return p[i] * q[i]; });
    B::for_each(
        n, LOOP(std::size_t i) {
          x[i] += alpha * p[i];
          r[i] -= alpha * q[i];
        });
    const double last_norm = std::exchange(norm, B::sum(n, LOOP(std::size_t i) { return r[i] * r[i]; }));
    const double beta = norm / last_norm;
    B::for_each(n, LOOP(std::size_t i) { p[i] = r[i] + beta * p[i]; });
  }
  steps.print(checksum_of<B>(x));
}

/// Hexahedra. Element e has the corners 8e to 8e + 7, and `corners` lists them node by node.
struct Mesh {
  std::vector<int> node_of_corner, starts, corners;
};

inline Mesh cube_mesh(std::size_t side) {
  Mesh mesh;
  const std::size_t row = side + 1;
  mesh.node_of_corner = tabulate(8 * side * side * side, [=](std::size_t corner) {
    const std::size_t e = corner / 8, k = corner % 8;
    return static_cast<int>(((e / side / side + k / 4) * row + e / side % side + k / 2 % 2) * row + e % side +
                            k % 2);
  });
  mesh.starts.resize(row * row * row + 1);
  for (const int node : mesh.node_of_corner) ++mesh.starts[node + 1];
  std::partial_sum(mesh.starts.begin(), mesh.starts.end(), mesh.starts.begin());
  mesh.corners.resize(mesh.node_of_corner.size());
  std::vector<int> next = mesh.starts;
  int corner = 0;
  for (const int node : mesh.node_of_corner) mesh.corners[next[node]++] = corner++;
  return mesh;
}

/// Heat flows between nodes and elements. Each step allocates and frees two of `Temporary`.
template <class B, class Temporary>
void unstructured_mesh(const Job& job) {
  Mesh mesh = cube_mesh(job.size);
  const std::size_t elements = mesh.corners.size() / 8, nodes = mesh.starts.size() - 1;
  const Vector<B, int> node_of_corner(std::move(mesh.node_of_corner)), starts(std::move(mesh.starts)),
      corners(std::move(mesh.corners));
  Vector<B, double> heat(tabulate(nodes, noise));
  Steps<B> steps(job);
  while (steps.next()) {
    Temporary mean(elements), flow(8 * elements);
    B::for_each(
        elements, LOOP(std::size_t e) {
          double total = 0;
          for (std::size_t k = 8 * e; k < 8 * e + 8; ++k) total += heat[node_of_corner[k]];
          mean[e] = total / 8;
        });
    B::for_each(
        elements, LOOP(std::size_t e) {
          const double conductivity = 1 + mean[e] * mean[e];
          for (std::size_t k = 8 * e; k < 8 * e + 8; ++k) {
            flow[k] = conductivity * (mean[e] - heat[node_of_corner[k]]);
          }
        });
    const double energy = B::sum(elements, LOOP(std::size_t e) { return mean[e] * mean[e]; });
    const double time_step = 0.01 / (1 + energy / static_cast<double>(elements));
    B::for_each(
        nodes, LOOP(std::size_t node) {
          double total = 0;
          for (int k = starts[node]; k < starts[node + 1]; ++k) total += flow[corners[k]];
          heat[node] += time_step * total;
        });
  }
  steps.print(checksum_of<B>(heat));
}

struct Point {
  double x, y;
};

IN_LOOPS inline int cell_along(double position, int side) {
  const int cell = static_cast<int>(position);
  return cell < 0 ? 0 : cell < side ? cell : side - 1;
}

/// Soft discs in a square of cells, four to a cell. A step sorts them into cells, pushes neighbours apart and
/// moves them.
template <class B>
void particles(const Job& job) {
  constexpr int room = 16;  // in a cell
  const int side = static_cast<int>(job.size);
  const std::size_t cells = job.size * job.size, n = 4 * cells, row = 2 * job.size;
  Vector<B, Point> place(tabulate(n, [=](std::size_t i) {
    const std::size_t column = i % row, line = i / row;
    return Point{(static_cast<double>(column) + noise(2 * i)) / 2,
                 (static_cast<double>(line) + noise(2 * i + 1)) / 2};
  }));
  Vector<B, double> speed_x(n), speed_y(n);
  Vector<B, int> counts(cells), members(room * cells);
  Steps<B> steps(job);
  while (steps.next()) {
    B::for_each(cells, LOOP(std::size_t cell) { counts[cell] = 0; });
    B::for_each(
        n, LOOP(std::size_t i) {
          const int cell = cell_along(place[i].y, side) * side + cell_along(place[i].x, side);
          const int slot = count_one_more(counts[cell]);
          if (slot < room) members[cell * room + slot] = static_cast<int>(i);
        });
    B::for_each(
        n, LOOP(std::size_t i) {
          const Point own = place[i];
          Point force{0, 0};
          for (int y = cell_along(own.y - 1, side); y <= cell_along(own.y + 1, side); ++y) {
            for (int x = cell_along(own.x - 1, side); x <= cell_along(own.x + 1, side); ++x) {
              const int cell = y * side + x;
              for (int slot = 0; slot < counts[cell] && slot < room; ++slot) {
                const Point other = place[members[cell * room + slot]];
                const double dx = own.x - other.x, dy = own.y - other.y, overlap = 1 - dx * dx - dy * dy;
                if (overlap <= 0) continue;
                force.x += overlap * overlap * dx;
                force.y += overlap * overlap * dy;
              }
            }
          }
          speed_x[i] = 0.95 * speed_x[i] + 0.02 * force.x;
          speed_y[i] = 0.95 * speed_y[i] + 0.02 * force.y;
        });
    B::for_each(
        n, LOOP(std::size_t i) {
          place[i].x += 0.02 * speed_x[i];
          place[i].y += 0.02 * speed_y[i];
        });
  }
  steps.print(checksum_of<B>(speed_x) + checksum_of<B>(speed_y));
}

/// Each item finds a random energy among the given number by bisection, and interpolates between two rows.
template <class B>
void look_ups(const Job& job) {
  constexpr std::size_t width = 8;
  const std::size_t n = job.size;
  const Vector<B, double> energies(
      tabulate(n, [](std::size_t i) { return static_cast<double>(i) + noise(i) / 2; }));
  const Vector<B, double> table(tabulate(width * n, noise));
  Vector<B, double> dose(n);
  Steps<B> steps(job);
  while (steps.next()) {
    const std::size_t seed = steps.number() * n;
    B::for_each(
        n, LOOP(std::size_t i) {
          const double energy = noise(seed + i) * static_cast<double>(n - 1);
          std::size_t low = 0, high = n - 1;
          while (high - low > 1) {
            const std::size_t middle = (low + high) / 2;
            (energies[middle] > energy ? high : low) = middle;
          }
          const double part = (energy - energies[low]) / (energies[high] - energies[low]);
          double total = 0;
          for (std::size_t k = 0; k < width; ++k) {
            total += (1 - part) * table[low * width + k] + part * table[high * width + k];
          }
          dose[i] += total;
        });
  }
  steps.print(checksum_of<B>(dose));
}

/// A step is a whole search, level by level, of a random graph with the given number of vertices.
template <class B>
void breadth_first_search(const Job& job) {
  constexpr int unseen = -1;
  const std::size_t n = job.size;
  std::vector<int> ends = tabulate(n + 1, [](std::size_t v) { return v ? 4 + noise_below(17, ~v) : 0; });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  const Vector<B, int> targets(tabulate(ends.back(), [=](std::size_t edge) { return noise_below(n, edge); }));
  const Vector<B, int> starts(std::move(ends));
  Vector<B, int> distance(n);
  double distances = 0;
  Steps<B> steps(job);
  while (steps.next()) {
    const std::size_t root = noise_below(n, steps.number());
    B::for_each(n, LOOP(std::size_t v) { distance[v] = v == root ? 0 : unseen; });
    double found = 1;
    for (int depth = 1; found > 0; ++depth) {
      B::for_each(
          n, LOOP(std::size_t v) {
            if (distance[v] != depth - 1) return;
            for (int k = starts[v]; k < starts[v + 1]; ++k) replace(distance[targets[k]], unseen, depth);
          });
      found = B::sum(n, LOOP(std::size_t v) { return distance[v] == depth ? 1.0 : 0.0; });
      distances += found * depth;
    }
  }
  steps.print(checksum_of<B>(distance) + distances);
}

/// A step counts the samples into 16,384 bins, with a shift of its own, and takes the counts' squares.
template <class B>
void histogram(const Job& job) {
  constexpr std::size_t bins = 16384;
  const std::size_t n = job.size;
  const Vector<B, double> samples(tabulate(n, [](std::size_t i) { return (noise(i) + noise(~i)) / 2; }));
  Vector<B, int> counts(bins);
  double squares = 0;
  Steps<B> steps(job);
  while (steps.next()) {
    const double shift = noise(steps.number());
    B::for_each(bins, LOOP(std::size_t bin) { counts[bin] = 0; });
    B::for_each(
        n, LOOP(std::size_t i) {
          count_one_more(counts[static_cast<std::size_t>(samples[i] * bins + shift) % bins]);
        });
    squares += B::sum(bins, LOOP(std::size_t bin) { return 1.0 * counts[bin] * counts[bin]; });
  }
  steps.print(checksum_of<B>(counts) + squares);
}

}  // namespace bench
