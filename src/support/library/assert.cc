#include "support/primitives.hpp"

extern "C" [[noreturn, gnu::always_inline]] void __assert_fail(const char*, const char*, unsigned,
                                                               const char*) noexcept {
  ferry_device_raise();
}
