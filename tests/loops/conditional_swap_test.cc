// https://github.com/llvm/llvm-project/issues/215453, in kernels and in the program's own code.
#include "common/shell.hpp"

namespace ferry::test {
namespace {

TEST(ConditionalSwap, GivesBackTheOldValue) {
  const ScratchFolder folder;
  EXPECT_THAT(
      shell(
          R"(ferry cc -O3 -march=native "$root/tests/loops/inputs/swap.c" -o swap && FERRY_DEVICE=cpu ./swap)"),
      prints("0 0 0 "));
}

}  // namespace
}  // namespace ferry::test
