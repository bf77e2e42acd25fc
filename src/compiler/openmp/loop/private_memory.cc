#include "compiler/openmp/loop/private_memory.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Module.h>

#include "compiler/ir/source_lines.hpp"
#include "compiler/openmp/loop/libomp.hpp"
#include "compiler/openmp/loop/prepare.hpp"
#include "compiler/openmp/loop/reductions.hpp"

namespace ferry::compiler::openmp {
namespace {

using llvm::Instruction;

constexpr int deepest_call = 6;
constexpr std::uint64_t most_copied_bytes = 64 << 10;

struct Touch {
  Instruction* at;
  llvm::Value* pointer;
  bool reads = true;
  bool writes = true;
  bool leaks = false;  // the address itself is stored
};
using Touches = std::vector<Touch>;

struct Span {
  std::int64_t begin, end;
};

[[noreturn]] void refuse(const Instruction& use, const char* deed) {
  const std::string line = source_line(use);
  throw Obstacle{std::string(deed) + (line.empty() ? "" : ", at " + line) + "; declare it inside the loop"};
}

bool frees(const llvm::Value* call) {
  const llvm::StringRef name = callee_name(call);
  return name == "free" || name.starts_with("_ZdaPv") || name.starts_with("_ZdlPv");
}

class Tracer {
 public:
  Tracer(llvm::Function& function, llvm::FunctionAnalysisManager& analyses)
      : analyses_(analyses), promoted_{&function} {}

  Touches trace(llvm::Value& root, int depth = 0) {
    Touches touches;
    llvm::SetVector<llvm::Value*> pointers;
    pointers.insert(&root);
    for (std::size_t next = 0; next < pointers.size(); ++next) {
      for (llvm::Use& use : pointers[next]->uses()) {
        auto* user = llvm::cast<Instruction>(use.getUser());
        if (user->isLifetimeStartOrEnd() || llvm::isa<llvm::CmpInst>(user) || frees(user)) continue;
        if (llvm::isa<llvm::GetElementPtrInst, llvm::PHINode, llvm::SelectInst>(user)) {
          pointers.insert(user);
        } else {
          touches.push_back(touch_by(use, depth));
        }
      }
    }
    return touches;
  }

 private:
  Touch touch_by(llvm::Use& use, int depth) {
    Touch touch{llvm::cast<Instruction>(use.getUser()), use.get()};
    auto* call = llvm::dyn_cast<llvm::CallBase>(touch.at);
    if (llvm::isa<llvm::LoadInst>(touch.at)) {
      touch.writes = false;
    } else if (llvm::isa<llvm::StoreInst>(touch.at) && use.getOperandNo() == 1) {
      touch.reads = false;
    } else if (call == nullptr || !call->isArgOperand(&use)) {
      touch.leaks = !touch.at->isAtomic();
    } else if (llvm::Argument* parameter =
                   depth < deepest_call ? parameter_for(*call, use.getOperandNo()) : nullptr) {
      const Touches inner = trace(*parameter, depth + 1);
      touch.reads = llvm::any_of(inner, std::mem_fn(&Touch::reads));
      touch.writes = llvm::any_of(inner, std::mem_fn(&Touch::writes));
    } else {
      touch.reads = !call->onlyWritesMemory(use.getOperandNo());
      touch.writes = !call->onlyReadsMemory(use.getOperandNo());
    }
    return touch;
  }

  llvm::Argument* parameter_for(llvm::CallBase& call, unsigned place) {
    llvm::Function* callee = call.getCalledFunction();
    if (llvm::Function* region = forked_region(&call)) callee = region, place = place - first_captured + 2;
    if (callee == nullptr || callee->isDeclaration() || callee->isInterposable() ||
        place >= callee->arg_size() || call.isByValArgument(place)) {
      return nullptr;
    }
    // One that has loops of its own is promoted already, and its analyses must stay.
    if (promoted_.insert(callee).second && find_loop_starts(*callee).empty())
      promote_variables(*callee, analyses_);
    return callee->getArg(place);
  }

  llvm::FunctionAnalysisManager& analyses_;
  llvm::SmallPtrSet<llvm::Function*, 8> promoted_;
};

bool is_member(const llvm::Value* call, std::initializer_list<const char*> names) {
  llvm::StringRef name = callee_name(call);
  // Of a vector, or a string of char, with the usual allocator, whose name ends the class's.
  const bool is_standard = (name.starts_with("_ZNSt6vectorI") && name.contains("SaI")) ||
                           name.starts_with("_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE");
  return is_standard && llvm::any_of(names, [&](const char* member) { return name.contains(member); });
}

bool empties(const Touch& touch) {
  return is_member(touch.at, {"EE5clearEv", "EE6assign", "EEaSE"}) &&
         llvm::count(llvm::cast<llvm::CallBase>(touch.at)->args(), touch.pointer) == 1 &&
         touch.at->getOperand(0) == touch.pointer;
}

class Sorter {
 public:
  Sorter(const Worksharing& loop, llvm::ArrayRef<Worksharing> all_loops,
         llvm::FunctionAnalysisManager& analyses, Instruction& root, const Touches& touches)
      : loop_(loop), analyses_(analyses), root_(root) {
    for (const Touch& touch : touches) {
      const auto* other =
          llvm::find_if(all_loops, [&](const Worksharing& each) { return each.contains(*touch.at); });
      if (loop.contains(*touch.at)) {
        inside_.push_back(touch);
      } else if (other != all_loops.end()) {
        elsewhere_[other].push_back(touch);
      } else {
        outside_.push_back(touch);
      }
    }
  }

  Private as_reduction() const {
    Private variable{&root_, Private::reduction};
    variable.destructor = find_destructor();
    if (variable.destructor == nullptr) return variable;
    for (const Touch& touch : outside_) {
      if (!dominators().dominates(touch.at, loop_.start)) continue;
      auto* call = llvm::dyn_cast<llvm::CallBase>(touch.at);
      if (call == nullptr || touch.pointer != &root_)
        throw Obstacle{"ferry cannot repeat its reduction's initializer"};
      variable.constructors.push_back(call);
    }
    std::ranges::sort(variable.constructors,
                      [&](auto* left, auto* right) { return dominators().dominates(left, right); });
    return variable;
  }

  /// Nothing if the loop may use the thread's own.
  std::optional<Private> sort() const {
    if (is_declared_inside())
      return Private{.root = &root_, .kind = Private::scratch, .is_declared_inside = true};
    for (const Touch& touch : outside_) {
      if (touch.leaks) refuse(*touch.at, "it uses a private variable whose address is kept");
    }
    const std::optional<std::uint64_t> size = fixed_size();
    const bool can_copy = size && *size <= most_copied_bytes;
    if (!is_written(inside_))
      return can_copy ? std::optional(Private{&root_, Private::constant}) : std::nullopt;
    if (is_container(root_)) return as_container();

    const bool is_set = is_written(outside_) || callee_name(&root_) == "calloc";
    if (llvm::Type* element = is_set ? find_tallied_type() : nullptr)
      return Private{&root_, Private::tally, element};
    refuse_later_reads(is_set);
    if (!is_set) {
      refuse_rows_of_iterations();
      return Private{&root_, Private::scratch};
    }
    for (const Touch& write : inside_) {
      for (const Touch& read : inside_) {
        if (write.writes && read.reads && !(can_copy && is_covered(write, read, *size)))
          refuse(*read.at, "an iteration may read what an earlier one left in a private array or object");
      }
    }
    if (!can_copy) refuse(*inside_[0].at, "it writes a large private array");
    return Private{&root_, Private::rewritten};
  }

 private:
  static bool is_written(const Touches& touches) {
    return llvm::any_of(touches, std::mem_fn(&Touch::writes));
  }

  template <class Analysis>
  Analysis::Result& get() const {
    return analyses_.getResult<Analysis>(*root_.getFunction());
  }
  llvm::DominatorTree& dominators() const { return get<llvm::DominatorTreeAnalysis>(); }

  std::optional<std::uint64_t> fixed_size() const {
    const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&root_);
    if (local == nullptr || !local->isStaticAlloca()) return std::nullopt;
    return local->getAllocationSize(root_.getDataLayout())->getFixedValue();
  }

  bool is_declared_inside() const {
    return llvm::any_of(root_.users(),
                        [&](llvm::User* user) {
                          const auto* marker = llvm::dyn_cast<llvm::IntrinsicInst>(user);
                          return marker != nullptr &&
                                 marker->getIntrinsicID() == llvm::Intrinsic::lifetime_start &&
                                 loop_.contains(*marker);
                        }) ||
           (is_container(root_) && llvm::any_of(inside_, [&](const Touch& touch) {
              return is_destructor(touch.at) && touch.pointer == &root_ &&
                     dominators().dominates(touch.at, loop_.latch->getTerminator());
            }));
  }

  llvm::CallBase* find_destructor() const {
    for (const Touch& touch : outside_) {
      if (is_destructor(touch.at) && touch.pointer == &root_) return llvm::cast<llvm::CallBase>(touch.at);
    }
    return nullptr;
  }

  Private as_container() const {
    constexpr const char* deed =
        "an iteration may read what an earlier one left in a private vector or string";
    const auto check = [&](const Touches& touches) {
      for (const Touch& touch : touches) {
        const auto comes_first = [&](const Touch& other) {
          return empties(other) && dominators().dominates(other.at, touch.at);
        };
        if (!empties(touch) && !is_destructor(touch.at) && llvm::none_of(touches, comes_first))
          refuse(*touch.at, deed);
      }
    };
    check(inside_);
    for (const auto& other : elsewhere_) check(other.second);
    for (const Touch& touch : outside_) {
      if (!is_member(touch.at,
                     {"EEC2E", "EEC1E", "EED2Ev", "EED1Ev", "EE7reserveEm", "EE6resizeEm", "EE5clearEv"}))
        refuse(*touch.at, deed);
    }
    llvm::CallBase* destructor = find_destructor();
    if (destructor == nullptr) refuse(*inside_[0].at, deed);
    return {.root = &root_, .kind = Private::container, .destructor = destructor};
  }

  llvm::Type* find_tallied_type() const {
    llvm::Type* element = nullptr;
    for (const Touch& touch : inside_) {
      auto* store = llvm::dyn_cast<llvm::StoreInst>(touch.at);
      if (store != nullptr && !touch.leaks) continue;
      auto* load = llvm::dyn_cast<llvm::LoadInst>(touch.at);
      if (load == nullptr || !load->hasOneUse() || (element != nullptr && element != load->getType()))
        return nullptr;
      element = load->getType();
      Instruction* sum = load->user_back();
      const unsigned place = load->use_begin()->getOperandNo();
      const bool adds =
          llvm::is_contained({Instruction::Add, Instruction::FAdd}, sum->getOpcode()) ||
          (llvm::is_contained({Instruction::Sub, Instruction::FSub}, sum->getOpcode()) && place == 0) ||
          (callee_name(sum).starts_with("llvm.fmuladd") && place == 2);
      store = adds && sum->hasOneUse() ? llvm::dyn_cast<llvm::StoreInst>(sum->user_back()) : nullptr;
      if (store == nullptr || store->getPointerOperand() != touch.pointer ||
          !is_whole_element(touch.pointer, element))
        return nullptr;
    }
    // Then every store is one of those.
    return 2 * llvm::count_if(inside_, std::mem_fn(&Touch::reads)) == std::ssize(inside_) ? element : nullptr;
  }

  /// Whether the memory is an array of that type and of nothing else, as far as the address shows.
  bool is_whole_element(llvm::Value* pointer, llvm::Type* element) const {
    const auto innermost = [](llvm::Type* type) {
      while (type->isArrayTy()) type = type->getArrayElementType();
      return type;
    };
    while (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(pointer)) {
      if (innermost(step->getSourceElementType()) != element) return false;
      pointer = step->getPointerOperand();
    }
    const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&root_);
    return pointer == &root_ && (local == nullptr || innermost(local->getAllocatedType()) == element);
  }

  void refuse_later_reads(bool is_set) const {
    constexpr const char* deed = "what it leaves in a private array or object is read later";
    for (const Touch& touch : outside_) {
      if (touch.reads && !loop_.is_for_last(*touch.at, dominators()) &&
          llvm::isPotentiallyReachable(loop_.index, touch.at, nullptr, &dominators()))
        refuse(*touch.at, deed);
    }
    for (const auto& [other, touches] : elsewhere_) {
      if (is_set || !is_written(touches)) refuse(*touches[0].at, deed);
    }
  }

  /// Static schedules give a thread the same iterations each time, so `own[i]` lasts from loop to loop.
  void refuse_rows_of_iterations() const {
    const bool is_repeated = get<llvm::LoopAnalysis>().getLoopFor(loop_.start->getParent()) != nullptr;
    if (elsewhere_.empty() && !is_repeated) return;
    const auto is_linear = [](const Instruction& step) {
      return llvm::isa<llvm::GetElementPtrInst, llvm::CastInst>(step) ||
             llvm::is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul, Instruction::Shl},
                                step.getOpcode());
    };
    for (const Touch& touch : inside_) {
      if (follows_index(touch.pointer, loop_, is_linear))
        refuse(*touch.at, "it keeps each iteration's result in a private array");
    }
  }

  /// The bytes that the instruction is sure to touch, and no others.
  std::optional<Span> exact_span(const Touch& touch) const {
    const llvm::DataLayout& layout = root_.getDataLayout();
    llvm::APInt offset(64, 0);
    if (touch.leaks || touch.pointer->stripAndAccumulateConstantOffsets(layout, offset, true) != &root_)
      return {};
    const std::int64_t begin = offset.getSExtValue();
    if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(touch.at))
      return Span{begin, begin + static_cast<std::int64_t>(
                                     layout.getTypeStoreSize(llvm::getLoadStoreType(touch.at)))};
    const auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(touch.at);
    const auto* length = fill != nullptr ? llvm::dyn_cast<llvm::ConstantInt>(fill->getLength()) : nullptr;
    return length != nullptr ? std::optional(Span{begin, begin + length->getSExtValue()}) : std::nullopt;
  }

  /// Whether the store is in an inner loop that fills the first `size` bytes before the read.
  bool fills_before(const Touch& store, const Touch& read, std::uint64_t size) const {
    llvm::ScalarEvolution& evolution = get<llvm::ScalarEvolutionAnalysis>();
    const auto* sweep = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(store.pointer));
    if (!llvm::isa<llvm::StoreInst>(store.at) || sweep == nullptr ||
        sweep->getStart() != evolution.getSCEV(&root_))
      return false;
    const llvm::Loop& inner = *sweep->getLoop();
    const auto* step = llvm::dyn_cast<llvm::SCEVConstant>(sweep->getStepRecurrence(evolution));
    const auto* turns = llvm::dyn_cast<llvm::SCEVConstant>(evolution.getBackedgeTakenCount(&inner));
    const std::uint64_t width = root_.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(store.at));
    return step != nullptr && turns != nullptr && step->getAPInt() == width &&
           turns->getAPInt().getZExtValue() * width >= size && loop_.body.contains(inner.getHeader()) &&
           !inner.contains(read.at) && inner.getLoopLatch() != nullptr &&
           dominators().dominates(store.at->getParent(), inner.getLoopLatch()) &&
           dominators().dominates(inner.getHeader(), read.at->getParent());
  }

  /// Whether the read cannot see what the write did in an earlier iteration.
  bool is_covered(const Touch& write, const Touch& read, std::uint64_t size) const {
    const Span whole{0, static_cast<std::int64_t>(size)};
    const Span written = exact_span(write).value_or(whole);
    const Span seen = exact_span(read).value_or(whole);
    const Span both{std::max(written.begin, seen.begin), std::min(written.end, seen.end)};
    return both.begin >= both.end || llvm::any_of(inside_, [&](const Touch& cover) {
             if (cover.reads || !cover.writes) return false;
             const std::optional<Span> span = exact_span(cover);
             if (!span) return fills_before(cover, read, both.end);
             return span->begin <= both.begin && both.end <= span->end &&
                    dominators().dominates(cover.at, read.at);
           });
  }

  const Worksharing& loop_;
  llvm::FunctionAnalysisManager& analyses_;
  Instruction& root_;
  Touches inside_;
  llvm::MapVector<const Worksharing*, Touches> elsewhere_;  // in the function's other loops
  Touches outside_;
};

/// The allocas and allocations from which pointers that the body uses may come.
llvm::SetVector<Instruction*> find_roots(const Worksharing& loop) {
  llvm::SetVector<llvm::Value*> sources;
  for (llvm::BasicBlock* block : loop.body) {
    for (Instruction& instruction : *block) sources.insert_range(instruction.operand_values());
  }
  llvm::SetVector<Instruction*> roots;
  for (std::size_t next = 0; next < sources.size(); ++next) {
    auto* source = llvm::dyn_cast<Instruction>(sources[next]);
    if (source == nullptr || !source->getType()->isPointerTy() || loop.contains(*source)) continue;
    if (source == loop.slots.stride) continue;
    if (llvm::isa<llvm::AllocaInst>(source) || !deallocator_for(*source).empty()) roots.insert(source);
    if (llvm::isa<llvm::GetElementPtrInst, llvm::PHINode, llvm::SelectInst>(source))
      sources.insert_range(source->operand_values());
  }
  return roots;
}

}  // namespace

llvm::StringRef deallocator_for(const llvm::Value& value) {
  const llvm::StringRef name = callee_name(&value);
  if (name == "malloc" || name == "calloc" || name == "aligned_alloc") return "free";
  return name == "_Znam" ? "_ZdaPv" : "";
}

bool uses_more_than_operator(const Worksharing& loop, llvm::CallBase& reduce,
                             llvm::FunctionAnalysisManager& analyses) {
  Tracer tracer(*loop.header->getParent(), analyses);
  return llvm::any_of(entries_of(reduce), [&](llvm::StoreInst* entry) {
    auto* variable = llvm::dyn_cast<llvm::AllocaInst>(entry->getValueOperand()->stripInBoundsOffsets());
    if (variable == nullptr) return false;
    const auto touches = llvm::map_to_vector(tracer.trace(*variable), std::mem_fn(&Touch::at));
    return shows_number_of_copies(loop, *variable, touches, analyses);
  });
}

std::vector<Private> sort_private_memory(const Worksharing& loop, llvm::CallBase* reduce,
                                         llvm::ArrayRef<Worksharing> all_loops,
                                         llvm::FunctionAnalysisManager& analyses) {
  llvm::SetVector<Instruction*> reduced;
  for (llvm::StoreInst* entry : reduce != nullptr ? entries_of(*reduce) : std::vector<llvm::StoreInst*>()) {
    llvm::Value* listed = entry->getValueOperand()->stripInBoundsOffsets();
    if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(listed)) {
      reduced.insert(variable);
    } else if (llvm::Operator::getOpcode(listed) != Instruction::IntToPtr) {
      throw Obstacle{"a reduction's variable has an allocator"};
    }
  }
  llvm::SetVector<Instruction*> roots = reduced;
  roots.insert_range(find_roots(loop));
  Tracer tracer(*loop.header->getParent(), analyses);
  std::vector<Private> memory;
  for (Instruction* root : roots) {
    const Sorter sorter(loop, all_loops, analyses, *root, tracer.trace(*root));
    if (auto sorted = reduced.contains(root) ? sorter.as_reduction() : sorter.sort())
      memory.push_back(*sorted);
  }
  return memory;
}

}  // namespace ferry::compiler::openmp
