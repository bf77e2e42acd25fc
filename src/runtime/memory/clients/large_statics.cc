#include "format/large_statics.hpp"

#include "runtime/memory/host_access.hpp"

using ferry::runtime::Block;
namespace runtime = ferry::runtime;

void ferry_register_statics(const ferry::abi::LargeStatic* list) {
  for (; list->pages != nullptr; ++list) {
    const runtime::Interval pages =
        runtime::pages_within(runtime::bytes_at(runtime::address_of(list->pages), list->size));
    add_block(Block::static_array, pages, pages);
  }
}

void ferry_unregister_statics(const ferry::abi::LargeStatic* list) {
  for (; list->pages != nullptr; ++list) {
    Block* block = runtime::block_at(runtime::round_up_to_page(runtime::address_of(list->pages)));
    if (block != nullptr && block->kind == Block::static_array) end_block(*block, true);
  }
}
