// <string.h> and <strings.h>, in the C locale. Their headers are left out: C++ overloads some of the names.
#include <cstddef>

#include "support/library/state.hpp"
#include "support/library/text/characters.hpp"
#include "support/library/text/locale.hpp"
#include "support/primitives.hpp"

using std::size_t;

namespace {

constexpr size_t unbounded = -1;

template <class Fold>
int compare(const char* left, const char* right, size_t limit, Fold fold) {
  for (size_t index = 0; index < limit; ++index) {
    const int difference =
        fold(static_cast<unsigned char>(left[index])) - fold(static_cast<unsigned char>(right[index]));
    if (difference != 0 || left[index] == '\0') return difference;
  }
  return 0;
}

char* writable(const void* text) { return const_cast<char*>(static_cast<const char*>(text)); }

void check_room(size_t size, size_t room) {
  if (size > room) ferry_device_raise();
}

}  // namespace

extern "C" {

void* malloc(size_t size) noexcept;
void* realloc(void* block, size_t size) noexcept;

[[gnu::always_inline]] void* memcpy(void* to, const void* from, size_t size) noexcept {
  return __builtin_memcpy(to, from, size);
}
[[gnu::always_inline]] void* memmove(void* to, const void* from, size_t size) noexcept {
  return __builtin_memmove(to, from, size);
}
[[gnu::always_inline]] void* memset(void* to, int byte, size_t size) noexcept {
  return __builtin_memset(to, byte, size);
}
void* mempcpy(void* to, const void* from, size_t size) noexcept {
  return writable(memcpy(to, from, size)) + size;
}
void bzero(void* to, size_t size) noexcept { memset(to, 0, size); }
void explicit_bzero(void* to, size_t size) noexcept { memset(to, 0, size); }

void* reallocarray(void* block, size_t count, size_t element_size) noexcept {
  size_t size = 0;
  return __builtin_mul_overflow(count, element_size, &size) ? nullptr : realloc(block, size);
}

int memcmp(const void* left, const void* right, size_t size) noexcept {
  for (size_t index = 0; index < size; ++index) {
    const int difference =
        static_cast<const unsigned char*>(left)[index] - static_cast<const unsigned char*>(right)[index];
    if (difference != 0) return difference;
  }
  return 0;
}
int bcmp(const void* left, const void* right, size_t size) noexcept { return memcmp(left, right, size); }

void* memchr(const void* bytes, int wanted, size_t size) noexcept {
  for (char* at = writable(bytes); size > 0; ++at, --size) {
    if (*at == static_cast<char>(wanted)) return at;
  }
  return nullptr;
}

void* memccpy(void* to, const void* from, int last, size_t size) noexcept {
  const char* found = writable(memchr(from, last, size));
  void* end = mempcpy(to, from, found != nullptr ? found + 1 - writable(from) : size);
  return found != nullptr ? end : nullptr;
}

void* memrchr(const void* bytes, int wanted, size_t size) noexcept {
  while (size-- > 0) {
    if (writable(bytes)[size] == static_cast<char>(wanted)) return writable(bytes) + size;
  }
  return nullptr;
}

void* memmem(const void* bytes, size_t size, const void* wanted, size_t length) noexcept {
  for (size_t start = 0; start + length <= size; ++start) {
    if (memcmp(writable(bytes) + start, wanted, length) == 0) return writable(bytes) + start;
  }
  return nullptr;
}

size_t strnlen(const char* text, size_t limit) noexcept {
  size_t length = 0;
  while (length < limit && text[length] != '\0') ++length;
  return length;
}
size_t strlen(const char* text) noexcept { return strnlen(text, unbounded); }

int strncmp(const char* left, const char* right, size_t limit) noexcept {
  return compare(left, right, limit, [](int letter) { return letter; });
}
int strcmp(const char* left, const char* right) noexcept { return strncmp(left, right, unbounded); }
int strcoll(const char* left, const char* right) noexcept {
  ferry::library::require_of_locale(ferry_locale.sorts_by_bytes);
  return strcmp(left, right);
}
int strncasecmp(const char* left, const char* right, size_t limit) noexcept {
  ferry::library::require_plain_letters();
  return compare(left, right, limit, ferry::library::to_lower);
}
int strcasecmp(const char* left, const char* right) noexcept { return strncasecmp(left, right, unbounded); }

char* stpcpy(char* to, const char* from) noexcept {
  return writable(mempcpy(to, from, strlen(from) + 1)) - 1;
}

char* strcpy(char* to, const char* from) noexcept {
  stpcpy(to, from);
  return to;
}

char* stpncpy(char* to, const char* from, size_t size) noexcept {
  const size_t length = strnlen(from, size);
  return writable(memset(mempcpy(to, from, length), 0, size - length));
}

char* strncpy(char* to, const char* from, size_t size) noexcept {
  stpncpy(to, from, size);
  return to;
}

char* strncat(char* to, const char* from, size_t limit) noexcept {
  *writable(mempcpy(to + strlen(to), from, strnlen(from, limit))) = '\0';
  return to;
}
char* strcat(char* to, const char* from) noexcept { return strncat(to, from, unbounded); }

char* strndup(const char* text, size_t limit) noexcept {
  const size_t length = strnlen(text, limit);
  char* copy = static_cast<char*>(malloc(length + 1));
  if (copy != nullptr) *writable(mempcpy(copy, text, length)) = '\0';
  return copy;
}
char* strdup(const char* text) noexcept { return strndup(text, unbounded); }

char* strchrnul(const char* text, int wanted) noexcept {
  while (*text != static_cast<char>(wanted) && *text != '\0') ++text;
  return writable(text);
}
char* strchr(const char* text, int wanted) noexcept {
  char* found = strchrnul(text, wanted);
  return *found == static_cast<char>(wanted) ? found : nullptr;
}
char* strrchr(const char* text, int wanted) noexcept {
  return writable(memrchr(text, wanted, strlen(text) + 1));
}
char* strstr(const char* text, const char* wanted) noexcept {
  return writable(memmem(text, strlen(text), wanted, strlen(wanted)));
}
char* strcasestr(const char* text, const char* wanted) noexcept {
  for (const size_t length = strlen(wanted); strncasecmp(text, wanted, length) != 0;) {
    if (*text++ == '\0') return nullptr;
  }
  return writable(text);
}

size_t strspn(const char* text, const char* allowed) noexcept {
  size_t length = 0;
  while (text[length] != '\0' && strchr(allowed, text[length]) != nullptr) ++length;
  return length;
}

size_t strcspn(const char* text, const char* stops) noexcept {
  size_t length = 0;
  while (strchr(stops, text[length]) == nullptr) ++length;
  return length;
}

char* strpbrk(const char* text, const char* stops) noexcept {
  text += strcspn(text, stops);
  return *text != '\0' ? writable(text) : nullptr;
}

char* strsep(char** rest, const char* separators) noexcept {
  char* token = *rest;
  if (token == nullptr) return nullptr;
  *rest = strpbrk(token, separators);
  if (*rest != nullptr) *(*rest)++ = '\0';
  return token;
}

char* strtok_r(char* text, const char* separators, char** rest) noexcept {
  if (text == nullptr) text = *rest;
  text += strspn(text, separators);
  *rest = text + strcspn(text, separators);
  if (**rest != '\0') *(*rest)++ = '\0';
  return *text != '\0' ? text : nullptr;
}

char* strtok(char* text, const char* separators) noexcept {
  char** rest = &ferry_library_state()->untokenised;
  if (text == nullptr && *rest == nullptr) ferry_device_decline(ferry::abi::Lack::tokens);
  return strtok_r(text, separators, rest);
}

// What _FORTIFY_SOURCE calls.
void* __memcpy_chk(void* to, const void* from, size_t size, size_t room) noexcept {
  check_room(size, room);
  return memcpy(to, from, size);
}
void* __memmove_chk(void* to, const void* from, size_t size, size_t room) noexcept {
  check_room(size, room);
  return memmove(to, from, size);
}
void* __memset_chk(void* to, int byte, size_t size, size_t room) noexcept {
  check_room(size, room);
  return memset(to, byte, size);
}
char* __strcpy_chk(char* to, const char* from, size_t room) noexcept {
  return writable(__memcpy_chk(to, from, strlen(from) + 1, room));
}
char* __strncpy_chk(char* to, const char* from, size_t size, size_t room) noexcept {
  check_room(size, room);
  return strncpy(to, from, size);
}
char* __strncat_chk(char* to, const char* from, size_t limit, size_t room) noexcept {
  check_room(strlen(to) + strnlen(from, limit) + 1, room);
  return strncat(to, from, limit);
}
char* __strcat_chk(char* to, const char* from, size_t room) noexcept {
  return __strncat_chk(to, from, unbounded, room);
}
}
