// Moves objects from an item's arena to its stack, where LLVM breaks them up into registers.
//
// An object that is only used in place needs one stack slot, however often it is made. Objects that meet in
// phis, as in `z = z * z + c`, need more: if none is written after it has reached a phi, and their addresses
// are never compared or stored, then copying one is the same as sharing it, and each phi gets a copy.
#pragma once

namespace llvm {
class Function;
}

namespace ferry::lua {

/// Says whether anything moved. An object inside another can move only after LLVM has broken that one up.
bool dissolve_objects(llvm::Function& function);

/// For the item's outermost function: an object that is made at most once may go anywhere.
bool move_single_objects_to_stack(llvm::Function& function);

}  // namespace ferry::lua
