#include "compiler/item/argument_words.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>

namespace ferry::compiler {
namespace {

constexpr llvm::StringLiteral word_prefix = "ferry.word.";

std::optional<std::uint32_t> word_of(const llvm::Function& function) {
  llvm::StringRef name = function.getName();
  std::uint32_t word = 0;
  if (!name.consume_front(word_prefix) || name.consumeInteger(10, word)) return std::nullopt;
  return word;
}

class Decomposer {
 public:
  Decomposer(const Job& job, TakeTerm take_other) : job_(job), take_other_(take_other) {}

  /// Adds factor * value to the sum.
  bool add(llvm::Value* value, std::uint64_t factor) {
    namespace pattern = llvm::PatternMatch;
    using pattern::m_ConstantInt;
    using pattern::m_Value;
    if (++visits_ > 64 || !(value->getType()->isPointerTy() || value->getType()->isIntegerTy(64)))
      return false;

    llvm::Value* left = nullptr;
    llvm::Value* right = nullptr;
    std::uint64_t constant = 0;
    if (match(value, m_ConstantInt(constant))) {
      sum.expression.constant += factor * constant;
      return true;
    }
    if (value == job_.item->getArg(0)) {
      sum.per_item += factor;
      return true;
    }
    if (auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(value)) {
      if (factor != 1 || sum.expression.symbol || variable->isThreadLocal()) return false;
      sum.expression.symbol = job_.importer.symbol_of(*variable);
      return sum.expression.symbol.has_value();
    }
    if (auto* element = llvm::dyn_cast<llvm::GEPOperator>(value)) return add_element(*element, factor);
    if (match(value, pattern::m_SExt(m_Value(left))) && as_word(*left)) {
      return add_word(*left, left->getType()->getIntegerBitWidth(), factor);
    }
    if (match(value, pattern::m_ZExt(m_Value(left))) && as_word(*left)) return add_word(*left, 64, factor);
    if (match(value, pattern::m_PtrToInt(m_Value(left))) ||
        match(value, pattern::m_IntToPtr(m_Value(left))) || match(value, pattern::m_Freeze(m_Value(left)))) {
      return add(left, factor);
    }
    if (match(value, pattern::m_AddLike(m_Value(left), m_Value(right)))) {
      return add(left, factor) && add(right, factor);
    }
    if (!as_rounding_down(*value) && match(value, pattern::m_Sub(m_Value(left), m_Value(right))))
      return add(left, factor) && add(right, -factor);
    if (match(value, pattern::m_Not(m_Value(left)))) {  // which is -1 - x
      sum.expression.constant -= factor;
      return add(left, -factor);
    }
    if (match(value, pattern::m_Mul(m_Value(left), m_ConstantInt(constant))))
      return add(left, factor * constant);
    if (match(value, pattern::m_Shl(m_Value(left), m_ConstantInt(constant))) && constant < 64) {
      return add(left, factor << constant);
    }
    // The optimiser widens an int by shifting it to the top and back.
    std::uint64_t up = 0;
    std::uint64_t down = 0;
    if ((match(value, pattern::m_LShr(pattern::m_NUWAdd(pattern::m_NUWShl(m_Value(left), m_ConstantInt(up)),
                                                        m_ConstantInt(constant)),
                                      m_ConstantInt(down))) ||
         match(value, pattern::m_AShr(pattern::m_NSWAdd(pattern::m_NSWShl(m_Value(left), m_ConstantInt(up)),
                                                        m_ConstantInt(constant)),
                                      m_ConstantInt(down)))) &&
        down <= up && up < 64) {
      const bool is_signed = llvm::isa<llvm::AShrOperator>(value);
      sum.expression.constant +=
          factor * (is_signed ? static_cast<std::int64_t>(constant) >> down : constant >> down);
      return add(left, factor << (up - down));
    }
    if (add_word(*value, 64, factor)) return true;
    const std::optional<llvm::Value*> rest = take_other_ ? take_other_(*value, factor) : std::nullopt;
    return rest && (*rest == nullptr || add(*rest, factor));
  }

  Linear sum;

 private:
  bool add_word(const llvm::Value& value, std::uint8_t signed_bits, std::uint64_t factor) {
    const std::optional<std::uint32_t> word = as_word(value);
    if (word) sum.expression.terms.push_back({*word, signed_bits, factor});
    return word.has_value();
  }

  bool add_element(llvm::GEPOperator& element, std::uint64_t factor) {
    llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> scaled;
    llvm::APInt offset(64, 0);
    if (!element.collectOffset(job_.module.getDataLayout(), 64, scaled, offset)) return false;
    sum.expression.constant += factor * offset.getZExtValue();
    return add(element.getPointerOperand(), factor) && llvm::all_of(scaled, [&](const auto& index) {
             return add(index.first, factor * index.second.getZExtValue());
           });
  }

  const Job& job_;
  TakeTerm take_other_;
  int visits_ = 0;
};

void cancel_unused_steps(Job& job, std::vector<bool> used) {
  abi::Recipe& recipe = job.kernel.recipe;
  const auto use = [&](const abi::Expression& expression) {
    for (const abi::Term& term : expression.terms) used[term.word] = true;
  };
  for (const abi::Guard& guard : recipe.guards) use(guard.value);
  for (const std::uint32_t word : abi::words_of_ranges(recipe, job.kernel.premises)) used[word] = true;
  for (std::size_t step = recipe.steps.size(); step-- > 0;) {
    if (used[first_step_word(job) + step]) {
      use(recipe.steps[step].address);
    } else {
      recipe.steps[step] = {};
    }
  }
}

}  // namespace

llvm::Value* read_word(llvm::IRBuilderBase& builder, std::uint32_t word, llvm::Type* type) {
  std::string name;
  llvm::raw_string_ostream(name) << word_prefix << word << '.' << *type;
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  auto* function = llvm::cast<llvm::Function>(module.getOrInsertFunction(name, type).getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  function->setSpeculatable();
  return builder.CreateCall(function);
}

std::optional<std::uint32_t> as_word(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr ? word_of(*callee) : std::nullopt;
}

llvm::BinaryOperator* as_rounding_down(llvm::Value& value) {
  namespace pattern = llvm::PatternMatch;
  llvm::Value* whole = nullptr;
  llvm::BinaryOperator* remainder = nullptr;
  return match(&value, pattern::m_Sub(pattern::m_Value(whole), pattern::m_BinOp(remainder))) &&
                 match(remainder, pattern::m_IRem(pattern::m_Specific(whole), pattern::m_Value()))
             ? remainder
             : nullptr;
}

std::uint32_t first_step_word(const Job& job) { return abi::first_column_word + job.request.columns.size(); }

std::optional<Linear> decompose(const Job& job, llvm::Value& value, TakeTerm take_other) {
  Decomposer decomposer(job, take_other);
  if (!decomposer.add(&value, 1)) return std::nullopt;
  llvm::sort(decomposer.sum.expression.terms);
  return decomposer.sum;
}

std::optional<abi::Expression> decompose_uniform(const Job& job, llvm::Value& value) {
  std::optional<Linear> sum = decompose(job, value);
  return sum && sum->per_item == 0 ? std::optional(std::move(sum->expression)) : std::nullopt;
}

std::uint64_t evaluate(const Job& job, const abi::Expression& expression) {
  return expression.evaluate(job.words, expression.symbol ? job.program.address_of(*expression.symbol) : 0);
}

llvm::Value* write_expression(const Job& job, llvm::IRBuilderBase& builder,
                              const abi::Expression& expression) {
  llvm::Type* type = builder.getInt64Ty();
  llvm::Value* sum = builder.getInt64(expression.constant);
  if (expression.symbol) {
    const auto variable = llvm::find_if(job.module.globals(), [&](const llvm::GlobalVariable& candidate) {
      return job.importer.symbol_of(candidate) == expression.symbol;
    });
    sum = builder.CreateAdd(builder.CreatePtrToInt(&*variable, type), sum);
  }
  for (const abi::Term& term : expression.terms) {
    llvm::Value* word =
        builder.CreateTrunc(read_word(builder, term.word, type), builder.getIntNTy(term.signed_bits));
    sum = builder.CreateAdd(sum,
                            builder.CreateMul(builder.CreateSExt(word, type), builder.getInt64(term.factor)));
  }
  return sum;
}

void add_guard(Job& job, const abi::Guard& guard) {
  if (!llvm::is_contained(job.kernel.recipe.guards, guard)) job.kernel.recipe.guards.push_back(guard);
}

void lower_words(Job& job) {
  std::vector<bool> used(job.words.size());
  llvm::IRBuilder<> builder(job.module.getContext());
  for (llvm::Function& function : llvm::make_early_inc_range(job.module)) {
    const std::optional<std::uint32_t> word = word_of(function);
    if (!word) continue;
    if (!function.use_empty()) {
      used[*word] = true;
      builder.SetInsertPoint(job.item->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      llvm::Value* slot =
          builder.CreateConstInBoundsGEP1_64(builder.getInt64Ty(), job.item->getArg(1), *word);
      llvm::LoadInst* load = builder.CreateAlignedLoad(function.getReturnType(), slot, llvm::Align(8));
      load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(builder.getContext(), {}));
      for (llvm::User* call : llvm::make_early_inc_range(function.users())) {
        call->replaceAllUsesWith(load);
        llvm::cast<llvm::Instruction>(call)->eraseFromParent();
      }
    }
    function.eraseFromParent();
  }
  cancel_unused_steps(job, std::move(used));
}

}  // namespace ferry::compiler
