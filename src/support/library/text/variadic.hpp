#pragma once

#include <cstdarg>

/// The body of a variadic function that passes `arguments`, those after `last`, to its va_list twin.
#define FERRY_RETURN_WITH_ARGUMENTS(last, call) \
  va_list arguments;                            \
  va_start(arguments, last);                    \
  const int result = (call);                    \
  va_end(arguments);                            \
  return result
