// Moves one value between text or a number and a field of any kind. `element` is always the start of the
// parameter or result that holds the field.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "cli/table/messages.hpp"
#include "interface/signature.hpp"

namespace ferry::cli {

inline bool is_real(const abi::Field& field) {
  return field.kind == abi::Field::floating || field.kind == abi::Field::extended;
}

/// Stores a value as a program would write it: a plain number, a letter, an enumerator, true or false.
Problem parse_value(std::string_view text, const abi::Field& field, std::byte* element);

/// Stores a number. A floating-point field rounds it; any other must hold it exactly.
Problem store_number(long double number, const abi::Field& field, std::byte* element);

/// The value of any field but text.
long double load_number(const abi::Field& field, const std::byte* element);

/// Copies a value between fields of one kind and size, either of which may be a bit-field.
void copy_value(const abi::Field& from, const std::byte* source, const abi::Field& to, std::byte* target);

/// Appends the shortest text from which `parse_value` gets the same value.
void append_value(std::string& out, const abi::Field& field, const std::byte* element);

std::string value_text(const abi::Field& field, const std::byte* element);

}  // namespace ferry::cli
