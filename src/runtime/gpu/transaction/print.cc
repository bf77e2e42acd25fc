#include "runtime/gpu/transaction/print.hpp"

#include <cstdio>
#include <cstring>

namespace ferry::runtime {

void replay_print(std::span<const std::byte> record) {
  void* address = nullptr;
  std::memcpy(static_cast<void*>(&address), record.data(), sizeof address);
  std::FILE* stream = address != nullptr ? static_cast<std::FILE*>(address) : stdout;
  const std::span text = record.subspan(sizeof address);
  // As after printf, a failure stays in the stream's error flag.
  if (text.empty()) {
    std::fflush(stream);
  } else {
    std::fwrite(text.data(), 1, text.size(), stream);
  }
}

}  // namespace ferry::runtime
