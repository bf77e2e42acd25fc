// Keeps the making of strings off the paths that do not need them.
#pragma once

namespace llvm {
class Function;
}  // namespace llvm

namespace ferry::lua {

/// Says whether there were any.
bool remove_unused_strings(llvm::Function& function);

/// Moves the making of a failure's message into a cold function, which has an arena of its own. An item with
/// `assert(x > 0, "bad " .. x)` then allocates nothing unless it fails. Says whether any moved.
bool outline_messages(llvm::Function& function);

}  // namespace ferry::lua
