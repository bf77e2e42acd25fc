#include "runtime/kernels/kernel_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/settings.hpp"
#include "base/stopwatch.hpp"
#include "interface/strict.hpp"
#include "runtime/code/archive.hpp"
#include "runtime/code/linker.hpp"
#include "runtime/code/registry.hpp"
#include "runtime/code/toolchain.hpp"
#include "runtime/kernels/precompiled.hpp"

namespace ferry::runtime {

class KernelFamily {
 public:
  std::mutex mutex;
  abi::Hash key;
  std::vector<std::shared_ptr<Kernel>> kernels;  // the latest first
  std::vector<std::shared_ptr<Kernel>> twins;    // of those, for other threads; the latest last
};

namespace {

/// A loop that meets more shapes of object graph than this gets one general kernel for the rest.
constexpr std::size_t max_specialised = 16;
/// A list that keeps changing is better left a loop.
constexpr std::size_t max_unrolled = 3;
constexpr std::size_t max_cached = 2 * max_specialised;
constexpr std::size_t max_twins = 128;
constexpr std::ptrdiff_t max_with_premises = 3;
constexpr unsigned max_setbacks = 2;

/// The order in which kernels are tried. A general one fits every launch.
enum class Fit { with_premises, specialised, general };

Fit fit_of(const Kernel& kernel) {
  return !kernel.compiled().premises.empty()  ? Fit::with_premises
         : kernel.compiled().hints.specialise ? Fit::specialised
                                              : Fit::general;
}

std::optional<Intervals> try_premises(const abi::Kernel& draft, const std::vector<std::uint64_t>& words,
                                      std::uint64_t items) {
  std::optional<PremisesHeld> held = test_premises(draft, words, items, [&](const abi::Range& range) {
    return range.base.evaluate(words,
                               range.base.symbol ? Registry::instance().address_of(*range.base.symbol) : 0);
  });
  return held ? std::optional(std::move(held->extents)) : std::nullopt;
}

std::shared_ptr<KernelFamily> family_of(const abi::KernelRequest& request, DeviceName device) {
  using Shapes = std::vector<std::size_t>;
  using Identity = std::tuple<abi::SymbolId, abi::Target, int, Shapes>;
  static std::mutex mutex;
  static auto& families = *new std::map<Identity, std::shared_ptr<KernelFamily>>;

  Shapes shapes;
  for (const detail::Column& column : request.columns) {
    shapes.insert(shapes.end(),
                  {column.element_size, column.alignment, static_cast<std::size_t>(column.access)});
  }
  std::vector<std::shared_ptr<KernelFamily>> unloaded;  // destroyed outside the lock
  const std::scoped_lock lock(mutex);
  std::shared_ptr<KernelFamily>& family = families[{request.body, request.target, device.index, shapes}];
  if (!family) {
    family = std::make_shared<KernelFamily>();
    family->key = cache_key(std::string("kernels"), request.body, request.target, shapes);
    std::erase_if(families, [&](const auto& entry) {
      if (Registry::instance().unit(std::get<0>(entry.first).unit) == nullptr)
        unloaded.push_back(entry.second);
      return !unloaded.empty() && unloaded.back() == entry.second;
    });
  }
  return family;
}

bool same_code(const abi::Kernel& first, const abi::Kernel& second) {
  return first.x86 == second.x86 && first.gpu_code == second.gpu_code &&
         to_bytes(first.recipe) == to_bytes(second.recipe) &&
         to_bytes(first.premises) == to_bytes(second.premises);
}

/// A kernel that reads its caller's thread variables is loaded once for each thread that launches it.
void exchange_for_twin(KernelFamily& family, std::shared_ptr<Kernel>& kernel) {
  const auto twin = std::ranges::find_if(family.twins, [&](const auto& other) {
    return other->suits_this_thread() && other->is_current() &&
           same_code(other->compiled(), kernel->compiled());
  });
  if (twin != family.twins.end()) return kernel.swap(*twin);
  std::shared_ptr<Kernel> fresh = Kernel::resolve(kernel->compiled());
  if (!fresh) throw Error(Cause::code, "a library was unloaded while a loop still used its code");
  fresh->is_precompiled = kernel->is_precompiled;
  if (family.twins.size() == max_twins) family.twins.erase(family.twins.begin());
  family.twins.push_back(std::exchange(kernel, std::move(fresh)));
}

std::vector<abi::Kernel> cached_kernels(const KernelFamily& family) {
  return load_entry<std::vector<abi::Kernel>>(family.key).value_or(std::vector<abi::Kernel>());
}

void add_cached_kernels(KernelFamily& family) {
  for (abi::Kernel& cached : cached_kernels(family)) {
    if (std::ranges::any_of(family.kernels,
                            [&](const auto& known) { return same_code(known->compiled(), cached); })) {
      continue;
    }
    if (std::shared_ptr<Kernel> kernel = Kernel::resolve(std::move(cached)))
      family.kernels.push_back(std::move(kernel));
  }
}

void add_precompiled_kernels(KernelFamily& family, detail::Body body, abi::Target target) {
  std::erase_if(family.kernels, [](const auto& kernel) { return kernel->is_precompiled; });
  for (abi::Kernel& stored : precompiled_kernels(body, target)) {
    if (std::shared_ptr<Kernel> kernel = Kernel::resolve(std::move(stored))) {
      kernel->is_precompiled = true;
      family.kernels.push_back(std::move(kernel));
    }
  }
}

void update_cache(const KernelFamily& family, const abi::Kernel& added, const Kernel* replaced) {
  std::vector<abi::Kernel> kernels = cached_kernels(family);
  std::erase_if(kernels, [&](const abi::Kernel& cached) {
    return same_code(cached, added) || (replaced != nullptr && same_code(cached, replaced->compiled()));
  });
  kernels.insert(kernels.begin(), added);
  kernels.resize(std::min(kernels.size(), max_cached));
  store_entry(family.key, kernels);
}

}  // namespace

void dump_stages(abi::KernelRequest& request, abi::Hash family) {
  const std::optional<std::filesystem::path> root = dump_folder();
  if (!root) return;
  std::error_code problem;
  std::filesystem::path folder;
  for (int number = 1; !problem; ++number) {
    folder = *root / fmt::format("{:08x}-{}", family.low >> 32, number);
    if (std::filesystem::create_directories(folder, problem)) break;
  }
  if (problem)
    throw Error(Cause::environment, fmt::format("cannot make {}: {}", folder.string(), problem.message()));
  request.observe_stage = [folder](std::string_view name, std::string_view text) {
    write_file(folder / name, text);
  };
}

abi::KernelRequest request_for(const detail::Loop& loop, DeviceName device) {
  const Registry& registry = Registry::instance();
  const std::optional<abi::SymbolId> body = registry.definition_at(reinterpret_cast<Address>(loop.body));
  if (!body) {
    throw NeedsCpu(Cause::code,
                   registry.has_newer_unit()
                       ? "this program was built by a later version of ferry; rebuild it, or upgrade ferry"
                       : "ferry has no IR for this loop; build its file with `ferry c++` or `ferry cc`, "
                         "or load the function with ferry::load");
  }
  if (loop.column_count > abi::max_columns) {
    throw Error(Cause::usage, fmt::format("a loop can have at most {} inputs and outputs", abi::max_columns));
  }
  abi::KernelRequest request;
  request.target = device.kind == DeviceName::cpu        ? abi::Target::cpu
                   : device.kind == DeviceName::emulated ? abi::Target::emulated
                                                         : abi::Target::gpu;
  request.body = *body;
  request.context = reinterpret_cast<Address>(loop.context);
  request.items = std::max<std::size_t>(loop.count, 1);
  request.columns.assign(loop.columns, loop.columns + loop.column_count);
  return request;
}

bool has_kernel(const detail::Loop& loop, DeviceName device) {
  if (!Registry::instance().definition_at(reinterpret_cast<Address>(loop.body))) return false;
  const std::shared_ptr<KernelFamily> family = family_of(request_for(loop, device), device);
  const std::scoped_lock lock(family->mutex);
  return !family->kernels.empty();
}

abi::Kernel run_compiler(const abi::KernelRequest& request, const abi::Program& program) {
  abi::Kernel kernel;
  auto* compiler = static_cast<abi::Compiler*>(open_plugin("compiler"));
  run_compilation([&] { kernel = compiler->compile(request, program); });
  return kernel;
}

namespace {

/// Whatever keeps a GPU's kernel from being compiled, the CPU can still run the loop.
abi::Kernel compile_or_refuse(const abi::KernelRequest& request) {
  try {
    return run_compiler(request, Registry::instance());
  } catch (const NeedsCpu&) {
    throw;
  } catch (const Error& error) {
    const bool is_fault = error.cause() == Cause::internal;
    if (request.target == abi::Target::cpu || error.cause() == Cause::usage || (is_fault && abi::is_strict()))
      throw;
    throw NeedsCpu(error.cause(), fmt::format("{}\n  Run this loop on the cpu device.", error.what()));
  }
}

}  // namespace

KernelChoice::KernelChoice(const detail::Loop& loop, DeviceName device, Report& report, bool is_traced)
    : loop_(loop), report_(report), request_(request_for(loop, device)) {
  if (is_traced) request_.target = abi::Target::traced;
  allows_premises_ = !is_traced && loop.count != 0;
  family_ = family_of(request_, device);
  rebind();
  // Outside the family's lock, since this is the user's code.
  while (kernel_->initialise_thread_variables()) rebind();
}

bool KernelChoice::try_family() {
  std::erase_if(family_->kernels, [](const auto& kernel) { return !kernel->is_current(); });
  PageReader memory;
  for (const Fit fit : {Fit::with_premises, Fit::specialised, Fit::general}) {
    for (std::shared_ptr<Kernel>& kernel : family_->kernels) {
      if (fit_of(*kernel) != fit) continue;
      if (fit == Fit::with_premises && (!allows_premises_ || kernel->setbacks >= max_setbacks)) continue;
      if (!kernel->suits_this_thread()) exchange_for_twin(*family_, kernel);
      if (std::optional<Arguments> arguments = kernel->bind(loop_, memory)) {
        kernel_ = kernel;
        arguments_ = std::move(*arguments);
        return true;
      }
    }
  }
  return false;
}

void KernelChoice::rebind() {
  const std::scoped_lock lock(family_->mutex);
  kernel_ = nullptr;
  if (try_family()) return;
  add_cached_kernels(*family_);
  if (try_family()) return;
  add_precompiled_kernels(*family_, loop_.body, request_.target);
  if (try_family()) return;
  abi::Hints hints = family_->kernels.empty() ? abi::Hints() : family_->kernels.front()->compiled().hints;
  hints.specialise = family_->kernels.size() < max_specialised;
  compile(std::move(hints));
}

bool KernelChoice::drop_premises() {
  allows_premises_ = false;
  if (kernel_->compiled().premises.empty()) return false;
  ++kernel_->setbacks;
  rebind();
  while (kernel_->initialise_thread_variables()) rebind();
  return true;
}

void KernelChoice::recompile(abi::Hints hints) {
  replace(std::move(hints));
  while (kernel_->initialise_thread_variables()) rebind();
}

void KernelChoice::replace(abi::Hints hints) {
  const std::scoped_lock lock(family_->mutex);
  std::erase(family_->kernels, kernel_);
  if (try_general_precompiled()) return;
  if (kernel_->is_precompiled) require_compiler(hints);
  compile(std::move(hints));
}

/// It stands behind the specialised one of its object, so that neither needs a compiler.
bool KernelChoice::try_general_precompiled() {
  if (!kernel_->is_precompiled || !kernel_->compiled().hints.specialise) return false;
  const auto general = std::ranges::find_if(family_->kernels, [](const auto& kernel) {
    return kernel->is_precompiled && !kernel->compiled().hints.specialise;
  });
  if (general == family_->kernels.end()) return false;
  if (!(*general)->suits_this_thread()) exchange_for_twin(*family_, *general);
  PageReader memory;
  auto arguments = (*general)->bind(loop_, memory);
  if (!arguments) return false;
  kernel_ = *general;
  arguments_ = std::move(*arguments);
  return true;
}

void KernelChoice::thaw(const std::vector<Interval>& written) {
  constexpr std::size_t slow_to_compile = 256 << 10;
  const unsigned patience = kernel_->compiled().gpu_code.size() < slow_to_compile ? 4 : 2;
  for (const Interval& frozen : arguments_.frozen) {
    for (const auto [begin, end] : written) {
      for (Address at = std::max(frozen.begin, begin); at < std::min(frozen.end, end); ++at)
        request_.written.push_back(at);
    }
  }
  abi::Hints hints = kernel_->compiled().hints;
  hints.specialise = report_.compilations < patience;
  recompile(std::move(hints));
}

void KernelChoice::compile(abi::Hints hints) {
  const Stopwatch stopwatch;
  request_.hints = std::move(hints);
  // On the CPU, lanes already share the cost of each call.
  request_.unroll_lists = request_.target != abi::Target::cpu && family_->kernels.size() < max_unrolled;
  request_.try_premises = nullptr;
  const auto has_premises = [](const auto& kernel) { return fit_of(*kernel) == Fit::with_premises; };
  if (allows_premises_ && request_.hints.specialise &&
      std::ranges::count_if(family_->kernels, has_premises) < max_with_premises) {
    request_.try_premises = [items = request_.items](const abi::Kernel& draft, const auto& words) {
      return try_premises(draft, words, items);
    };
  }
  dump_stages(request_, family_->key);
  std::optional<Linker> linker;
  if (request_.target != abi::Target::gpu) linker.emplace();
  abi::Kernel compiled = compile_or_refuse(request_);
  if (linker) compiled.x86 = linker->link(compiled.x86);
  update_cache(*family_, compiled, kernel_.get());
  ++report_.compilations;
  report_.compile_seconds += stopwatch.seconds();

  kernel_ = Kernel::resolve(std::move(compiled));
  if (!kernel_) throw Error(Cause::code, "a library was unloaded while a loop still used its code");
  family_->kernels.insert(family_->kernels.begin(), kernel_);
  PageReader memory;
  if (std::optional<Arguments> arguments = kernel_->bind(loop_, memory)) {
    arguments_ = std::move(*arguments);
  } else {
    // Another thread has changed what the compiler saw. A general kernel assumes nothing.
    kernel_ = nullptr;
    request_.hints.specialise = false;
    compile(request_.hints);
  }
}

DeviceState& KernelChoice::device_state(const std::function<std::unique_ptr<DeviceState>()>& load) {
  const std::scoped_lock lock(family_->mutex);
  if (!kernel_->device_state) kernel_->device_state = load();
  return *kernel_->device_state;
}

}  // namespace ferry::runtime
