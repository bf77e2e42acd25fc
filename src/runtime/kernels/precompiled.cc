#include "runtime/kernels/precompiled.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "base/needs_cpu.hpp"
#include "base/processor.hpp"
#include "base/threads/entry.hpp"
#include "ferry/error.hpp"
#include "runtime/code/archive.hpp"
#include "runtime/code/registry.hpp"
#include "runtime/code/toolchain.hpp"

namespace ferry::runtime {
namespace {

using detail::Column;

class Objects {
 public:
  struct Entry {
    const abi::Precompiled* object;
    std::uint32_t loop;
  };

  /// Never destroyed: objects leave it while the process exits.
  static Objects& instance() {
    static Objects& objects = *new Objects;
    return objects;
  }

  void add(const abi::Precompiled& object) {
    const std::scoped_lock lock(mutex_);
    for (std::uint32_t loop = 0; loop < object.loop_count; ++loop) {
      entries_.emplace(object.loops[loop].body, Entry{&object, loop});
      if (const detail::Body strided = object.loops[loop].strided)
        entries_.emplace(strided, Entry{&object, loop});
    }
    has_any_ = true;
  }

  void remove(const abi::Precompiled& object) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [&](const auto& entry) { return entry.second.object == &object; });
  }

  std::optional<Entry> find(detail::Body body) {
    if (!has_any_) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.lower_bound(body);
    return found != entries_.end() && found->first == body ? std::optional(found->second) : std::nullopt;
  }

 private:
  std::mutex mutex_;
  std::multimap<detail::Body, Entry> entries_;  // several objects may hold one template's instance
  std::atomic<bool> has_any_ = false;
};

[[noreturn]] void refuse_newer(const abi::Precompiled& object) {
  Dl_info file{};
  dladdr(&object, &file);
  throw Error(Cause::environment,
              fmt::format("{} holds code from a later version of `ferry build`, in format {}, and this ferry "
                          "reads up to format {}; upgrade ferry, or build the file again with this one",
                          file.dli_fname != nullptr ? file.dli_fname : "the program", object.format,
                          abi::precompiled_format));
}

/// A kernel of format 1 has no line, and says whether it indexes a ferry::Array.
struct FirstFormat : StoredKernel {
  void serialize(auto& archive) {
    bool uses_arrays = false;
    archive(loop, target, instructions, kernel.x86, kernel.gpu_code, kernel.recipe, kernel.hints,
            kernel.sites, uses_arrays, kernel.needs, kernel.lanes, kernel.note);
  }
};

/// The compiler that made format 1 had faults that gave wrong results, so its kernels are a last resort.
bool should_recompile(const abi::Precompiled& object) {
  try {
    return object.format == 1 && open_plugin("compiler") != nullptr;
  } catch (const NeedsCpu&) {
    return false;
  }
}

std::vector<StoredKernel> read_kernels(const abi::Precompiled& object) {
  std::uint64_t size = 0;
  std::memcpy(&size, object.kernels, sizeof size);
  std::istringstream stream(std::string(object.kernels + sizeof size, size));
  cereal::BinaryInputArchive archive(stream);
  if (object.format == 1) {
    std::vector<FirstFormat> old;
    archive(old);
    return {old.begin(), old.end()};
  }
  std::vector<StoredKernel> kernels;
  archive(kernels);
  return kernels;
}

}  // namespace

void rename_unit(abi::Kernel& kernel, abi::Hash from, abi::Hash to) {
  const auto rename = [&](abi::SymbolId& symbol) {
    if (symbol.name.empty() && symbol.unit == from) symbol.unit = to;
  };
  const auto rename_any = [&](std::optional<abi::SymbolId>& symbol) {
    if (symbol) rename(*symbol);
  };
  abi::Recipe& recipe = kernel.recipe;
  for (abi::Link& link : recipe.links) rename(link.use), rename_any(link.definition);
  for (abi::Step& step : recipe.steps) rename_any(step.address.symbol);
  for (abi::Guard& guard : recipe.guards) rename_any(guard.value.symbol), rename_any(guard.expected.symbol);
  for (abi::Range& range : recipe.ranges) rename_any(range.base.symbol);
  for (abi::Place& place : recipe.places) rename_any(place.symbol);
}

std::vector<abi::Kernel> precompiled_kernels(detail::Body body, abi::Target target) {
  const std::optional<Objects::Entry> entry = Objects::instance().find(body);
  if (!entry || entry->object->format > abi::precompiled_format || should_recompile(*entry->object))
    return {};
  const abi::Precompiled& object = *entry->object;
  const detail::Body strided = object.loops[entry->loop].strided;
  if (strided != nullptr && strided != body) return {};

  std::vector<StoredKernel> stored = read_kernels(object);
  std::erase_if(stored, [&](const StoredKernel& one) {
    return one.loop != entry->loop || one.target != target || one.instructions > best_instruction_set();
  });
  const auto best = std::ranges::max_element(stored, {}, &StoredKernel::instructions);
  std::vector<abi::Kernel> kernels;
  for (StoredKernel& one : stored) {
    if (one.instructions != best->instructions) continue;
    rename_unit(one.kernel, {}, Registry::instance().id_of(*object.unit));
    kernels.push_back(std::move(one.kernel));
  }
  return kernels;
}

void require_compiler(const abi::Hints& hints) {
  try {
    open_plugin("compiler");
  } catch (const NeedsCpu& absent) {
    if (!hints.misaligned && hints.targets.empty()) throw;
    const std::string what =
        hints.misaligned
            ? "uses a misaligned address; align the data"
            : fmt::format(
                  "calls {} through a pointer; give its file to the same `ferry build`, and call it "
                  "by its own type",
                  describe_function(Registry::instance().address_of(hints.targets.back())));
    throw NeedsCpu(
        Cause::environment,
        fmt::format("a precompiled loop {}, or run on the cpu device.\n  As it is, {}", what, absent.what()));
  }
}

// NOLINTNEXTLINE(*-member-init): only a strided loop pays for filling its context
bool is_precompiled(detail::Body body) { return Objects::instance().find(body).has_value(); }

AsPrecompiled::AsPrecompiled(const detail::Loop& given) : loop(given) {
  const std::optional<Objects::Entry> entry = Objects::instance().find(given.body);
  if (!entry) return;
  if (entry->object->format > abi::precompiled_format) refuse_newer(*entry->object);
  const detail::Body strided = entry->object->loops[entry->loop].strided;
  if (strided == nullptr || given.column_count > abi::Strided::max_columns) return;

  strided_ = {given.context, {}};
  for (std::size_t k = 0; k < given.column_count; ++k) {
    const Column& column = given.columns[k];
    strided_.columns[k] = {column.data, column.varies() ? column.element_size : 0};
    if (column.access == Column::write && given.count != 0)
      std::memset(column.data, 0, given.count * column.element_size);
  }
  loop = {given.count, strided, &strided_};
}

}  // namespace ferry::runtime

void ferry_register_precompiled(const ferry::abi::Precompiled* object) {
  const ferry::runtime::InsideRuntime inside;
  ferry::runtime::Objects::instance().add(*object);
}

void ferry_unregister_precompiled(const ferry::abi::Precompiled* object) {
  const ferry::runtime::InsideRuntime inside;
  ferry::runtime::Objects::instance().remove(*object);
}
