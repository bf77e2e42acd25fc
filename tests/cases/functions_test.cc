// Each file in inputs/functions defines `double f(double)`. Every device must agree with its native code.
#include <ferry/ferry.hpp>

#include <cmath>

#include "common/devices.hpp"
#include "common/shell.hpp"

namespace ferry::test {
namespace {

namespace fs = std::filesystem;

class Agrees : public OnDevice {
 public:
  Agrees(fs::path file, std::string device) : file_(std::move(file)), device_(std::move(device)) {}

  void SetUp() override { use_device(device_); }

  void TestBody() override {
    const ScratchFolder folder;
    setenv("FERRY_CACHE", "off", 1);
    setenv("FERRY_DUMP", "dump", 1);
    const auto f = load({file_.string()}).function<double(double)>("f");
    std::vector<double> xs(19);
    for (std::size_t i = 0; i < xs.size(); ++i) xs[i] = 0.125 + 0.203125 * static_cast<double>(i);

    const std::vector<double> results = map(f, xs, options);
    EXPECT_GE(last_report().compilations, 1) << last_report().note;
    for (std::size_t i = 0; i < xs.size(); ++i) {
      const double native = f(xs[i]);
      EXPECT_NEAR(results[i], native, 1e-10 * std::abs(native) + 1e-13) << "at x = " << xs[i];
    }
    if (device_ != "emulated") return;
    if (shell("command -v ptxas").status != 0)
      GTEST_SKIP() << "the results were compared, but the PTX needs ptxas";
    // The last kernel holds all that earlier ones did, and ptxas is slow.
    EXPECT_THAT(shell("ptxas -O0 -arch=sm_90 $(ls -v dump/*/kernel.ptx | tail -1) -o kernel"),
                testing::Field(&Outcome::status, 0));
  }

 private:
  fs::path file_;
  std::string device_;
};

[[maybe_unused]] const bool registered = [] {
  for (const fs::path& file : fs::directory_iterator(FERRY_ROOT "/tests/cases/inputs/functions")) {
    if (file.extension() == ".h") continue;
    for (const char* device : {"cpu", "emulated", "gpu"}) {
      testing::RegisterTest("Functions", (file.stem().string() + "/" + device).c_str(), nullptr, nullptr,
                            __FILE__, __LINE__, [=]() -> OnDevice* { return new Agrees(file, device); });
    }
  }
  return true;
}();

}  // namespace
}  // namespace ferry::test
