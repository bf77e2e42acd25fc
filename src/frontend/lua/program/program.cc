#include "frontend/lua/program/program.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "frontend/lua/optimise/optimise.hpp"
#include "runtime/code/library.hpp"
#include "runtime/code/toolchain.hpp"
#include "support/lua/runtime.hpp"

namespace ferry::lua {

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
  runtime::run_compilation([&] { optimise(*generated.module); });
  library_ = runtime::load_bitcode(to_bitcode(*generated.module));
  link_ = static_cast<abi::LuaLink*>(library_->symbol(abi::lua_link_symbol));
  link_->owner = this;
  link_->raise = [](void* owner, int site, void* blocks, const double* inputs, const char* text, int length) {
    const Program& self = *static_cast<const Program*>(owner);
    Failure failure{self.sites_[std::abs(site) - 1].message};
    if (failure.message.empty()) failure.message.assign(text, length);
    ferry_lua_release(blocks);
    if (inputs) failure.inputs.emplace(inputs, inputs + self.parameter_count_);
    self.raise_(failure);
  };
}

Program::~Program() = default;

void* Program::address() const { return library_->symbol(abi::lua_function_symbol); }

detail::Body Program::body() const {
  return reinterpret_cast<detail::Body>(library_->symbol(abi::lua_body_symbol));
}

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
