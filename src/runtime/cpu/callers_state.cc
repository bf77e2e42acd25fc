#include "runtime/cpu/callers_state.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <set>
#include <span>
#include <thread>
#include <utility>

#include "base/process/loaded_objects.hpp"
#include "runtime/code/registry.hpp"

namespace ferry::runtime {
namespace {

using abi::SymbolFacts;

/// Copying more for each piece of a loop would cost more than threads gain.
constexpr std::uint64_t largest_copied = 64 << 10;
constexpr const char* thread_number_name = "omp_get_thread_num";

thread_local bool is_free_of_threads = false;

struct Variable {
  abi::ThreadAccessor accessor;
  SymbolFacts facts;

  bool is_copied() const { return (facts.flags & SymbolFacts::plain) != 0 && facts.size <= largest_copied; }
  std::span<char> bytes() const { return {static_cast<char*>(accessor(false)), facts.size}; }
};

/// What the units of the process list.
struct Listed {
  std::uint64_t generation = 0;
  std::vector<Variable> all;
  std::vector<Variable> exposed;      // and not scratch
  std::set<std::uint32_t> contested;  // names that several units list
  bool asks_thread_number = false;
};

std::shared_ptr<const Listed> list_variables() {
  auto listed = std::make_shared<Listed>(Registry::instance().generation());
  std::set<std::uint32_t> names;
  Registry::instance().for_each_unit([&](const abi::Unit& unit) {
    for (std::uint32_t index = 0; index < unit.symbol_count && facts_in(unit, 0) != nullptr; ++index) {
      const SymbolFacts& facts = *facts_in(unit, index);
      if (unit.kinds[index] != abi::SymbolKind::thread_variable) {
        listed->asks_thread_number |= (facts.flags & SymbolFacts::exposed) != 0;
        continue;
      }
      listed->all.push_back({reinterpret_cast<abi::ThreadAccessor>(unit.addresses[index]), facts});
      if (facts.name != 0 && !names.insert(facts.name).second) listed->contested.insert(facts.name);
    }
  });
  for (const Variable& variable : listed->all) {
    const std::uint32_t flags = variable.facts.flags;
    const bool is_scratch =
        (flags & SymbolFacts::scratch) != 0 && !listed->contested.contains(variable.facts.name);
    if (!is_scratch && (flags & SymbolFacts::exposed) != 0 && (flags & SymbolFacts::constant) == 0)
      listed->exposed.push_back(variable);
  }
  return listed;
}

std::shared_ptr<const Listed> listed_variables() {
  static auto& latest = *new std::atomic<std::shared_ptr<const Listed>>;
  std::shared_ptr<const Listed> listed = latest;
  if (!listed || listed->generation != Registry::instance().generation()) latest = listed = list_variables();
  return listed;
}

/// The program cannot have set their thread variables itself.
bool is_system_library(std::string_view path) {
  return path.starts_with("/lib") || path.starts_with("/usr/lib") ||
         path.find("/libferry") != std::string_view::npos || path.find("/libc.so") != std::string_view::npos;
}

bool blocks(Address function) {
  Dl_info found{};
  if (dladdr(reinterpret_cast<void*>(function), &found) == 0 || found.dli_sname == nullptr) return false;
  const std::string_view name = found.dli_sname;
  return name.find("wait") != std::string_view::npos || name.ends_with("yield") || name == "syscall";
}

/// This thread's copy of an object's thread variables.
struct Block {
  std::string_view name;
  const char* bytes;        // null until the thread uses them
  std::string_view preset;  // the rest start as zeros
  std::size_t size;
};

std::vector<Block> thread_blocks() {
  std::vector<Block> blocks;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* found) {
        for (const Elf64_Phdr& header : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          if (header.p_type != PT_TLS) continue;
          static_cast<std::vector<Block>*>(found)->push_back(
              {info->dlpi_name,
               static_cast<const char*>(info->dlpi_tls_data),
               {reinterpret_cast<const char*>(info->dlpi_addr + header.p_vaddr), header.p_filesz},
               header.p_memsz});
        }
        return 0;
      },
      &blocks);
  return blocks;
}

std::size_t offset_in(const Block& block, const Variable& variable) {
  return reinterpret_cast<Address>(variable.bytes().data()) - reinterpret_cast<Address>(block.bytes);
}

/// Whether this thread has changed a thread variable of the object that no unit lists. Nothing if it has
/// none.
std::optional<bool> has_set_unlisted(const link_map& object, const Listed& listed) {
  const std::vector<Block> blocks = thread_blocks();
  const auto block = std::ranges::find(blocks, std::string_view(object.l_name), &Block::name);
  if (block == blocks.end()) return std::nullopt;
  if (block->bytes == nullptr) return false;
  std::string initial(block->preset);
  initial.resize(block->size);
  for (const Variable& variable : listed.all) {
    if (const std::size_t offset = offset_in(*block, variable); offset < initial.size())
      std::memcpy(&initial[offset], block->bytes + offset,
                  std::min(variable.facts.size, initial.size() - offset));
  }
  return initial != std::string_view(block->bytes, initial.size());
}

/// A variable that is zero here is so on every thread, unless it starts as something else.
bool has_set_uncopied(const Listed& listed) {
  return std::ranges::any_of(listed.exposed, [](const Variable& variable) {
    if (variable.is_copied()) return false;
    return std::ranges::any_of(variable.bytes(), std::identity()) ||
           std::ranges::any_of(thread_blocks(), [&](const Block& block) {
             return offset_in(block, variable) < block.preset.size();
           });
  });
}

/// Of this thread's variables that are copied, end to end.
std::string read_values(const Listed& listed) {
  std::string values;
  for (const Variable& variable : listed.exposed) {
    if (variable.is_copied()) values.append(variable.bytes().data(), variable.facts.size);
  }
  return values;
}

void write_values(const Listed& listed, std::string_view values) {
  for (const Variable& variable : listed.exposed) {
    if (variable.is_copied()) values.remove_prefix(values.copy(variable.bytes().data(), variable.facts.size));
  }
}

/// The thread may belong to the program's own pool, so it gets its values back.
class Borrowed {
 public:
  Borrowed(const Listed& listed, std::string_view values) : listed_(listed), own_(read_values(listed)) {
    write_values(listed, values);
  }
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() { write_values(listed_, own_); }

 private:
  const Listed& listed_;
  std::string own_;
};

/// Runs the items before `end` on this thread, and takes them off the request.
void run_alone(LaunchRequest& rest, std::size_t end, const RunPiece& items,
               const CallersState::Share& share) {
  LaunchRequest part = rest;
  part.threads = 1;
  part.items.end = end;
  if (part.items.first < end) share(part, items);
  rest.items.first = end;
}

}  // namespace

FreeOfThreads::FreeOfThreads(bool is_so) : outer_(std::exchange(is_free_of_threads, is_so)) {}
FreeOfThreads::~FreeOfThreads() { is_free_of_threads = outer_; }

CallersState::CallersState(Kernel& kernel, const Library& library) {
  if (const void* reason = library.symbol(abi::needs_caller_name))
    needs_caller_ = static_cast<const char*>(reason);
  // A kernel that an earlier ferry stored does not say.
  const auto* unseen = static_cast<const abi::Unseen*>(library.symbol(abi::unseen_name));
  unseen_ = unseen != nullptr ? *unseen : abi::Unseen::through_pointers;
  const Registry& registry = Registry::instance();
  for (const abi::Place& place : kernel.compiled().recipe.places) {
    if (!place.symbol || (place.symbol->index & abi::callers_copy) != 0) continue;
    const SymbolFacts* facts = registry.facts_of(*place.symbol);
    if (facts == nullptr) continue;
    may_block_ |= (facts->flags & SymbolFacts::function) != 0 && blocks(registry.address_of(*place.symbol));
    if ((facts->flags & SymbolFacts::scratch) != 0 && facts->name != 0) scratch_names_.push_back(facts->name);
    if (unseen_ == abi::Unseen::by_name && (facts->flags & SymbolFacts::function) != 0 &&
        !registry.definition_of(*place.symbol)) {
      add_foreign(registry.address_of(*place.symbol));
    }
  }
}

CallersState::CallersState(detail::Body body) : unseen_(abi::Unseen::by_name) {
  add_foreign(reinterpret_cast<Address>(body));
}

void CallersState::add_foreign(Address code) {
  const link_map* object = object_at(code);
  if (object == nullptr || is_system_library(object->l_name) || std::ranges::count(foreign_, object) != 0)
    return;
  foreign_.push_back(object);
  if (needs_caller_.empty() && imports(*object, thread_number_name))
    needs_caller_ = "the loop calls code without IR, which may call omp_get_thread_num";
}

bool CallersState::is_idle() const {
  if (!needs_caller_.empty() || !scratch_names_.empty() || !foreign_.empty()) return false;
  if (unseen_ == abi::Unseen::never || (is_free_of_threads && !ferry_inside_item())) return true;
  const std::shared_ptr<const Listed> listed = listed_variables();
  return listed->exposed.empty() && !listed->asks_thread_number;
}

void CallersState::run(const LaunchRequest& request, Report& report, const RunPiece& items,
                       const Share& share) const {
  if (is_idle()) return share(request, items);
  LaunchRequest rest = request;
  const auto finish_alone = [&](const std::string& reason) {
    run_alone(rest, rest.items.end, items, share);
    report.note = "running on the calling thread alone: " + reason;
  };
  if (!needs_caller_.empty()) return finish_alone(needs_caller_);
  const std::shared_ptr<const Listed> listed = listed_variables();
  if (std::ranges::any_of(scratch_names_,
                          [&](std::uint32_t name) { return listed->contested.contains(name); }))
    return finish_alone("the loop writes a thread_local variable that several files name");
  if (unseen_ == abi::Unseen::never) return share(rest, items);
  if (listed->asks_thread_number)
    return finish_alone("the loop calls code that ferry cannot see, which may call omp_get_thread_num");

  bool has_unlisted = false;
  const auto has_set_others = [&] {
    return has_set_uncopied(*listed) || std::ranges::any_of(foreign_, [&](const link_map* object) {
             const std::optional<bool> has_set = has_set_unlisted(*object, *listed);
             has_unlisted |= has_set.has_value();
             return has_set.value_or(false);
           });
  };
  const std::string in_use =
      "the loop calls code that ferry cannot see, and this thread has set thread_local variables";
  if (has_set_others()) return finish_alone(in_use);
  if (listed->exposed.empty() && !has_unlisted) return share(rest, items);

  const std::string values = read_values(*listed);
  run_alone(rest, rest.items.first + 1, items, share);
  if (has_set_others() || read_values(*listed) != values) return finish_alone(in_use);
  if (rest.items.first == rest.items.end) return;
  if (values.empty()) return share(rest, items);

  std::atomic<bool> has_changed = false;
  share(rest, [&, caller = std::this_thread::get_id()](std::size_t begin, std::size_t end) {
    std::optional<Borrowed> borrowed;
    if (std::this_thread::get_id() != caller) borrowed.emplace(*listed, values);
    items(begin, end);
    if (borrowed && read_values(*listed) != values) has_changed = true;
  });
  if (has_changed) {
    throw Error(
        Cause::code,
        "an item changed a thread_local variable on another thread, in code that ferry cannot see, and "
        "the change is lost; make the variable atomic and shared, or run the loop with threads = 1");
  }
}

}  // namespace ferry::runtime
