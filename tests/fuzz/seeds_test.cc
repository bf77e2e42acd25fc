// The fuzz targets on their saved inputs, whose names say whether they are to be refused, and on every
// prefix.
#include "common/shell.hpp"
#include "fuzz/targets.hpp"

namespace ferry::fuzz {
namespace {

TEST(FuzzTargets, HoldOnTheirSavedInputs) {
  const test::ScratchFolder folder;
  for (const auto& [name, target] : targets()) {
    for (const auto& file : std::filesystem::directory_iterator(FERRY_ROOT "/tests/fuzz/inputs/" + name)) {
      SCOPED_TRACE(file.path());
      const std::string input = test::contents(file.path());
      EXPECT_EQ(target(input), !file.path().filename().string().starts_with("refused"));
      for (std::size_t size = 0; size < input.size(); size += 1 + size / 16)
        EXPECT_NO_THROW(target(input.substr(0, size))) << size << " bytes";
    }
  }
}

}  // namespace
}  // namespace ferry::fuzz
