#include "compiler/item/address_table.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>

#include "ferry/error.hpp"

namespace ferry::compiler {
namespace {

using llvm::GlobalValue;

bool is_callee(const llvm::Use& use) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
  return call != nullptr && call->isCallee(&use);
}

bool is_data(const llvm::Use& use) {
  return !is_callee(use) && !llvm::isa<llvm::Function, llvm::BlockAddress>(use.getUser());
}

/// Exception tables hold their types as constants.
bool must_stay_constant(const llvm::Use& use) {
  const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(use.getUser());
  return llvm::isa<llvm::LandingPadInst>(use.getUser()) ||
         (intrinsic != nullptr && intrinsic->getIntrinsicID() == llvm::Intrinsic::eh_typeid_for);
}

class Binder {
 public:
  explicit Binder(Job& job) : job_(job), recipe_(job.kernel.recipe), layout_(job.module.getDataLayout()) {}

  void run() {
    choose();
    for (GlobalValue* value : bound_) recipe_.places.push_back(place_of(*value));
    for (const auto [index, value] : llvm::enumerate(bound_)) {
      if (const abi::Place& place = recipe_.places[index]; !place.symbol) {
        write(*llvm::cast<llvm::GlobalVariable>(value)->getInitializer(), place.offset);
      }
    }
    define_table();
    for (const auto [index, value] : llvm::enumerate(bound_)) replace_uses(*value, index);
  }

 private:
  void choose() {
    for (llvm::GlobalObject& object : job_.module.global_objects()) {
      const auto* function = llvm::dyn_cast<llvm::Function>(&object);
      if (object.use_empty() || object.getName().starts_with("llvm.")) continue;
      if (function != nullptr && (!job_.on_cpu() || !function->isDeclaration())) continue;
      const std::optional<abi::SymbolId> symbol = job_.importer.symbol_of(object);
      if (symbol ? function == nullptr || symbol->name.empty() : !job_.on_cpu()) bound_.insert(&object);
    }
    // A constant that points at a place needs the runtime's relocation too.
    for (std::size_t next = 0; next < bound_.size(); ++next) choose_holders(*bound_[next]);
  }

  void choose_holders(llvm::Constant& constant) {
    for (llvm::User* user : constant.users()) {
      if (auto* holder = llvm::dyn_cast<llvm::GlobalVariable>(user)) {
        bound_.insert(holder);
      } else if (llvm::isa<llvm::ConstantExpr, llvm::ConstantAggregate>(user)) {
        choose_holders(*llvm::cast<llvm::Constant>(user));
      }
    }
  }

  abi::Place place_of(GlobalValue& value) {
    if (std::optional<abi::SymbolId> symbol = job_.importer.symbol_of(value)) return {std::move(symbol), 0};
    auto& variable = llvm::cast<llvm::GlobalVariable>(value);
    if (!variable.hasInitializer()) {
      throw Error(Cause::code, "the loop uses " + job_.importer.source_name(value) +
                                   ", which is defined nowhere in this program");
    }
    std::string& bytes = recipe_.image.bytes;
    const std::uint64_t offset = llvm::alignTo(bytes.size(), layout_.getPreferredAlign(&variable));
    bytes.resize(offset + std::max<std::uint64_t>(1, layout_.getTypeAllocSize(variable.getValueType())));
    return {std::nullopt, offset};
  }

  void write_bits(const llvm::APInt& bits, std::uint64_t offset) {
    llvm::StoreIntToMemory(bits, reinterpret_cast<std::uint8_t*>(&recipe_.image.bytes[offset]),
                           llvm::divideCeil(bits.getBitWidth(), 8));
  }

  void write(llvm::Constant& constant, std::uint64_t offset) {
    llvm::Type* type = constant.getType();
    GlobalValue* target = nullptr;
    llvm::APInt addend;
    if (constant.isNullValue() || llvm::isa<llvm::UndefValue>(constant)) return;
    if (const auto* data = llvm::dyn_cast<llvm::ConstantDataSequential>(&constant)) {
      llvm::copy(data->getRawDataValues(), &recipe_.image.bytes[offset]);
    } else if (auto* record = llvm::dyn_cast<llvm::StructType>(type)) {
      for (unsigned field = 0; field < record->getNumElements(); ++field) {
        write(*constant.getAggregateElement(field),
              offset + layout_.getStructLayout(record)->getElementOffset(field));
      }
    } else if (type->isArrayTy() || type->isVectorTy()) {
      for (unsigned index = 0; llvm::Constant* element = constant.getAggregateElement(index); ++index) {
        write(*element, offset + index * layout_.getTypeAllocSize(element->getType()));
      }
    } else if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&constant)) {
      write_bits(integer->getValue(), offset);
    } else if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&constant)) {
      write_bits(real->getValueAPF().bitcastToAPInt(), offset);
    } else if (llvm::IsConstantOffsetFromGlobal(&constant, target, addend, layout_) &&
               bound_.insert(target)) {
      throw Error(Cause::internal,
                  "a constant points at " + target->getName().str() + ", which has no place");
    } else if (target != nullptr) {
      write_bits(addend, offset);
      recipe_.image.relocations.push_back(
          {offset, static_cast<std::uint32_t>(llvm::find(bound_, target) - bound_.begin())});
    } else if (llvm::Operator::getOpcode(&constant) == llvm::Instruction::IntToPtr) {
      write(*llvm::cast<llvm::Constant>(constant.getOperand(0)), offset);
    } else {
      throw Error(Cause::internal, "a constant of the kernel has a form that ferry cannot lay out");
    }
  }

  void define_table() {
    constexpr std::size_t fits_in_constant_memory = 4096;
    const AddressSpaces spaces = job_.target.address_spaces();
    const unsigned space = bound_.size() <= fits_in_constant_memory ? spaces.constant : spaces.global;
    auto* type = llvm::ArrayType::get(llvm::PointerType::get(job_.module.getContext(), 0), bound_.size() + 1);
    table_ = new llvm::GlobalVariable(job_.module, type, false, GlobalValue::ExternalLinkage,
                                      llvm::Constant::getNullValue(type), abi::places_name, nullptr,
                                      GlobalValue::NotThreadLocal, space, true);
    table_->setDSOLocal(true);
    table_->setVisibility(GlobalValue::ProtectedVisibility);
  }

  llvm::Value* load_place(llvm::Function& function, const GlobalValue& value, std::size_t index) {
    llvm::IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    builder.SetCurrentDebugLocation({});
    llvm::LoadInst* address = builder.CreateLoad(
        builder.getPtrTy(), builder.CreateConstInBoundsGEP1_64(builder.getPtrTy(), table_, index));
    address->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(builder.getContext(), {}));
    if (!value.isThreadLocal()) return address;
    return builder.CreateCall(llvm::FunctionType::get(builder.getPtrTy(), {builder.getInt1Ty()}, false),
                              address, {builder.getFalse()});
  }

  void replace_uses(GlobalValue& value, std::size_t index) {
    llvm::convertUsersOfConstantsToInstructions({&value});
    llvm::DenseMap<llvm::Function*, llvm::Value*> loaded;
    for (llvm::Use& use : llvm::make_early_inc_range(value.uses())) {
      auto* user = llvm::dyn_cast<llvm::Instruction>(use.getUser());
      if (user == nullptr || must_stay_constant(use)) continue;
      llvm::Value*& address = loaded[user->getFunction()];
      if (address == nullptr) address = load_place(*user->getFunction(), value, index);
      const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(user);
      if (intrinsic != nullptr && intrinsic->getIntrinsicID() == llvm::Intrinsic::threadlocal_address) {
        user->replaceAllUsesWith(address);
        user->eraseFromParent();
      } else {
        use.set(address);
      }
    }
  }

  Job& job_;
  abi::Recipe& recipe_;
  const llvm::DataLayout& layout_;
  llvm::SetVector<GlobalValue*> bound_;
  llvm::GlobalVariable* table_ = nullptr;
};

void replace_address(Job& job, llvm::Function& function) {
  const bool on_host = job.importer.symbol_of(function).has_value();
  if (!on_host && job.on_cpu()) return;
  if (!on_host && function.hasExternalWeakLinkage()) {
    function.replaceUsesWithIf(llvm::Constant::getNullValue(function.getType()), is_data);
    return;
  }
  // With no host address, a byte of the image gives it an identity.
  llvm::Type* byte = llvm::Type::getInt8Ty(function.getContext());
  auto* address = new llvm::GlobalVariable(
      job.module, byte, true, on_host ? GlobalValue::ExternalLinkage : GlobalValue::InternalLinkage,
      on_host ? nullptr : llvm::Constant::getNullValue(byte), "ferry.address." + function.getName());
  address->setAlignment(llvm::Align(on_host ? 1 : 2));
  job.importer.copy_origin(function, *address);
  function.replaceUsesWithIf(address, is_data);
}

}  // namespace

void seal(Job& job) {
  for (llvm::GlobalVariable& variable : job.module.globals()) {
    if (variable.isExternallyInitialized()) variable.setInitializer(nullptr);
    if (variable.hasExternalWeakLinkage() && !job.importer.symbol_of(variable)) {
      variable.replaceAllUsesWith(llvm::Constant::getNullValue(variable.getType()));
    }
    if (!variable.isDeclaration() && !job.importer.symbol_of(variable)) {
      variable.setLinkage(GlobalValue::InternalLinkage);
    }
  }
  for (llvm::Function& function : job.module) {
    function.removeDeadConstantUsers();
    if (llvm::any_of(function.uses(), is_data)) replace_address(job, function);
    if (function.isDeclaration() || &function == job.item || function.hasLocalLinkage()) continue;
    // The ending keeps it apart from the library function of the same name.
    function.setName(job.importer.source_name(function) + ".body");
    function.setLinkage(GlobalValue::InternalLinkage);
  }
  job.importer.prune({job.item});
}

void bind_places(Job& job) {
  Binder(job).run();
  // What is left of the host's variables is named by exception tables, which compare types by name.
  for (llvm::GlobalVariable& variable : job.module.globals()) {
    if (variable.getName() == abi::places_name) continue;
    if (variable.isDeclaration()) {
      variable.setName(job.importer.source_name(variable));
    } else {
      variable.setLinkage(GlobalValue::InternalLinkage);
    }
  }
}

}  // namespace ferry::compiler
