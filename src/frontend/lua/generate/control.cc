// The Emitter's branches, failures and line tables.
#include <fmt/format.h>

#include <ranges>

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "frontend/lua/generate/emitter.hpp"

namespace ferry::lua {
namespace {

/// The users' frames, from the innermost.
auto visible(const std::vector<Position>& stack) {
  return stack | std::views::reverse |
         std::views::filter([](const Position& position) { return !position.prototype->internal; });
}

}  // namespace

bool Position::is_at_tail_call() const {
  return prototype->code[pc].op == Op::callt || prototype->code[pc].op == Op::callmt;
}

std::string Position::prefix() const {
  constexpr std::size_t longest_name = 59;  // LuaJIT keeps the end of a longer one
  const std::string& file = prototype->file;
  return fmt::format(
      "{}:{}: ", file.size() > longest_name ? "..." + file.substr(file.size() - (longest_name - 3)) : file,
      line());
}

void Merge::add(const Values& values) {
  if (!emitter_.reachable()) return;
  paths_.emplace_back(emitter_.ir.GetInsertBlock(), values);
  emitter_.end_path();
}

Values Merge::finish() {
  Emitter& e = emitter_;
  if (paths_.size() <= 1) {
    if (paths_.empty()) return {};
    e.resume(paths_.front().first);
    return paths_.front().second;
  }
  llvm::BasicBlock* join = e.new_block();
  Values result;
  result.least = SIZE_MAX;
  std::size_t longest = 0;
  for (const auto& [block, values] : paths_) {
    e.resume(block);
    e.ir.CreateBr(join);
    longest = std::max(longest, values.items.size());
    result.least = std::min(result.least, values.least);
  }
  e.resume(join);
  const auto phi = [&](const auto& pick) -> llvm::Value* {
    llvm::Value* first = pick(paths_.front().second);
    if (std::ranges::all_of(paths_, [&](const auto& path) { return pick(path.second) == first; }))
      return first;
    llvm::PHINode* node = e.ir.CreatePHI(first->getType(), paths_.size());
    for (const auto& [block, values] : paths_) node->addIncoming(pick(values), block);
    return node;
  };
  const Value nil = e.nil();
  for (std::size_t i = 0; i < longest; ++i) {
    const auto item = [&](const Values& values) -> const Value& {
      return i < values.items.size() ? values.items[i] : nil;
    };
    Value& merged = result.items.emplace_back();
    for (const auto& [block, values] : paths_) {
      merged.type.add(item(values).type);
      merged.position = std::max(merged.position, item(values).position);
    }
    for (const auto part : value_parts)
      merged.*part = phi([&](const Values& values) { return item(values).*part; });
  }
  if (result.least < longest) result.count = phi([&](const Values& values) { return e.count(values); });
  return result;
}

Emitter::Emitter(llvm::Module& module, Snapshot& snapshot, Inference& inference)
    : module(module),
      snapshot(snapshot),
      world(snapshot.world),
      inference(inference),
      ir(module.getContext()),
      debug_(std::make_unique<llvm::DIBuilder>(module)) {
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  debug_->createCompileUnit(llvm::dwarf::DW_LANG_C99, debug_->createFile("lua", ""), "ferry", true, "", 0, "",
                            llvm::DICompileUnit::LineTablesOnly);
}

Emitter::~Emitter() { debug_->finalize(); }

llvm::BasicBlock* Emitter::new_block() {
  return llvm::BasicBlock::Create(ir.getContext(), "", scope.function);
}

void Emitter::resume(llvm::BasicBlock* block) {
  ir.SetInsertPoint(block);
  reachable_ = true;
}

void Emitter::end_path() {
  if (reachable_) ir.SetInsertPoint(new_block());
  reachable_ = false;
}

void Emitter::jump(llvm::BasicBlock* target) {
  if (reachable_) ir.CreateBr(target);
  end_path();
}

Values Emitter::branch(llvm::Value* condition, llvm::function_ref<Values()> yes,
                       llvm::function_ref<Values()> no) {
  if (!reachable_) return {};
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) return known->isOne() ? yes() : no();
  llvm::BasicBlock* yes_block = new_block();
  llvm::BasicBlock* no_block = new_block();
  ir.CreateCondBr(condition, yes_block, no_block);
  Merge merge(*this);
  resume(yes_block);
  merge.add(yes());
  resume(no_block);
  merge.add(no());
  return merge.finish();
}

void Emitter::when(llvm::Value* condition, llvm::function_ref<void()> action) {
  branch(
      condition,
      [&] {
        action();
        return Values();
      },
      [] { return Values(); });
}

void Emitter::repeat(llvm::Value* count, llvm::function_ref<void(llvm::Value*)> body) {
  if (!reachable_) return;
  llvm::Value* counter = variable(ir.getInt64Ty());
  ir.CreateStore(ir.getInt64(0), counter);
  llvm::BasicBlock* head = new_block();
  jump(head);
  resume(head);
  llvm::Value* index = load(ir.getInt64Ty(), counter);
  when(ir.CreateICmpSLT(index, count), [&] {
    body(index);
    ir.CreateStore(ir.CreateNSWAdd(index, ir.getInt64(1)), counter);
    jump(head);
  });
}

Values Emitter::switch_over(const Value& value, const std::vector<std::vector<Tag>>& groups,
                            llvm::function_ref<Values(const Value&)> action) {
  if (!reachable_) return {};
  if (groups.size() == 1) return action(value);
  // Testing for nil alone lets LLVM drop the test when it can tell that a tag is some other.
  const auto weight = [](const std::vector<Tag>& group) { return std::pair(group.size(), group.front()); };
  const std::vector<Tag>* largest = &*std::ranges::max_element(groups, {}, weight);
  llvm::SwitchInst* choice = ir.CreateSwitch(value.tag, new_block());
  Merge merge(*this);
  for (const std::vector<Tag>& group : groups) {
    llvm::BasicBlock* block = &group == largest ? choice->getDefaultDest() : new_block();
    if (&group != largest) {
      for (Tag tag : group) choice->addCase(llvm::ConstantInt::getSigned(ir.getInt32Ty(), tag), block);
    }
    resume(block);
    merge.add(action(narrow(value, value.type.narrowed(group))));
  }
  return merge.finish();
}

Values Emitter::each_tag(const Value& value, llvm::function_ref<Values(const Value&)> action) {
  return dispatch(value, [](Tag tag) { return tag; }, action);
}

Values Emitter::unless_nil(const Value& value, llvm::function_ref<Values(const Value&)> present,
                           llvm::function_ref<Values()> absent) {
  return dispatch(
      value, [](Tag tag) { return tag == nil_tag; },
      [&](const Value& group) { return group.type.is(nil_tag) ? absent() : present(group); });
}

Site Emitter::site_here(Site::Kind kind, const std::string& message) const {
  Site site{kind};
  for (const Position& position : visible(scope.stack)) {
    const std::string place = fmt::format("{}:{}", position.prototype->file, position.line());
    if (site.message.empty()) {
      site.message = fmt::format("{}: {}", place, message);
    } else if (kind != Site::error && &position != &scope.stack.front()) {
      site.message += "\n  called from " + place;
    }
  }
  if (site.message.empty()) site.message = message;
  return site;
}

/// Positive for an error and negative otherwise, so that pcall can tell.
llvm::Value* Emitter::site_code(const Site& site) {
  const auto [entry, added] = site_numbers_.try_emplace(site, sites.size() + 1);
  if (added) sites.push_back(site);
  return llvm::ConstantInt::getSigned(ir.getInt32Ty(),
                                      site.kind == Site::error ? entry->second : -entry->second);
}

void Emitter::propagate(llvm::Value* code, const Value& error) {
  if (scope.catcher) when(ir.CreateICmpSGT(code, ir.getInt32(0)), [&] { scope.catcher->add(error); });
  if (reachable_) scope.leave(code, error);
  end_path();
}

Values Emitter::raise(const std::string& message) {
  if (!reachable_) return {};
  const Site site = site_here(Site::error, message);
  const Position& here = scope.stack.back();
  const bool blames_here = here.has_exact_prefix() && !here.is_at_tail_call() && here.protected_calls == 0;
  propagate(site_code(site), !inference.catches ? nil()
                             : blames_here      ? partial_string(here.prefix(), message)
                                                : partial_string("", site.message));
  return {};
}

Values Emitter::raise(const Value& error) {
  const auto type = [&](Tag tag) { return world.type_name(tag); };
  return dispatch(error, type, [&](const Value& group) {
    const std::string name = type(group.type.tags().front());
    const bool is_text = name == "string" || name == "number";
    propagate(site_code(is_text ? Site{Site::error}
                                : site_here(Site::error, fmt::format("(error object is a {} value)", name))),
              group);
    return Values();
  });
}

Values Emitter::refuse(const std::string& message) {
  if (reachable_) propagate(site_code(site_here(Site::refusal, message)), nil());
  return {};
}

Values Emitter::give_up(const std::string& message) {
  if (reachable_) propagate(site_code(site_here(Site::limit, message)), nil());
  return {};
}

void Emitter::require(llvm::Value* condition, const std::string& message) {
  branch(condition, [] { return Values(); }, [&] { return raise(message); });
}

void Emitter::limit(llvm::Value* condition, const std::string& message) {
  branch(condition, [] { return Values(); }, [&] { return give_up(message); });
}

llvm::DISubprogram* Emitter::subprogram(const Prototype& prototype) {
  llvm::DISubprogram*& known = scope.subprograms[&prototype];
  if (known) return known;
  llvm::DIFile* file = debug_->createFile(prototype.file, "");
  return known = debug_->createFunction(
             file, fmt::format("function at line {}", prototype.line), "", file, prototype.line,
             debug_->createSubroutineType(debug_->getOrCreateTypeArray({})), prototype.line,
             llvm::DINode::FlagZero,
             llvm::DISubprogram::SPFlagDefinition | llvm::DISubprogram::SPFlagOptimized);
}

void Emitter::begin_function(llvm::Function* function, const Prototype& prototype) {
  scope = {function};
  function->setUWTableKind(llvm::UWTableKind::Default);
  function->setSubprogram(subprogram(prototype));
  resume(new_block());
  ir.SetCurrentDebugLocation(
      llvm::DILocation::get(ir.getContext(), prototype.line, 0, function->getSubprogram()));
}

void Emitter::end_function() {
  if (is_sketch) return;
  for (llvm::BasicBlock& block : *scope.function) {
    if (!block.getTerminator()) llvm::IRBuilder<>(&block).CreateUnreachable();
  }
  llvm::EliminateUnreachableBlocks(*scope.function);
}

void Emitter::move_to(int pc) {
  Position& here = scope.stack.back();
  here.pc = pc;
  here.operands = {-1, -1};
  if (is_sketch) return;
  ir.SetCurrentDebugLocation(here.prototype->internal
                                 ? here.inlined_at
                                 : llvm::DILocation::get(ir.getContext(), here.line(), 0,
                                                         subprogram(*here.prototype), here.inlined_at));
}

}  // namespace ferry::lua
