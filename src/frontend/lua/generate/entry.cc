#include "frontend/lua/generate/entry.hpp"

#include <fmt/format.h>

#include <llvm/IR/Module.h>

#include "ferry/error.hpp"
#include "format/lua.hpp"
#include "frontend/lua/generate/calls.hpp"
#include "frontend/lua/generate/cdata.hpp"
#include "frontend/lua/generate/strings.hpp"

namespace ferry::lua {
namespace {

using detail::Shape;

constexpr int most_rounds = 300;
constexpr std::size_t least_worth_sketching = 200;  // bytecode instructions; it costs one more round

/// One round's module.
class Entry {
 public:
  Entry(Emitter& e, const Interface& interface, const Prototype& origin, Fact& returned)
      : e_(e),
        ir_(e.ir),
        interface_(interface),
        origin_(origin),
        returned_(returned),
        result_(result_shape()) {
    auto* link_type = llvm::ArrayType::get(ir_.getPtrTy(), sizeof(abi::LuaLink) / sizeof(void*));
    link_ = new llvm::GlobalVariable(e.module, link_type, false, llvm::GlobalValue::ExternalLinkage,
                                     llvm::Constant::getNullValue(link_type), abi::lua_link_symbol);
  }

  Shape result() const { return result_; }

  void emit(const Live& callee) {
    define_body(define_function(callee));
    define_exhausted();
  }

 private:
  Shape result_shape() const {
    if (interface_.result) return *interface_.result;
    const Type& type = returned_.type;
    const auto is_boolean = [](Tag tag) { return tag == false_tag || tag == true_tag; };
    if (!interface_.combines && !type.empty() && std::ranges::all_of(type.tags(), is_boolean))
      return detail::shape_of<bool>();

    bool has_signed = false, has_unsigned = false, has_other = type.has(number_tag) && !type.range();
    for (Tag tag : type.tags()) {
      if (const Object& object = e_.world[tag]; object.kind == Kind::cdata)
        (!object.ctype->is_integer64() ? has_other
         : object.ctype->is_unsigned   ? has_unsigned
                                       : has_signed) = true;
    }
    const bool signs_clash = has_unsigned && (has_signed || (type.range() && type.range()->low < 0));
    if ((!has_signed && !has_unsigned) || (!interface_.combines && (has_other || signs_clash)))
      return detail::shape_of<double>();
    return has_unsigned ? detail::shape_of<std::uint64_t>() : detail::shape_of<std::int64_t>();
  }

  llvm::Type* type_of(Shape shape) {
    if (shape.kind == Shape::nothing) return ir_.getVoidTy();
    if (shape.kind != Shape::floating) return ir_.getIntNTy(8 * shape.size);
    return shape.size == sizeof(float) ? ir_.getFloatTy() : ir_.getDoubleTy();
  }

  /// A helper with no line table, and a builder at its start.
  llvm::Function* begin_helper(const char* name, llvm::ArrayRef<llvm::Type*> parameters) {
    auto* type = llvm::FunctionType::get(ir_.getVoidTy(), parameters, false);
    auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, e_.module);
    function->setUWTableKind(llvm::UWTableKind::Default);
    ir_.SetInsertPoint(llvm::BasicBlock::Create(ir_.getContext(), "", function));
    ir_.SetCurrentDebugLocation({});
    return function;
  }

  void raise(const char* name, llvm::ArrayRef<llvm::Value*> arguments) {
    std::vector<llvm::Type*> parameters;
    for (const llvm::Value* argument : arguments) parameters.push_back(argument->getType());
    llvm::FunctionCallee host =
        e_.module.getOrInsertFunction(name, llvm::FunctionType::get(ir_.getVoidTy(), parameters, false));
    llvm::cast<llvm::Function>(host.getCallee())->setDoesNotReturn();
    ir_.CreateCall(host, arguments);
    ir_.CreateUnreachable();
  }

  /// Takes a site's code, the item's memory, a string and the item's inputs. It keeps their array out of the
  /// item's own code.
  llvm::Function* define_failure() {
    const std::size_t count = interface_.parameters.size();
    std::vector<llvm::Type*> parameters{ir_.getInt32Ty(), ir_.getPtrTy(), ir_.getPtrTy()};
    parameters.insert(parameters.end(), count, ir_.getDoubleTy());
    llvm::Function* function = begin_helper(abi::lua_failure_symbol, parameters);
    function->setLinkage(llvm::Function::InternalLinkage);
    function->setDoesNotReturn();
    function->addFnAttr(llvm::Attribute::Cold);
    function->addFnAttr(llvm::Attribute::NoInline);
    llvm::Value* inputs = ir_.CreateAlloca(llvm::ArrayType::get(ir_.getDoubleTy(), count));
    ir_.CreateCall(e_.module.getOrInsertFunction(abi::lua_notice_symbol, ir_.getVoidTy()));
    for (std::size_t i = 0; i < count; ++i)
      ir_.CreateStore(function->getArg(3 + i), e_.offset(inputs, i * sizeof(double)));
    llvm::Value* text = function->getArg(2);
    raise("ferry_raise_lua_text", {link_, function->getArg(0), function->getArg(1), inputs,
                                   string_bytes(e_, text), e_.load(ir_.getInt32Ty(), text)});
    return function;
  }

  void define_exhausted() {
    e_.sites.push_back(
        {Site::limit, fmt::format("{}:{}: an item needs more memory than it can have, {} MiB at most; "
                                  "nothing is freed before an item ends, so reuse tables in long loops",
                                  origin_.file, origin_.line, arena_limit >> 20)});
    llvm::Function* function = begin_helper("ferry_lua_exhausted", ir_.getPtrTy());
    raise("ferry_raise_lua", {link_, ir_.getInt32(e_.sites.size()), function->getArg(0),
                              llvm::ConstantPointerNull::get(ir_.getPtrTy())});
  }

  Value from_c(Shape shape, llvm::Value* scalar) {
    if (interface_.takes_index) return e_.whole(ir_.CreateNSWAdd(scalar, ir_.getInt64(1)), {1, most_items});
    if (shape.kind == Shape::boolean) return e_.boolean(ir_.CreateIsNotNull(scalar));
    if (shape.kind == Shape::floating) return e_.number(ir_.CreateFPCast(scalar, ir_.getDoubleTy()));
    const bool is_signed = shape.kind == Shape::signed_integer;
    if (shape.size < sizeof(std::int64_t)) {
      return e_.whole(ir_.CreateIntCast(scalar, ir_.getInt64Ty(), is_signed),
                      is_signed ? int32_range : Range{0, UINT32_MAX});
    }
    const Value integer = integer64(e_, scalar, !is_signed);
    return interface_.combines ? integer : cdata_to_number(e_, integer);
  }

  llvm::Value* is_exact_as_number(const Value& integer) {
    const bool is_unsigned = is_unsigned64(e_, integer);
    llvm::Value* bits = to_integer64(e_, integer, is_unsigned);
    return ir_.CreateICmpEQ(bits, to_integer64(e_, cdata_to_number(e_, integer), is_unsigned));
  }

  void check_argument(Shape shape, llvm::Argument& scalar) {
    const bool is_integer = shape.kind == Shape::signed_integer || shape.kind == Shape::unsigned_integer;
    if (!is_integer || shape.size < sizeof(std::int64_t) || interface_.takes_index || interface_.combines)
      return;
    e_.limit(is_exact_as_number(integer64(e_, &scalar, shape.kind == Shape::unsigned_integer)),
             fmt::format(
                 "argument {} is an integer beyond 2^53 that a Lua number cannot hold; pass it in two halves",
                 scalar.getArgNo() + 1));
  }

  /// Stops the item rather than drop bits of a 64-bit integer, or a fraction among such integers.
  void check_result(const Value& value) {
    const bool floating = result_.kind == Shape::floating;
    if (!is_integer64(e_, value)) {
      if (floating || (interface_.result && !interface_.combines) || value.type.range()) return;
      llvm::Value* number = value.type.is(number_tag) ? value.number : cdata_to_number(e_, value).number;
      e_.limit(
          ir_.CreateFCmpOEQ(number,
                            ir_.CreateSIToFP(to_integer64(e_, e_.number(number), false), ir_.getDoubleTy())),
          "the function returned a number that is not a 64-bit integer, as its other results are; convert "
          "those with tonumber");
    } else if (floating && result_.size == sizeof(double)) {
      e_.limit(is_exact_as_number(value),
               "the function returned a 64-bit integer that a double cannot hold; round it with tonumber, or "
               "make every result a 64-bit integer");
    } else if (!floating && result_.size < sizeof(std::int64_t)) {
      llvm::Value* bits = to_integer64(e_, value, false);
      llvm::Value* kept = ir_.CreateIntCast(ir_.CreateTrunc(bits, type_of(result_)), ir_.getInt64Ty(),
                                            result_.kind == Shape::signed_integer);
      e_.limit(ir_.CreateICmpEQ(kept, bits),
               "the function returned a 64-bit integer that the result's type cannot hold; ask for 64 bits");
    }
  }

  /// What an error's value says, if it is a string or a number.
  llvm::Value* text_of(const Value& error) {
    const auto is_text = [&](Tag tag) { return tag == number_tag || e_.world[tag].kind == Kind::string; };
    const Values text = e_.dispatch(error, is_text, [&](const Value& group) -> Values {
      return is_text(group.type.tags().front()) ? to_string(e_, group) : e_.string("");
    });
    return e_.first(text).object;
  }

  llvm::Value* to_c(const Value& value) {
    if (result_.kind == Shape::nothing) return nullptr;
    if (result_.kind == Shape::boolean) return ir_.CreateZExt(e_.truth(value), type_of(result_));
    const bool floating = result_.kind == Shape::floating;
    const CType& wide = *e_.snapshot.ctypes.declared(floating                                ? "double"
                                                     : result_.kind == Shape::signed_integer ? "int64_t"
                                                                                             : "uint64_t");
    const Value bits = e_.first(e_.each_tag(value, [&](const Value& one) -> Values {
      const Object& object = e_.sample(one);
      if (one.type.is(number_tag) || (object.kind == Kind::cdata && object.ctype->is_arithmetic())) {
        check_result(one);
        return convert(e_, wide, one);
      }
      return e_.give_up(fmt::format("the function returned a {} value, where a number is needed",
                                    e_.world.type_name(one.type.tags().front())));
    }));
    if (floating) return ir_.CreateFPCast(bits.number, type_of(result_));
    return ir_.CreateTrunc(ir_.CreateBitCast(bits.number, ir_.getInt64Ty()), type_of(result_));
  }

  llvm::Function* define_function(const Live& callee) {
    llvm::Function* failure = define_failure();
    std::vector<llvm::Type*> parameters;
    parameters.reserve(interface_.parameters.size());
    for (Shape shape : interface_.parameters) parameters.push_back(type_of(shape));
    auto* function =
        llvm::Function::Create(llvm::FunctionType::get(type_of(result_), parameters, false),
                               llvm::Function::ExternalLinkage, abi::lua_function_symbol, e_.module);
    e_.begin_function(function, origin_);
    e_.scope.stack.push_back({&origin_, &e_.inference.entry});
    e_.scope.depth = ir_.getInt32(0);
    e_.scope.arena = e_.variable(llvm::ArrayType::get(ir_.getPtrTy(), sizeof(Arena) / sizeof(void*)));
    ir_.CreateMemSet(e_.scope.arena, ir_.getInt8(0), sizeof(Arena), llvm::Align(alignof(Arena)));
    const auto blocks = [&] {
      return e_.load(ir_.getPtrTy(), e_.offset(e_.scope.arena, offsetof(Arena, blocks)));
    };

    std::vector<Value> arguments;
    std::vector<llvm::Value*> report(3);
    for (llvm::Argument& scalar : function->args()) {
      const Value& argument =
          arguments.emplace_back(from_c(interface_.parameters[scalar.getArgNo()], &scalar));
      report.push_back(argument.type.is(number_tag) ? argument.number
                       : is_integer64(e_, argument) ? cdata_to_number(e_, argument).number
                                                    : ir_.CreateSIToFP(argument.tag, ir_.getDoubleTy()));
    }
    e_.scope.leave = [&](llvm::Value* site, const Value& error) {
      report[0] = site;
      report[2] = text_of(error);
      report[1] = blocks();
      ir_.CreateCall(failure, report);
    };
    for (llvm::Argument& scalar : function->args())
      check_argument(interface_.parameters[scalar.getArgNo()], scalar);

    const Value returned = e_.first(call(e_, e_.live(callee), arguments));
    e_.learn(returned_, returned.type);
    llvm::Value* result = to_c(returned);
    e_.run_time("release", ir_.getVoidTy(), blocks());
    result ? ir_.CreateRet(result) : ir_.CreateRetVoid();
    e_.end_function();
    return function;
  }

  void define_body(llvm::Function* function) {
    llvm::Function* body =
        begin_helper(abi::lua_body_symbol, {ir_.getInt64Ty(), ir_.getPtrTy(), ir_.getPtrTy()});
    std::size_t column = 0;
    const auto next_element = [&] {
      return e_.load(ir_.getPtrTy(), e_.offset(body->getArg(2), sizeof(void*) * column++));
    };
    std::vector<llvm::Value*> arguments;
    arguments.reserve(interface_.parameters.size());
    for (Shape shape : interface_.parameters) {
      arguments.push_back(interface_.takes_index ? body->getArg(0) : e_.load(type_of(shape), next_element()));
    }
    llvm::Value* result = ir_.CreateCall(function, arguments);
    if (result_.kind != Shape::nothing) ir_.CreateStore(result, next_element());
    ir_.CreateRetVoid();
  }

  Emitter& e_;
  llvm::IRBuilder<>& ir_;
  const Interface& interface_;
  const Prototype& origin_;
  Fact& returned_;
  const Shape result_;
  llvm::GlobalVariable* link_;
};

}  // namespace

Generated generate(Snapshot& snapshot, const Live& function, const Interface& interface) {
  // The entry appears as a function of one instruction, on the line where the user's starts.
  Prototype origin{.file = "[C]"};
  if (const Prototype* user = interface.origin ? interface.origin : snapshot.state.prototype(function)) {
    origin = {user->file, user->line};
  }
  origin.code.push_back({.op = Op::call, .line = origin.line});

  Inference inference;
  Fact returned;
  bool is_sketch = false;
  for (int round = 0; round < most_rounds; ++round) {
    Generated generated{std::make_shared<llvm::LLVMContext>()};
    generated.module = std::make_shared<llvm::Module>("lua", *generated.context);
    generated.module->setDataLayout(
        "e-i64:64");  // enough to align loads, until the run-time functions give it all
    snapshot.world.start_round();
    {
      Emitter emitter(*generated.module, snapshot, inference);
      emitter.is_sketch = is_sketch;
      Entry entry(emitter, interface, origin, returned);
      entry.emit(function);
      generated.sites = std::move(emitter.sites);
      generated.result = entry.result();
    }
    if (!snapshot.world.changed() && !is_sketch) return generated;
    is_sketch = snapshot.world.changed() && inference.inlined_instructions >= least_worth_sketching;
  }
  throw Error(Cause::code,
              fmt::format("{}:{}: this function's types are too tangled to infer in {} rounds; split it up",
                          origin.file, origin.line, most_rounds));
}

}  // namespace ferry::lua
