#include <gtest/gtest.h>

#include <string>

#include "support/library/cxx/replace_in_place.hpp"

namespace {

TEST(ReplaceInPlace, AgreesWithStdStringForEveryOverlap) {
  const std::string text = "abcdefg";
  const std::size_t size = text.size();
  for (std::size_t place = 0; place <= size; ++place) {
    for (std::size_t removed = 0; place + removed <= size; ++removed) {
      for (std::size_t source = 0; source <= size; ++source) {
        for (std::size_t added = 0; source + added <= size; ++added) {
          std::string got = text + std::string(size, '?');
          ferry::library::replace_in_place(&got[place], removed, &got[source], added, size - place - removed);
          got.resize(size - removed + added);
          ASSERT_EQ(got, std::string(text).replace(place, removed, text.substr(source, added)));
        }
      }
    }
  }
}

}  // namespace
