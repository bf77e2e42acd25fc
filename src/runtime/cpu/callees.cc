#include "runtime/cpu/callees.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "base/float_environment.hpp"
#include "base/threads/entry.hpp"
#include "interface/callee.hpp"
#include "interface/strict.hpp"
#include "runtime/code/archive.hpp"
#include "runtime/code/library.hpp"
#include "runtime/code/registry.hpp"
#include "runtime/kernels/kernel_choice.hpp"

namespace ferry::runtime {
namespace {

constexpr unsigned index_bits = 12;
constexpr unsigned max_probes = 8;
constexpr auto patience_with_linker = std::chrono::seconds(2);

struct Callee {
  Address address = 0;
  std::atomic<Address> code = 0;
  std::atomic<std::uint64_t> generation = 0;  // of the registry, when `code` was last known to be right
  std::optional<abi::SymbolId> symbol;
  std::shared_ptr<Kernel> kernel;
  std::unique_ptr<Library> library;
};

/// Is read without a lock. It finds most callees, and none ever leaves it.
std::array<std::atomic<const Callee*>, (1 << index_bits) + max_probes> quick_index;

thread_local bool is_launching = false;

std::size_t first_slot(Address address) { return address * 0x9e3779b97f4a7c15 >> (64 - index_bits); }

/// The dynamic linker's lock cannot be tried, so another thread waits for it.
bool can_use_dynamic_linker() {
  static auto& attempt = *new std::future<void>;
  if (is_launching) return true;
  if (attempt.valid() && attempt.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
  std::packaged_task<void()> task([] {
    Dl_info ignored;
    dladdr(&quick_index, &ignored);
  });
  std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();
  attempt = std::move(done);
  return attempt.wait_for(patience_with_linker) == std::future_status::ready;
}

std::shared_ptr<Kernel> obtain_kernel(const abi::SymbolId& symbol) {
  const abi::Hash key = cache_key(std::string("callee"), symbol);
  if (std::optional<abi::Kernel> cached = load_entry<abi::Kernel>(key)) {
    if (std::shared_ptr<Kernel> kernel = Kernel::resolve(std::move(*cached))) return kernel;
  }
  abi::KernelRequest request = abi::request_for_callee(symbol);
  dump_stages(request, key);
  abi::Kernel compiled = run_compiler(request, Registry::instance());
  if (!compiled.x86.empty()) compiled.x86 = Linker().link(compiled.x86);
  store_entry(key, compiled);
  return Kernel::resolve(std::move(compiled));
}

void refresh(Callee& callee) {
  const std::optional<abi::SymbolId> symbol = Registry::instance().symbol_at(callee.address);
  if (symbol == callee.symbol && callee.kernel && callee.kernel->is_current()) return;
  callee.code = callee.address;
  callee.symbol = symbol;
  callee.kernel = nullptr;
  // A symbol that has only a name is in no unit, and so has no IR.
  std::shared_ptr<Kernel> kernel = symbol && symbol->name.empty() ? obtain_kernel(*symbol) : nullptr;
  if (kernel && !kernel->compiled().x86.empty()) {
    callee.library = std::make_unique<Library>(kernel->compiled().x86);
    std::ranges::copy(kernel->places(), static_cast<Address*>(callee.library->symbol(abi::places_name)));
    callee.code = reinterpret_cast<Address>(callee.library->symbol(abi::kernel_name));
  }
  callee.kernel = std::move(kernel);
}

Address find_slowly(Address address, std::uint64_t generation) {
  static std::mutex mutex;
  static auto& callees = *new std::map<Address, Callee>;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = callees.try_emplace(address);
  Callee& callee = entry->second;
  if (is_new) {
    callee.address = callee.code = address;
    auto* first = &quick_index[first_slot(address)];
    if (auto* free = std::find(first, first + max_probes, nullptr); free != first + max_probes)
      *free = &callee;
  }
  if (callee.generation == generation) return callee.code;
  try {
    if (!can_use_dynamic_linker()) return address;
    refresh(callee);
  } catch (const Error& error) {
    // With no compiler, the host's code is all that there is.
    if (error.cause() == Cause::internal && abi::is_strict())
      std::terminate();  // kernels expect no exception
  } catch (const std::exception&) {
    return address;
  }
  callee.generation = generation;
  return callee.code;
}

}  // namespace

LaunchingThread::LaunchingThread() { is_launching = true; }
LaunchingThread::~LaunchingThread() { is_launching = false; }

}  // namespace ferry::runtime

extern "C" ferry::abi::Address ferry_find_callee(ferry::abi::Address address) noexcept {
  using namespace ferry::runtime;
  static const Registry& registry = Registry::instance();
  const std::uint64_t generation = registry.generation();
  for (unsigned probe = 0; probe < max_probes; ++probe) {
    const Callee* callee = quick_index[first_slot(address) + probe];
    if (callee != nullptr && callee->address == address && callee->generation == generation)
      return callee->code;
  }
  const InsideRuntime inside;
  const DefaultEnvironment environment;
  return find_slowly(address, generation);
}
