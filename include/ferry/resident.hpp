// A promise that lets ordinary memory stay on the GPU where ferry could not otherwise be sure.
#pragma once

#include <cstddef>
#include <iterator>
#include <vector>

namespace ferry {
namespace detail {

struct Promise;

/// Null for memory that cannot stay, such as a few pages or a mapped file.
Promise* make_promise(const void* data, std::size_t size);
void end_promise(Promise* promise) noexcept;

}  // namespace detail

/// Until it ends, only ferry's loops touch these elements, and nothing frees or moves them. They then stay on
/// the GPU from their first launch, also in a program that uses MPI or that was opened with `dlopen`. They
/// are back on the host when it ends.
class Resident {
 public:
  /// Takes vectors, spans, arrays, or whatever else has `std::data` and `std::size`.
  template <class... Containers>
  explicit Resident(const Containers&... containers) : Resident() {
    (add(std::data(containers), std::size(containers)), ...);
  }
  Resident() = default;
  Resident(const Resident&) = delete;
  Resident& operator=(const Resident&) = delete;
  ~Resident() {
    for (detail::Promise* promise : promises_) detail::end_promise(promise);
  }

  template <class T>
  void add(const T* data, std::size_t count) {
    promises_.push_back(nullptr);
    promises_.back() = detail::make_promise(data, count * sizeof(T));
  }

 private:
  std::vector<detail::Promise*> promises_;
};

}  // namespace ferry
