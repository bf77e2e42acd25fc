#pragma once

namespace ferry::cli {

/// Lets a signal handler run on this thread even after its stack has overflowed. Every thread that the
/// process starts does this by itself.
void give_thread_a_spare_stack();

}  // namespace ferry::cli
