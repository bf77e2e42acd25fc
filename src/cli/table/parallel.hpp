#pragma once

#include <cstddef>
#include <functional>

namespace ferry::cli {

/// Calls `work(begin, end)` on blocks of `block_size` rows, in parallel. If several blocks throw, the first
/// one's exception arrives, so that a table's first bad cell is the one reported.
void for_each_block(std::size_t count, std::size_t block_size,
                    const std::function<void(std::size_t, std::size_t)>& work);

/// Rows that are worth a task of their own.
inline constexpr std::size_t rows_per_block = 2048;

}  // namespace ferry::cli
