// Loaded files fuse a multiplication and an addition just where their native code does.
#include <ferry/ferry.hpp>

#include "common/devices.hpp"
#include "common/shell.hpp"

namespace ferry::test {
namespace {

constexpr const char* gaps = R"(
  double gap(double c, double a) { return c * c - a * a; }
  double narrow(double c, double a) { float x = c, y = a; return x * x - y * y; }
  double constant(double c, double a) { return gap(0.1, 0.1); }
  __attribute__((target("fma"))) double own_target(double c, double a) { return c * c - a * a; })";

class Fusion : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (!__builtin_cpu_supports("fma")) GTEST_SKIP() << "this processor has no FMA";
  }

  bool fuses(const char* name, const std::vector<std::string>& flags = {}) const {
    const auto function = load_string(gaps, "gaps.c", flags).function<double(double, double)>(name);
    const std::vector<double> tenths(100, 0.1);
    const double native = function(0.1, 0.1);
    EXPECT_THAT(map(function, tenths, tenths, options), testing::Each(native)) << name;
    return native != 0;
  }
};
FERRY_ON_EVERY_DEVICE(Fusion);

TEST_P(Fusion, IsOffByDefault) {
  for (const char* name : {"gap", "narrow", "constant"}) EXPECT_FALSE(fuses(name)) << name;
}

TEST_P(Fusion, NeedsAProcessorThatHasIt) {
  EXPECT_TRUE(fuses("gap", {"-march=native"}));
  EXPECT_TRUE(fuses("narrow", {"-mfma"}));
  EXPECT_TRUE(fuses("own_target"));
  EXPECT_FALSE(fuses("gap", {"-ffp-contract=fast"}));
  EXPECT_FALSE(fuses("gap", {"-march=native", "-ffp-contract=off"}));
}

TEST(FusionFlags, CommandsTakeThemAndPtxFollowsThem) {
  const ScratchFolder folder;
  save("gaps.c", gaps);
  EXPECT_THAT(shell(R"(
    ferry map gaps.c --fn gap --set c=0.1 --set a=0.1 -march=native -ffp-contract=off | tail -1
    for flags in "" -ffp-contract=fast -march=haswell; do
      ferry check gaps.c --fn gap $flags --emit ptx 2>/dev/null | grep -oE '(mul|fma)[.a-z]*f64' | sort -u | xargs
    done)"),
              prints("0\nmul.rn.f64\nmul.rn.f64\nfma.rn.f64 mul.rn.f64\n"));
}

TEST(FusionFlags, AnotherFlagsValueIsNotOne) {
  const ScratchFolder folder;
  EXPECT_THAT(shell("ferry integrate --lua '-math.abs(x)' --over x=0:2 -mfma | tail -1"),
              prints(testing::ContainsRegex("^-(2|1.9999)")));
}

}  // namespace
}  // namespace ferry::test
