// `exit` destroys the program's static objects, and other threads may be running items that use them.
#pragma once

#include <functional>

namespace ferry::runtime {

/// Comes before any static object is destroyed, on each thread whose item calls `exit`. It returns on the
/// first of them, once `count_running` has come down to their number. If that takes over a second it returns
/// all the same, and a thread that then crashes is merely stopped.
void wait_before_exit(const std::function<unsigned()>& count_running);

}  // namespace ferry::runtime
