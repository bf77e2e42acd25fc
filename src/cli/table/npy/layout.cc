#include "cli/table/npy/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <vector>

#include "cli/table/messages.hpp"
#include "cli/table/npy/format.hpp"
#include "cli/table/text.hpp"

namespace ferry::cli {
namespace {

using abi::Field;

constexpr std::size_t alignment = 64;
/// numpy.load refuses a header of more than 10,000 bytes. The rest of one takes less than 200.
constexpr std::size_t longest_type = 9800;

std::string npy_type(const Slot& slot) {
  const Field& field = slot.field;
  if (field.kind == Field::text) return fmt::format("|S{}", field.size);
  if (field.size > 8 && field.kind != Field::extended) {
    fail(Cause::usage, "NumPy has no type for the 128 bits of {}; write a .csv file", slot.heading);
  }
  char letter = 'f';
  if (field.kind == Field::boolean) letter = 'b';
  if (field.kind == Field::character || field.kind == Field::signed_integer) letter = 'i';
  if (field.kind == Field::unsigned_integer) letter = 'u';
  return fmt::format("{}{}{}", field.size == 1 ? '|' : '<', letter, field.size);
}

/// A member, and the part of its name that is still to be described.
struct Leaf {
  std::string_view path;
  const Slot* slot;
};

struct Type {
  std::string element;
  std::string extents;  // "3, 4, "
  bool operator==(const Type&) const = default;
};

[[noreturn]] void refuse_width(std::size_t members) {
  fail(Cause::usage, "numpy.load would refuse an array with these {}; write a .csv file",
       counted(members, "field"));
}

std::string flat_type(std::span<const Slot> members) {
  std::vector<std::string> fields;
  for (const Slot& slot : members)
    fields.push_back(fmt::format("('{}', '{}')", slot.heading, npy_type(slot)));
  return fmt::format("[{}]", fmt::join(fields, ", "));
}

/// Describes "v[0]", "v[1]" ... as one field with a shape, and "p.x", "p.y" as one with fields of its own.
Type nested_type(std::span<Leaf> leaves) {
  if (leaves.size() == 1 && leaves[0].path.empty()) return {fmt::format("'{}'", npy_type(*leaves[0].slot))};
  const auto first_step = [](const Leaf& leaf) {
    return leaf.path.substr(0, leaf.path.find_first_of(".[", 1));
  };
  std::set<std::string_view> steps;
  std::vector<std::string> fields;
  std::vector<Type> elements;
  for (auto begin = leaves.begin(); begin != leaves.end();) {
    std::string_view step = first_step(*begin);
    if (step.empty() || !steps.insert(step).second) refuse_width(leaves.size());
    auto end = begin;
    for (; end != leaves.end() && first_step(*end) == step; ++end) end->path.remove_prefix(step.size());
    const Type type = nested_type({begin, end});
    if (step == fmt::format("[{}]", elements.size())) {
      elements.push_back(type);
    } else {
      drop_prefix(step, ".");
      fields.push_back(fmt::format("('{}', {}{})", step, type.element,
                                   type.extents.empty() ? "" : ", (" + type.extents + ")"));
    }
    begin = end;
  }
  if (elements.empty()) return {fmt::format("[{}]", fmt::join(fields, ", "))};
  if (std::cmp_not_equal(std::ranges::count(elements, elements[0]), steps.size()))
    refuse_width(leaves.size());
  return {elements[0].element, fmt::format("{}, {}", elements.size(), elements[0].extents)};
}

std::string structured_type(std::span<const Slot> members) {
  if (std::string flat = flat_type(members); flat.size() <= longest_type) return flat;
  std::vector<Leaf> leaves;
  for (const Slot& slot : members) leaves.push_back({slot.heading, &slot});
  const Type nested = nested_type(leaves);
  if (nested.element.size() > longest_type) refuse_width(members.size());
  return nested.extents.empty()
             ? nested.element
             : fmt::format("[('{}', {}, ({}))]", members[0].name.substr(0, members[0].name.find('[')),
                           nested.element, nested.extents);
}

}  // namespace

std::string make_npy_header(std::span<const Slot> members, bool structured, std::uint64_t count) {
  constexpr std::size_t longest_count = 20;
  const std::string type = structured ? structured_type(members) : fmt::format("'{}'", npy_type(members[0]));
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({},), }}", type, count);
  text.append(longest_count - fmt::formatted_size("{}", count), ' ');

  const char version = std::ranges::any_of(text, [](char c) { return c < 0; }) ? 3 : 1;  // 3 allows UTF-8
  const std::size_t length_size = version == 1 ? 2 : 4;
  text.append(alignment - 1 - (npy_magic.size() + 2 + length_size + text.size()) % alignment, ' ') += '\n';
  const auto length = static_cast<std::uint32_t>(text.size());
  return std::string(npy_magic) + version + '\0' +
         std::string(reinterpret_cast<const char*>(&length), length_size) + text;
}

}  // namespace ferry::cli
