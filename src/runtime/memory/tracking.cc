#include "runtime/memory/tracking.hpp"

#include <fmt/format.h>
#include <link.h>

#include <array>
#include <fstream>
#include <span>

#include "base/settings.hpp"
#include "base/threads/entry.hpp"
#include "runtime/memory/driver_facts.hpp"
#include "runtime/memory/host_access.hpp"
#include "runtime/memory/plain_memory.hpp"
#include "runtime/memory/wrapped.hpp"

namespace ferry::runtime {

constinit std::atomic<bool> is_tracking = false;

namespace {

struct Hazard {
  std::string_view library;
  const char* why;
};

constexpr const char* remote_access =
    "the program uses MPI or RDMA, which reach memory from outside the process";
constexpr const char* asynchronous = "the program uses asynchronous I/O";
constexpr std::array hazards{
    Hazard{"libmpi", remote_access},
    Hazard{"libibverbs.", remote_access},
    Hazard{"libfabric.", remote_access},
    Hazard{"libucp.", remote_access},
    Hazard{"liburing.", asynchronous},
    Hazard{"libaio.", asynchronous},
    Hazard{"libjvm.", "the program holds a Java virtual machine, which handles faults itself"}};

constinit std::atomic<const char*> fault_obstacle = nullptr;
constinit std::atomic<const char*> lasting_obstacle = nullptr;

const char* hazard_of(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  // Its copies touch memory while they hold locks that a fetch would need.
  if (is_gpu_driver_library(name)) return "the program uses the GPU's driver itself";
  const auto* found =
      std::ranges::find_if(hazards, [&](const Hazard& hazard) { return name.starts_with(hazard.library); });
  return found != hazards.end() ? found->why : nullptr;
}

/// Among the libraries that the object was linked with.
const char* hazard_of(const dl_phdr_info& object) {
  for (const ElfW(Phdr) & segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entries = static_cast<const ElfW(Dyn)*>(pointer_to(object.dlpi_addr + segment.p_vaddr));
    Address names = 0;
    for (const auto* entry = entries; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
    }
    if (names < object.dlpi_addr) names += object.dlpi_addr;  // a read-only section is not relocated
    for (const auto* entry = entries; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag != DT_NEEDED) continue;
      if (const char* why = hazard_of(static_cast<const char*>(pointer_to(names + entry->d_un.d_val))))
        return why;
    }
  }
  return nullptr;
}

constinit std::atomic<bool> has_new_libraries = true;

void look_at_libraries() {
  const auto look = [](dl_phdr_info* object, std::size_t, void*) {
    const char* why = hazard_of(*object);
    if (why != nullptr) lasting_obstacle = why;
    return static_cast<int>(why != nullptr);
  };
  dl_iterate_phdr(look, nullptr);
}

bool is_traced() {
  std::ifstream status("/proc/thread-self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("TracerPid:")) return line != "TracerPid:\t0";
  }
  return false;
}

const char* find_fault_obstacle() {
  if (!wants_residency()) return "FERRY_RESIDENT is off";
  if (const char* name = find_bypassed_wrapper()) {
    return (new std::string(
                fmt::format("ferry does not hear of calls to {}, as happens after dlopen, under a "
                            "sanitizer and with another allocator",
                            name)))
        ->c_str();
  }
  return is_traced() ? "a debugger is attached" : nullptr;
}

[[gnu::constructor(102)]] void track_if_gpu_is_likely() {
  if (!wants_residency()) fault_obstacle = find_fault_obstacle();
  const std::optional<DeviceName> named = device_in_environment();
  const bool is_named = named && (named->kind == DeviceName::gpu || named->kind == DeviceName::emulated);
  if (is_named || ((!named || named->kind == DeviceName::automatic) && may_have_gpu())) start_tracking();
  errno = 0;
}

}  // namespace

void start_tracking() {
  if (!is_tracking && why_no_faults() == nullptr) is_tracking = true;
}

bool tracks_this_thread() {
  return is_tracking.load(std::memory_order_relaxed) &&
                 lasting_obstacle.load(std::memory_order_relaxed) == nullptr
             ? !is_inside_runtime()
             : false;
}

bool may_serve_faults() { return fault_obstacle == nullptr; }

const char* why_no_faults() {
  static const char* const why = fault_obstacle = find_fault_obstacle();
  return why;
}

const char* why_all_are_copied() {
  if (has_new_libraries.load(std::memory_order_relaxed) && has_new_libraries.exchange(false))
    look_at_libraries();
  return why_no_faults() != nullptr ? why_no_faults() : lasting_obstacle.load();
}

void stop_keeping_blocks(const char* why) {
  lasting_obstacle = why;
  const AllAtHome once;
}

void prepare_for_library(std::string_view path) {
  // It may be the driver, which could reset the device under launches that are held back for Arrays.
  if (is_tracking && lasting_obstacle == nullptr) wait_for_resident_blocks();
  has_new_libraries = true;
  note_mappings_changed();
  if (const char* why = hazard_of(path)) lasting_obstacle = why;
  if (is_tracking) const AllAtHome once;
}

}  // namespace ferry::runtime
