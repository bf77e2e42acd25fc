#include "support/device/device.hpp"

extern "C" void ferry_item(std::uint64_t index, const void* words);

/// The life of one device thread. The flags are constants, so a kernel keeps only the parts that it needs.
extern "C" [[gnu::always_inline]] void ferry_device_run(const ferry::abi::Items* items, bool uses_state,
                                                        bool uses_heap, bool recurses) {
  using ferry::device::launch;
  const std::uint64_t thread = ferry_device_thread_number();
  if (thread >= (uses_heap ? launch().threads : items->end - items->first)) return;

  char top_of_stack = 0;
  std::uint64_t item = items->first + thread;
  do {
    if (uses_state) {
      ferry::abi::ThreadState& state = *ferry_device_thread();
      state = {};
      state.item = item;
      if (recurses) state.stack_floor = reinterpret_cast<std::uint64_t>(&top_of_stack) - launch().stack_bytes;
    }
    ferry_item(item, items + 1);
    item += launch().threads;
    // With a heap there are fewer threads than items, so that each reuses the blocks that it has freed.
  } while (uses_heap && item < items->end);
  if (uses_heap) ferry_device_count_live_blocks();
}
