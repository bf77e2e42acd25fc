// Registers in memory's order become registers of fields, or the reverse, by one prime factor of the number
// of slots at a time. A factor of two takes the even and the odd elements. For an odd factor, a field's
// elements have different positions in neighbouring registers, so blends collect them and one permutation
// sorts them:
//
//     x0 y0 z0 x1 | y1 z1 x2 y2 | z2 x3 y3 z3    ->    x0 x3 x2 x1    ->    x0 x1 x2 x3
//
// Where the lanes' records are not in a row, or some must be left alone, they pass through a row on the
// stack.
#include "compiler/cpu/emit/widen_record.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>

#include "compiler/cpu/emit/lane_by_lane.hpp"
#include "compiler/cpu/emit/prefetch.hpp"

namespace ferry::compiler::cpu {
namespace {

using llvm::Value;
using Registers = llvm::SmallVector<Value*>;

class Shuffler {
 public:
  Shuffler(GroupBuilder& builder, unsigned width) : builder_(builder), width_(width) {}

  /// From memory's order to one register for each slot.
  Registers part(const Registers& row) {
    if (row.size() == 1) return row;
    const unsigned factor = least_factor(row.size());
    Registers slots(row.size());
    for (unsigned residue = 0; residue < factor; ++residue) {
      Registers thinned;
      for (unsigned first = 0; first < row.size(); first += factor) {
        thinned.push_back(every_nth(llvm::ArrayRef(row).slice(first, factor), residue));
      }
      for (const auto [index, slot] : llvm::enumerate(part(thinned))) slots[index * factor + residue] = slot;
    }
    return slots;
  }

  Registers mix(const Registers& slots) {
    if (slots.size() == 1) return slots;
    const unsigned factor = least_factor(slots.size());
    llvm::SmallVector<Registers> thinned(factor);
    for (const auto [index, slot] : llvm::enumerate(slots)) thinned[index % factor].push_back(slot);
    for (Registers& row : thinned) row = mix(row);
    Registers row;
    for (unsigned index = 0; index < slots.size() / factor; ++index) {
      row.append(take_turns(llvm::map_to_vector(thinned, [&](const Registers& one) { return one[index]; })));
    }
    return row;
  }

  /// `source(position)` counts through `first` and then `second`.
  Value* shuffle(Value* first, Value* second, llvm::function_ref<unsigned(unsigned)> source) {
    const auto sources =
        llvm::map_to_vector(llvm::seq(width_), [&](unsigned at) -> int { return source(at); });
    return builder_.CreateShuffleVector(first, second, sources);
  }
  Value* shuffle(Value* only, llvm::function_ref<unsigned(unsigned)> source) {
    return shuffle(only, llvm::PoisonValue::get(only->getType()), source);
  }

 private:
  /// Takes each position from the register whose number `chosen` gives.
  Value* blend(llvm::ArrayRef<Value*> registers, llvm::function_ref<unsigned(unsigned)> chosen) {
    Value* result = registers.front();
    for (unsigned index = 1; index < registers.size(); ++index) {
      result = shuffle(result, registers[index],
                       [&](unsigned at) { return chosen(at) == index ? width_ + at : at; });
    }
    return result;
  }

  /// Which of every `factor`-th element, counting from `residue`, has this position in its register.
  unsigned element_at(unsigned position, unsigned factor, unsigned residue) const {
    while (position % factor != residue) position += width_;
    return position / factor;
  }

  Value* every_nth(llvm::ArrayRef<Value*> row, unsigned residue) {
    const unsigned factor = row.size();
    if (factor == 2) return shuffle(row[0], row[1], [&](unsigned at) { return 2 * at + residue; });
    Value* unsorted = blend(
        row, [&](unsigned at) { return (element_at(at, factor, residue) * factor + residue) / width_; });
    return shuffle(unsorted, [&](unsigned at) { return (at * factor + residue) % width_; });
  }

  Registers take_turns(Registers sources) {
    const unsigned factor = sources.size();
    for (unsigned residue = 0; residue < factor && factor != 2; ++residue) {
      sources[residue] =
          shuffle(sources[residue], [&](unsigned at) { return element_at(at, factor, residue); });
    }
    return llvm::map_to_vector(llvm::seq(factor), [&](unsigned index) {
      const unsigned first = index * width_;
      if (factor != 2) return blend(sources, [&](unsigned at) { return (first + at) % factor; });
      return shuffle(sources[0], sources[1], [&](unsigned at) { return (first + at) / 2 + at % 2 * width_; });
    });
  }

  GroupBuilder& builder_;
  unsigned width_;
};

class RecordWidener {
 public:
  RecordWidener(GroupBuilder& builder, const Record& record)
      : builder_(builder),
        record_(record),
        address_(llvm::getLoadStorePointerOperand(record.leader().access)),
        slots_(record.slots()),
        width_(std::min<unsigned>(builder.lanes, builder.plan.unit.bits / 8 / record.slot_bytes)),
        slot_type_(builder.getIntNTy(8 * record.slot_bytes)),
        type_(llvm::FixedVectorType::get(slot_type_, width_)),
        shuffler_(builder, width_),
        is_masked_(builder.plan.unit.is_avx512() && !builder.is_converged),
        types_(record.fields.front().access->getMetadata(llvm::LLVMContext::MD_tbaa)) {
    for (const Record::Field& field : record.fields) {
      types_ =
          llvm::MDNode::getMostGenericTBAA(types_, field.access->getMetadata(llvm::LLVMContext::MD_tbaa));
    }
  }

  void emit() {
    Value* in_place = slot_at(builder_.scalar(address_),
                              -record_.leader().slot - (is_backwards() ? (builder_.lanes - 1) * slots_ : 0));
    prefetch_for_later_groups(builder_, *record_.leader().access, in_place, record_.stride);
    Value* is_in_row = builder_.is_exact(address_);
    if (!is_masked_) is_in_row = builder_.CreateAnd(builder_.all(builder_.mask), is_in_row);
    llvm::AllocaInst* staged =
        builder_.new_slot(llvm::ArrayType::get(type_, slots_ * builder_.lanes / width_));
    const auto stage_unless_in_row = [&] {
      builder_.if_else(is_in_row, [] { return nullptr; }, [&] { return copy_by_lane(staged); });
    };
    Value* row = builder_.CreateSelect(is_in_row, in_place, staged);
    if (record_.is_stored()) {
      store(row);
      stage_unless_in_row();
    } else {
      stage_unless_in_row();
      load(row);
    }
  }

 private:
  bool is_backwards() const { return record_.stride < 0; }
  Value* in_memory_order(Value* lanes) {
    return is_backwards() ? builder_.CreateVectorReverse(lanes) : lanes;
  }
  Value* slot_at(Value* base, std::int64_t slot) {
    return builder_.CreatePtrAdd(base, builder_.getInt64(slot * record_.slot_bytes));
  }
  Value* piece(Value* lanes, unsigned first) {
    return shuffler_.shuffle(lanes, [&](unsigned at) { return first + at; });
  }
  Value* typed(llvm::Instruction* access) {
    access->setMetadata(llvm::LLVMContext::MD_tbaa, types_);
    return access;
  }

  Value* copy_by_lane(Value* staged) {
    for_each_active_lane(builder_, [&](Value* lane) {
      Value* own =
          slot_at(builder_.CreateExtractElement(builder_.wide(address_), lane), -record_.leader().slot);
      if (is_backwards()) lane = builder_.CreateSub(builder_.getInt64(builder_.lanes - 1), lane);
      Value* copy = builder_.CreateGEP(llvm::ArrayType::get(slot_type_, slots_), staged, lane);
      const auto [from, to] = record_.is_stored() ? std::pair(copy, own) : std::pair(own, copy);
      for (const Record::Field& field : record_.fields) {
        Value* value = builder_.CreateAlignedLoad(slot_type_, slot_at(from, field.slot), llvm::Align());
        builder_.CreateAlignedStore(value, slot_at(to, field.slot), llvm::Align());
      }
    });
    return nullptr;
  }

  /// Of the register that starts at slot `first` of the row, the elements that are fields of active lanes.
  Value* mask_of(unsigned first) {
    const auto is_field =
        llvm::map_to_vector(llvm::seq(first, first + width_), [&](unsigned slot) -> llvm::Constant* {
          return builder_.getInt1(std::ranges::count(record_.fields, slot % slots_, &Record::Field::slot) !=
                                  0);
        });
    Value* fields = llvm::ConstantVector::get(is_field);
    if (!is_masked_) return fields;
    Value* active =
        shuffler_.shuffle(in_memory_order(builder_.mask), [&](unsigned at) { return (first + at) / slots_; });
    return builder_.CreateAnd(active, fields);
  }

  /// Reads nothing after the last lane's last field.
  Value* load_register(Value* row, unsigned first) {
    if (is_masked_)
      return typed(builder_.CreateMaskedLoad(type_, slot_at(row, first), llvm::Align(), mask_of(first)));
    const unsigned end =
        (builder_.lanes - 1) * slots_ + std::ranges::max(record_.fields, {}, &Record::Field::slot).slot + 1;
    if (first >= end) return llvm::PoisonValue::get(type_);
    const unsigned start = std::min(first, end - width_);
    return piece(typed(builder_.CreateAlignedLoad(type_, slot_at(row, start), llvm::Align())), first - start);
  }

  void load(Value* row) {
    llvm::SmallVector<Registers> pieces(slots_);
    for (unsigned lane = 0; lane < builder_.lanes; lane += width_) {
      const Registers loaded = llvm::map_to_vector(llvm::seq<unsigned>(slots_), [&](unsigned index) {
        return load_register(row, lane * slots_ + index * width_);
      });
      for (const auto [slot, value] : llvm::enumerate(shuffler_.part(loaded))) pieces[slot].push_back(value);
    }
    for (const Record::Field& field : record_.fields) {
      const Registers& own = pieces[field.slot];
      Value* bits = in_memory_order(own.size() == 1 ? own.front() : llvm::concatenateVectors(builder_, own));
      builder_.define(field.access, {.wide = builder_.CreateBitOrPointerCast(
                                         bits, builder_.wide_type(field.access->getType()))});
    }
  }

  void store(Value* row) {
    for (unsigned lane = 0; lane < builder_.lanes; lane += width_) {
      Registers slots(slots_, nullptr);
      for (const Record::Field& field : record_.fields) {
        Value* values = in_memory_order(builder_.wide(field.access->getOperand(0)));
        slots[field.slot] = builder_.CreateBitOrPointerCast(piece(values, lane), type_);
      }
      // The gaps repeat a field. With poison there, LLVM 22 can take the shuffles for an extension that it
      // then fails to select ("zero_extend_vector_inreg").
      Value* filler = slots[record_.fields.front().slot];
      std::ranges::replace(slots, nullptr, filler);
      for (const auto [index, value] : llvm::enumerate(shuffler_.mix(slots))) {
        const unsigned first = lane * slots_ + index * width_;
        typed(builder_.CreateMaskedStore(value, slot_at(row, first), llvm::Align(), mask_of(first)));
      }
    }
  }

  GroupBuilder& builder_;
  const Record& record_;
  Value* address_;  // the leader's
  std::int64_t slots_;
  unsigned width_;  // slots in a register
  llvm::Type* slot_type_;
  llvm::Type* type_;
  Shuffler shuffler_;
  bool is_masked_;
  llvm::MDNode* types_;
};

}  // namespace

void widen_record(GroupBuilder& builder, const Record& record) { RecordWidener(builder, record).emit(); }

void test_arrays_apart(GroupBuilder& builder, const llvm::Instruction& instruction) {
  for (const auto [earlier, later] : builder.plan.records.arrays_apart) {
    if (later != &instruction) continue;
    Value* distance =
        builder.CreatePtrDiff(builder.getInt8Ty(), builder.scalar(earlier), builder.scalar(later));
    Value* size = builder.CreateBinaryIntrinsic(llvm::Intrinsic::abs, distance, builder.getFalse());
    builder.give_up_unless(
        builder.CreateFreeze(builder.CreateICmpUGT(size, builder.getInt64(min_distance_apart))));
  }
}

}  // namespace ferry::compiler::cpu
