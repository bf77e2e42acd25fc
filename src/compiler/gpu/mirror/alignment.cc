#include "compiler/gpu/mirror/alignment.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/ir/rewriting.hpp"
#include "compiler/item/argument_words.hpp"

namespace ferry::compiler {
namespace {

namespace pattern = llvm::PatternMatch;

constexpr std::uint64_t widest_access = 16;

/// Zero unless it is a plain load or store that a GPU makes with one instruction.
std::uint64_t size_of_access(const llvm::Instruction& instruction) {
  if (!llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction) || instruction.isAtomic() ||
      instruction.isVolatile())
    return 0;
  const std::uint64_t size =
      instruction.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&instruction));
  return size <= widest_access && llvm::isPowerOf2_64(size) ? size : 0;
}

llvm::CallInst* as_call_of(llvm::Value* value, llvm::StringRef name) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  return call != nullptr && call->getCalledOperand()->getName() == name ? call : nullptr;
}

/// What translate.cc has made the pointer from, if it needs no check.
const llvm::SCEV* host_address(llvm::Value* pointer, llvm::ScalarEvolution& evolution) {
  if (auto* cast = llvm::dyn_cast<llvm::AddrSpaceCastInst>(pointer)) pointer = cast->getPointerOperand();
  llvm::Value* added = nullptr;
  llvm::Value* start = pointer;
  if (!match(pointer, pattern::m_PtrAdd(pattern::m_Value(start), pattern::m_Value(added)))) start = pointer;
  if (added != nullptr && as_call_of(added, "ferry_device_distance") != nullptr)
    return evolution.getSCEV(start);
  const llvm::CallInst* reach = as_call_of(start, "ferry_device_reach");
  if (reach == nullptr || (added != nullptr && !llvm::isa<llvm::ConstantInt>(added))) return nullptr;
  const llvm::SCEV* object = evolution.getSCEV(reach->getArgOperand(0));
  return added != nullptr ? evolution.getAddExpr(object, evolution.getSCEV(added)) : object;
}

struct Neighbour {
  llvm::Instruction* access;
  const llvm::SCEV* address;
  std::int64_t offset;  // from the first of its group
};
using Group = std::vector<Neighbour>;

/// The block's loads, and its stores, by their constant distances.
std::vector<Group> find_groups(llvm::BasicBlock& block, llvm::ScalarEvolution& evolution) {
  constexpr std::size_t most_groups = 64;
  std::vector<Group> groups;
  for (llvm::Instruction& access : block) {
    const std::uint64_t size = size_of_access(access);
    const llvm::SCEV* address = size != 0 && size < widest_access
                                    ? host_address(llvm::getLoadStorePointerOperand(&access), evolution)
                                    : nullptr;
    if (address == nullptr) continue;
    const auto try_joining = [&](Group& group) {
      const llvm::Instruction& first = *group.front().access;
      if (first.getOpcode() != access.getOpcode() ||
          llvm::getLoadStoreAddressSpace(&first) != llvm::getLoadStoreAddressSpace(&access))
        return false;
      const std::optional<llvm::APInt> offset =
          evolution.computeConstantDifference(address, group.front().address);
      if (offset) group.push_back({&access, address, offset->getSExtValue()});
      return offset.has_value();
    };
    if (llvm::none_of(groups, try_joining) && groups.size() < most_groups)
      groups.push_back({{&access, address, 0}});
  }
  return groups;
}

/// Gives the accesses within `width` bytes from an aligned one a single pointer, and takes them from the
/// group.
void join_from(Job& job, llvm::ScalarEvolution& evolution, Group& group, const Neighbour lowest,
               std::uint64_t width) {
  const auto is_inside = [&](const Neighbour& other) {
    const std::uint64_t gap = other.offset - lowest.offset;
    return gap < width && gap + size_of_access(*other.access) <= width;
  };
  const auto is_further = [&](const Neighbour& other) {
    return is_inside(other) && other.offset != lowest.offset;
  };
  if (llvm::none_of(group, is_further) ||
      !guard_alignment(job, evolution, lowest.address, llvm::Align(width)))
    return;
  const Neighbour& first = *llvm::find_if(group, is_inside);
  llvm::Value* shared = llvm::getLoadStorePointerOperand(first.access);
  for (const Neighbour& other : llvm::make_filter_range(group, is_inside)) {
    llvm::IRBuilder<> builder(other.access);
    other.access->setOperand(
        other.access->getNumOperands() - 1,
        builder.CreateInBoundsPtrAdd(shared, builder.getInt64(other.offset - first.offset)));
    llvm::setLoadStoreAlignment(other.access,
                                llvm::commonAlignment(llvm::Align(width), other.offset - lowest.offset));
  }
  std::erase_if(group, is_inside);
}

}  // namespace

bool guard_alignment(Job& job, llvm::ScalarEvolution& evolution, const llvm::SCEV* address,
                     llvm::Align alignment) {
  const auto* base = llvm::dyn_cast<llvm::SCEVUnknown>(evolution.getPointerBase(address));
  if (base == nullptr ||
      evolution.getMinTrailingZeros(evolution.removePointerBase(address)) < Log2(alignment))
    return false;
  if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(base->getValue()))
    return variable->getAlign().valueOrOne() >= alignment;
  const std::uint64_t low_bits = alignment.value() - 1;
  const std::optional<std::uint32_t> word = as_word(*base->getValue());
  if (!job.kernel.hints.specialise || !word || (job.words[*word] & low_bits) != 0) return false;
  add_guard(job, {.value = {.terms = {{*word}}}, .mask = low_bits});
  return true;
}

void align_packed_fields(Job& job) {
  if (job.kernel.hints.misaligned) return;
  std::optional<LoopAnalyses> analyses;
  for (llvm::Instruction& access : llvm::instructions(*job.item)) {
    const std::uint64_t size = size_of_access(access);
    if (size == 0 || llvm::getLoadStoreAddressSpace(&access) != 0) continue;
    for (llvm::Align natural(size); natural > llvm::getLoadStoreAlignment(&access);
         natural = natural.previous()) {
      llvm::ScalarEvolution& evolution = (analyses ? *analyses : analyses.emplace(*job.item)).evolution;
      if (guard_alignment(job, evolution, evolution.getSCEV(llvm::getLoadStorePointerOperand(&access)),
                          natural))
        llvm::setLoadStoreAlignment(&access, natural);
    }
  }
}

void align_neighbours(Job& job) {
  if (job.kernel.hints.misaligned) return;
  LoopAnalyses analyses(*job.item);
  for (llvm::BasicBlock& block : *job.item) {
    for (Group& group : find_groups(block, analyses.evolution)) {
      for (const std::uint64_t width : {widest_access, widest_access / 2}) {
        for (const Neighbour& lowest : Group(group)) {
          if (llvm::is_contained(llvm::map_range(group, std::mem_fn(&Neighbour::access)), lowest.access))
            join_from(job, analyses.evolution, group, lowest, width);
        }
      }
    }
  }
}

}  // namespace ferry::compiler
