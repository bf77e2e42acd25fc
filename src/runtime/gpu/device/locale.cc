#include "runtime/gpu/device/locale.hpp"

#include <langinfo.h>

#include <cctype>
#include <clocale>
#include <string_view>

#include "format/locale.hpp"

ferry::abi::Locale ferry_locale{'.', 1, 1, 1};

namespace ferry::runtime {

void publish_locale() {
  const std::string_view point = nl_langinfo(RADIXCHAR);
  const std::string_view encoding = nl_langinfo(CODESET);
  const std::string_view order = nl_langinfo(NL_LOCALE_NAME(LC_COLLATE));
  const abi::Locale now{
      .decimal_point = point.size() == 1 ? point[0] : '\0',
      .has_plain_letters = (encoding == "UTF-8" || encoding == "ANSI_X3.4-1968") && std::toupper('i') == 'I',
      .sorts_by_bytes = order == "C" || order.starts_with("C."),
      .never_groups_digits = *nl_langinfo(THOUSEP) == '\0'};
  if (now != ferry_locale) ferry_locale = now;  // a launch on another GPU may be reading it
}

}  // namespace ferry::runtime
