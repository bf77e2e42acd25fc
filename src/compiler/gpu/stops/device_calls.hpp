// Calls from generated code into support/device.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/item/job.hpp"
#include "format/device.hpp"

namespace ferry::compiler {

llvm::CallInst* call_device(llvm::IRBuilderBase& builder, llvm::StringRef name, llvm::Type* result,
                            llvm::ArrayRef<llvm::Value*> arguments);

/// The number by which a thread that stops at this instruction tells the host its source line.
llvm::Value* site_of(Job& job, const llvm::Instruction& instruction, const std::string& refusal = {});

/// Replaces the instruction, and the rest of its block, by a stop.
void replace_with_stop(llvm::Instruction& instruction, abi::StopReason reason, llvm::Value* site,
                       llvm::Value* address = nullptr);

}  // namespace ferry::compiler
