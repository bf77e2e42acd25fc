#include "cli/table/parallel.hpp"

#include <algorithm>
#include <exception>
#include <vector>

#include "base/threads/sharing.hpp"

namespace ferry::cli {

void for_each_block(std::size_t count, std::size_t block_size,
                    const std::function<void(std::size_t, std::size_t)>& work) {
  if (count <= block_size) {  // a small job starts no threads
    if (count > 0) work(0, count);
    return;
  }
  std::vector<std::exception_ptr> failures((count + block_size - 1) / block_size);
  runtime::parallel_for(failures.size(), [&](std::size_t block) {
    try {
      work(block * block_size, std::min(count, (block + 1) * block_size));
    } catch (...) {
      failures[block] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace ferry::cli
