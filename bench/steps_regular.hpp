// Steps whose indices follow from the item's number.
#pragma once

#include <deque>

#include "step_harness.hpp"

namespace bench {

/// A cube of cells, inside a layer that stays zero.
struct Grid {
  std::size_t side;

  IN_LOOPS std::size_t row() const { return side + 2; }
  IN_LOOPS std::size_t plane() const { return row() * row(); }
  std::size_t cells() const { return plane() * row(); }
  IN_LOOPS std::size_t at(std::size_t z, std::size_t y, std::size_t x) const {
    return (z + 1) * plane() + (y + 1) * row() + x + 1;
  }
};

template <class Field>
IN_LOOPS double sum_of_neighbours(const Field& field, Grid grid, std::size_t i) {
  return field[i - 1] + field[i + 1] + field[i - grid.row()] + field[i + grid.row()] +
         field[i - grid.plane()] + field[i + grid.plane()];
}

/// A wave in a cube of the given side. In each step the host sets a source and reads a probe.
template <class B>
void stencil(const Job& job) {
  const Grid grid{job.size};
  Vector<B, double> now(grid.cells()), other(grid.cells());
  const std::size_t middle = grid.side / 2;
  double heard = 0;
  Steps<B> steps(job);
  while (steps.next()) {
    B::set(now, grid.at(middle, middle, middle), std::cos(0.3 * steps.number()));
    B::for_each_cell(
        grid.side, LOOP(std::size_t z, std::size_t y, std::size_t x) {
          const std::size_t i = grid.at(z, y, x);
          other[i] = 0.5 * now[i] - other[i] + 0.25 * sum_of_neighbours(now, grid, i);
        });
    now.swap(other);
    heard += std::fabs(B::get(now, grid.at(middle + 3, middle, middle)));
  }
  steps.print(checksum_of<B>(now) + heard);
}

/// Holds the equations diagonal * u - sum_of_neighbours(u) = f.
template <class B>
struct Level {
  Level(Grid grid, double diagonal)
      : grid(grid), diagonal(diagonal), u(grid.cells()), f(grid.cells()), spare(grid.cells()) {}

  Grid grid;
  double diagonal;
  Vector<B, double> u, f, spare;
};

template <class B>
void smooth(Level<B>& level) {
  const Grid grid = level.grid;
  const double weight = 0.8 / level.diagonal;
  auto &u = level.u, &f = level.f, &next = level.spare;
  for (int sweep = 0; sweep < 2; ++sweep) {
    B::for_each_cell(
        grid.side, LOOP(std::size_t z, std::size_t y, std::size_t x) {
          const std::size_t i = grid.at(z, y, x);
          next[i] = 0.2 * u[i] + weight * (f[i] + sum_of_neighbours(u, grid, i));
        });
    u.swap(next);
  }
}

template <class B>
void v_cycle(std::deque<Level<B>>& levels, std::size_t depth) {
  Level<B>& level = levels[depth];
  smooth(level);
  if (depth + 1 == levels.size()) return;
  const Grid grid = level.grid, coarse = levels[depth + 1].grid;
  const double diagonal = level.diagonal;
  auto &u = level.u, &f = level.f, &residual = level.spare;
  auto &coarse_u = levels[depth + 1].u, &coarse_f = levels[depth + 1].f;
  B::for_each_cell(
      grid.side, LOOP(std::size_t z, std::size_t y, std::size_t x) {
        const std::size_t i = grid.at(z, y, x);
        residual[i] = f[i] - diagonal * u[i] + sum_of_neighbours(u, grid, i);
      });
  B::for_each_cell(
      coarse.side, LOOP(std::size_t z, std::size_t y, std::size_t x) {
        double total = 0;
        for (std::size_t k = 0; k < 8; ++k) {
          total += residual[grid.at(2 * z + k / 4, 2 * y + k / 2 % 2, 2 * x + k % 2)];
        }
        coarse_f[coarse.at(z, y, x)] = total / 2;
        coarse_u[coarse.at(z, y, x)] = 0;
      });
  v_cycle(levels, depth + 1);
  B::for_each_cell(
      grid.side, LOOP(std::size_t z, std::size_t y, std::size_t x) {
        u[grid.at(z, y, x)] += coarse_u[coarse.at(z / 2, y / 2, x / 2)];
      });
  smooth(level);
}

/// A step is a V-cycle and a norm, on a cube whose side is a power of two.
template <class B>
void multigrid(const Job& job) {
  std::deque<Level<B>> levels;
  double screening = 0.01;
  for (std::size_t side = job.size; side >= 4; side /= 2, screening *= 4) {
    levels.emplace_back(Grid{side}, 6 + screening);
  }
  auto &u = levels[0].u, &f = levels[0].f;
  B::for_each(f.size(), LOOP(std::size_t i) { f[i] = noise(i); });
  double norms = 0;
  Steps<B> steps(job);
  while (steps.next()) {
    v_cycle(levels, 0);
    norms += std::sqrt(B::sum(u.size(), LOOP(std::size_t i) { return u[i] * u[i]; }));
  }
  steps.print(checksum_of<B>(u) + norms);
}

/// A step is 50 light loops, each of which needs the one before.
template <class B>
void chain(const Job& job) {
  const std::size_t n = job.size;
  Vector<B, double> a(tabulate(n, noise)), b(n), c(n), d(n), e(n);
  Steps<B> steps(job);
  while (steps.next()) {
    for (int stage = 0; stage < 10; ++stage) {
      const double rate = 0.001 * (stage + 1);
      B::for_each(n, LOOP(std::size_t i) { b[i] = a[i] * (1 - a[i]); });
      B::for_each(n, LOOP(std::size_t i) { c[i] = b[i + 1 < n ? i + 1 : 0] - b[i]; });
      B::for_each(n, LOOP(std::size_t i) { d[i] = 0.5 * d[i] + c[i]; });
      B::for_each(n, LOOP(std::size_t i) { e[i] = d[i] / (1 + d[i] * d[i]); });
      B::for_each(n, LOOP(std::size_t i) { a[i] += rate * (0.5 - a[i] + 0.2 * e[i]) / 16; });
    }
  }
  steps.print(checksum_of<B>(a));
}

}  // namespace bench
