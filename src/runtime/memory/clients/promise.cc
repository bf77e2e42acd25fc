// ferry::Resident: blocks that stay on the device because the program says so, with or without the wrappers.
#include <mutex>

#include "base/process/mappings.hpp"
#include "base/threads/entry.hpp"
#include "ferry/resident.hpp"
#include "runtime/memory/host_access.hpp"
#include "runtime/memory/residency.hpp"
#include "runtime/memory/tracking.hpp"

namespace ferry::detail {

using runtime::Block;
using runtime::Interval;
using runtime::Residency;

struct Promise {
  Block* block;
  std::uint32_t life;
};

namespace {

constinit std::mutex promising;

Block* block_for(Interval bytes) {
  if (Block* known = runtime::block_at(runtime::round_up_to_page(bytes.begin))) {
    // With no wrappers to guard it, the rest of a larger block must stay the host's.
    const bool is_whole = runtime::contains(runtime::pages_around(bytes), known->pages);
    return is_whole || runtime::why_all_are_copied() == nullptr ? known : nullptr;
  }
  const Interval pages = runtime::pages_within(bytes);
  if (runtime::is_empty(pages) || !runtime::Mappings().is_plain(pages)) return nullptr;
  return add_block(Block::promised, pages, pages);
}

}  // namespace

Promise* make_promise(const void* data, std::size_t size) {
  return runtime::enter_runtime([&]() -> Promise* {
    const std::scoped_lock lock(promising);
    Block* block = block_for(runtime::bytes_at(runtime::address_of(data), size));
    if (block == nullptr) return nullptr;
    ++Residency::of(*block).history.promises;
    return new Promise{block, block->life};
  });
}

void end_promise(Promise* promise) noexcept {
  if (promise == nullptr) return;
  runtime::serve_or_stop([&] {
    const std::scoped_lock lock(promising);
    Block& block = *promise->block;
    Residency& residency = Residency::of(block);
    if (block.life != promise->life || --residency.history.promises != 0 || block.kind == Block::array)
      return;
    if (block.kind == Block::promised) return end_block(block, true);
    if (runtime::why_all_are_copied() != nullptr || !residency.is_guarded())
      runtime::HostAccess().add_whole(block);
  });
  delete promise;
}

}  // namespace ferry::detail
