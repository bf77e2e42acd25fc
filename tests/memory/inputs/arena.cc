// An operator new that carves everything, ferry's objects too, out of one large block.
#include <atomic>
#include <cstdlib>

static char* const arena = static_cast<char*>(std::malloc(1L << 32));
alignas(16) static char early[1 << 15];
static std::atomic<size_t> used, used_early;

void* operator new(size_t size) {
  size = (size + 15) & -16;
  return arena != nullptr ? arena + used.fetch_add(size) : early + used_early.fetch_add(size);
}
void operator delete(void*) noexcept {}
void operator delete(void*, size_t) noexcept {}
