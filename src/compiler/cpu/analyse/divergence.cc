// Shapes start optimistic and only ever become varying, until nothing changes.
//
// A phi is varying where lanes can arrive at it by different edges at once. To find those joins, each edge
// of a varying branch gets a label, and labels flow forwards: a block that receives two is a join, and
// passes on a new label. If one of a loop's exits and its back edge end up with different labels, lanes
// leave the loop at different times, and the loop as a whole acts as a varying branch between its exits.
// Edges to leaving blocks part no lanes that meet again, so they carry no label.
#include "compiler/cpu/analyse/divergence.hpp"

#include <llvm/IR/DataLayout.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/cpu/analyse/block_order.hpp"
#include "compiler/cpu/analyse/local_arrays.hpp"
#include "compiler/cpu/analyse/queue.hpp"
#include "compiler/library/calls.hpp"

namespace ferry::compiler::cpu {
namespace {

constexpr Shape varying{.kind = Shape::Kind::varying};

/// The tests of a stride rely on a group's values spanning less than half of their type's range.
Shape strided(__int128 stride, unsigned bits) {
  const __int128 span = (stride < 0 ? -stride : stride) * max_lanes;
  if (bits > 64 || span >= __int128{1} << (bits - 1)) return varying;
  return {.kind = Shape::Kind::strided, .stride = static_cast<std::int64_t>(stride)};
}

/// The shape of arithmetic on uniform and strided operands.
Shape stride_of(const llvm::Instruction& instruction, const Shapes& shapes) {
  llvm::Type* type = instruction.getType();
  if (!type->isIntOrPtrTy() || instruction.getNumOperands() == 0) return varying;
  const unsigned bits = instruction.getDataLayout().getTypeSizeInBits(type);
  const llvm::Value* second = instruction.getOperand(instruction.getNumOperands() > 1 ? 1 : 0);
  const __int128 left = shapes.lookup(instruction.getOperand(0)).stride;
  const __int128 right = shapes.lookup(second).stride;
  const auto* constant = bits <= 64 ? llvm::dyn_cast<llvm::ConstantInt>(second) : nullptr;
  const bool is_shift_known = constant != nullptr && constant->getValue().ult(bits);
  if (left == 0 && right == 0 && llvm::isa<llvm::BinaryOperator, llvm::MinMaxIntrinsic>(instruction) &&
      !instruction.isIntDivRem()) {
    return strided(0, bits);
  }
  if (is_clamp(instruction, shapes)) {
    return strided(left + right + shapes.lookup(instruction.getOperand(2)).stride, bits);
  }

  switch (instruction.getOpcode()) {
    case llvm::Instruction::Or:
      return llvm::cast<llvm::PossiblyDisjointInst>(instruction).isDisjoint() ? strided(left + right, bits)
                                                                              : varying;
    case llvm::Instruction::GetElementPtr:
    case llvm::Instruction::Add: return strided(left + right, bits);
    case llvm::Instruction::Sub: return strided(left - right, bits);
    case llvm::Instruction::Xor:
      return constant != nullptr && constant->isMinusOne() ? strided(-left, bits) : varying;
    case llvm::Instruction::Mul:
      return constant != nullptr ? strided(left * constant->getSExtValue(), bits) : varying;
    case llvm::Instruction::Shl:
      return is_shift_known ? strided(left << constant->getZExtValue(), bits) : varying;
    case llvm::Instruction::AShr:
    case llvm::Instruction::LShr:
      if (!is_shift_known || left % (__int128{1} << constant->getZExtValue()) != 0) return varying;
      return strided(left >> constant->getZExtValue(), bits);
    case llvm::Instruction::And:
      if (constant == nullptr || !constant->getValue().isMask()) return varying;
      return strided(left, constant->getValue().countr_one());
    case llvm::Instruction::UDiv:
    case llvm::Instruction::SDiv:
    case llvm::Instruction::URem:
    case llvm::Instruction::SRem: {
      const bool is_short = constant != nullptr && constant->getValue().ult(min_row_length);
      if (!shapes.lookup(second).is_uniform() || left < 0 || left > 1 || is_short) return varying;
      const bool is_quotient = instruction.getOpcode() == llvm::Instruction::UDiv ||
                               instruction.getOpcode() == llvm::Instruction::SDiv;
      return strided(is_quotient ? 0 : left, bits);
    }
    case llvm::Instruction::Trunc:
    case llvm::Instruction::SExt:
    case llvm::Instruction::ZExt: return strided(left, bits);
    case llvm::Instruction::Select: {
      const bool is_one_choice = shapes.lookup(instruction.getOperand(0)).is_uniform();
      return is_one_choice && shapes.lookup(instruction.getOperand(2)).stride == right ? strided(right, bits)
                                                                                       : varying;
    }
    default: return varying;
  }
}

/// Whether each lane must do it, even where the operands are the same for all.
bool is_done_by_each(const llvm::Instruction& instruction) {
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    return !is_arithmetic(*call) && (call->mayWriteToMemory() || call->returnDoesNotAlias());
  }
  return instruction.isVolatile() || llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction);
}

class ShapeFinder {
 public:
  ShapeFinder(const BlockOrder& order, const LocalArrays& arrays, const Tested& tested, bool tests_columns)
      : order_(order), arrays_(arrays), tested_(tested), tests_columns_(tests_columns) {}

  Shapes find() {
    shapes_[order_[0].block->getParent()->getArg(0)] = strided(1, 64);
    do {
      changed_ = false;
      for (unsigned position = 0; position < order_.size(); ++position) {
        if (!order_[position].is_repeat) visit(position);
      }
    } while (changed_);
    return std::move(shapes_);
  }

 private:
  void visit(unsigned position) {
    const llvm::BasicBlock* block = order_[position].block;
    for (const llvm::Instruction& instruction : *block) {
      // Leaving lanes come from anywhere, and each makes its own call.
      const bool is_own =
          order_.is_leaving(position) && llvm::isa<llvm::PHINode, llvm::CallBase>(instruction);
      const Shape shape = is_own ? varying : shape_of(instruction);
      const auto [known, is_new] = shapes_.try_emplace(&instruction, shape);
      if (!is_new && (known->second == shape || known->second.is_varying())) continue;
      if (!is_new) known->second = varying;
      changed_ = true;
    }
    if (!shapes_.lookup(block->getTerminator()).is_uniform() && varying_branches_.insert(block).second) {
      llvm::SmallVector<unsigned> targets;
      for (const llvm::BasicBlock* successor : llvm::successors(block)) {
        targets.push_back(order_.target(block, successor));
      }
      find_joins(position, targets, order_.loops().getLoopFor(block));
      changed_ = true;
    }
  }

  Shape shape_of(const llvm::Instruction& instruction) const {
    const bool is_interleaved = arrays_.interleaved.contains(&instruction);
    if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) return shape_of_phi(*phi);
    if (llvm::isa<llvm::AllocaInst>(instruction)) {
      return is_interleaved ? Shape{} : strided(lane_spacing(instruction), 64);
    }
    if (const auto question = as_question(instruction))
      return question == Question::next_item ? varying : Shape{};
    if (is_done_by_each(instruction) ||
        arrays_.interleaved.contains(llvm::getLoadStorePointerOperand(&instruction))) {
      return varying;
    }
    const auto operands =
        llvm::map_range(instruction.operand_values(), [&](auto* value) { return shapes_.lookup(value); });
    if (llvm::all_of(operands, std::mem_fn(&Shape::is_uniform))) return {};
    if (is_interleaved || llvm::any_of(operands, std::mem_fn(&Shape::is_varying))) return varying;
    if (llvm::isa<llvm::ICmpInst>(instruction) && instruction.getOperand(0)->getType()->isIntegerTy() &&
        tested_.contains(&instruction) &&
        (tests_columns_ || llvm::none_of(operands, std::mem_fn(&Shape::stride)))) {
      return {};
    }
    return stride_of(instruction, shapes_);
  }

  Shape shape_of_phi(const llvm::PHINode& phi) const {
    if (joins_.contains(phi.getParent())) return varying;
    std::optional<Shape> common;
    for (const llvm::Value* incoming : phi.incoming_values()) {
      if (llvm::isa<llvm::Instruction>(incoming) && !shapes_.contains(incoming)) continue;
      const Shape shape = shapes_.lookup(incoming);
      if (common && *common != shape) return varying;
      common = shape;
    }
    return *common;
  }

  /// Lanes part at `origin`, which lies directly in `loop`, for the positions in `targets`.
  void find_joins(unsigned origin, llvm::ArrayRef<unsigned> targets, const llvm::Loop* loop) {
    const unsigned end = loop != nullptr ? order_.repeat_position(*loop) : order_.size();
    llvm::DenseMap<unsigned, unsigned> labels;
    llvm::SmallVector<unsigned> exit_labels;
    const auto pass_label = [&](unsigned target, unsigned label) {
      if (order_.is_leaving(target)) return;
      if (target > end) return exit_labels.push_back(label);
      unsigned& known = labels.try_emplace(target, label).first->second;
      if (known == label) return;
      known = target;
      joins_.insert(order_[target].block);
    };

    for (const auto [edge, target] : llvm::enumerate(targets)) pass_label(target, order_.size() + edge);
    for (unsigned position = origin + 1; position < end; ++position) {
      if (order_[position].is_repeat || !labels.contains(position)) continue;
      const llvm::BasicBlock* block = order_[position].block;
      for (const llvm::BasicBlock* successor : llvm::successors(block)) {
        pass_label(order_.target(block, successor), labels.lookup(position));
      }
    }
    if (llvm::any_of(exit_labels, [&](unsigned label) { return label != labels.lookup(end); })) {
      diverge(*loop);
    }
  }

  void diverge(const llvm::Loop& loop) {
    if (!divergent_loops_.insert(&loop).second) return;
    llvm::SmallVector<llvm::Loop::Edge> exits;
    loop.getExitEdges(exits);
    llvm::SmallVector<unsigned> targets;
    for (const auto [from, to] : exits) {
      joins_.insert(to);
      targets.push_back(order_.target(from, to));
    }
    find_joins(order_.repeat_position(loop), targets, loop.getParentLoop());
  }

  const BlockOrder& order_;
  const LocalArrays& arrays_;
  const Tested& tested_;
  bool tests_columns_;
  Shapes shapes_;
  llvm::DenseSet<const llvm::BasicBlock*> varying_branches_;
  llvm::DenseSet<const llvm::BasicBlock*> joins_;
  llvm::DenseSet<const llvm::Loop*> divergent_loops_;
  bool changed_ = false;
};

}  // namespace

Shapes find_shapes(const BlockOrder& order, const LocalArrays& arrays, const Tested& tested,
                   bool tests_columns) {
  return ShapeFinder(order, arrays, tested, tests_columns).find();
}

bool is_tested_comparison(const llvm::Value& value, const Shapes& shapes) {
  const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&value);
  return comparison != nullptr && shapes.lookup(comparison).is_uniform() &&
         llvm::any_of(comparison->operand_values(),
                      [&](const llvm::Value* operand) { return shapes.lookup(operand).is_strided(); });
}

bool is_clamp(const llvm::Instruction& instruction, const Shapes& shapes) {
  const bool is_choice =
      llvm::isa<llvm::SelectInst>(instruction) && is_tested_comparison(*instruction.getOperand(0), shapes);
  if (!is_choice && !llvm::isa<llvm::MinMaxIntrinsic>(instruction)) return false;
  const auto steps = [&](unsigned operand) {
    return shapes.lookup(instruction.getOperand(operand)).stride != 0;
  };
  return is_choice ? steps(1) != steps(2) : steps(0) != steps(1);
}

}  // namespace ferry::compiler::cpu
