// A batch runs in up to two launches: a quick attempt at every row, then the full method for those that are
// left. The first kernel thus holds none of the second's code, and needs no heap.
#include <cstring>
#include <vector>

#include "algorithms/launches.hpp"
#include "ferry/error.hpp"

namespace ferry::detail {
namespace {

/// So few rows cannot fill a device. Each then gets the dense sampling of a single integral.
constexpr std::size_t few_rows = 64;

const std::byte* row_of(const Integrand& integrand, std::size_t row) {
  return static_cast<const std::byte*>(integrand.rows) + row * integrand.row_size;
}

void launch_rows(const Integrand& integrand, Body body, const void* rows, RowTask task,
                 std::span<Integral<>> results) {
  const Column columns[] = {
      {const_cast<void*>(rows), integrand.row_size, integrand.row_alignment, Column::read},
      {&task, sizeof(task), alignof(RowTask), Column::shared},
      {results.data(), sizeof(Integral<>), alignof(Integral<>), Column::write}};
  launch({results.size(), body, integrand.adaptor, columns, std::size(columns)}, task.options);
}

std::vector<Integral<>> integrate_chosen(const Integrand& integrand, std::span<const std::size_t> chosen,
                                         const RowTask& task) {
  std::vector<Integral<>> results(chosen.size());
  std::size_t done = 0;
  try {
    for (; chosen.size() <= few_rows && done < chosen.size(); ++done) {
      Integrand single = integrand;
      single.rows = row_of(integrand, chosen[done]);
      results[done] = algorithms::integrate_single(single, task.line, task.options);
    }
    if (done == chosen.size()) return results;
    std::vector<std::byte> storage(chosen.size() * integrand.row_size + integrand.row_alignment);
    std::byte* rows = &storage[-reinterpret_cast<std::uintptr_t>(storage.data()) % integrand.row_alignment];
    for (std::size_t k = 0; k < chosen.size(); ++k) {
      std::memcpy(rows + k * integrand.row_size, row_of(integrand, chosen[k]), integrand.row_size);
    }
    launch_rows(integrand, integrand.thorough_row, rows, task, results);
    return results;
  } catch (const Error& error) {
    if (!error.item() || *error.item() >= (chosen.size() <= few_rows ? SIZE_MAX : chosen.size())) throw;
    throw Error(error.cause(), error.what(), chosen[chosen.size() <= few_rows ? done : *error.item()]);
  }
}

}  // namespace

void integrate_rows(const Integrand& integrand, std::size_t count, const Line& line, const Options& options,
                    Integral<>* results) {
  algorithms::check_tolerances(options);
  const RowTask task{line, options};
  const bool starts_quickly = count > few_rows && line.break_count == 0;
  if (starts_quickly) launch_rows(integrand, integrand.quick_row, integrand.rows, task, {results, count});
  std::vector<std::size_t> left;
  for (std::size_t row = 0; row < count; ++row) {
    if (!starts_quickly) results[row] = {};
    if (!results[row].converged) left.push_back(row);
  }
  std::vector<Integral<>> again = integrate_chosen(integrand, left, task);
  for (std::size_t k = 0; k < left.size(); ++k) {
    again[k].evaluations += results[left[k]].evaluations;
    results[left[k]] = again[k];
  }
}

}  // namespace ferry::detail
