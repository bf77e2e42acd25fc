#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "common/devices.hpp"
#include "ferry/ferry.hpp"

namespace ferry::test {

inline Function<double(double)> lua_function(const std::string& text) {
  return load_string(text, "model.lua").function<double(double)>("f");
}

template <class... Fragments>
auto fails_with(const Fragments&... fragments) {
  return testing::ThrowsMessage<Error>(testing::AllOf(testing::_, testing::HasSubstr(fragments)...));
}

}  // namespace ferry::test
