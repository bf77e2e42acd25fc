#include "compiler/item/thread_writes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/item/argument_words.hpp"
#include "compiler/library/calls.hpp"
#include "compiler/unit/symbol_facts.hpp"

namespace ferry::compiler {
namespace {

/// What a pointer points to.
enum Target : std::uint8_t {
  variable,  // the thread variable
  owned,     // memory that it leads to
  holder     // a local that holds a pointer to either
};

/// Whether the value is the item's index, scaled and shifted.
bool follows_index(const Job& job, const llvm::Value* value, int depth = 12) {
  if (value == job.item->getArg(0)) return true;
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (instruction == nullptr || depth == 0) return false;
  const auto follows = [&](const llvm::Value* operand) { return follows_index(job, operand, depth - 1); };
  switch (instruction->getOpcode()) {
    case llvm::Instruction::Shl: return follows(instruction->getOperand(0));
    case llvm::Instruction::AShr:  // with a shift to the left, this is how an int is widened
      return llvm::isa<llvm::ShlOperator>(instruction->getOperand(0)) && follows(instruction->getOperand(0));
    case llvm::Instruction::And: {
      const auto* mask = llvm::dyn_cast<llvm::ConstantInt>(instruction->getOperand(1));
      return mask != nullptr && mask->getValue().countr_one() >= 31 && follows(instruction->getOperand(0));
    }
    case llvm::Instruction::Add:
    case llvm::Instruction::Sub:
    case llvm::Instruction::Mul:
    case llvm::Instruction::SExt:
    case llvm::Instruction::ZExt:
    case llvm::Instruction::Trunc:
    case llvm::Instruction::GetElementPtr: return llvm::any_of(instruction->operand_values(), follows);
    default: return false;
  }
}

/// Follows the pointers that come from one variable, in no order.
class Search {
 public:
  explicit Search(const Job& job) : job_(job) {}

  void add(const llvm::Value* pointer, Target target) {
    if (seen_.insert({pointer, target}).second) pending_.emplace_back(pointer, target);
  }

  const llvm::Instruction* find_write() {
    while (!pending_.empty()) {
      const auto [pointer, target] = pending_.back();
      pending_.pop_back();
      for (const llvm::Use& use : pointer->uses()) {
        if (may_write(use, target)) return llvm::cast<llvm::Instruction>(use.getUser());
      }
    }
    return nullptr;
  }

 private:
  bool is_conflict(const llvm::Value* address, Target target) const {
    return target == variable || (target == owned && !follows_index(job_, address));
  }

  /// False unless the place is a local.
  bool add_holder(const llvm::Value* place) {
    const llvm::Value* object = llvm::getUnderlyingObject(place, 0);
    if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(object)) {
      if (!filled_.insert(parameter).second) return true;
      return llvm::all_of(parameter->getParent()->users(), [&](const llvm::User* user) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
        return call != nullptr && call->getCalledFunction() == parameter->getParent() &&
               add_holder(call->getArgOperand(parameter->getArgNo()));
      });
    }
    if (llvm::isa<llvm::AllocaInst>(object)) add(object, holder);
    return llvm::isa<llvm::AllocaInst>(object);
  }

  bool may_write_in_call(const llvm::CallBase& call, const llvm::Use& use, Target target) {
    if (!call.isArgOperand(&use) || call.doesNotReturn() || is_hint(call)) return false;
    const unsigned index = call.getArgOperandNo(&use);
    const llvm::Function* callee = call.getCalledFunction();
    if (llvm::isa<llvm::MemIntrinsic>(call)) {
      if (index == 1) add_holder(call.getArgOperand(0));
      return index == 0 && is_conflict(use, target);
    }
    if (callee != nullptr && !callee->isDeclaration() && index < callee->arg_size()) {
      add(callee->getArg(index), call.isByValArgument(index) ? holder : target);
      return false;
    }
    if (holds_pointers(call.getType()) && !call.returnDoesNotAlias()) add(&call, target);
    const llvm::StringRef name = library_callee(call);
    const bool only_reads = call.onlyReadsMemory() || call.onlyReadsMemory(index) || is_report(call) ||
                            call.isLifetimeStartOrEnd() || name.starts_with("llvm.threadlocal.") ||
                            name.starts_with("ferry_note_") || name == "__dynamic_cast";
    return !only_reads;
  }

  bool may_write(const llvm::Use& use, Target target) {
    const llvm::User* user = use.getUser();
    if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user)) return may_write_in_call(*call, use, target);
    if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(user)) {
      if (use.getOperandNo() == 0) return !add_holder(store->getPointerOperand());
      return !store->isAtomic() && is_conflict(use, target);
    }
    if (const auto* exit = llvm::dyn_cast<llvm::ReturnInst>(user)) {
      for (const llvm::User* call : exit->getFunction()->users()) add(call, target);
    } else if (llvm::isa<llvm::LoadInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(user)) {
      if (holds_pointers(user->getType())) add(user, owned);
    } else if (llvm::isa<llvm::PtrToIntOperator>(user)) {
      follow_number(*user, target, 4);
    } else if (holds_pointers(user->getType())) {
      add(user, target);
    }
    return false;
  }

  /// As when code aligns a pointer.
  void follow_number(const llvm::Value& number, Target target, int depth) {
    for (const llvm::User* user : number.users()) {
      if (llvm::Operator::getOpcode(user) == llvm::Instruction::IntToPtr) {
        add(user, target);
      } else if (depth > 0 && llvm::isa<llvm::BinaryOperator, llvm::PHINode, llvm::SelectInst>(user)) {
        follow_number(*user, target, depth - 1);
      }
    }
  }

  const Job& job_;
  std::set<const llvm::Argument*> filled_;
  std::set<std::pair<const llvm::Value*, Target>> seen_;
  std::vector<std::pair<const llvm::Value*, Target>> pending_;
};

/// The kernel's arguments that the host loads from the variable, or through it.
std::set<std::uint32_t> words_from(const Job& job, const ThreadVariable& known) {
  std::set<std::uint32_t> words;
  for (const auto [index, step] : llvm::enumerate(job.kernel.recipe.steps)) {
    const auto is_from_it = [&](const abi::Term& term) {
      return term.factor == 1 && words.contains(term.word);
    };
    if (step.address.symbol == known.copy() || llvm::any_of(step.address.terms, is_from_it))
      words.insert(first_step_word(job) + index);
  }
  return words;
}

}  // namespace

ThreadWrites find_thread_writes(const Job& job) {
  ThreadWrites writes;
  for (const auto& [address, known] : job.importer.threads().all()) {
    if (is_once_variable(known.source_name)) continue;
    Search search(job);
    if (const llvm::GlobalVariable* global = job.module.getNamedGlobal(known.name))
      search.add(global, variable);
    if (const std::set<std::uint32_t> words = words_from(job, known); !words.empty()) {
      for (const llvm::Instruction& instruction : llvm::instructions(*job.item)) {
        const std::optional<std::uint32_t> word = as_word(instruction);
        if (word && words.contains(*word) && instruction.getType()->isPointerTy())
          search.add(&instruction, owned);
      }
    }
    if (const llvm::Instruction* write = search.find_write()) writes[address] = write;
  }
  return writes;
}

bool is_used(const Job& job, const ThreadVariable& variable) {
  return job.module.getNamedGlobal(variable.name) != nullptr || variable.is_set ||
         !words_from(job, variable).empty();
}

}  // namespace ferry::compiler
