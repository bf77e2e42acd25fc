#include "compiler/specialise/sample_values.hpp"

#include <unordered_set>

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

#include "compiler/item/argument_words.hpp"

namespace ferry::compiler::cpu {
namespace {

constexpr std::size_t max_samples = 256;     // of one value
constexpr std::size_t max_pairs = 4096;      // of two operands' samples
constexpr std::size_t max_values = 200;      // that the wanted one is computed from
constexpr int max_turns = 64;                // of any loop
constexpr std::uint64_t small_numbers = 16;  // stand for an integer that cannot be followed

// Local variables get addresses that no real memory has.
constexpr std::uint64_t first_local = std::uint64_t{1} << 62;
constexpr std::uint64_t local_spacing = std::uint64_t{1} << 32;

using Numbers = std::vector<std::uint64_t>;

std::optional<std::uint64_t> apply(unsigned opcode, std::uint64_t left, std::uint64_t right) {
  switch (opcode) {
    case llvm::Instruction::Add: return left + right;
    case llvm::Instruction::Sub: return left - right;
    case llvm::Instruction::Mul: return left * right;
    case llvm::Instruction::And: return left & right;
    case llvm::Instruction::Or: return left | right;
    case llvm::Instruction::Xor: return left ^ right;
    case llvm::Instruction::Shl: return left << right % 64;
    case llvm::Instruction::LShr:
    case llvm::Instruction::AShr: return left >> right % 64;
    case llvm::Instruction::UDiv:
    case llvm::Instruction::SDiv: return right != 0 ? std::optional(left / right) : std::nullopt;
    default: return right != 0 ? std::optional(left % right) : std::nullopt;
  }
}

Numbers combine(unsigned opcode, const Numbers& lefts, const Numbers& rights, std::uint64_t right_scale = 1) {
  Numbers results;
  for (std::size_t pair = 0; pair < std::min(max_pairs, lefts.size() * rights.size()); ++pair) {
    const auto result = apply(opcode, lefts[pair % lefts.size()], right_scale * rights[pair / lefts.size()]);
    if (result) results.push_back(*result);
  }
  return results;
}

class Sampler {
 public:
  explicit Sampler(const Job& job) : job_(job), layout_(job.module.getDataLayout()) {}

  Numbers sample(llvm::Value& value) {
    for (int turn = 0; turn < max_turns && std::exchange(changed_, false); ++turn) {
      visited_.clear();
      visit(&value);
    }
    return known_[&value].numbers;
  }

 private:
  struct Samples {
    Numbers numbers;
    std::unordered_set<std::uint64_t> seen;
    std::size_t addresses_read = 0;
  };

  /// Around a cycle, gives what the last turn found.
  Numbers visit(llvm::Value* value) {
    if (!value->getType()->isIntOrPtrTy() || layout_.getTypeSizeInBits(value->getType()) > 64) return {};
    if (known_.size() >= max_values && !known_.contains(value)) return {};
    Samples& samples = known_[value];
    if (samples.numbers.size() == max_samples || !visited_.insert(value).second) return samples.numbers;
    for (std::uint64_t number : compute(*value, samples)) {
      number &= llvm::maxUIntN(layout_.getTypeSizeInBits(value->getType()));
      if (samples.numbers.size() == max_samples || !samples.seen.insert(number).second) continue;
      samples.numbers.push_back(number);
      changed_ = true;
    }
    return samples.numbers;
  }

  Numbers compute(llvm::Value& value, Samples& samples) {
    if (&value == job_.item->getArg(0)) return indices();
    if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(&value)) return {constant->getZExtValue()};
    if (const auto* function = llvm::dyn_cast<llvm::Function>(&value)) {
      const std::optional<abi::SymbolId> symbol = job_.importer.symbol_of(*function);
      return symbol ? Numbers{job_.program.address_of(*symbol)} : Numbers();
    }
    if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(&value)) {
      return {first_local + local_spacing * (locals_.insert({local, locals_.size()}).first->second)};
    }
    if (const auto known = decompose_uniform(job_, value)) return {evaluate(job_, *known)};
    if (auto* parameter = llvm::dyn_cast<llvm::Argument>(&value)) return arguments_for(*parameter);
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&value)) return read(*load, samples);
    if (auto* element = llvm::dyn_cast<llvm::GEPOperator>(&value)) return addresses_of(*element);
    if (auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(&value)) {
      return combine(operation->getOpcode(), visit(operation->getOperand(0)),
                     visit(operation->getOperand(1)));
    }

    Numbers numbers;
    if (llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::CastInst, llvm::FreezeInst>(value)) {
      for (llvm::Value* operand :
           llvm::drop_begin(llvm::cast<llvm::User>(value).operands(), llvm::isa<llvm::SelectInst>(value))) {
        llvm::append_range(numbers, visit(operand));
      }
    }
    if (const auto* extension = llvm::dyn_cast<llvm::SExtInst>(&value)) {
      for (std::uint64_t& number : numbers) {
        number = llvm::SignExtend64(number, extension->getSrcTy()->getIntegerBitWidth());
      }
    }
    if (numbers.empty() && value.getType()->isIntegerTy())
      llvm::append_range(numbers, llvm::seq(small_numbers));
    return numbers;
  }

  /// The first few, and the rest spread out, since objects are often sorted by type.
  Numbers indices() const {
    const std::uint64_t items = job_.request.items;
    Numbers numbers;
    for (std::uint64_t k = 0; k < max_samples / 2; ++k) {
      numbers.push_back(std::min(k, items - 1));
      numbers.push_back(items - 1 - items / (max_samples / 2) * k);
    }
    return numbers;
  }

  Numbers arguments_for(llvm::Argument& parameter) {
    Numbers numbers;
    for (llvm::User* user : parameter.getParent()->users()) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(user);
      if (call == nullptr || call->getCalledFunction() != parameter.getParent()) continue;
      llvm::append_range(numbers, visit(call->getArgOperand(parameter.getArgNo())));
    }
    return numbers;
  }

  Numbers read(llvm::LoadInst& load, Samples& samples) {
    const Numbers addresses = visit(load.getPointerOperand());
    Numbers contents;
    for (const std::uint64_t address : addresses) add_stored_locally(address, contents);
    for (; samples.addresses_read < addresses.size() && !load.isVolatile(); ++samples.addresses_read) {
      std::uint64_t content = 0;
      if (job_.program.read(addresses[samples.addresses_read], &content,
                            layout_.getTypeStoreSize(load.getType()))) {
        contents.push_back(content);
      }
    }
    return contents;
  }

  /// What a local variable's own function stores there, such as the target of a std::function that it makes.
  void add_stored_locally(std::uint64_t address, Numbers& contents) {
    const std::uint64_t index = (address - first_local) / local_spacing;
    if (index >= locals_.size()) return;
    llvm::AllocaInst* local = locals_.begin()[index].first;
    for (llvm::Instruction& instruction : llvm::instructions(*local->getFunction())) {
      auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
      llvm::APInt offset(64, 0);
      if (store != nullptr &&
          store->getPointerOperand()->stripAndAccumulateConstantOffsets(layout_, offset, true) == local &&
          offset == address % local_spacing) {
        llvm::append_range(contents, visit(store->getValueOperand()));
      }
    }
  }

  Numbers addresses_of(llvm::GEPOperator& element) {
    llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> scaled;
    llvm::APInt offset(64, 0);
    if (!element.collectOffset(layout_, 64, scaled, offset)) return {};
    Numbers addresses =
        combine(llvm::Instruction::Add, visit(element.getPointerOperand()), {offset.getZExtValue()});
    for (const auto& [index, scale] : scaled) {
      addresses = combine(llvm::Instruction::Add, addresses, visit(index), scale.getZExtValue());
    }
    return addresses;
  }

  const Job& job_;
  const llvm::DataLayout& layout_;
  std::map<const llvm::Value*, Samples> known_;
  llvm::MapVector<llvm::AllocaInst*, std::uint64_t> locals_;
  llvm::DenseSet<const llvm::Value*> visited_;
  bool changed_ = true;
};

}  // namespace

std::vector<std::uint64_t> sample_values(const Job& job, llvm::Value& value) {
  return Sampler(job).sample(value);
}

}  // namespace ferry::compiler::cpu
