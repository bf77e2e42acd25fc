#include "frontend/lua/generate/flow.hpp"

#include <algorithm>
#include <span>

namespace ferry::lua {
namespace {

bool is_jump(Op op) {
  return op == Op::jmp || op == Op::uclo || op == Op::isnext || op == Op::fori || op == Op::forl ||
         op == Op::iterl;
}

/// Errs towards true.
bool may_use(const Prototype& prototype, const Instruction& instruction, int local) {
  const auto [op, a, b, c, d, line] = instruction;
  if (op <= Op::isnev) return a == local || d == local;
  if (op <= Op::isnep) return a == local;
  if (op == Op::ist || op == Op::isf) return d == local;
  if (op <= Op::len) return a == local || d == local;
  if (op <= Op::modnv || op == Op::tgets || op == Op::tgetb || op == Op::tsets || op == Op::tsetb) {
    return a == local || b == local;
  }
  if (op <= Op::pow || op == Op::tgetv || op == Op::tsetv) return a == local || b == local || c == local;
  switch (op) {
    case Op::cat: return a == local || b <= local;
    case Op::kstr:
    case Op::kcdata:
    case Op::kshort:
    case Op::knum:
    case Op::kpri:
    case Op::uget:
    case Op::gget:
    case Op::tnew:
    case Op::tdup: return a == local;
    case Op::call:
    case Op::callm:
    case Op::varg: return a <= local;
    case Op::tsetm: return a - 1 <= local;
    case Op::fnew:
      return a == local || std::ranges::any_of(prototype.child(d).captures, [&](const Capture& capture) {
               return capture.local && capture.index == local;
             });
    default: return true;
  }
}

/// Errs towards true.
bool may_write(const Instruction& instruction, int local) {
  const Op op = instruction.op;
  if (op == Op::knil) return instruction.a <= local && local <= instruction.d;
  const bool only_reads = op <= Op::isnep || op == Op::ist || op == Op::isf || op == Op::jmp ||
                          op == Op::loop || (op >= Op::usetv && op <= Op::uclo) || op == Op::gset ||
                          (op >= Op::tsetv && op <= Op::tsetr);
  return !only_reads && instruction.a == local;
}

}  // namespace

std::set<int> jump_targets(const Prototype& prototype) {
  std::set<int> targets;
  for (int pc = 0; pc < static_cast<int>(prototype.code.size()); ++pc) {
    if (is_jump(prototype.code[pc].op)) targets.insert(prototype.code[pc].target(pc));
  }
  return targets;
}

std::set<int> shared_registers(const Prototype& prototype) {
  std::set<int> registers;
  for (const Instruction& instruction : prototype.code) {
    if (instruction.op != Op::fnew) continue;
    for (const Capture& capture : prototype.child(instruction.d).captures) {
      if (capture.local && !capture.immutable) registers.insert(capture.index);
    }
  }
  return registers;
}

std::vector<std::string> constructor_fields(const Prototype& prototype, int pc) {
  const int table = prototype.code[pc].a;
  std::vector<std::string> fields;
  if (shared_registers(prototype).contains(table)) return fields;
  int skipped_until = 0;
  while (++pc < static_cast<int>(prototype.code.size())) {
    const Instruction& instruction = prototype.code[pc];
    const bool stores = instruction.op == Op::tsets && instruction.b == table && instruction.a != table;
    if (stores && pc >= skipped_until) {
      fields.push_back(prototype.string(instruction.c));
    } else if (instruction.op == Op::jmp && instruction.target(pc) > pc) {
      skipped_until = std::max(skipped_until, instruction.target(pc));
    } else if (!stores && may_use(prototype, instruction, table)) {
      break;
    }
  }
  return fields;
}

std::vector<int> tables_filled_by_loop(const Prototype& prototype, int pc) {
  const int base = prototype.code[pc].a, variable = base + 3;
  const int last = prototype.code[pc].target(pc) - 1;
  const auto body = std::span(prototype.code).subspan(pc + 1, last - pc - 1);
  const std::set<int> shared = shared_registers(prototype);
  const auto changes = [&](int local) {
    return shared.contains(local) ||
           std::ranges::any_of(body, [&](const Instruction& each) { return may_write(each, local); });
  };
  if (changes(variable)) return {};
  std::vector<int> tables;
  int skipped_until = 0;
  for (int at = pc + 1; at < last; ++at) {
    const Instruction& instruction = prototype.code[at];
    if (is_jump(instruction.op)) {
      if (instruction.target(at) <= pc || instruction.target(at) > last) return {};
      skipped_until = std::max(skipped_until, instruction.target(at));
    }
    const bool stores = instruction.op == Op::tsetv && instruction.c == variable && instruction.b < base;
    if (stores && at >= skipped_until && !changes(instruction.b)) tables.push_back(instruction.b);
  }
  return tables;
}

}  // namespace ferry::lua
