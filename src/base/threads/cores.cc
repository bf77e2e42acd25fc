#include "base/threads/cores.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "base/threads/per_process.hpp"

namespace ferry::runtime {
namespace {

namespace fs = std::filesystem;

bool openmp_may_bind() {
  return std::ranges::any_of(std::array{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"},
                             [](const char* name) { return std::getenv(name) != nullptr; });
}

/// The program itself, and libraries that may be an OpenMP which it has opened privately.
std::vector<std::string> openmp_candidates() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
        const std::string name = fs::path(library->dlpi_name).filename();
        if (name.empty() || name.find("omp") != std::string::npos)
          static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

bool lists(const std::string& list, const std::string& word) {
  return ("," + list + ",").find("," + word + ",") != std::string::npos;
}

/// mountinfo writes a space as \040.
fs::path unescaped(std::string text) {
  for (std::size_t at = 0; (at = text.find('\\', at)) != std::string::npos && at + 4 <= text.size(); ++at)
    text.replace(at, 4, 1, static_cast<char>(std::strtol(text.substr(at + 1, 3).c_str(), nullptr, 8)));
  return text;
}

/// The process's group in the hierarchy that has the controller. Version 2 names none.
std::optional<fs::path> own_group(const fs::path& process, const std::string& controller) {
  std::ifstream groups(process / "cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (lists(controllers, controller)) return path;
  }
  return std::nullopt;
}

/// No limit is "max" in version 2, and -1 in version 1.
std::optional<unsigned> quota_of(const fs::path& group, bool is_version_2) {
  long quota = 0;
  long period = 0;
  if (is_version_2) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::min((quota - 1) / period + 1, 1L << 20);
}

}  // namespace

Cores::Cores() {
  for (const pid_t thread : {getpid(), pid_t{0}}) {
    Mask own{};
    sched_getaffinity(thread, sizeof own, own.data());
    CPU_OR_S(sizeof mask_, mask_.data(), mask_.data(), own.data());
  }
  if (openmp_may_bind()) add_openmp_places();
  const unsigned cores = std::max(CPU_COUNT_S(sizeof mask_, mask_.data()), 1);
  threads_ = std::min(cores, cpu_quota("/proc/thread-self").value_or(cores));
}

void Cores::add_openmp_places() {
  for (const std::string& path : openmp_candidates()) {
    void* library = dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    const auto count_places = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
    const auto count_cores = reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
    const auto list_cores = reinterpret_cast<void (*)(int, int*)>(dlsym(library, "omp_get_place_proc_ids"));
    const int places = count_places && count_cores && list_cores ? count_places() : 0;
    for (int place = 0; place < places; ++place) {
      std::vector<int> cores(count_cores(place));
      list_cores(place, cores.data());
      for (const int core : cores) CPU_SET_S(core, sizeof mask_, mask_.data());
    }
    dlclose(library);
  }
}

void Cores::allow(pthread_t thread) const { pthread_setaffinity_np(thread, sizeof mask_, mask_.data()); }

unsigned cpu_threads() { return per_process<Cores>().threads(); }

std::optional<unsigned> cpu_quota(const fs::path& process) {
  std::optional<unsigned> least;
  std::ifstream mounts(process / "mountinfo");
  // "id parent device root place options... - type source options", as proc(5) has it
  for (std::string line; std::getline(mounts, line);) {
    const std::size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    std::string skipped;
    std::string root;
    std::string place;
    std::string type;
    std::string options;
    std::istringstream(line) >> skipped >> skipped >> skipped >> root >> place;
    std::istringstream(line.substr(dash)) >> skipped >> type >> skipped >> options;
    const bool is_version_2 = type == "cgroup2";
    if (!is_version_2 && !lists(options, "cpu")) continue;
    const std::optional<fs::path> group = own_group(process, is_version_2 ? "" : "cpu");
    if (!group) continue;
    const fs::path below = group->lexically_relative(unescaped(root));
    if (below.empty() || *below.begin() == "..") continue;
    fs::path folder = unescaped(place);
    for (const fs::path& step : "." / below) {
      if (const std::optional<unsigned> quota = quota_of(folder /= step, is_version_2))
        least = std::min(*quota, least.value_or(*quota));
    }
  }
  return least;
}

}  // namespace ferry::runtime
