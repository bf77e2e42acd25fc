#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>

namespace ferry {

/// Whose fault an Error is. The values are the exit statuses of the `ferry` command.
enum class Cause { code = 1, usage = 2, environment = 3, internal = 4 };

/// One of ferry's own failures. An exception thrown by the user's code arrives as itself.
class __attribute__((visibility("default"))) Error : public std::runtime_error {
 public:
  Error(Cause cause, const std::string& message, std::optional<std::size_t> item = std::nullopt)
      : std::runtime_error(message), cause_(cause), item_(item) {}

  Cause cause() const { return cause_; }
  /// The index of the item that failed, if one did.
  std::optional<std::size_t> item() const { return item_; }

 private:
  Cause cause_;
  std::optional<std::size_t> item_;
};

}  // namespace ferry
