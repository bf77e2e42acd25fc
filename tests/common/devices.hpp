// A test that is written once and runs on every device.
#pragma once

#include <ferry/error.hpp>
#include <ferry/report.hpp>
#include <gmock/gmock.h>

#include <string>

namespace ferry::test {

/// The parameter is the device's name. Without a GPU, its tests are skipped.
class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { use_device(GetParam()); }

  void use_device(const std::string& name) {
    options.device = name;
    if (name != "gpu") return;
    for (const DeviceInfo& info : devices()) {
      if (info.device.name() == name && !info.available) GTEST_SKIP() << info.description;
    }
  }

  Options options;
};

/// The message of the ferry::Error that `work` throws.
template <class Work>
std::string error_of(Work work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace ferry::test

#define FERRY_ON_DEVICES(suite, ...)                              \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(__VA_ARGS__), \
                           [](const auto& instance) { return instance.param; })
#define FERRY_ON_EVERY_DEVICE(suite) FERRY_ON_DEVICES(suite, "cpu", "emulated", "gpu")
#define FERRY_ON_GPUS(suite) FERRY_ON_DEVICES(suite, "emulated", "gpu")
