#include "support/device/device.hpp"

using ferry::device::launch;

extern "C" void ferry_item(std::uint64_t index, const void* words);

extern "C" std::uint64_t ferry_device_item_in_state() { return ferry_device_thread()->item; }
extern "C" std::uint64_t ferry_device_item_in_short_state() { return *ferry_device_short_state(); }

/// The life of one device thread. The flags are constants, so a kernel keeps only the parts that it needs.
extern "C" [[gnu::always_inline]] void ferry_device_run(const ferry::abi::Items* items, bool uses_state,
                                                        bool uses_short_state, bool uses_heap, bool recurses,
                                                        bool is_light, bool has_few_items) {
  // With a heap there are fewer threads than items, so that each reuses the blocks that it has freed.
  const bool repeats = uses_heap || is_light;
  const std::uint64_t thread = ferry_device_thread_number();
  std::uint64_t item = items->first + thread;
  if (item >= items->end || (uses_heap && thread >= launch().threads)) return;

  char top_of_stack = 0;
#pragma clang loop unroll(disable)
  do {
    if (uses_state) {
      ferry::abi::ThreadState& state = *ferry_device_thread();
      state = {};
      state.item = item;
      if (recurses) state.stack_floor = reinterpret_cast<std::uint64_t>(&top_of_stack) - launch().stack_bytes;
    }
    if (uses_short_state) *ferry_device_short_state() = item;
    ferry_item(has_few_items ? static_cast<std::uint32_t>(item) : item, items + 1);
    item += launch().threads;
  } while (repeats && item < items->end);
  if (uses_heap) ferry_device_count_live_blocks();
}

/// Asks the cache for the element of an item that starts about when this one ends.
extern "C" [[gnu::always_inline]] void ferry_device_read_ahead(std::uint64_t item,
                                                               const ferry::abi::Items* words,
                                                               ferry::abi::Address base, std::uint64_t stride,
                                                               bool is_column) {
  constexpr std::uint64_t distance = 192 << 10;
  if (item + distance >= words[-1].end) return;
  const ferry::abi::Address element = base + (item + distance) * stride;
  ferry_device_prefetch(is_column ? ferry::device::at<char>(element)
                                  : ferry::device::mirrored<char>(element));
}
