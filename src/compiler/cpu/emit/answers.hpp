// Answers the questions that a lane asks of the queue (analyse/queue.hpp), for a whole group.
#pragma once

#include "compiler/cpu/emit/group_builder.hpp"

namespace ferry::compiler::cpu {

GroupValue answer_question(GroupBuilder& builder, const llvm::CallInst& call);

}  // namespace ferry::compiler::cpu
