// The backends of ordinary C++ compilers. See backend.hpp.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <vector>

#ifndef _OPENMP
#include <ferry/ferry.hpp>
#endif

#define LOOP [&]
#define IN_LOOPS

namespace bench {

/// Returns the number as it was.
inline int count_one_more(int& number) { return __atomic_fetch_add(&number, 1, __ATOMIC_RELAXED); }

inline void replace(int& number, int from, int to) {
  if (__atomic_load_n(&number, __ATOMIC_RELAXED) != from) return;
  __atomic_compare_exchange_n(&number, &from, to, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

struct OrdinaryMemory {
  template <class T>
  using Vector = std::vector<T>;

  template <class T>
  struct Uninitialised : std::unique_ptr<T[]> {
    explicit Uninitialised(std::size_t count) : std::unique_ptr<T[]>(new T[count]) {}
  };

  static double get(const Vector<double>& numbers, std::size_t index) { return numbers[index]; }
  static void set(Vector<double>& numbers, std::size_t index, double value) { numbers[index] = value; }

  /// Returns what `reader` makes of the host's pointer to the elements.
  template <class T, class Reader>
  static double read(const Vector<T>& elements, const Reader& reader) {
    return reader(elements.data());
  }

  static double* allocate(std::size_t count) {
    return static_cast<double*>(std::malloc(count * sizeof(double)));
  }
  static void release(double* numbers) { std::free(numbers); }
};

#ifdef _OPENMP

struct Backend : OrdinaryMemory {
  template <class Body>
  static void for_each(std::size_t count, const Body& body) {
#pragma omp parallel for
    for (std::size_t i = 0; i < count; ++i) body(i);
  }

  template <class Body>
  static void for_each_cell(std::size_t side, const Body& body) {
#pragma omp parallel for collapse(2)
    for (std::size_t z = 0; z < side; ++z) {
      for (std::size_t y = 0; y < side; ++y) {
#pragma omp simd
        for (std::size_t x = 0; x < side; ++x) body(z, y, x);
      }
    }
  }

  template <class Term>
  static double sum(std::size_t count, const Term& term) {
    double total = 0;
#pragma omp parallel for simd reduction(+ : total)
    for (std::size_t i = 0; i < count; ++i) total += term(i);
    return total;
  }

  static void wait() {}
};

#else

struct FerryLoops {
  template <class Body>
  static void for_each(std::size_t count, const Body& body) {
    ferry::for_each(count, body);
  }

  template <class Body>
  static void for_each_cell(std::size_t side, const Body& body) {
    ferry::for_each({side, side, side}, body);
  }

  template <class Term>
  static double sum(std::size_t count, const Term& term) {
    return ferry::sum(count, term);
  }

  static void wait() { ferry::last_report(); }
};

#ifdef ARRAYS

struct Backend : FerryLoops {
  template <class T>
  using Vector = ferry::Array<T>;
  template <class T>
  using Uninitialised = ferry::Array<T>;

  // Loops of one item, since a view would move the whole array.
  static double get(const Vector<double>& numbers, std::size_t index) {
    return ferry::sum(1, [&](std::size_t) { return numbers[index]; });
  }
  static void set(Vector<double>& numbers, std::size_t index, double value) {
    ferry::for_each(1, [&](std::size_t) { numbers[index] = value; });
  }

  template <class T, class Reader>
  static double read(const Vector<T>& elements, const Reader& reader) {
    return reader(elements.read().data());
  }
};

#else

struct Backend : FerryLoops, OrdinaryMemory {};

#endif
#endif

}  // namespace bench
