#include "frontend/lua/generate/frame.hpp"

#include <fmt/format.h>

#include <bit>

#include "frontend/lua/generate/builtins.hpp"
#include "frontend/lua/generate/cdata.hpp"
#include "frontend/lua/generate/flow.hpp"
#include "frontend/lua/generate/operators.hpp"
#include "frontend/lua/generate/registers.hpp"
#include "frontend/lua/generate/strings.hpp"
#include "frontend/lua/generate/tables.hpp"

namespace ferry::lua {
namespace {

/// The values that a numeric loop's counter takes, if they are whole.
std::optional<Range> counter_range(const Value& start, const Value& limit, const Value& step) {
  constexpr Range small_steps{-16, 16};  // with these, no run is long enough to pass the far ends
  constexpr Range far_ends{-Range::limit / 2, Range::limit / 2};
  const std::optional<Range>&first = start.type.range(), &stride = step.type.range();
  if (!first || !stride) return std::nullopt;
  if (!limit.type.range() && !(stride->within(small_steps) && first->within(int32_range)))
    return std::nullopt;
  const Range last = limit.type.range().value_or(far_ends);
  return Range{stride->low < 0 ? std::min(last.low, first->low) : first->low,
               stride->high > 0 ? std::max(last.high, first->high) : first->high};
}

class Frame {
 public:
  Frame(Emitter& e, Activation& activation, const Values& arguments)
      : e_(e),
        activation_(activation),
        prototype_(*e.scope.stack.back().prototype),
        facts_(*e.scope.stack.back().facts),
        targets_(jump_targets(prototype_)),
        registers_(e, prototype_),
        closure_(e.first(arguments)),
        varargs_(e.drop(arguments, 1 + prototype_.parameters.size())) {
    for (std::size_t i = 0; i < prototype_.parameters.size(); ++i) set(i, e.at(arguments, 1 + i));
  }

  void emit() {
    go_to(0);
    while (!waiting_.empty()) {
      int pc = waiting_.extract(waiting_.begin()).value();
      e_.resume(blocks_[pc]);
      registers_.enter_block(facts_.blocks[pc]);
      do {
        translate(pc++);
        if (targets_.contains(pc)) go_to(pc);
      } while (e_.reachable());
    }
  }

 private:
  Value get(int index) { return registers_.get(index); }
  void set(int index, const Value& value) { registers_.set(index, value); }
  Value string(int index) { return e_.string(prototype_.string(index)); }
  Value number(int index) { return e_.literal(prototype_.numbers[index]); }
  Value primitive(int code) { return e_.constant(nil_tag + code); }
  Value environment() { return get_field(e_, closure_, prototype_.environment_index()); }

  void name_operands(int first, int second = -1) { e_.scope.stack.back().operands = {first, second}; }

  std::vector<Value> run_of(int first, int count) {
    std::vector<Value> values;
    values.reserve(std::max(count, 0));
    for (int i = 0; i < count; ++i) values.push_back(get(first + i));
    return values;
  }

  /// `wanted` is one more than the number of registers, or 0 to keep all for the next instruction.
  void receive(int first, int wanted, const Values& values) {
    if (wanted == 0) pending_ = values;
    for (int i = 0; i < wanted - 1; ++i) set(first + i, e_.at(values, i));
  }

  void go_to(int pc) {
    if (!e_.reachable()) return;
    llvm::BasicBlock*& block = blocks_[pc];
    if (!block) {
      block = e_.new_block();
      waiting_.insert(pc);
    }
    registers_.leave_block(facts_.blocks[pc]);
    e_.jump(block);
  }

  /// `prepare` runs on each edge, and is told whether the condition held.
  void fork(llvm::Value* condition, int if_true, int if_false, llvm::function_ref<void(bool)> prepare = {}) {
    const std::vector<Type> types = registers_.types();
    const auto edge = [&](bool holds) {
      if (prepare) prepare(holds);
      go_to(holds ? if_true : if_false);
      registers_.restore(types);
      return Values();
    };
    e_.branch(condition, [&] { return edge(true); }, [&] { return edge(false); });
  }

  /// The instruction after a test is the jump that it takes. Each even opcode jumps if its condition holds.
  void test(int pc, llvm::Value* condition, llvm::function_ref<void(bool)> prepare = {}) {
    const int jump = prototype_.code[pc + 1].target(pc + 1);
    const bool inverted = static_cast<int>(prototype_.code[pc].op) & 1;
    fork(condition, inverted ? pc + 2 : jump, inverted ? jump : pc + 2, prepare);
  }

  void test_order(int pc, Comparison comparison, const Value& right) {
    test(pc, compare(e_, comparison, get(prototype_.code[pc].a), right));
  }

  void test_primitive(int pc, int index, const Value& constant) {
    const Value value = get(index);
    test(pc, compare(e_, Comparison::equal, value, constant), [&](bool equal) {
      if (!equal) registers_.narrow(index, value.type.without(constant.type.tags().front()));
    });
  }

  void test_truth(int pc, const Instruction& instruction) {
    const Value value = get(instruction.d);
    test(pc, e_.truth(value), [&](bool truthy) {
      std::vector<Tag> tags = value.type.tags();
      std::erase_if(tags, [&](Tag tag) { return (tag > false_tag) != truthy; });
      const Type type = value.type.narrowed(tags);
      registers_.narrow(instruction.d, type);
      if (instruction.op == (truthy ? Op::istc : Op::isfc)) set(instruction.a, e_.narrow(value, type));
    });
  }

  llvm::Value* loop_continues(const Value& counter, const Value& limit, const Value& step) {
    const std::optional<Range>& stride = step.type.range();
    const auto at_most = [&](const Value& a, const Value& b) {
      return compare(e_, Comparison::less_or_equal, a, b);
    };
    if (stride && stride->low > 0) return at_most(counter, limit);
    if (stride && stride->high < 0) return at_most(limit, counter);
    llvm::Value* downwards = e_.ir.CreateIsNeg(e_.ir.CreateBitCast(step.number, e_.ir.getInt64Ty()));
    llvm::Value* above = at_most(limit, counter);
    return e_.ir.CreateSelect(downwards, above, at_most(counter, limit));
  }

  void note_filled(int index, Range indices) {
    const Type& type = registers_.types()[index];
    const auto takes_every_store = [&](Tag tag) {
      const Object& object = e_.world[tag];
      return object.kind == Kind::table && !object.is_shared() && !object.fields.contains(metatable_field);
    };
    if (std::ranges::all_of(type.tags(), takes_every_store))
      registers_.narrow(index, type.with_filled(indices));
  }

  /// The registers from `base` are the counter, the limit, the step and the loop's variable.
  void step_loop(int base, const Value& counter, std::optional<Range> range, int body, int exit) {
    const Value limit = get(base + 1);
    const Value step = get(base + 2);
    if (!e_.reachable()) return;
    fork(loop_continues(counter, limit, step), body, exit, [&](bool continues) {
      if (!continues) {
        for (int table : tables_filled_by_loop(prototype_, body - 1))
          note_filled(table, certain_turns_[body]);
        return;
      }
      const Value inside = e_.number(counter.number, range, counter.type.range() ? counter.integer : nullptr);
      set(base, inside);
      set(base + 3, inside);
    });
  }

  void start_loop(int pc, const Instruction& instruction) {
    const int base = instruction.a;
    constexpr const char* parts[] = {"initial value", "limit", "step"};
    for (int i = 0; i < 3; ++i) {
      const auto fail = [&](const Value&) {
        return e_.raise(fmt::format("'for' {} must be a number", parts[i]));
      };
      set(base + i, to_number(e_, get(base + i), fail));
    }
    const std::vector<Value> control = run_of(base, 3);
    const std::optional<Range>&start = control[0].type.range(), &limit = control[1].type.range();
    Range& turns = certain_turns_[pc + 1] = no_range;
    if (start && limit && control[2].type.range() == Range{1, 1}) turns = {start->high, limit->low};
    if (start && limit && control[2].type.range() == Range{-1, -1}) turns = {limit->high, start->low};
    step_loop(base, control[0], counter_range(control[0], control[1], control[2]), pc + 1,
              instruction.target(pc));
  }

  void continue_loop(int pc, const Instruction& instruction) {
    const Value counter = get(instruction.a);
    const Value next = arithmetic(e_, Arithmetic::add, counter, get(instruction.a + 2));
    step_loop(instruction.a, next, counter.type.range(), instruction.target(pc), pc + 1);
  }

  void continue_iteration(int pc, const Instruction& instruction) {
    const Value control = get(instruction.a);
    fork(e_.is(control, nil_tag), pc + 1, instruction.target(pc), [&](bool ended) {
      if (ended) return;
      const Value present = e_.narrow(control, control.type.without(nil_tag));
      set(instruction.a, present);
      set(instruction.a - 1, present);
    });
  }

  bool is_cell(Tag tag) { return e_.world[tag].kind == Kind::cell; }

  Value get_upvalue(int index) {
    const auto classify = [&](Tag tag) { return is_cell(tag); };
    return e_.first(e_.dispatch(get_field(e_, closure_, index), classify, [&](const Value& held) -> Values {
      return is_cell(held.type.tags().front()) ? get_field(e_, held, 0) : held;
    }));
  }

  void set_upvalue(int index, const Value& value) {
    const auto classify = [&](Tag tag) { return is_cell(tag); };
    e_.dispatch(get_field(e_, closure_, index), classify, [&](const Value& held) -> Values {
      if (!is_cell(held.type.tags().front())) {
        return e_.refuse(fmt::format("this sets the upvalue '{}', which all items share; {}",
                                     prototype_.captures[index].name, shared_write_remedy));
      }
      set_field(e_, held, 0, value);
      return {};
    });
  }

  void make_closure(int target, const Prototype& child) {
    std::vector<int> fields;
    for (int i = 0; i <= child.environment_index(); ++i) fields.push_back(i);
    const Value closure = new_object(e_, e_.made_here({.kind = Kind::closure, .prototype = &child}), fields);
    set(target, closure);  // first, as it may capture itself
    for (int i = 0; i < child.environment_index(); ++i) {
      const Capture& capture = child.captures[i];
      set_field(e_, closure, i,
                !capture.local      ? get_field(e_, closure_, capture.index)
                : capture.immutable ? get(capture.index)
                                    : registers_.share(capture.index));
    }
    set_field(e_, closure, child.environment_index(), environment());
  }

  void make_table(int pc, const TableTemplate& entries) {
    std::vector<int> fields;
    for (const std::string& name : constructor_fields(prototype_, pc))
      fields.push_back(e_.world.string(name));
    for (const auto& [key, value] : entries) {
      if (const auto* name = std::get_if<std::string>(&key)) fields.push_back(e_.world.string(*name));
    }
    const Value table = new_object(e_, e_.made_here({Kind::table}), fields);
    const int target = prototype_.code[pc].a;
    set(target, table);
    for (const auto& [key, value] : entries) {
      const Value index = e_.literal(key);
      raw_set(e_, table, index, e_.literal(value));
      note_filled(target, index.type.range().value_or(no_range));
    }
  }

  void append_pending(const Instruction& instruction) {
    const Value table = get(instruction.a - 1);
    const auto first =
        static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(prototype_.numbers[instruction.d]));
    for (std::size_t i = 0; i < pending_.items.size(); ++i) {
      raw_set(e_, table, e_.literal(static_cast<double>(first + i)), pending_.items[i]);
    }
    if (!pending_.items.empty())
      suggest_length(e_, table, e_.ir.CreateAdd(e_.count(pending_), e_.ir.getInt32(first - 1)));
  }

  Values call_at(int base, int fixed, const Values& rest, Activation* tail = nullptr) {
    name_operands(base);
    const Value callee = get(base);
    return call(e_, callee, e_.prepend(run_of(base + call_gap, fixed), rest), tail);
  }

  void close_and_jump(int pc, const Instruction& instruction) {
    registers_.close(instruction.a);
    const int target = instruction.target(pc);
    // These take the pending values, which cannot cross to another block.
    const bool takes_pending =
        prototype_.code[target].op == Op::retm || prototype_.code[target].op == Op::callmt;
    takes_pending ? translate(target) : go_to(target);
  }

  void translate_arithmetic(const Instruction& instruction) {
    constexpr int operations = 5;
    const int code = static_cast<int>(instruction.op) - static_cast<int>(Op::addvn);
    Value left = get(instruction.b);
    Value right = instruction.op < Op::addvv ? number(instruction.c) : get(instruction.c);
    name_operands(instruction.b, instruction.op < Op::addvv ? instruction.b : instruction.c);
    if (code / operations == 1) std::swap(left, right);
    const auto operation =
        instruction.op == Op::pow ? Arithmetic::power : static_cast<Arithmetic>(code % operations);
    set(instruction.a, arithmetic(e_, operation, left, right));
  }

  /// Reads the table and the key of a TGET or a TSET.
  std::pair<Value, Value> access(const Instruction& instruction) {
    const Value table = get(instruction.b);
    const Op op = instruction.op;
    if (op == Op::tgets || op == Op::tsets) return {table, string(instruction.c)};
    if (op == Op::tgetb || op == Op::tsetb) return {table, e_.literal(static_cast<double>(instruction.c))};
    return {table, get(instruction.c)};
  }

  void translate_access(const Instruction& instruction) {
    const auto [table, key] = access(instruction);
    if (!e_.reachable()) return;
    if (instruction.op == Op::tgetr) return set(instruction.a, raw_get(e_, table, whole_argument(e_, key)));
    if (instruction.op == Op::tsetr) {
      const Value index = whole_argument(e_, key);
      return raw_set(e_, table, index, get(instruction.a));
    }
    name_operands(instruction.b);
    if (instruction.op < Op::tsetv) return set(instruction.a, index(e_, table, key));
    assign(e_, table, key, get(instruction.a));
    const std::optional<Range>& range = key.type.range();
    if (key.type.is(number_tag) && range && range->low == range->high) note_filled(instruction.b, *range);
  }

  /// LuaJIT's own library functions check their arguments with this.
  void check_type(const Instruction& instruction) {
    constexpr int string_code = 5, function_code = 9, table_code = 12;
    Value value = get(instruction.a);
    value.position = instruction.a + 1;
    if (instruction.d == string_code) return set(instruction.a, to_string(e_, value));
    if (instruction.d == table_code) return set(instruction.a, expect(e_, value, "table"));
    if (instruction.d == function_code) return set(instruction.a, expect(e_, value, "function"));
    set(instruction.a, instruction.op == Op::istype ? whole_argument(e_, value) : to_number(e_, value));
  }

  void translate(int pc) {
    e_.move_to(pc);
    const Instruction& instruction = prototype_.code[pc];
    const auto [op, a, b, c, d, line] = instruction;
    if (op >= Op::addvn && op <= Op::pow) return translate_arithmetic(instruction);
    if (op >= Op::tgetv && op <= Op::tsetr && op != Op::tsetm) return translate_access(instruction);
    switch (op) {
      case Op::islt:
      case Op::isge: return test_order(pc, Comparison::less, get(d));
      case Op::isle:
      case Op::isgt: return test_order(pc, Comparison::less_or_equal, get(d));
      case Op::iseqv:
      case Op::isnev: return test_order(pc, Comparison::equal, get(d));
      case Op::iseqs:
      case Op::isnes: return test_primitive(pc, a, string(d));
      case Op::iseqn:
      case Op::isnen: return test_order(pc, Comparison::equal, number(d));
      case Op::iseqp:
      case Op::isnep: return test_primitive(pc, a, primitive(d));
      case Op::istc:
      case Op::isfc:
      case Op::ist:
      case Op::isf: return test_truth(pc, instruction);
      case Op::istype:
      case Op::isnum: return check_type(instruction);
      case Op::mov: return set(a, get(d));
      case Op::logical_not: return set(a, e_.boolean(e_.ir.CreateNot(e_.truth(get(d)))));
      case Op::unm: {
        name_operands(d, d);
        const Value operand = get(d);
        return set(a, arithmetic(e_, Arithmetic::negate, operand, operand));
      }
      case Op::len: name_operands(d); return set(a, length(e_, get(d)));
      case Op::cat: {
        Value tail = get(c);
        for (int i = c - 1; i >= b; --i) {
          name_operands(i, i == c - 1 ? c : -1);
          tail = concatenate(e_, get(i), tail);
        }
        return set(a, tail);
      }
      case Op::kstr: return set(a, string(d));
      case Op::kcdata: return set(a, cdata_literal(e_, prototype_.constants[d]));
      case Op::kshort: return set(a, e_.literal(static_cast<double>(static_cast<std::int16_t>(d))));
      case Op::knum: return set(a, number(d));
      case Op::kpri: return set(a, primitive(d));
      case Op::knil: return receive(a, d - a + 2, {});
      case Op::uget: return set(a, get_upvalue(d));
      case Op::usetv: return set_upvalue(a, get(d));
      case Op::usets: return set_upvalue(a, string(d));
      case Op::usetn: return set_upvalue(a, number(d));
      case Op::usetp: return set_upvalue(a, primitive(d));
      case Op::uclo: return close_and_jump(pc, instruction);
      case Op::fnew: return make_closure(a, prototype_.child(d));
      case Op::tnew: return make_table(pc, {});
      case Op::tdup: return make_table(pc, std::get<TableTemplate>(prototype_.constants[d]));
      case Op::gget: return set(a, index(e_, environment(), string(d)));
      case Op::gset: {
        const Value globals = environment();
        return assign(e_, globals, string(d), get(a));
      }
      case Op::tsetm: return append_pending(instruction);
      case Op::callm: return receive(a, b, call_at(a, c, pending_));
      case Op::call: return receive(a, b, call_at(a, c - 1, {}));
      case Op::callmt: return activation_.finish(call_at(a, d, pending_, &activation_));
      case Op::callt: return activation_.finish(call_at(a, d - 1, {}, &activation_));
      case Op::iterc:
      case Op::itern: {
        const Value iterator = get(a - 3);
        return receive(a, b, call(e_, iterator, run_of(a - 2, 2)));
      }
      case Op::varg: return receive(a, b, varargs_);
      case Op::retm: return activation_.finish(e_.prepend(run_of(a, d), pending_));
      case Op::ret:
      case Op::ret0:
      case Op::ret1: return activation_.finish(run_of(a, d - 1));
      case Op::fori: return start_loop(pc, instruction);
      case Op::forl: return continue_loop(pc, instruction);
      case Op::iterl: return continue_iteration(pc, instruction);
      case Op::isnext:
      case Op::jmp: return go_to(instruction.target(pc));
      case Op::loop: return;
      default: e_.refuse(fmt::format("LuaJIT's instruction {} is not compiled", static_cast<int>(op)));
    }
  }

  Emitter& e_;
  Activation& activation_;
  const Prototype& prototype_;
  FrameFacts& facts_;
  const std::set<int> targets_;
  Registers registers_;
  const Value closure_;
  const Values varargs_;
  Values pending_;  // all the results of the instruction before
  std::map<int, llvm::BasicBlock*> blocks_;
  std::set<int> waiting_;
  std::map<int, Range> certain_turns_;  // of each numeric loop, by where its body starts
};

}  // namespace

void emit_frame(Emitter& e, Activation& activation, const Values& arguments) {
  Frame(e, activation, arguments).emit();
}

}  // namespace ferry::lua
