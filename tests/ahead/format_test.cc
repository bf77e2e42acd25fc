// Users keep what `ferry build` made. If a test here fails, raise abi::precompiled_format and keep a reader
// for the old format; do not change the test.
#include "abi/device.hpp"
#include "ahead/scenes.hpp"
#include "runtime/archive.hpp"
#include "runtime/precompiled.hpp"

namespace ferry::test {
namespace {

using namespace ferry::abi;

TEST(Format, AnObjectFromALaterFerryIsRefused) {
  EXPECT_THAT(run_script("gcc later.c $(pkg-config --cflags ferry) $libs; ./a.out"),
              fails(3, "from a later version of `ferry build`, in format 1000"));
}

}  // namespace
}  // namespace ferry::test
