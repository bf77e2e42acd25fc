#include "compiler/cpu/analyse/records.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include "compiler/library/calls.hpp"

namespace ferry::compiler::cpu {
namespace {

// Far less than a page, so what lies between two lanes' fields can be read.
constexpr std::int64_t max_stride = 256;
constexpr std::size_t max_accesses_passed = 64;
constexpr std::size_t max_open_records = 8;
constexpr double cost_of_single_access = 2;

std::int64_t bytes_of(const llvm::Instruction& access) {
  return access.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&access));
}

bool pays(const Record& record, VectorUnit unit) {
  // The gaps are not the loop's to write, and SSE2 cannot shuffle bytes.
  if (record.is_stored() && record.fields.size() < record.slots() && !unit.is_avx512()) return false;
  if (unit.bits == 128 && record.slot_bytes < 4) return false;
  const std::int64_t lanes = unit.bits / 8 / record.slot_bytes;
  return record.cost_per_register(unit) < cost_of_single_access * lanes * record.fields.size();
}

class RecordFinder {
 public:
  RecordFinder(llvm::Function& body, const Shapes& shapes, const Tested& tested, VectorUnit unit)
      : shapes_(shapes),
        tested_(tested),
        unit_(unit),
        no_library_(body.getParent()->getTargetTriple()),
        library_(no_library_),
        assumptions_(body),
        dominators_(body),
        loops_(dominators_),
        evolution_(body, library_, assumptions_, dominators_, loops_),
        by_object_(body.getDataLayout(), body, library_, assumptions_, &dominators_),
        by_type_(/*UsingTypeSanitizer=*/false),
        aliases_(library_) {
    aliases_.addAAResult(by_object_);
    aliases_.addAAResult(by_type_);
  }

  /// Groups the instructions that `is_field` accepts, which are all loads or all stores.
  void search(llvm::BasicBlock& block, llvm::function_ref<bool(const llvm::Instruction&)> is_field) {
    std::vector<llvm::Instruction*> effects;
    std::vector<Open> open;
    for (llvm::Instruction& instruction : block) {
      if (is_hint(instruction) || !(instruction.mayReadFromMemory() || instruction.mayHaveSideEffects()))
        continue;
      const auto joins = [&](Open& candidate) { return join(candidate, instruction, effects); };
      if (is_field(instruction) &&
          llvm::none_of(llvm::reverse(llvm::MutableArrayRef(open).take_back(max_open_records)), joins)) {
        const std::int64_t stride = shapes_.lookup(llvm::getLoadStorePointerOperand(&instruction)).stride;
        const std::int64_t bytes = bytes_of(instruction);
        if (stride != 0 && stride % bytes == 0 && std::abs(stride) <= max_stride) {
          open.push_back(
              {{.fields = {{&instruction, 0}}, .slot_bytes = bytes, .stride = stride}, effects.size()});
        }
      }
      effects.push_back(&instruction);
    }
    for (Open& found : open) close(found.record);
  }

  Records records;

 private:
  struct Open {
    Record record;       // its slots count from the first field's
    std::size_t leader;  // the position among the block's effects
  };

  std::optional<std::int64_t> distance(llvm::Instruction& from, llvm::Instruction& to) {
    const auto address = [&](llvm::Instruction& access) {
      return evolution_.getSCEV(llvm::getLoadStorePointerOperand(&access));
    };
    const std::optional<llvm::APInt> bytes = evolution_.computeConstantDifference(address(to), address(from));
    return bytes && bytes->isSignedIntN(32) ? std::optional(bytes->getSExtValue()) : std::nullopt;
  }

  /// For accesses at about the same index of two arrays, in a group that can give up.
  bool assume_apart(llvm::Instruction& access, llvm::Instruction& other) {
    llvm::Instruction* arrays[2];
    const llvm::SCEV* offsets[2];
    for (const auto [side, one] : llvm::enumerate(std::array{&access, &other})) {
      const llvm::SCEV* address = evolution_.getSCEV(llvm::getLoadStorePointerOperand(one));
      const auto* base = llvm::dyn_cast<llvm::SCEVUnknown>(evolution_.getPointerBase(address));
      if (base == nullptr || !tested_.contains(base->getValue())) return false;
      arrays[side] = llvm::cast<llvm::Instruction>(base->getValue());
      if (!shapes_.lookup(arrays[side]).is_uniform() || !arrays[side]->getParent()->isEntryBlock())
        return false;
      offsets[side] = evolution_.removePointerBase(address);
    }
    const std::optional<llvm::APInt> bytes = evolution_.computeConstantDifference(offsets[0], offsets[1]);
    if (!bytes || bytes->abs().ugt(min_distance_apart / 2) || arrays[0] == arrays[1]) return false;
    if (arrays[1]->comesBefore(arrays[0])) std::swap(arrays[0], arrays[1]);
    records.arrays_apart.insert({arrays[0], arrays[1]});
    return true;
  }

  /// Within one item. Items do not depend on each other.
  bool can_swap(llvm::Instruction& access, llvm::Instruction& other) {
    if (!llvm::isa<llvm::LoadInst, llvm::StoreInst>(other) || other.isAtomic() || other.isVolatile())
      return false;
    if (llvm::isa<llvm::LoadInst>(access) && llvm::isa<llvm::LoadInst>(other)) return true;
    // A group that can give up has several items, so a store to what they all read would be a race.
    if (!tested_.empty() && llvm::isa<llvm::LoadInst>(other) && other.getParent()->isEntryBlock() &&
        shapes_.lookup(&other).is_uniform())
      return true;
    if (const auto bytes = distance(access, other))
      return *bytes >= bytes_of(access) || -*bytes >= bytes_of(other);
    return aliases_.isNoAlias(llvm::MemoryLocation::get(&access), llvm::MemoryLocation::get(&other)) ||
           assume_apart(access, other);
  }

  /// A load that leads a record brings the others with it.
  bool can_pass(llvm::Instruction& access, llvm::Instruction& other) {
    const std::shared_ptr<const Record> record = records.of_access.lookup(&other);
    if (!record || record->leader().access != &other) return can_swap(access, other);
    return llvm::all_of(record->fields,
                        [&](const Record::Field& field) { return can_swap(access, *field.access); });
  }

  bool join(Open& open, llvm::Instruction& access, llvm::ArrayRef<llvm::Instruction*> effects) {
    Record& record = open.record;
    if (bytes_of(access) != record.slot_bytes ||
        shapes_.lookup(llvm::getLoadStorePointerOperand(&access)).stride != record.stride) {
      return false;
    }
    const std::optional<std::int64_t> bytes = distance(*record.fields.front().access, access);
    if (!bytes || *bytes % record.slot_bytes != 0) return false;
    const std::int64_t slot = *bytes / record.slot_bytes;
    const auto clashes = [&](const Record::Field& field) {
      return field.slot == slot || std::abs(field.slot - slot) >= record.slots();
    };
    const llvm::ArrayRef<llvm::Instruction*> between = effects.drop_front(open.leader + 1);
    const auto is_crossed = [&](llvm::Instruction* other) {
      if (!record.is_stored()) return can_pass(access, *other);
      return llvm::all_of(record.fields,
                          [&](const Record::Field& field) { return can_pass(*field.access, *other); });
    };
    if (llvm::any_of(record.fields, clashes) || between.size() > max_accesses_passed ||
        !llvm::all_of(between, is_crossed)) {
      return false;
    }
    record.fields.push_back({&access, slot});
    if (record.is_stored()) open.leader = effects.size();
    return true;
  }

  void close(Record& record) {
    if (!pays(record, unit_)) return;
    const std::int64_t lowest = std::ranges::min(record.fields, {}, &Record::Field::slot).slot;
    for (Record::Field& field : record.fields) field.slot -= lowest;
    const auto shared = std::make_shared<const Record>(record);
    for (const Record::Field& field : record.fields) records.of_access[field.access] = shared;
  }

  const Shapes& shapes_;
  const Tested& tested_;
  VectorUnit unit_;
  llvm::TargetLibraryInfoImpl no_library_;
  llvm::TargetLibraryInfo library_;
  llvm::AssumptionCache assumptions_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  llvm::ScalarEvolution evolution_;
  llvm::BasicAAResult by_object_;
  llvm::TypeBasedAAResult by_type_;
  llvm::AAResults aliases_;
};

}  // namespace

bool Record::is_stored() const { return llvm::isa<llvm::StoreInst>(fields.front().access); }

/// Fields are parted by one factor of the number of slots at a time, and what holds none is dropped.
double Record::cost_per_register(VectorUnit unit) const {
  double shuffles = stride < 0 ? fields.size() : 0;
  for (unsigned rest = slots(); rest > 1; rest /= least_factor(rest)) {
    const unsigned factor = least_factor(rest);
    const double results = std::min<std::size_t>(slots(), fields.size() * rest / factor);
    shuffles += results * (factor == 2 ? 1 : 0.5 + 0.5 * factor);
  }
  return (is_stored() ? 2.0 : 1.3) * slots() + (unit.is_avx512() && slot_bytes > 1 ? 1.5 : 2.5) * shuffles;
}

Records find_records(llvm::Function& body, const llvm::DenseSet<const llvm::Instruction*>& strided,
                     const Shapes& shapes, const Tested& tested, VectorUnit unit) {
  if (strided.empty()) return Records();
  RecordFinder finder(body, shapes, tested, unit);
  for (llvm::BasicBlock& block : body) {
    for (const unsigned opcode : {llvm::Instruction::Load, llvm::Instruction::Store}) {
      finder.search(block, [&](const llvm::Instruction& access) {
        return access.getOpcode() == opcode && strided.contains(&access);
      });
    }
  }
  return std::move(finder.records);
}

unsigned least_factor(unsigned number) {
  unsigned factor = 2;
  while (number % factor != 0) ++factor;
  return factor;
}

}  // namespace ferry::compiler::cpu
