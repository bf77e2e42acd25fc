#pragma once

#include <cstddef>

#include "ferry/loop.hpp"

namespace ferry::runtime {

/// Runs the items from `begin` up to `end` in order, on this thread, with the host's own machine code.
void run_natively(const detail::Loop& loop, std::size_t begin, std::size_t end);

/// While one exists, the thread is running items, so a nested loop runs in order.
class InsideItems {
 public:
  InsideItems();
  InsideItems(const InsideItems&) = delete;
  InsideItems& operator=(const InsideItems&) = delete;
  ~InsideItems();

 private:
  bool outer_;
};

}  // namespace ferry::runtime
