// A ferry::Array is a block that is resident from its first launch, since the host uses it only through
// views.
#include "ferry/array.hpp"

#include <fmt/format.h>

#include "ferry/error.hpp"
#include "ferry/loop.hpp"
#include "runtime/memory/host_access.hpp"
#include "runtime/memory/host_traffic.hpp"
#include "runtime/memory/protection.hpp"

namespace ferry {
namespace {

using runtime::Block;

constexpr std::uint64_t largest_margin = std::uint64_t{1} << 30;

Block& block_of(detail::ArrayStorage* storage) { return *reinterpret_cast<Block*>(storage); }

/// Neighbouring arrays share one mapping until a device takes them.
Block* map_array(std::uint64_t bytes) {
  const std::uint64_t size = runtime::round_up_to_page(bytes);
  const std::uint64_t margin = std::clamp(size, Block::least_span / 2, largest_margin);
  const runtime::Address start = runtime::address_of(runtime::map_zeros(size + 2 * margin));
  if (start == 0) return nullptr;
  const runtime::Interval span = runtime::bytes_at(start, size + 2 * margin);
  Block* block = add_block(Block::array, runtime::bytes_at(start + margin, size), span);
  if (block == nullptr) runtime::unmap_pages(span);
  return block;
}

}  // namespace

namespace detail {

ArrayStorage* create_array(std::size_t count, std::size_t element_size, void** data) {
  if (count == 0 || element_size == 0) return nullptr;
  const int error_number = errno;
  const bool may_fit = count <= runtime::total_memory() / element_size;
  Block* block = may_fit ? map_array(count * element_size) : nullptr;
  if (block == nullptr) {
    throw Error(Cause::environment, fmt::format("there is no memory for a ferry::Array of {:.0f} bytes",
                                                static_cast<double>(count) * element_size));
  }
  runtime::prefer_huge_pages(block->pages);
  block->zeros_at = runtime::count_host_loops();
  *data = runtime::pointer_to(block->pages.begin);
  errno = error_number;
  return reinterpret_cast<ArrayStorage*>(block);
}

void destroy_array(ArrayStorage* storage) noexcept {
  if (storage == nullptr) return;
  const runtime::Interval span = block_of(storage).span();
  end_block(block_of(storage), false);
  runtime::unmap_pages(span);
}

void open_view(ArrayStorage* storage, bool for_writing) {
  const runtime::Touching touching({"a view of an Array", runtime::address_of(__builtin_return_address(0))});
  if (storage != nullptr) pin_block(block_of(storage), for_writing);
}

void close_view(ArrayStorage* storage) noexcept {
  if (storage != nullptr) unpin_block(block_of(storage));
}

}  // namespace detail
}  // namespace ferry

void* ferry_array_data(void* data, ferry::detail::ArrayStorage* storage) {
  if (storage == nullptr || ferry_inside_item()) return data;
  throw ferry::Error(
      ferry::Cause::usage,
      "only a loop's items may index a ferry::Array; on the host, take a view of it with read() "
      "or write()");
}
