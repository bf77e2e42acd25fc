#include "runtime/openmp/facts.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>
#include <vector>

#include "base/intervals.hpp"
#include "base/process/loaded_objects.hpp"
#include "base/threads/entry.hpp"
#include "format/openmp.hpp"
#include "runtime/code/registry.hpp"

namespace ferry::runtime::openmp {
namespace {

namespace mark = abi::openmp::mark;

struct Function {
  std::string_view marks, name, hazard, callees;
  const std::vector<Function>* file;

  bool has(char letter) const { return marks.find(letter) != std::string_view::npos; }
};

struct Files {
  std::mutex mutex;
  std::map<const char*, std::vector<Function>> all;                     // read when first needed
  std::unordered_multimap<std::string_view, const Function*> exported;  // the same
};

constinit std::atomic<std::uint64_t> generation = 1;

Files& files() {
  static Files& files = *new Files;
  return files;
}

std::string_view take_until(std::string_view& text, char end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

void read_all(Files& files) {
  if (!files.exported.empty()) return;
  for (auto& [facts, functions] : files.all) {
    for (std::string_view text = functions.empty() ? facts : ""; !text.empty();) {
      functions.push_back({take_until(text, '\t'), take_until(text, '\t'), take_until(text, '\t'),
                           take_until(text, '\n'), &functions});
    }
    for (const Function& function : functions) {
      if (function.has(mark::defined) && !function.has(mark::local))
        files.exported.emplace(function.name, &function);
    }
  }
}

/// The facts of a caller say which of these depend on their thread.
bool is_in_system(const std::string& name) {
  for (const char* prefix : {"__", "omp_", "ferry", "_ZN5ferry", "_ZNK5ferry", "atexit"}) {
    if (name.starts_with(prefix)) return true;
  }
  return std::ranges::any_of(std::array{"libm.so.6", "libstdc++.so.6"}, [&](const char* library) {
    void* handle = dlopen(library, RTLD_LAZY);
    const bool has_it = handle != nullptr && dlsym(handle, name.c_str()) != nullptr;
    if (handle != nullptr) dlclose(handle);
    return has_it;
  });
}

std::string demangle(const std::string& name) {
  const std::unique_ptr<char, decltype(&std::free)> plain(
      __cxxabiv1::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain && name.starts_with("_Z") ? plain.get() : name;
}

/// Returns a hazard or the name of a function with the wanted mark, or adds the functions that have no facts
/// to `unknown`.
std::string walk(const char* facts, std::string_view root, std::set<std::string>& unknown, char wanted = 0) {
  const std::scoped_lock lock(files().mutex);
  if (!files().all.contains(facts)) return "its file has not yet been initialised";
  read_all(files());
  using Call = std::pair<const Function*, bool>;  // and whether a loop with no counter repeats it
  std::set<Call> seen;
  std::vector<Call> waiting;
  const auto reach = [&](const Function& function, bool is_repeated) {
    if (seen.emplace(&function, is_repeated).second) waiting.emplace_back(&function, is_repeated);
  };
  for (const Function& function : files().all[facts]) {
    if (function.name == root) reach(function, false);
  }
  for (auto [each, end] = files().exported.equal_range(root); each != end && waiting.empty(); ++each)
    reach(*each->second, false);
  if (waiting.empty()) unknown.emplace(root);
  for (std::size_t next = 0; next < waiting.size(); ++next) {
    const auto [function, is_repeated] = waiting[next];
    if (!function->hazard.empty()) return std::string(function->hazard);
    if (function->has(wanted)) return demangle(std::string(function->name));
    if (is_repeated && function->has(mark::observes))
      return fmt::format("an iteration may wait for another, by calling {} again and again",
                         demangle(std::string(function->name)));
    if (!function->has(mark::local)) {
      const auto [first, end] = files().exported.equal_range(function->name);
      if (first == end) unknown.emplace(function->name);
      for (auto each = first; each != end; ++each) reach(*each->second, is_repeated);
    }
    const char* const end = function->callees.data() + function->callees.size();
    for (const char* text = function->callees.data(); text < end; ++text) {
      std::size_t line = 0;
      text = std::from_chars(text, end, line).ptr;
      reach(function->file->at(line), is_repeated || *text == mark::repeated);
    }
  }
  return "";
}

void change(const auto& edit) {
  const std::scoped_lock lock(files().mutex);
  files().exported.clear();
  edit(files().all);
  ++generation;
}

}  // namespace

void add_facts(const char* facts) {
  change([&](auto& all) { all.try_emplace(facts); });
}

void remove_facts(const char* facts) {
  change([&](auto& all) { all.erase(facts); });
}

std::uint64_t facts_generation() { return generation; }

bool restraint_holds(const char* facts, std::string_view restraint) {
  std::set<std::string> unknown;
  return walk(facts, restraint, unknown).empty() && unknown.empty();
}

bool ignores_chunks(const char* facts, std::string_view body) {
  return restraint_holds(facts, mark::restraint + std::string(body));
}

bool makes_no_updates(const char* facts, std::string_view function) {
  std::set<std::string> unknown;
  return walk(facts, function, unknown, mark::updates).empty();
}

std::string find_sharing_in_calls(const char* facts, std::string_view body) {
  std::set<std::string> unknown;
  const std::string function = walk(facts, body, unknown, mark::by_range);
  return function.empty() ? ""
                          : fmt::format("{}, in {}{}", abi::openmp::shared_by_schedule, function,
                                        abi::openmp::remedy_for_sharing);
}

bool facts_are_complete() {
  struct Answer {
    std::pair<std::uint64_t, std::uint64_t> generations;
    bool is_so;
  };
  thread_local Answer latest{};
  const InsideRuntime inside;
  const std::pair<std::uint64_t, std::uint64_t> now{generation, Registry::instance().generation()};
  if (latest.generations == now) return latest.is_so;
  std::vector<Address> units;
  Registry::instance().for_each_unit([&](const abi::Unit& unit) { units.push_back(address_of(&unit)); });
  const link_map* own = object_at(address_of(&generation));
  std::erase_if(units, [&](Address unit) { return object_at(unit) == own; });
  const std::scoped_lock lock(files().mutex);
  latest = {now, units.size() == files().all.size()};
  return latest.is_so;
}

std::string find_hazard(const char* facts, std::string_view function) {
  std::set<std::string> unknown;
  if (std::string hazard = walk(facts, function, unknown); !hazard.empty()) return hazard;
  // This needs the dynamic linker's lock, under which files register.
  const auto foreign = std::ranges::find_if_not(unknown, is_in_system);
  return foreign == unknown.end()
             ? ""
             : fmt::format("an iteration may call {}, which was not compiled with --offload",
                           demangle(*foreign));
}

}  // namespace ferry::runtime::openmp
