#include "frontend/clang/copies.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/GlobalStatus.h>

#include "compiler/ir/machine.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/library/calls.hpp"

namespace ferry::frontend {
namespace {

using llvm::ConstantRange;
using llvm::ModRefInfo;

/// Brings accesses close to their pointers. No instcombine: it forgets which array an index belongs to.
constexpr const char* simplify =
    "globaldce,inferattrs,function(sroa,early-cse),"
    "cgscc(inline,function(sroa,early-cse,simplifycfg,loop(loop-rotate)),function-attrs),globaldce";

/// Past this many pointers derived from one parameter, the function gets the real elements.
constexpr int most_steps = 10000;

/// Marks a variable that no pointer from outside can lead to.
constexpr const char* unexposed = "ferry.unexposed";

/// The function whose body the call is sure to run.
llvm::Function* known_callee(const llvm::CallBase& call) {
  llvm::Function* callee = call.getCalledFunction();
  return callee != nullptr && !callee->isDeclaration() && !callee->isInterposable() ? callee : nullptr;
}

/// Follows a parameter to every access that is made through it.
class ElementUses {
 public:
  ElementUses(std::uint64_t size, llvm::TargetLibraryInfo& library) : size_(size), library_(library) {}

  /// False unless it only ever reads and writes inside the element. `offsets` are the pointer's, in that.
  bool stay_inside(llvm::Value& pointer, const ConstantRange& offsets = {llvm::APInt(64, 0)}) {
    const auto [known, is_new] = seen_.try_emplace(&pointer, offsets);
    if (!is_new && known->second.contains(offsets)) return true;
    known->second = known->second.unionWith(offsets);
    if (++steps_ > most_steps || (!is_new && llvm::isa<llvm::PHINode>(pointer) && ++turns_[&pointer] > 8))
      return false;
    const ConstantRange all = known->second;
    return llvm::all_of(pointer.uses(), [&](llvm::Use& use) { return stays_inside(use, all); });
  }

  bool writes = false;

 private:
  bool stays_inside(llvm::Use& use, const ConstantRange& offsets) {
    auto& user = *llvm::cast<llvm::Instruction>(use.getUser());
    const auto covers = [&](std::uint64_t bytes) {
      return bytes <= size_ && offsets.getUnsignedMax().ule(size_ - bytes);
    };
    const auto covers_value = [&] {
      return covers(user.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&user)));
    };
    if (user.isAtomic() || user.isVolatile()) return false;
    if (llvm::isa<llvm::LoadInst>(user)) return covers_value();
    if (llvm::isa<llvm::StoreInst>(user)) {
      writes = true;
      return use.getOperandNo() == llvm::StoreInst::getPointerOperandIndex() && covers_value();
    }
    if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(&user))
      return stay_inside(*step, offsets.add(distances_of(*step)));
    if (llvm::isa<llvm::PHINode, llvm::SelectInst>(user)) return stay_inside(user, offsets);
    if (llvm::isa<llvm::ICmpInst>(user))
      return llvm::isa<llvm::ConstantPointerNull>(user.getOperand(1 - use.getOperandNo()));
    if (const auto* bytes = llvm::dyn_cast<llvm::MemIntrinsic>(&user)) {
      const auto* length = llvm::dyn_cast<llvm::ConstantInt>(bytes->getLength());
      writes |= use.getOperandNo() == 0;
      return length != nullptr && covers(length->getZExtValue());
    }
    if (user.isLifetimeStartOrEnd()) return true;
    auto* call = llvm::dyn_cast<llvm::CallBase>(&user);
    if (call == nullptr || !call->isArgOperand(&use)) return false;
    const unsigned place = use.getOperandNo();
    if (call->isByValArgument(place))
      return covers(user.getDataLayout().getTypeAllocSize(call->getParamByValType(place)));
    llvm::Function* callee = known_callee(*call);
    return callee != nullptr && place < callee->arg_size() && stay_inside(*callee->getArg(place), offsets);
  }

  /// An index stays within its array, as the language demands. A bare pointer's must be worked out.
  ConstantRange distances_of(llvm::GetElementPtrInst& step) {
    const llvm::DataLayout& layout = step.getDataLayout();
    ConstantRange total(llvm::APInt(64, 0));
    llvm::Type* outer = nullptr;
    for (auto level = llvm::gep_type_begin(step); level != llvm::gep_type_end(step); ++level) {
      llvm::Value* index = level.getOperand();
      const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(index);
      if (llvm::StructType* record = level.getStructTypeOrNull()) {
        total = total.add(
            llvm::APInt(64, layout.getStructLayout(record)->getElementOffset(constant->getZExtValue())));
      } else {
        // An array of one element may be the old way to write a flexible one.
        const std::uint64_t length =
            outer != nullptr && outer->isArrayTy() ? outer->getArrayNumElements() : 0;
        const ConstantRange indices = constant != nullptr
                                          ? ConstantRange(constant->getValue()).sextOrTrunc(64)
                                      : length > 1 ? ConstantRange({64, 0}, {64, length})
                                                   : values_of(*index, *step.getFunction());
        total = total.add(indices.multiply(llvm::APInt(64, level.getSequentialElementStride(layout))));
      }
      outer = level.getIndexedType();
    }
    return total;
  }

  ConstantRange values_of(llvm::Value& index, llvm::Function& function) {
    if (!index.getType()->isIntegerTy()) return ConstantRange::getFull(64);
    llvm::AssumptionCache assumptions(function);
    llvm::DominatorTree dominators(function);
    llvm::LoopInfo loops(dominators);
    llvm::ScalarEvolution evolution(function, library_, assumptions, dominators, loops);
    return evolution.getSignedRange(evolution.getSCEV(&index)).sextOrTrunc(64);
  }

  std::uint64_t size_;
  llvm::TargetLibraryInfo& library_;
  llvm::DenseMap<llvm::Value*, ConstantRange> seen_;
  llvm::DenseMap<llvm::Value*, int> turns_;
  int steps_ = 0;
};

/// The number of the column whose element a body loads here, if it does.
std::optional<std::size_t> column_of(const llvm::Value& value, const llvm::Function& body) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&value);
  std::int64_t offset = 0;
  if (load == nullptr || llvm::GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset,
                                                                body.getDataLayout()) != body.getArg(2)) {
    return std::nullopt;
  }
  return offset / sizeof(void*);
}

/// What a body does to memory that it reaches otherwise than by its columns, and that may hold their
/// elements.
class OtherMemory {
 public:
  OtherMemory(llvm::Function& body, const llvm::TargetLibraryInfo& library) : body_(body), library_(library) {
    reached_.insert(&body);
    for (std::size_t next = 0; next < reached_.size(); ++next) {
      for (const llvm::BasicBlock* block : blocks_that_matter(*reached_[next])) {
        for (const llvm::Instruction& instruction : *block) note(instruction);
      }
    }
  }

  ModRefInfo use = ModRefInfo::NoModRef;

 private:
  /// The others lead to a failed launch. Code that catches an exception counts as unknown.
  static llvm::SetVector<const llvm::BasicBlock*> blocks_that_matter(const llvm::Function& function) {
    llvm::SetVector<const llvm::BasicBlock*> blocks;
    for (const llvm::BasicBlock& block : function) {
      if (llvm::isa<llvm::ReturnInst>(block.getTerminator())) blocks.insert(&block);
    }
    for (std::size_t next = 0; next < blocks.size(); ++next)
      blocks.insert_range(llvm::predecessors(blocks[next]));
    return blocks;
  }

  void note(const llvm::Instruction& instruction) {
    if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
      note_call(*call);
    } else if (const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
               pointer != nullptr && !instruction.isAtomic()) {
      note_access(*pointer, llvm::isa<llvm::LoadInst>(instruction) ? ModRefInfo::Ref : ModRefInfo::Mod);
    } else if (instruction.mayReadOrWriteMemory()) {
      use = ModRefInfo::ModRef;
    }
  }

  void note_call(const llvm::CallBase& call) {
    llvm::LibFunc standard{};
    if (llvm::Function* callee = known_callee(call)) {
      reached_.insert(callee);
    } else if (!compiler::is_arithmetic(call) && !library_.getLibFunc(call, standard)) {
      use |= call.getMemoryEffects().getModRef(llvm::IRMemLocation::Other);
    }
    for (const auto [place, argument] : llvm::enumerate(call.args())) {
      if (argument->getType()->isPtrOrPtrVectorTy() && !call.doesNotAccessMemory(place))
        note_access(*argument, call.onlyReadsMemory(place) ? ModRefInfo::Ref : ModRefInfo::ModRef);
    }
  }

  /// What is done through a parameter is noted at each call.
  void note_access(const llvm::Value& pointer, ModRefInfo access) {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(&pointer, objects, nullptr, 0);
    const auto is_harmless = [&](const llvm::Value* object) {
      if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(object))
        return variable->isConstant() || variable->hasAttribute(unexposed);
      return llvm::isa<llvm::AllocaInst, llvm::Argument, llvm::ConstantData>(object) ||
             llvm::isNoAliasCall(object) || column_of(*object, body_);
    };
    if (!llvm::all_of(objects, is_harmless)) use |= access;
  }

  const llvm::Function& body_;
  const llvm::TargetLibraryInfo& library_;
  llvm::SetVector<llvm::Function*> reached_;
};

bool takes_copies(llvm::Function& body, const abi::Signature& signature, llvm::TargetLibraryInfo& library) {
  bool writes = false;
  for (llvm::Instruction& instruction : llvm::instructions(body)) {
    const std::optional<std::size_t> column = column_of(instruction, body);
    if (!column || *column >= signature.parameters.size()) continue;
    const abi::Parameter& parameter = signature.parameters[*column];
    if (!parameter.shape.indirect) continue;
    ElementUses uses(parameter.shape.size, library);
    if (!uses.stay_inside(instruction) || (uses.writes && !parameter.writable)) return false;
    writes |= uses.writes;
  }
  const ModRefInfo elsewhere = OtherMemory(body, library).use;
  return !llvm::isModSet(elsewhere) && !(writes && llvm::isRefSet(elsewhere));
}

bool has_pointers(const abi::Signature& signature) {
  return llvm::any_of(signature.parameters, [](const abi::Parameter& one) { return one.shape.indirect; });
}

void mark_unexposed_variables(llvm::Module& module, abi::Symbols symbols) {
  for (llvm::GlobalVariable& variable : module.globals()) {
    llvm::GlobalStatus status;
    if (variable.hasInitializer() && (variable.hasLocalLinkage() || symbols == abi::Symbols::hidden) &&
        !llvm::GlobalStatus::analyzeGlobal(&variable, status)) {
      variable.addAttribute(unexposed);
    }
  }
}

/// Lets the optimiser drop whatever the bodies do not reach.
void keep_only(llvm::Module& module, llvm::ArrayRef<llvm::Function*> bodies) {
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(module.globals())) {
    if (variable.hasAppendingLinkage() || variable.getName() == abi::exports_name) variable.eraseFromParent();
  }
  for (llvm::GlobalObject& object : module.global_objects()) {
    object.setComdat(nullptr);
    if (!object.isDeclaration() && !object.isInterposable())
      object.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  for (llvm::Function* body : bodies) {
    if (body != nullptr) body->setLinkage(llvm::GlobalValue::ExternalLinkage);
  }
}

}  // namespace

void find_takers_of_copies(const llvm::Module& module, std::vector<abi::Signature>& signatures,
                           abi::Symbols symbols) {
  const auto is_in_question = [](const abi::Signature& one) {
    return has_pointers(one) && one.unmappable.empty();
  };
  for (abi::Signature& signature : signatures) signature.takes_copies = !has_pointers(signature);
  if (llvm::none_of(signatures, is_in_question)) return;

  const std::unique_ptr<llvm::Module> copy = llvm::CloneModule(module);
  const llvm::Constant* exports = copy->getNamedGlobal(abi::exports_name)->getInitializer();
  std::vector<llvm::Function*> bodies;
  for (const auto [index, signature] : llvm::enumerate(signatures)) {
    bodies.push_back(is_in_question(signature)
                         ? llvm::dyn_cast<llvm::Function>(exports->getAggregateElement(2 * index + 1))
                         : nullptr);
  }
  mark_unexposed_variables(*copy, symbols);
  keep_only(*copy, bodies);
  llvm::StripDebugInfo(*copy);
  compiler::run_passes(*copy, *compiler::create_machine(compiler::Processor::any_cpu), simplify);

  const llvm::TargetLibraryInfoImpl host(copy->getTargetTriple());
  llvm::TargetLibraryInfo library(host);
  for (const auto [body, signature] : llvm::zip(bodies, signatures)) {
    if (body != nullptr) signature.takes_copies = takes_copies(*body, signature, library);
  }
}

}  // namespace ferry::frontend
