// The usual call, without the microseconds that Python code would add: numbers, and arrays that are
// contiguous, of one shape and of the parameters' own types. Any other call, and every mistake, is left to
// Python.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "bindings/python/entry.hpp"

namespace ferry::python {

class QuickCall {
 public:
  struct Helpers {
    nanobind::object array_type;
    nanobind::object make_array;
    nanobind::object export_from_card;
    nanobind::object allocate_like;
  };

  /// Does nothing unless the entry takes and returns plain numbers. `result_type` is a NumPy dtype.
  void offer(const Entry& entry, nanobind::object result_type);
  /// Null if it is not the usual call.
  nanobind::object attempt(const nanobind::args& arguments, const nanobind::kwargs& keywords) const;

  /// While a ferry.Resident lasts, any array may have to stay where it is. The GIL guards this.
  static inline unsigned promises = 0;

 private:
  std::optional<Entry> entry_;
  nanobind::object result_type_;
  Helpers helpers_;
};

}  // namespace ferry::python
