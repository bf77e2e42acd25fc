#include <cstdlib>

#include "support/lua/runtime.hpp"

namespace ferry::lua {
namespace {

constexpr std::size_t first_block = 1024;  // small, as a GPU has one for each of its many threads

[[gnu::noinline]] void add_block(Arena* arena, std::size_t bytes) {
  if (arena->total >= arena_limit || bytes > arena_limit - arena->total) ferry_lua_exhausted(arena->blocks);
  std::size_t size = first_block + arena->total / 2 / arena_alignment * arena_alignment;
  if (size < bytes) size = bytes;
  auto* block = static_cast<std::byte*>(std::malloc(arena_alignment + size));
  if (!block) ferry_lua_exhausted(arena->blocks);
  *reinterpret_cast<void**>(block) = arena->blocks;
  *arena = {block + arena_alignment, size, block, arena->total + size, arena->spares};
}

}  // namespace

void* ferry_lua_allocate(Arena* arena, std::size_t bytes) {
  // Never 0, so that every object has an address of its own.
  bytes = bytes == 0 ? arena_alignment : (bytes + arena_alignment - 1) & ~(arena_alignment - 1);
  if (bytes > arena->left) add_block(arena, bytes);
  std::byte* memory = arena->next;
  arena->next += bytes;
  arena->left -= bytes;
  return memory;
}

}  // namespace ferry::lua
