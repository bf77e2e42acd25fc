// Options, devices and reports.
#include <vector>

#include "base/settings.hpp"
#include "base/threads/entry.hpp"
#include "base/threads/per_thread.hpp"
#include "bindings/c/status.hpp"
#include "ferry/report.hpp"

namespace bindings = ferry::bindings;

const char* ferry_version() { return FERRY_VERSION; }

int ferry_set_device(const char* name) {
  return bindings::status_of("ferry_set_device", true, [&] {
    bindings::thread_options().device = name != nullptr ? ferry::Device(name) : ferry::Device();
  });
}

int ferry_set_threads(unsigned threads) {
  return bindings::status_of("ferry_set_threads", true, [&] {
    ferry::runtime::with_environment({.device = ferry::Device::cpu, .threads = threads});  // checks the limit
    bindings::thread_options().threads = threads;
  });
}

void ferry_set_verbose(int verbose) { bindings::thread_options().verbose = verbose != 0; }

int ferry_set_method(const char* name, uint64_t seed) {
  using ferry::Method;
  return bindings::status_of("ferry_set_method", true, [&] {
    const std::string word = name != nullptr ? name : "auto";
    if (word != "auto" && word != "cubature" && word != "sampling") {
      throw ferry::Error(ferry::Cause::usage, "'" + word + "' is not a method (auto, cubature or sampling)");
    }
    ferry::Options& options = bindings::thread_options();
    options.method = word == "auto"       ? Method::automatic
                     : word == "cubature" ? Method::cubature
                                          : Method::sampling;
    options.seed = seed;
  });
}

const ferry_device* ferry_device_at(size_t index) {
  struct Listed {
    std::string name;
    std::string description;
    ferry_device device;
  };
  const ferry::runtime::InsideRuntime inside;
  static const std::vector<Listed>& all = *[] {
    const std::vector<ferry::DeviceInfo> devices = ferry::devices();
    auto* list = new std::vector<Listed>;
    list->reserve(devices.size());
    for (const ferry::DeviceInfo& info : devices) {
      Listed& listed = list->emplace_back(info.device.name(), info.description);
      listed.device = {listed.name.c_str(), listed.description.c_str(), info.available};
    }
    return list;
  }();
  return index < all.size() ? &all[index].device : nullptr;
}

const ferry_report* ferry_last_report() {
  auto& kept = ferry::runtime::per_thread<ferry::Report, struct ReportForC>();
  auto& device = ferry::runtime::per_thread<std::string, struct DeviceForC>();
  thread_local ferry_report report;
  kept = ferry::last_report();
  device = kept.device.name();
  report = {device.c_str(),       kept.reason.c_str(),  kept.note.c_str(),
            kept.items,           kept.lanes,           kept.rounds,
            kept.compilations,    kept.bytes_to_device, kept.bytes_from_device,
            kept.compile_seconds, kept.kernel_seconds,  kept.total_seconds};
  return &report;
}
