// An item that ends the program gives the output and the status that it would on the host.
#include <err.h>
#include <error.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <csetjmp>
#include <cstdio>
#include <cstdlib>

#include "common/devices.hpp"
#include "ferry/ferry.hpp"

namespace ferry::test {
namespace {

using testing::ExitedWithCode;

class Ending : public OnDevice {
 protected:
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");  // a forked child has no GPU
    OnDevice::SetUp();
  }

  template <class End>
  void end_at_item_40(End end) {
    for_each(
        100,
        [=](std::size_t item) {
          if (item != 40) return;
          std::fprintf(stderr, "bad cell %zu", item);
          end();
        },
        options);
  }
};

TEST_P(Ending, ExitAndItsKinGiveTheirStatus) {
  EXPECT_EXIT(end_at_item_40([] { std::exit(3); }), ExitedWithCode(3), "^bad cell 40$");
  EXPECT_EXIT(end_at_item_40([] { std::_Exit(4); }), ExitedWithCode(4), "^bad cell 40$");
  EXPECT_EXIT(end_at_item_40([] { std::quick_exit(5); }), ExitedWithCode(5), "^bad cell 40$");
  EXPECT_EXIT(end_at_item_40([] { _exit(6); }), ExitedWithCode(6), "^bad cell 40$");
}

TEST_P(Ending, ALibrarysWayOfGivingUpGivesItsMessage) {
  EXPECT_EXIT(end_at_item_40([] { errx(7, "no mass"); }), ExitedWithCode(7), "bad cell 40.*no mass");
  EXPECT_EXIT(end_at_item_40([] { error(8, 0, "no mass"); }), ExitedWithCode(8), "bad cell 40.*no mass");
}

TEST_P(Ending, ALongJumpIsStillRefused) {
  static std::jmp_buf place;
  // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
  EXPECT_THAT(error_of([&] { end_at_item_40([] { std::longjmp(place, 1); }); }),
              testing::HasSubstr("longjmp"));
}

FERRY_ON_GPUS(Ending);

}  // namespace
}  // namespace ferry::test
