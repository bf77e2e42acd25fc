// <ctype.h>. In C, glibc's macros index tables from -128 to 255.
#include "support/library/text/characters.hpp"

#include <array>
#include <cctype>
#include <cstdint>

#include "support/library/text/locale.hpp"

namespace ferry::library {
namespace {

constexpr int classes_of(int letter) {
  const bool is_alphabetic = is_lower(letter) || is_upper(letter);
  const bool is_graphic = letter > ' ' && letter < 127;
  int classes = 0;
  if (is_upper(letter)) classes |= _ISupper;
  if (is_lower(letter)) classes |= _ISlower;
  if (is_alphabetic) classes |= _ISalpha | _ISalnum;
  if (is_digit(letter)) classes |= _ISdigit | _ISalnum;
  if (digit_value(letter) < 16) classes |= _ISxdigit;
  if (is_space(letter)) classes |= _ISspace;
  if (is_graphic) classes |= _ISgraph | _ISprint;
  if (is_graphic && !is_alphabetic && !is_digit(letter)) classes |= _ISpunct;
  if (letter == ' ') classes |= _ISprint;
  if (letter == ' ' || letter == '\t') classes |= _ISblank;
  if ((letter >= 0 && letter < ' ') || letter == 127) classes |= _IScntrl;
  return classes;
}

constexpr int first_letter = -128;

template <class Entry, int (*property)(int)>
constexpr auto table = [] {
  std::array<Entry, 256 - first_letter> entries{};
  for (int letter = first_letter; letter < 256; ++letter) {
    entries[letter - first_letter] = property(letter < -1 ? letter + 256 : letter);
  }
  return entries;
}();

template <class Entry, int (*property)(int)>
const Entry** locate_table() {
  static constexpr const Entry* origin = table<Entry, property>.data() - first_letter;
  require_plain_letters();
  return const_cast<const Entry**>(&origin);
}

int has_class(int letter, int wanted) {
  require_plain_letters();
  return classes_of(letter) & wanted;
}

}  // namespace
}  // namespace ferry::library

using ferry::library::classes_of;
using ferry::library::has_class;
using ferry::library::locate_table;

extern "C" {
const std::uint16_t** __ctype_b_loc() noexcept { return locate_table<std::uint16_t, classes_of>(); }
const std::int32_t** __ctype_tolower_loc() noexcept {
  return locate_table<std::int32_t, ferry::library::to_lower>();
}
const std::int32_t** __ctype_toupper_loc() noexcept {
  return locate_table<std::int32_t, ferry::library::to_upper>();
}

int isalnum(int letter) noexcept { return has_class(letter, _ISalnum); }
int isalpha(int letter) noexcept { return has_class(letter, _ISalpha); }
int isblank(int letter) noexcept { return has_class(letter, _ISblank); }
int iscntrl(int letter) noexcept { return has_class(letter, _IScntrl); }
int isdigit(int letter) noexcept { return classes_of(letter) & _ISdigit; }
int isgraph(int letter) noexcept { return has_class(letter, _ISgraph); }
int islower(int letter) noexcept { return has_class(letter, _ISlower); }
int isprint(int letter) noexcept { return has_class(letter, _ISprint); }
int ispunct(int letter) noexcept { return has_class(letter, _ISpunct); }
int isspace(int letter) noexcept { return has_class(letter, _ISspace); }
int isupper(int letter) noexcept { return has_class(letter, _ISupper); }
int isxdigit(int letter) noexcept { return classes_of(letter) & _ISxdigit; }
int tolower(int letter) noexcept {
  ferry::library::require_plain_letters();
  return ferry::library::to_lower(letter);
}
int toupper(int letter) noexcept {
  ferry::library::require_plain_letters();
  return ferry::library::to_upper(letter);
}
}
