#include "compiler/openmp/facts.hpp"

#include <deque>
#include <set>

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/ir/source_lines.hpp"
#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/writes.hpp"
#include "compiler/openmp/serial.hpp"
#include "compiler/openmp/sharing/dependence.hpp"
#include "format/openmp.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Instruction;
namespace mark = abi::openmp::mark;
namespace pattern = llvm::PatternMatch;

bool starts_with_any(llvm::StringRef name, std::initializer_list<const char*> prefixes) {
  return llvm::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

std::string hazard_of_construct(llvm::StringRef name) {
  if (starts_with_any(name, {"ordered", "end_ordered", "doacross", "dispatch_fini"})) return "is `ordered`";
  if (name.contains("task")) return "makes or awaits tasks";
  return name.contains("cancel") ? "has `cancel`"
                                 : "has a construct that needs its thread (" + name.str() + ")";
}

std::string hazard_of_call(llvm::StringRef name) {
  if (name == "omp_get_thread_num") return "asks for its thread's number";
  // Whichever thread asks, these give the same answer.
  const bool is_any_threads =
      name.ends_with("_lock") ||
      starts_with_any(name, {"omp_get_wti", "omp_get_num_procs", "omp_is_initial_device",
                             "omp_get_num_devices", "omp_get_initial_device"});
  if (name.starts_with("omp_") && (!is_any_threads || name.contains("nest"))) return "calls " + name.str();
  if (starts_with_any(name, {"pthread_self", "pthread_getspecific", "pthread_setspecific", "thrd_current",
                             "tss_", "gettid", "sched_getcpu", "sched_setaffinity", "syscall"}))
    return "calls " + name.str() + ", which depends on its thread";
  if (starts_with_any(name, {"pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait",
                             "pthread_barrier_wait", "cnd_wait", "cnd_timedwait", "sem_wait", "sem_timedwait",
                             "sem_clockwait", "_ZNSt18condition_variable4wait", "_ZNSt28__atomic_futex"}))
    return "waits, perhaps for another iteration";
  return "";
}

std::string hazard_of(const Instruction& instruction) {
  for (const llvm::Value* operand : instruction.operand_values()) {
    const auto* variable = llvm::dyn_cast<llvm::GlobalValue>(operand);
    if (variable != nullptr && variable->isThreadLocal() && !variable->getName().contains("__once_call"))
      return "uses " + llvm::demangle(variable->getName()) + ", of which each thread has its own";
  }
  const llvm::StringRef construct = construct_of(&instruction);
  if (construct.empty()) return hazard_of_call(callee_name(&instruction));
  return has_serial_form(construct) ? "" : hazard_of_construct(construct);
}

/// Whether a loop around the instruction could be waiting for another thread.
bool observes(const Instruction& instruction) {
  if (instruction.getFunction()->getName().contains("_Sp_counted")) return false;  // shared_ptr's counts
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    // Not the test of a static's guard, nor the first guess of `omp atomic`.
    const auto is_guess = [](const llvm::User* user) {
      return llvm::isa<llvm::PHINode>(user) &&
             llvm::any_of(user->users(), llvm::IsaPred<llvm::AtomicCmpXchgInst>);
    };
    return !load->isSimple() && !load->getPointerOperand()->getName().starts_with("_ZGV") &&
           llvm::none_of(load->users(), is_guess);
  }
  if (const auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction))
    return !llvm::isa<llvm::PHINode>(swap->getCompareOperand());
  if (const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    const bool counts = update->getOperation() == llvm::AtomicRMWInst::Add ||
                        update->getOperation() == llvm::AtomicRMWInst::Sub;
    return !update->use_empty() && (!counts || match(update->getValOperand(), pattern::m_Zero()));
  }
  return llvm::isa<llvm::FenceInst>(instruction) ||
         starts_with_any(
             callee_name(&instruction),
             {"__kmpc_flush", "__kmpc_critical", "omp_set_lock", "omp_test_lock", "pthread_mutex_lock",
              "pthread_mutex_trylock", "pthread_rwlock_", "pthread_spin_", "mtx_", "sem_", "__atomic_load",
              "sched_yield", "thrd_yield", "usleep", "nanosleep", "sleep"});
}

bool is_step_from(llvm::Value* next, const auto& is_old) {
  const auto* step = llvm::dyn_cast<Instruction>(next);
  return step != nullptr && is_old(step->getOperand(0)) &&
         llvm::is_contained<unsigned>({Instruction::Add, Instruction::Sub, Instruction::GetElementPtr},
                                      step->getOpcode());
}

/// The variable may be a value, or still in memory.
bool is_counter(llvm::Value* value, const llvm::Loop& loop, const llvm::DominatorTree& dominators) {
  while (auto* cast = llvm::dyn_cast<llvm::CastInst>(value)) value = cast->getOperand(0);
  llvm::BasicBlock* latch = loop.getLoopLatch();
  if (latch == nullptr) return false;
  if (auto* phi = llvm::dyn_cast<llvm::PHINode>(value)) {
    return phi->getParent() == loop.getHeader() &&
           llvm::isa<llvm::BinaryOperator, llvm::GetElementPtrInst>(phi->getIncomingValueForBlock(latch)) &&
           is_step_from(phi->getIncomingValueForBlock(latch), [&](llvm::Value* old) { return old == phi; });
  }
  auto* variable = llvm::dyn_cast_or_null<llvm::AllocaInst>(llvm::getLoadStorePointerOperand(value));
  return variable != nullptr && llvm::any_of(variable->users(), [&](llvm::User* user) {
           auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
           return store != nullptr && loop.contains(store) &&
                  dominators.dominates(store->getParent(), latch) &&
                  llvm::isa<llvm::BinaryOperator, llvm::GetElementPtrInst>(store->getValueOperand()) &&
                  is_step_from(store->getValueOperand(), [&](llvm::Value* old) {
                    return llvm::getLoadStorePointerOperand(old) == variable;
                  });
         });
}

bool is_counted(const llvm::Loop& loop, const llvm::DominatorTree& dominators) {
  llvm::SmallVector<llvm::BasicBlock*> exits;
  loop.getExitingBlocks(exits);
  return llvm::any_of(exits, [&](llvm::BasicBlock* block) {
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(block->getTerminator());
    auto* test = branch != nullptr ? llvm::dyn_cast<Instruction>(branch->getCondition()) : nullptr;
    // Iterators are compared by a call of operator!= or operator==.
    if (test != nullptr && callee_name(test).starts_with("_ZN") && callee_name(test).contains("iterator"))
      return true;
    return test != nullptr && llvm::isa<llvm::ICmpInst>(test) &&
           llvm::any_of(test->operand_values(),
                        [&](llvm::Value* side) { return is_counter(side, loop, dominators); });
  });
}

/// A parameter may lead to the item's own memory, and a template's does more often than not.
bool updates_by_range(llvm::Function& function, Writes& writes) {
  const auto is_shared = [&](llvm::StoreInst& store) {
    return llvm::any_of(writes.by(store), [](const Write& write) {
      return !llvm::isa_and_nonnull<llvm::AllocaInst, llvm::Argument>(write.object);
    });
  };
  return !function.hasLinkOnceLinkage() && !function.getName().starts_with("ferry.") &&
         llvm::any_of(function.args(), [&](const llvm::Argument& parameter) {
           return parameter.getType()->isIntegerTy() &&
                  find_update_by_quotient(function, parameter, is_shared) != nullptr;
         });
}

class Writer {
 public:
  /// A line that holds if the others do.
  void add_restraint(const std::string& name, const std::set<std::string>& conditions, bool is_local) {
    Line& line = lines_[number_of(name)];
    line.marks = is_local ? std::string{mark::defined, mark::local} : std::string{mark::defined};
    for (const std::string& condition : conditions) line.callees.insert({number_of(condition), false});
  }

  void add_restraints(llvm::Function& function, const std::set<Write>& writes) {
    const auto add = [&](const llvm::Argument* parameter) {
      std::set<std::string> conditions;
      for (const Write& write : writes) {
        if (write.object == parameter) conditions.insert(write.unless);
      }
      if (!conditions.contains(""))
        add_restraint(name_of_restraint(function, parameter != nullptr ? std::optional(parameter->getArgNo())
                                                                       : std::nullopt),
                      conditions, false);
    };
    if (writes.contains({nullptr})) return;
    add(nullptr);
    for (const llvm::Argument& parameter : function.args()) {
      if (parameter.getType()->isPointerTy()) add(&parameter);
    }
  }

  std::string write(llvm::Module& module, Writes& writes) {
    for (llvm::Function& function : module) {
      if (!function.isDeclarationForLinker()) describe(function, writes);
      if (!is_outlined(function) && !function.getName().contains(".omp.reduction") &&
          function.hasAddressTaken(nullptr, true, true, true)) {
        const std::size_t target = number_of(function);
        lines_[number_of(*function.getFunctionType())].callees.insert({target, false});
      }
    }
    for (llvm::GlobalAlias& alias : module.aliases()) {
      if (auto* function = llvm::dyn_cast_or_null<llvm::Function>(alias.getAliaseeObject())) {
        const std::size_t target = number_of(*function);
        lines_[number_of(alias)].callees.insert({target, false});
      }
    }
    std::string text;
    for (const Line& line : lines_) {
      text += line.marks + '\t' + printable(line.name) + '\t' + printable(line.hazard) + '\t';
      for (const auto& [callee, is_repeated] : line.callees)
        text += std::to_string(callee) + (is_repeated ? mark::repeated : ' ');
      text += '\n';
    }
    return text;
  }

 private:
  struct Line {
    std::string name, marks, hazard;
    std::set<std::pair<std::size_t, bool>> callees;
  };

  static std::string printable(std::string text) {
    std::ranges::replace_if(text, [](char letter) { return letter == '\t' || letter == '\n'; }, ' ');
    return text;
  }

  std::size_t number_of(const void* key, const auto& make_line) {
    const auto [known, is_new] = numbers_.try_emplace(key, lines_.size());
    if (is_new) lines_.push_back(make_line());
    return known->second;
  }
  std::size_t number_of(const llvm::GlobalValue& function) {
    return number_of(&function, [&] {
      Line line{function.getName().ltrim('\1').str()};
      if (!function.isDeclarationForLinker()) line.marks += mark::defined;
      if (function.hasLocalLinkage()) line.marks += mark::local;
      line.hazard = hazard_of_call(line.name);  // for a call through a pointer
      if (!line.hazard.empty()) line.hazard = "an iteration " + line.hazard;
      return line;
    });
  }
  std::size_t number_of(const std::string& name) {
    return number_of(&*names_.insert(name).first, [&] { return Line{name}; });
  }
  std::size_t number_of(const llvm::FunctionType& type) {
    return number_of(&type, [&] {
      Line line{"", {mark::defined}};
      llvm::raw_string_ostream(line.name) << type;
      return line;
    });
  }

  void describe(llvm::Function& function, Writes& writes) {
    Line& line = lines_[number_of(function)];
    if (updates_by_range(function, writes)) line.marks += mark::by_range;
    if (llvm::any_of(llvm::instructions(function), llvm::IsaPred<llvm::AtomicRMWInst>))
      line.marks += mark::updates;
    const llvm::DominatorTree dominators(function);
    const llvm::LoopInfo loops(dominators);
    llvm::SmallPtrSet<const llvm::Loop*, 8> open_ended;
    for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
      if (open_ended.contains(loop->getParentLoop()) || !is_counted(*loop, dominators))
        open_ended.insert(loop);
    }
    for (Instruction& instruction : llvm::instructions(function)) {
      const bool is_repeated = open_ended.contains(loops.getLoopFor(instruction.getParent()));
      std::string hazard = hazard_of(instruction);
      if (observes(instruction)) {
        if (!llvm::is_contained(line.marks, mark::observes)) line.marks += mark::observes;
        if (is_repeated) hazard = "may wait for another iteration";
      }
      if (line.hazard.empty() && !hazard.empty()) {
        const std::string place = source_line(instruction);
        line.hazard = "an iteration " + hazard + (place.empty() ? "" : ", at " + place);
      }
      if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) note_callees(*call, line, is_repeated);
    }
  }

  void note_callees(llvm::CallBase& call, Line& line, bool is_repeated) {
    if (llvm::isa<llvm::IntrinsicInst>(call)) return;
    if (call.isIndirectCall()) line.callees.insert({number_of(*call.getFunctionType()), is_repeated});
    // A function that is passed on, as to qsort or to a region, counts as called.
    for (llvm::Value* operand : call.operand_values()) {
      if (llvm::isa<llvm::Function, llvm::GlobalIFunc>(operand->stripPointerCastsAndAliases()))
        line.callees.insert(
            {number_of(*llvm::cast<llvm::GlobalValue>(operand->stripPointerCastsAndAliases())), is_repeated});
    }
  }

  std::deque<Line> lines_;
  std::set<std::string> names_;  // of restraints
  llvm::DenseMap<const void*, std::size_t> numbers_;
};

}  // namespace

std::string write_facts(llvm::Module& module, const std::map<std::string, std::set<std::string>>& restraints,
                        llvm::FunctionAnalysisManager& analyses) {
  Writer writer;
  Writes writes(analyses);
  for (const auto& [name, conditions] : restraints) writer.add_restraint(name, conditions, true);
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && function.hasExternalLinkage() && !function.isInterposable())
      writer.add_restraints(function, writes.within(function));
  }
  return writer.write(module, writes);
}

}  // namespace ferry::compiler::openmp
