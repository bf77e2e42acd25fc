// Reads what LuaJIT 2.1's string.dump writes. LuaJIT's lj_bc.h and lj_bcdump.h define the format.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace ferry::lua {

/// LuaJIT's opcodes, under its own names and in its order. A dump holds none of those that follow `jmp`.
// clang-format off
enum class Op : std::uint8_t {
  islt, isge, isle, isgt, iseqv, isnev, iseqs, isnes, iseqn, isnen, iseqp, isnep,
  istc, isfc, ist, isf, istype, isnum, mov, logical_not, unm, len,
  addvn, subvn, mulvn, divvn, modvn, addnv, subnv, mulnv, divnv, modnv, addvv, subvv, mulvv, divvv, modvv,
  pow, cat, kstr, kcdata, kshort, knum, kpri, knil, uget, usetv, usets, usetn, usetp, uclo, fnew,
  tnew, tdup, gget, gset, tgetv, tgets, tgetb, tgetr, tsetv, tsets, tsetb, tsetm, tsetr,
  callm, call, callmt, callt, iterc, itern, varg, isnext, retm, ret, ret0, ret1,
  fori, jfori, forl, iforl, jforl, iterl, iiterl, jiterl, loop, iloop, jloop, jmp,
};
// clang-format on

constexpr int call_gap = 2;  // from a callee's register to its first argument's

struct Instruction {
  Op op;
  int a, b, c, d;  // d overlays b and c
  int line;        // 0 in stripped code

  /// Where a jump at `pc` goes.
  int target(int pc) const { return pc + 1 + d - 0x8000; }
};

using Literal = std::variant<std::monostate, bool, double, std::string>;
using TableTemplate = std::vector<std::pair<Literal, Literal>>;

struct IntegerLiteral {
  std::uint64_t bits;
  bool is_unsigned;
};

struct ComplexLiteral {};

struct Capture {
  bool local;      // a register of the enclosing function, and not one of its upvalues
  bool immutable;  // known only when local
  int index;
  std::string name;
};

/// A variable. Those in scope at an instruction have the first registers, in order.
struct Local {
  std::string name;  // empty for a loop's hidden ones
  std::int64_t first_pc;
  std::int64_t end_pc;
};

struct Prototype {
  using Constant =
      std::variant<std::string, TableTemplate, std::unique_ptr<Prototype>, IntegerLiteral, ComplexLiteral>;

  std::string file;
  int line = 0;
  bool internal = false;  // part of a library, so errors name its caller's line
  bool variadic = false;
  int frame_size = 0;
  std::vector<std::string> parameters;
  std::vector<Local> locals;
  std::vector<Instruction> code;
  std::vector<Capture> captures;
  std::vector<Constant> constants;
  std::vector<double> numbers;

  const std::string& string(int index) const { return std::get<std::string>(constants[index]); }
  const Prototype& child(int index) const { return *std::get<std::unique_ptr<Prototype>>(constants[index]); }
  /// A closure keeps its table of globals after its upvalues.
  int environment_index() const { return static_cast<int>(captures.size()); }
};

/// The `file` of a chunk that has no name.
constexpr const char* unnamed_chunk = "[string]";

/// The chunk name that marks ferry's own Lua code as internal.
constexpr const char* internal_chunk = "=[ferry]";

std::unique_ptr<Prototype> read_bytecode(std::string_view dump);

}  // namespace ferry::lua
