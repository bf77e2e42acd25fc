#include "compiler/gpu/legalise/x86/inline_assembly.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Support/Regex.h>

#include "compiler/ir/rewriting.hpp"

namespace ferry::compiler {
namespace {

/// The text without comments, white space or separators.
std::string squeeze(llvm::StringRef text) {
  std::string squeezed;
  for (const llvm::StringRef line : llvm::split(text, '\n')) {
    llvm::copy_if(line.split('#').first, std::back_inserter(squeezed),
                  [](char letter) { return !llvm::isSpace(letter) && letter != ';'; });
  }
  return squeezed;
}

/// What each numbered operand holds on entry; for an output, that is the input tied to it, if any.
struct Operands {
  llvm::SmallVector<llvm::Value*> values;
  llvm::SmallVector<unsigned> returned;                         // outputs in registers
  llvm::SmallVector<std::pair<unsigned, llvm::Value*>> stored;  // outputs in memory, with their addresses
};

Operands read_operands(const llvm::CallInst& call, const llvm::InlineAsm& assembly) {
  Operands operands;
  unsigned next_argument = 0;
  for (const llvm::InlineAsm::ConstraintInfo& constraint : assembly.ParseConstraints()) {
    if (constraint.Type == llvm::InlineAsm::isClobber) continue;
    llvm::Value* argument = constraint.hasArg() ? call.getArgOperand(next_argument++) : nullptr;
    const unsigned number = operands.values.size();
    operands.values.push_back(constraint.isIndirect ? nullptr : argument);
    if (constraint.Type == llvm::InlineAsm::isOutput) {
      if (constraint.isIndirect) {
        operands.stored.emplace_back(number, argument);
      } else {
        operands.returned.push_back(number);
      }
      continue;
    }
    const auto& codes =
        constraint.isMultipleAlternative ? constraint.multipleAlternatives.front().Codes : constraint.Codes;
    unsigned tied = 0;
    if (!codes.empty() && llvm::to_integer(codes.front(), tied) && !constraint.isIndirect) {
      operands.values[tied] = argument;
    }
  }
  return operands;
}

/// Replaces the call by its outputs, unless one of them has no known value.
void finish(llvm::CallInst& call, const Operands& operands) {
  const auto type_of = [&](unsigned position) {
    return call.getType()->isStructTy() ? call.getType()->getStructElementType(position) : call.getType();
  };
  for (const auto [position, number] : llvm::enumerate(operands.returned)) {
    const llvm::Value* value = operands.values[number];
    if (value == nullptr || value->getType() != type_of(position)) return;
  }
  llvm::IRBuilder<> builder(&call);
  for (const auto& [number, address] : operands.stored) {
    if (llvm::Value* value = operands.values[number])
      builder.CreateAlignedStore(value, address, llvm::Align());
  }
  llvm::Value* result = call.getType()->isStructTy() ? llvm::PoisonValue::get(call.getType()) : nullptr;
  for (const auto [position, number] : llvm::enumerate(operands.returned)) {
    llvm::Value* value = operands.values[number];
    result = call.getType()->isStructTy() ? builder.CreateInsertValue(result, value, position) : value;
  }
  replace(call, result);
}

/// minps and its kin, in AT&T's order: the second source, the first if it is not the result, and the result.
void lower_extremum(llvm::CallInst& call, Operands operands, llvm::ArrayRef<llvm::StringRef> match) {
  const auto operand = [&](llvm::StringRef digit) -> llvm::Value* {
    const unsigned number = digit.empty() ? 0 : digit.back() - '0';
    return number < operands.values.size() ? operands.values[number] : nullptr;
  };
  llvm::Value* second = operand(match[2]);
  llvm::Value* first = operand(match[3]);
  llvm::Type* type = call.getType();
  if (first == nullptr || second == nullptr || first->getType() != type || second->getType() != type ||
      !type->isFPOrFPVectorTy()) {
    return;
  }
  llvm::IRBuilder<> builder(&call);
  llvm::Value* wins =
      match[1] == "min" ? builder.CreateFCmpOLT(first, second) : builder.CreateFCmpOGT(first, second);
  operands.values[0] = builder.CreateSelect(wins, first, second);
  finish(call, operands);
}

/// vfmadd231ps and vfmadd231pd, which add the product of two operands to the result.
void lower_multiply_add(llvm::CallInst& call, Operands operands) {
  const auto fits = [&](const llvm::Value* value) {
    return value != nullptr && value->getType() == call.getType();
  };
  auto& values = operands.values;
  if (values.size() < 3 || !llvm::all_of(values, fits) || !call.getType()->isFPOrFPVectorTy()) return;
  values[0] = llvm::IRBuilder<>(&call).CreateFMA(values[1], values[2], values[0]);
  finish(call, operands);
}

/// Eigen asks the processor for its cache sizes, and has defaults for one that reports nothing.
bool is_cache_query(const llvm::CallInst& call, llvm::StringRef text) {
  return text.contains("cpuid") && call.getDebugLoc() &&
         call.getDebugLoc()->getFilename().ends_with("Core/util/Memory.h");
}

}  // namespace

void lower_inline_assembly(llvm::Module& module) {
  const llvm::Regex hint("^(pause|nop|repnop)*$");
  const llvm::Regex fence("^[lms]fence$");
  const llvm::Regex extremum(R"(^v?(min|max)p[sd](\$[0-9])(,\$[0-9])?,\$0$)");
  const llvm::Regex multiply_add(R"(^vfmadd231p[sd](\$1,\$2|\$2,\$1),\$0$)");
  for (llvm::CallInst* call : instructions_of<llvm::CallInst>(module)) {
    const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand());
    if (assembly == nullptr) continue;
    const std::string text = squeeze(assembly->getAsmString());
    llvm::SmallVector<llvm::StringRef> match;
    if (fence.match(text)) llvm::IRBuilder<>(call).CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
    if (hint.match(text) || fence.match(text)) {
      // A spin loop may rely on a "memory" clobber to read its flag afresh.
      if (llvm::StringRef(assembly->getConstraintString()).contains("~{memory}")) {
        llvm::IRBuilder<>(call).CreateFence(llvm::AtomicOrdering::AcquireRelease);
      }
      finish(*call, read_operands(*call, *assembly));
    } else if (extremum.match(text, &match)) {
      lower_extremum(*call, read_operands(*call, *assembly), match);
    } else if (multiply_add.match(text)) {
      lower_multiply_add(*call, read_operands(*call, *assembly));
    } else if (is_cache_query(*call, text)) {
      replace(*call, llvm::Constant::getNullValue(call->getType()));
    }
  }
}

}  // namespace ferry::compiler
