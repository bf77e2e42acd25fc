// Lua files as a Source. Each load has a state of its own, in which the files run once.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <mutex>

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include "base/threads/entry.hpp"
#include "frontend/lua/embedded.hpp"
#include "frontend/lua/model/image.hpp"
#include "frontend/lua/plugin/standalone.hpp"
#include "frontend/lua/program/program.hpp"
#include "runtime/code/toolchain.hpp"
#include "runtime/load/lua_frontend.hpp"

namespace ferry::lua {
namespace {

using detail::Shape;

bool is_supported(Shape shape) {
  if (shape.indirect || shape.kind == Shape::pointer || shape.kind == Shape::record) return false;
  return shape.size <= sizeof(double) && (shape.kind != Shape::floating || shape.size >= sizeof(float));
}

abi::Parameter describe(std::string name, Shape shape) {
  abi::Parameter parameter{std::move(name), "void", shape};
  if (shape.kind == Shape::nothing) return parameter;
  abi::Field field{.size = static_cast<std::uint32_t>(shape.size)};
  if (shape.kind == Shape::boolean) {
    field.kind = abi::Field::boolean;
    parameter.spelling = "bool";
  } else if (shape.kind == Shape::floating) {
    field.kind = abi::Field::floating;
    parameter.spelling = shape.size == sizeof(float) ? "float" : "double";
  } else {
    const bool is_signed = shape.kind == Shape::signed_integer;
    field.kind = is_signed ? abi::Field::signed_integer : abi::Field::unsigned_integer;
    parameter.spelling = fmt::format("{}int{}_t", is_signed ? "" : "u", 8 * shape.size);
  }
  parameter.fields = {field};
  return parameter;
}

std::string text_of(const runtime::SourceFile& file) {
  if (file.in_memory) return file.text;
  const auto contents = llvm::MemoryBuffer::getFile(file.path);
  if (!contents)
    throw Error(Cause::code, fmt::format("cannot read {}: {}", file.path, contents.getError().message()));
  return (*contents)->getBuffer().str();
}

class LuaSource final : public runtime::Source {
 public:
  explicit LuaSource(const std::vector<runtime::SourceFile>& files) {
    const Live helper = state_.run(files_source, internal_chunk).first();
    const auto help = [&](const std::string& name, const std::vector<Live>& arguments) {
      return state_.call(state_.raw_get(helper, Live(name)), arguments).first();
    };
    help("provide_ferry", {Live((runtime::library_folder() / "lua/5.1/ferry.so").string())});
    for (const runtime::SourceFile& file : files) {
      help("search_beside", {Live(file.path)});
      const std::string text = text_of(file);
      help("add_module", {state_.run(text, "@" + file.path).first()});
      all_text_ += text;
    }
    for (const auto& [number, path] : state_.entries(help("required", {}))) {
      if (llvm::sys::fs::is_regular_file(path.string())) required_.push_back(path.string());
    }
    for (const auto& [name, function] : state_.entries(help("functions", {})))
      functions_[name.string()] = function;
  }

  std::vector<std::string> files_read() const override { return required_; }

  std::vector<std::string> function_names() const override {
    std::vector<std::string> names;
    names.reserve(functions_.size());
    for (const auto& [name, function] : functions_) names.push_back(name);
    return names;
  }

  std::vector<runtime::LoadedFunction> overloads(std::string_view name,
                                                 std::span<const Shape> wanted) override {
    const std::scoped_lock lock(mutex_);
    const auto found = functions_.find(name);
    if (found == functions_.end()) {
      if (all_text_.find(fmt::format("local function {}(", name)) == std::string::npos) return {};
      throw Error(
          Cause::code,
          fmt::format("the function '{}' is local; remove the word 'local', or return it in a table", name));
    }
    const Live& function = found->second;
    const Interface interface = interface_for(name, function, wanted);
    std::string key =
        fmt::format("{} {}", name, interface.result ? describe("", *interface.result).spelling : "");
    for (Shape shape : interface.parameters) key += " " + describe("", shape).spelling;
    std::unique_ptr<Program>& program = programs_[key];
    if (!program) program = compile(function, interface);

    runtime::LoadedFunction loaded{{std::string(name)}, program->address(), program->body()};
    if (const Prototype* prototype = state_.prototype(function)) {
      loaded.signature.location = fmt::format("{}:{}", prototype->file, prototype->line);
    }
    const std::vector<std::string> names = parameter_names(state_, function, interface.parameters.size());
    for (std::size_t i = 0; i < names.size(); ++i)
      loaded.signature.parameters.push_back(describe(names[i], interface.parameters[i]));
    loaded.signature.result = describe("", program->result());
    loaded.refusals = program->refusals();
    if (wanted.empty()) loaded.interpret = interpreter(function, names.size(), program->result());
    return {loaded};
  }

  runtime::Standalone standalone(const std::vector<std::string>& names) {
    if (names.empty()) throw Error(Cause::usage, "name the Lua functions to build with --fn NAME");
    runtime::Standalone code{.files_read = required_};
    std::vector<NamedFunction> wanted;
    for (const std::string& name : names) {
      runtime::LoadedFunction loaded = runtime::find_function(*this, name);
      const Live& function = functions_.at(name);
      wanted.push_back({function, interface_for(name, function, {})});
      code.named.push_back(std::ranges::find(names, name) - names.begin());
      code.signatures.push_back(std::move(loaded.signature));
      code.refusals.insert(code.refusals.end(), loaded.refusals.begin(), loaded.refusals.end());
    }
    code.bitcode = build_standalone(state_, wanted);
    return code;
  }

 private:
  Interface interface_for(std::string_view name, const Live& function, std::span<const Shape> wanted) {
    const Prototype* prototype = state_.prototype(function);
    const bool fixed = prototype && !prototype->variadic;
    const std::size_t named = prototype ? prototype->parameters.size() : 0;
    if (wanted.empty()) return {std::vector(fixed || named > 0 ? named : 1, detail::shape_of<double>())};
    if (!std::ranges::all_of(wanted, is_supported)) {
      throw Error(
          Cause::code,
          fmt::format("the Lua function '{}' can take and return only bool, integers, float and double",
                      name));
    }
    // Lua would drop the extra arguments, but they are far more likely to be a mistake. Missing ones are nil.
    if (fixed && wanted.size() - 1 > named) {
      throw Error(Cause::code,
                  fmt::format("{}:{}: the signature passes {} arguments, but '{}' takes {}: ({})",
                              prototype->file, prototype->line, wanted.size() - 1, name, named,
                              fmt::join(prototype->parameters, ", ")));
    }
    return {{wanted.begin() + 1, wanted.end()}, wanted.front()};
  }

  std::unique_ptr<Program> compile(const Live& function, const Interface& interface) {
    World world;
    Snapshot snapshot(state_, world, true);
    auto program = std::make_unique<Program>(translate(snapshot, function, interface), interface,
                                             [this, &function](const Failure& failure) {
                                               const runtime::InsideRuntime inside;
                                               const std::scoped_lock lock(mutex_);
                                               throw explain(state_, function, failure);
                                             });
    program->attach(memory_.build(snapshot));
    return program;
  }

  std::function<void(void* const*)> interpreter(const Live& function, std::size_t count, Shape result) {
    return [this, &function, count, result](void* const* elements) {
      const std::scoped_lock lock(mutex_);
      std::vector<Live> arguments;
      arguments.reserve(count);
      for (std::size_t i = 0; i < count; ++i)
        arguments.emplace_back(*static_cast<const double*>(elements[i]));
      const CallResult called = state_.call(function, arguments);
      if (called.error) throw Error(Cause::code, *called.error);
      Live value = called.first();
      if (result.kind == Shape::boolean) {
        *static_cast<bool*>(elements[count]) = value.literal() == Literal(true);
        return;
      }
      if (result.kind != Shape::floating) {
        const Live bits = state_.inspect("integer64", {value}).first();
        if (bits.is_nil()) throw Error(Cause::code, "the function did not return a number");
        *static_cast<std::int64_t*>(elements[count]) = *static_cast<const std::int64_t*>(bits.identity());
        return;
      }
      if (value.type() == cdata_type)
        value = state_.inspect("evaluate", {Live(std::string("tonumber")), value}).first();
      if (!std::holds_alternative<double>(value.literal()))
        throw Error(Cause::code, "the function did not return a number");
      *static_cast<double*>(elements[count]) = value.number();
    };
  }

  std::mutex mutex_;  // of the state
  State state_;
  ImageMemory memory_;
  std::string all_text_;
  std::vector<std::string> required_;
  std::map<std::string, Live, std::less<>> functions_;
  std::map<std::string, std::unique_ptr<Program>> programs_;  // by name and signature
};

class Frontend final : public runtime::LuaFrontend {
 public:
  std::shared_ptr<runtime::Source> load(const std::vector<runtime::SourceFile>& files) override {
    return std::make_shared<LuaSource>(files);
  }

  runtime::Standalone translate(const std::vector<runtime::SourceFile>& files,
                                const std::vector<std::string>& functions) override {
    return LuaSource(files).standalone(functions);
  }
};

}  // namespace
}  // namespace ferry::lua

extern "C" ferry::runtime::LuaFrontend* ferry_plugin() {
  static ferry::lua::Frontend frontend;
  return &frontend;
}
