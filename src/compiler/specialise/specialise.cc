#include "compiler/specialise/specialise.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/ir/remainders.hpp"
#include "compiler/item/accesses.hpp"
#include "compiler/item/argument_words.hpp"
#include "compiler/item/assumptions.hpp"
#include "compiler/library/pinned_math.hpp"
#include "compiler/specialise/frozen_marks.hpp"
#include "compiler/specialise/short_lists.hpp"

namespace ferry::compiler {
namespace {

// Bounds on growth. Past them the kernel is still right, but keeps its loads and indirect calls.
constexpr int max_passes = 48;
constexpr unsigned max_size = 8000;             // instructions in the item
constexpr unsigned max_size_on_a_hunch = 2000;  // the same, for inlining with no known argument
constexpr unsigned small_function = 300;
constexpr std::uint64_t longest_noted_write = 256;
constexpr std::size_t max_depths = 4;  // at which one object is called, as a recursive std::function is

/// Ahead of time, ranges are judged as if each width or count were this.
constexpr std::uint64_t typical_number = 64;

constexpr const char* clean_up =
    "sroa,simplifycfg,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>";

template <class Kind>
std::vector<Kind*> all_of_kind(llvm::Function& function) {
  std::vector<Kind*> found;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* wanted = llvm::dyn_cast<Kind>(&instruction)) found.push_back(wanted);
  }
  return found;
}

void replace(llvm::Instruction& instruction, llvm::Value* value) {
  instruction.replaceAllUsesWith(value);
  instruction.eraseFromParent();
}

class Specialiser {
 public:
  explicit Specialiser(Job& job) : job_(job), recipe_(job.kernel.recipe) {}

  void simplify_module() {
    job_.importer.complete();
    assume_kernel(job_);
    // Coroutines become plain functions before anything inlines one or looks for indirect calls.
    run_passes(job_.module, job_.machine, "coro-cond(coro-early,cgscc(coro-split),coro-cleanup)");
    const auto simplify = [&] {
      run_passes(job_.module, job_.machine, "function(lower-expect,sroa,early-cse)");
      llvm::for_each(job_.module, restore_remainders);
      run_passes(job_.module, job_.machine,
                 std::string("function(") + clean_up + "),cgscc(inline,function(" + clean_up + "))");
      // Later inlining goes through pointers, where the host's __builtin_constant_p sees no constant.
      run_passes(job_.module, job_.machine, "function(lower-constant-intrinsics)");
    };
    job_.on_cpu() ? simplify_and_pin(job_.module, simplify) : simplify();
    job_.importer.prune({job_.item});
  }

  std::vector<FrozenLoad> run() {
    for (int pass = 0; pass < max_passes && job_.item->getInstructionCount() < 2 * max_size; ++pass) {
      note_written_places();
      bool changed = fold_static_guards();
      changed |= freeze_loads();
      changed |= fold_member_pointer_tests();
      imported_ = false;
      changed |= resolve_calls(pass);
      if (imported_) simplify_module();
      changed |= inline_calls();
      if (!changed && !(job_.request.unroll_lists && unroll_short_list(job_))) break;
      run_passes(*job_.item, job_.machine, std::string(clean_up) + ",gvn");
    }
    move_marks_to_writes(*job_.item);
    job_.importer.prune({job_.item});
    return std::move(frozen_);
  }

 private:
  /// The word that holds what is at the address, or nothing if the host cannot read it.
  std::optional<std::uint32_t> step_for(const abi::Expression& address, std::uint8_t size, bool frozen) {
    if (const auto known = steps_.find({address, size}); known != steps_.end()) return known->second;
    std::uint64_t value = 0;
    if (job_.words.size() == abi::max_words || !job_.program.read(evaluate(job_, address), &value, size)) {
      return std::nullopt;
    }
    recipe_.steps.push_back({address, size, frozen});
    job_.words.push_back(value);
    return steps_[{address, size}] = job_.words.size() - 1;
  }

  /// Returns the word's bits under the mask, and makes them a condition of the kernel.
  std::uint64_t guard_bits(std::uint32_t word, std::uint64_t mask) {
    const std::uint64_t bits = job_.words[word] & mask;
    add_guard(job_, {.value = {.terms = {{word}}}, .mask = mask, .expected = {.constant = bits}});
    return bits;
  }

  void note_written_places() {
    for (llvm::Function& function : job_.module) {
      for (llvm::Instruction& instruction : llvm::instructions(function)) {
        for (const Access& access : accesses_of(instruction)) {
          if (access.writes && (&function == job_.item || llvm::isa<llvm::Constant>(*access.pointer)))
            note_written(access);
        }
      }
    }
  }

  /// This only saves compiling twice, so it need not be complete.
  void note_written(const Access& access) {
    const auto address = decompose_uniform(job_, **access.pointer);
    const auto* size = llvm::dyn_cast<llvm::ConstantInt>(access.size);
    if (!address || size == nullptr) return;
    const abi::Address first = evaluate(job_, *address);
    for (std::uint64_t byte = 0; byte < size->getLimitedValue(longest_noted_write); ++byte)
      job_.written.insert(first + byte);
  }

  /// A static stays initialised once it is, so its initialiser can go. Until then the guard asks for a new
  /// kernel.
  bool fold_static_guards() {
    bool changed = false;
    for (llvm::GlobalVariable& variable : job_.module.globals()) {
      if (!job_.importer.source_name(variable).starts_with("_ZGV")) continue;
      const auto address = decompose_uniform(job_, variable);
      for (llvm::User* user : llvm::to_vector(variable.users())) {
        auto* load = llvm::dyn_cast<llvm::LoadInst>(user);
        if (!address || load == nullptr || !load->getType()->isIntegerTy(8)) continue;
        const std::optional<std::uint32_t> word = step_for(*address, 1, false);
        if (!word || guard_bits(*word, 1) == 0) continue;
        llvm::Function& function = *load->getFunction();
        replace(*load, llvm::ConstantInt::get(load->getType(), 1));
        run_passes(function, job_.machine, "instsimplify,simplifycfg");
        changed = true;
        break;  // simplifying may have erased other users
      }
    }
    return changed;
  }

  bool can_freeze(const llvm::LoadInst& load) const {
    llvm::Type* type = load.getType();
    if (!load.isSimple() || load.getPointerAddressSpace() != 0) return false;
    if (load.getPointerOperand()->getName() == "signgam") return false;  // each item gets its own
    if (type->isPointerTy() || type->isIntegerTy(64)) return true;
    // On the CPU a number costs as little to load from where it is, and would need a proof.
    return !job_.on_cpu() && (type->isDoubleTy() || type->isFloatTy() || type->isIntegerTy(32) ||
                              type->isIntegerTy(16) || type->isIntegerTy(8));
  }

  bool freeze_loads() {
    bool changed = false;
    const auto returning = returning_blocks(*job_.item);
    for (llvm::LoadInst* load : all_of_kind<llvm::LoadInst>(*job_.item)) {
      if (!returning.contains(load->getParent())) continue;
      const auto address =
          can_freeze(*load) ? decompose_uniform(job_, *load->getPointerOperand()) : std::nullopt;
      if (!address) continue;
      const std::uint8_t size = job_.module.getDataLayout().getTypeStoreSize(load->getType());
      const abi::Interval place{evaluate(job_, *address), evaluate(job_, *address) + size};
      if (const auto next = job_.written.lower_bound(place.begin);
          next != job_.written.end() && *next < place.end) {
        continue;
      }
      const std::optional<std::uint32_t> word = step_for(*address, size, true);
      if (!word) continue;
      if (job_.request.instructions != abi::InstructionSet::this_cpu && !load->getType()->isPointerTy())
        job_.words[*word] = typical_number;

      llvm::MDNode* type = load->getMetadata(llvm::LLVMContext::MD_tbaa);
      if (type != nullptr && type->isTBAAVtableAccess()) vtable_words_.insert(*word);
      const bool in_vtable = address->terms.size() == 1 && vtable_words_.contains(address->terms[0].word);
      frozen_.push_back({place, type, in_vtable || load->hasMetadata(llvm::LLVMContext::MD_invariant_load)});
      llvm::IRBuilder<> builder(&*job_.item->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      llvm::Value* value = read_word(builder, *word, load->getType());
      if (!frozen_.back().never_written) mark_frozen(*load, *llvm::cast<llvm::CallInst>(value));
      replace(*load, value);
      changed = true;
    }
    return changed;
  }

  /// The low bit of a pointer to a member function says whether it is virtual.
  bool fold_member_pointer_tests() {
    namespace pattern = llvm::PatternMatch;
    bool changed = false;
    for (llvm::Instruction* test : all_of_kind<llvm::Instruction>(*job_.item)) {
      llvm::Value* bits = nullptr;
      if (!match(test, pattern::m_And(pattern::m_Value(bits), pattern::m_One())) &&
          !(test->getType()->isIntegerTy(1) && match(test, pattern::m_Trunc(pattern::m_Value(bits))))) {
        continue;
      }
      const std::optional<std::uint32_t> word = as_word(*bits);
      if (!word || llvm::none_of(bits->users(), llvm::IsaPred<llvm::IntToPtrInst>)) continue;
      replace(*test, llvm::ConstantInt::get(test->getType(), guard_bits(*word, 1)));
      changed = true;
    }
    return changed;
  }

  /// What tells one call through a pointer from another: the target, and the known objects that it is given.
  std::vector<std::uint64_t> object_of(llvm::CallBase& call, const abi::Expression& target) const {
    std::vector<std::uint64_t> identity{evaluate(job_, target)};
    for (llvm::Value* argument : call.args()) {
      if (const auto known =
              argument->getType()->isPointerTy() ? decompose_uniform(job_, *argument) : std::nullopt) {
        identity.push_back(evaluate(job_, *known));
      }
    }
    return identity;
  }

  bool resolve_calls(int pass) {
    bool changed = false;
    for (llvm::CallBase* call : all_of_kind<llvm::CallBase>(*job_.item)) {
      const auto pointer =
          call->isIndirectCall() ? decompose_uniform(job_, *call->getCalledOperand()) : std::nullopt;
      const auto symbol = pointer ? job_.program.symbol_at(evaluate(job_, *pointer)) : std::nullopt;
      llvm::Function* target = symbol ? job_.importer.declare_function(*symbol) : nullptr;
      if (target == nullptr || target->getFunctionType() != call->getFunctionType()) continue;
      add_guard(job_, {.value = *pointer, .expected = {.symbol = symbol}});
      call->setCalledFunction(target);
      std::set<int>& passes = passes_calling_[object_of(*call, *pointer)];
      passes.insert(pass);
      if (passes.size() > max_depths) call->setIsNoInline();
      imported_ |= target->isDeclaration();
      changed = true;
    }
    return changed;
  }

  bool worth_inlining(llvm::CallBase& call, llvm::Function& callee, unsigned item_size) const {
    const unsigned size = callee.getInstructionCount();
    if (item_size + size > max_size) return false;
    if (callee.hasOneUse() || (size <= small_function && item_size < max_size_on_a_hunch)) return true;
    return llvm::any_of(call.args(), [&](llvm::Value* argument) {
      return argument->getType()->isPointerTy() && !llvm::isa<llvm::Constant>(argument) &&
             decompose_uniform(job_, *argument);
    });
  }

  bool inline_calls() {
    const auto recursive = recursive_functions(job_.module);
    unsigned item_size = job_.item->getInstructionCount();
    bool changed = false;
    for (llvm::CallBase* call : all_of_kind<llvm::CallBase>(*job_.item)) {
      llvm::Function* callee = call->getCalledFunction();
      if (callee == nullptr || callee->isDeclaration() || callee->doesNotReturn() ||
          callee->hasFnAttribute(llvm::Attribute::Cold) || call->isNoInline() || recursive.contains(callee) ||
          !llvm::isInlineViable(*callee).isSuccess() || !worth_inlining(*call, *callee, item_size)) {
        continue;
      }

      llvm::InlineFunctionInfo information;
      if (!llvm::InlineFunction(*call, information, true).isSuccess()) continue;

      item_size += callee->getInstructionCount();
      changed = true;
    }
    return changed;
  }

  Job& job_;
  abi::Recipe& recipe_;
  std::map<std::pair<abi::Expression, std::uint8_t>, std::uint32_t> steps_;
  std::set<std::uint32_t> vtable_words_;
  std::map<std::vector<std::uint64_t>, std::set<int>> passes_calling_;
  std::vector<FrozenLoad> frozen_;
  bool imported_ = false;
};

}  // namespace

void simplify_module(Job& job) { Specialiser(job).simplify_module(); }

std::vector<FrozenLoad> specialise(Job& job) {
  Specialiser specialiser(job);
  specialiser.simplify_module();
  return job.kernel.hints.specialise ? specialiser.run() : std::vector<FrozenLoad>();
}

}  // namespace ferry::compiler
