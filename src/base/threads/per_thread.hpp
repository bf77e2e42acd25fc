// A thread_local object that destructors can still use. Exit destroys the main thread's own before any static
// object, whose destructor may yet start a loop.
#pragma once

#include <utility>

namespace ferry::runtime {

/// Each `Tag` names one object. One that is used again after its thread's end is made anew, and not freed.
template <class T, class Tag>
T& per_thread() {
  thread_local T* object = nullptr;
  struct Owner {
    ~Owner() { delete std::exchange(object, nullptr); }
  };
  if (object == nullptr) {
    thread_local const Owner owner;
    object = new T();
  }
  return *object;
}

}  // namespace ferry::runtime
