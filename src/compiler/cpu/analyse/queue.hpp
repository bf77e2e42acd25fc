// The items that a kernel has still to run, and the questions about them and its group that a lane can ask.
#pragma once

#include <cstdint>
#include <optional>

#include "compiler/cpu/prepare/vector_unit.hpp"

namespace llvm {
class CallInst;
class IRBuilderBase;
class Value;
}  // namespace llvm

namespace ferry::compiler::cpu {

/// The queue is an array of these 64-bit integers on the kernel's stack.
enum QueueField {
  queue_next,
  queue_taken,    // how many items the present group has taken
  queue_end,      // of the stretch that is being regrouped
  queue_saving,   // what regrouping would have saved in the ordinary groups so far
  queue_sampled,  // the number of those groups
  queue_fields
};

constexpr std::int64_t price_of_lane = 16;  // for one turn of a loop in an ordinary group
constexpr double refill_share = 0.625;

enum class Question {
  next_item,   // takes an index from the queue, or gives -1
  few_lanes,   // whether the lanes here are down to `refill_share`, with items still waiting
  count_turn,  // adds to the saving: the price of all lanes, less the argument for each that is here
};

llvm::Value* ask_queue(llvm::IRBuilderBase& builder, Question question, llvm::Value* argument = nullptr);
std::optional<Question> as_question(const llvm::Value& value);

/// The mask of the first `count` lanes, which is from 1 to `lanes`.
llvm::Value* first_lanes(llvm::IRBuilderBase& builder, llvm::Value* count, unsigned lanes, VectorUnit unit);

llvm::Value* read_queue(llvm::IRBuilderBase& builder, llvm::Value* queue, QueueField field);
void write_queue(llvm::IRBuilderBase& builder, llvm::Value* queue, QueueField field, llvm::Value* value);

}  // namespace ferry::compiler::cpu
