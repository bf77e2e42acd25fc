#include "compiler/gpu/mirror/field_checks.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/gpu/stops/device_calls.hpp"
#include "format/fields.hpp"
#include "format/windows.hpp"

namespace ferry::compiler {
namespace {

struct Field {
  const AccessPlan* planned;
  llvm::Value* object;
  std::uint64_t offset;

  llvm::Instruction& load() const { return planned->access.instruction(); }
  /// What is still to be tested.
  std::uint64_t alignment() const { return planned->aligned ? 1 : planned->access.alignment.value(); }
};

/// Fields of one object whose loads all run if the first does.
using Run = std::vector<Field>;

Field field_of(const AccessPlan& planned) {
  llvm::Value* pointer = *planned.access.pointer;
  llvm::APInt offset(64, 0);
  llvm::Value* object =
      pointer->stripAndAccumulateConstantOffsets(planned.access.instruction().getDataLayout(), offset, true);
  const bool is_near = object->getType() == pointer->getType() && offset.ult(abi::field_reach) &&
                       llvm::isAligned(planned.access.alignment, offset.getZExtValue());
  return is_near ? Field{&planned, object, offset.getZExtValue()} : Field{&planned, pointer, 0};
}

bool continues(const Run& run, const Field& field) {
  const llvm::Instruction& last = run.back().load();
  return last.getParent() == field.load().getParent() &&
         std::none_of(last.getIterator(), std::as_const(field.load()).getIterator(),
                      [](const llvm::Instruction& between) {
                        return between.mayHaveSideEffects() || (llvm::isa<llvm::CallBase>(between) &&
                                                                !llvm::isa<llvm::IntrinsicInst>(between));
                      });
}

std::vector<Run> find_runs(llvm::ArrayRef<AccessPlan> plans) {
  std::vector<Run> runs;
  llvm::DenseMap<const llvm::Value*, std::size_t> latest;  // by object
  for (const AccessPlan& planned : llvm::make_filter_range(plans, is_field_load)) {
    const Field field = field_of(planned);
    const auto [known, is_new] = latest.try_emplace(field.object);
    if (is_new || !continues(runs[known->second], field)) {
      known->second = runs.size();
      runs.emplace_back();
    }
    runs[known->second].push_back(field);
  }
  return runs;
}

unsigned window_of(const Field& field) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(field.object);
  const llvm::MDNode* type = load != nullptr ? load->getMetadata(llvm::LLVMContext::MD_tbaa) : nullptr;
  return type != nullptr && type->isTBAAVtableAccess() ? abi::vtable_window : field.planned->window;
}

}  // namespace

bool is_field_load(const AccessPlan& planned) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&planned.access.instruction());
  return load != nullptr && load->isSimple() && planned.memory == Memory::mirror && !planned.unchecked &&
         !planned.sweep &&
         load->getDataLayout().getTypeStoreSize(load->getType()).getFixedValue() <=
             planned.access.alignment.value();
}

void check_fields(Job& job, llvm::ArrayRef<AccessPlan> plans, llvm::Attribute::AttrKind slow_path) {
  llvm::MDNode* unlikely = llvm::MDBuilder(job.module.getContext()).createUnlikelyBranchWeights();
  for (const Run& run : find_runs(plans)) {
    const Field& first = run.front();
    llvm::IRBuilder<> builder(&first.load());
    const std::uint64_t alignment = std::ranges::max(run, {}, &Field::alignment).alignment();
    llvm::Value* is_known =
        call_device(builder, "are_fields_readable", builder.getInt1Ty(),
                    {first.object, builder.getInt64(alignment), builder.getInt32(window_of(first))});
    builder.SetInsertPoint(
        llvm::SplitBlockAndInsertIfThen(builder.CreateNot(is_known), &first.load(), false, unlikely));
    for (const Field& field : run) {
      call_device(builder, "reach_field", builder.getVoidTy(),
                  {builder.CreatePtrAdd(field.object, builder.getInt64(field.offset)),
                   builder.getInt64(field.alignment()), site_of(job, field.load())})
          ->addFnAttr(slow_path);
    }
  }
}

}  // namespace ferry::compiler
