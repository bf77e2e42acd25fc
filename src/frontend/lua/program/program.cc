#include "frontend/lua/program/program.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

#include "compiler/unit/embed.hpp"
#include "compiler/unit/outline.hpp"
#include "frontend/lua/optimise/optimise.hpp"
#include "runtime/code/archive.hpp"
#include "runtime/code/library.hpp"
#include "runtime/code/toolchain.hpp"
#include "runtime/load/stand_in.hpp"
#include "support/lua/runtime.hpp"

namespace ferry::lua {
namespace {

struct Optimised {
  std::string bitcode;
  std::optional<abi::Outline> outline;

  void serialize(auto& archive) { archive(bitcode, outline); }
};

void add_exports(llvm::Module& module) {
  llvm::Constant* exports = llvm::ConstantStruct::getAnon(
      {module.getFunction(abi::lua_function_symbol), module.getFunction(abi::lua_body_symbol)});
  for (llvm::Value* function : exports->operand_values())
    llvm::cast<llvm::Function>(function)->setLinkage(llvm::GlobalValue::InternalLinkage);
  compiler::define_constant(module, exports, abi::exports_name)
      ->setLinkage(llvm::GlobalValue::ExternalLinkage);
}

Optimised optimise_or_recall(llvm::Module& module) {
  const abi::Hash key = runtime::cache_key(std::string("lua"), runtime::hash_bytes(to_bitcode(module)));
  if (std::optional<Optimised> known = runtime::load_entry<Optimised>(key)) return std::move(*known);
  optimise(module);
  add_exports(module);
  Optimised code{to_bitcode(module)};
  code.outline = compiler::outline_unit(module, abi::lua_link_symbol);
  runtime::store_entry(key, code);
  return code;
}

}  // namespace

Generated translate(Snapshot& snapshot, const Live& function, const Interface& interface) {
  Generated generated;
  runtime::run_compilation([&] { generated = generate(snapshot, function, interface); });
  return generated;
}

Program::Program(Generated generated, const Interface& interface, std::function<void(const Failure&)> raise)
    : sites_(std::move(generated.sites)),
      result_(generated.result),
      parameter_count_(interface.parameters.size()),
      raise_(std::move(raise)) {
  link_.owner = this;
  link_.raise = [](void* owner, int site, void* blocks, const double* inputs, const char* text, int length) {
    const Program& self = *static_cast<const Program*>(owner);
    Failure failure{self.sites_[std::abs(site) - 1].message};
    if (failure.message.empty()) failure.message.assign(text, length);
    ferry_lua_release(blocks);
    if (inputs) failure.inputs.emplace(inputs, inputs + self.parameter_count_);
    self.raise_(failure);
  };
  load(*generated.module);
}

void Program::load(llvm::Module& module) {
  Optimised code;
  runtime::run_compilation([&] { code = optimise_or_recall(module); });
  if (code.outline) {
    stand_in_ = runtime::StandIn::create(std::move(*code.outline), code.bitcode,
                                         {&link_, [this](runtime::Library& library) { adopt(library); }});
  }
  if (!stand_in_) adopt(*(library_ = runtime::load_bitcode(code.bitcode)));
  exports_ =
      stand_in_ ? stand_in_->exports() : static_cast<void* const*>(library_->symbol(abi::exports_name));
}

void Program::adopt(runtime::Library& library) {
  native_link_ = &(*static_cast<abi::LuaLink*>(library.symbol(abi::lua_link_symbol)) = link_);
}

void Program::attach(const void* const* roots) {
  link_.roots = roots;
  if (abi::LuaLink* copy = native_link_) copy->roots = roots;
}

Program::~Program() = default;

void* Program::address() const { return exports_[0]; }

detail::Body Program::body() const { return reinterpret_cast<detail::Body>(exports_[1]); }

std::vector<std::string> Program::refusals() const {
  std::vector<std::string> messages;
  for (const Site& site : sites_) {
    if (site.kind == Site::refusal) messages.push_back(site.message);
  }
  return messages;
}

std::vector<std::string> parameter_names(State& state, const Live& function, std::size_t count) {
  const Prototype* prototype = state.prototype(function);
  std::vector<std::string> names = prototype ? prototype->parameters : std::vector<std::string>();
  names.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (names[i].empty()) names[i] = fmt::format("arg{}", i + 1);
  }
  return names;
}

Error explain(State& state, const Live& function, const Failure& failure) {
  std::string message = failure.message;
  if (!failure.inputs) return {Cause::code, message};
  const std::vector<double>& inputs = *failure.inputs;
  std::vector<std::string> shown = parameter_names(state, function, inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) shown[i] += fmt::format(" = {}", inputs[i]);
  if (!shown.empty()) message += fmt::format("\n  with {}", fmt::join(shown, ", "));
  return {Cause::code, message};
}

}  // namespace ferry::lua
