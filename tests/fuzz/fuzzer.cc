// libFuzzer's entry. FERRY_FUZZ names the target; scripts/fuzz runs them all.
#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* name = std::getenv("FERRY_FUZZ");
  static const ferry::fuzz::Target target = ferry::fuzz::targets().at(name != nullptr ? name : "table");
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const std::exception& failure) {
    std::cout << "FAILED: " << failure.what() << '\n' << std::flush;  // ferry's own remarks fill stderr
    std::abort();
  }
  return 0;
}
