#include "frontend/lua/generate/registers.hpp"

#include "frontend/lua/generate/flow.hpp"
#include "frontend/lua/generate/tables.hpp"

namespace ferry::lua {

Registers::Registers(Emitter& e, const Prototype& prototype) : e_(e) {
  int count = prototype.frame_size;
  for (int index : shared_registers(prototype)) companions_[index] = count++;
  types_.resize(count);
  variables_.resize(count);
  written_.resize(count);
  for (const auto& [index, companion] : companions_) write(companion, e.nil());
}

Value Registers::read(int index) {
  if (!variables_[index]) variables_[index].emplace(e_);
  return written_[index] ? e_.narrow(*written_[index], types_[index])
                         : variables_[index]->load(types_[index]);
}

void Registers::write(int index, const Value& value) {
  if (!variables_[index]) variables_[index].emplace(e_);
  variables_[index]->store(value);
  types_[index] = value.type;
  written_[index] = value;
}

Value Registers::get(int index) {
  if (!companions_.contains(index)) return read(index);
  return e_.first(e_.unless_nil(
      read(companions_[index]), [&](const Value& cell) -> Values { return get_field(e_, cell, 0); },
      [&]() -> Values { return read(index); }));
}

void Registers::set(int index, const Value& value) {
  write(index, value);
  if (!companions_.contains(index)) return;
  e_.unless_nil(
      read(companions_[index]),
      [&](const Value& cell) {
        set_field(e_, cell, 0, value);
        return Values();
      },
      [] { return Values(); });
}

void Registers::narrow(int index, const Type& type) {
  if (!companions_.contains(index)) types_[index] = type;
}

Value Registers::share(int index) {
  const int companion = companions_.at(index);
  const auto make = [&]() -> Values {
    const Value cell = new_object(e_, e_.made_here({Kind::cell}, 1 + index), {0});
    set_field(e_, cell, 0, read(index));
    return cell;
  };
  const Value cell =
      e_.first(e_.unless_nil(read(companion), [](const Value& open) -> Values { return open; }, make));
  write(companion, cell);
  return cell;
}

void Registers::close(int first) {
  for (const auto& [index, companion] : companions_) {
    if (index < first || types_[companion].is(nil_tag)) continue;
    write(index, get(index));
    write(companion, e_.nil());
  }
}

void Registers::leave_block(std::vector<Fact>& successor) {
  successor.resize(types_.size());
  for (std::size_t i = 0; i < types_.size(); ++i) e_.learn(successor[i], types_[i]);
}

void Registers::enter_block(const std::vector<Fact>& facts) {
  std::vector<Type> types;
  types.reserve(facts.size());
  for (const Fact& fact : facts) types.push_back(fact.type);
  restore(std::move(types));
}

void Registers::restore(std::vector<Type> types) {
  types_ = std::move(types);
  std::ranges::fill(written_, std::nullopt);
}

}  // namespace ferry::lua
