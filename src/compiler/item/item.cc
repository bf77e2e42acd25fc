#include "compiler/item/item.hpp"

#include <llvm/IR/IRBuilder.h>

#include "compiler/item/argument_words.hpp"
#include "ferry/error.hpp"

namespace ferry::compiler {
namespace {

using detail::Column;

llvm::Function* create_item(llvm::Module& module) {
  llvm::IRBuilder<> types(module.getContext());
  auto* type = llvm::FunctionType::get(types.getVoidTy(), {types.getInt64Ty(), types.getPtrTy()}, false);
  auto* item = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, "ferry_item", module);
  item->setUWTableKind(llvm::UWTableKind::Default);
  item->addParamAttr(0, llvm::Attribute::NoUndef);
  return item;
}

}  // namespace

void build_item(Job& job) {
  llvm::Function* body = job.importer.declare_function(job.request.body);
  if (body == nullptr) throw Error(Cause::internal, "the loop's body is not a function");
  job.importer.complete();
  body = job.importer.declare_function(job.request.body);

  job.item = create_item(job.module);
  job.words = {job.request.context};
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(job.module.getContext(), "", job.item));
  llvm::Value* index = job.item->getArg(0);
  const std::vector<Column>& columns = job.request.columns;

  llvm::Value* elements = builder.CreateAlloca(llvm::ArrayType::get(builder.getPtrTy(), columns.size()));
  std::vector<llvm::AllocaInst*> copies;
  for (const Column& column : columns) {
    copies.push_back(builder.CreateAlloca(llvm::ArrayType::get(builder.getInt8Ty(), column.element_size)));
    copies.back()->setAlignment(llvm::Align(column.alignment));
  }
  std::vector<llvm::Value*> originals;
  for (const auto [k, column] : llvm::enumerate(columns)) {
    const llvm::Align alignment(column.alignment);
    const bool copied = column.access != Column::address;
    llvm::Value* original = read_word(builder, job.words.size(),
                                      builder.getPtrTy(copied ? job.target.address_spaces().global : 0));
    job.words.push_back(reinterpret_cast<abi::Address>(column.data));
    if (column.access != Column::shared && column.element_size != 0) {
      original = builder.CreateInBoundsGEP(copies[k]->getAllocatedType(), original, index);
    }
    originals.push_back(original);
    if (column.access == Column::write) {
      builder.CreateMemSet(copies[k], builder.getInt8(0), column.element_size, alignment);
    } else if (copied) {
      builder.CreateMemCpy(copies[k], alignment, original, alignment, column.element_size);
    }
    builder.CreateStore(copied ? copies[k] : original,
                        builder.CreateConstInBoundsGEP1_64(builder.getPtrTy(), elements, k));
  }

  // A body from the C interface has no parameter for the elements.
  std::vector<llvm::Value*> arguments{index, read_word(builder, abi::context_word, builder.getPtrTy()),
                                      elements};
  arguments.resize(std::min(arguments.size(), body->arg_size()));
  if (!llvm::all_of(body->args(), [&](const llvm::Argument& parameter) {
        return parameter.getArgNo() < arguments.size() &&
               parameter.getType() == arguments[parameter.getArgNo()]->getType();
      })) {
    throw Error(Cause::usage, "the loop's body must have the type void(size_t, void *)");
  }
  builder.CreateCall(body, arguments);

  for (const auto [k, column] : llvm::enumerate(columns)) {
    if (!column.is_written()) continue;
    const llvm::Align alignment(column.alignment);
    builder.CreateMemCpy(originals[k], alignment, copies[k], alignment, column.element_size);
  }
  builder.CreateRetVoid();
}

}  // namespace ferry::compiler
