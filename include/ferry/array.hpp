// An array that stays on the GPU between launches.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace ferry::detail {

class ArrayStorage;

/// Its bytes start as zeros.
ArrayStorage* create_array(std::size_t count, std::size_t element_size, void** data);
void destroy_array(ArrayStorage* storage) noexcept;
void open_view(ArrayStorage* storage, bool for_writing);
void close_view(ArrayStorage* storage) noexcept;

}  // namespace ferry::detail

/// Returns `data`, once the host has the latest contents. In a kernel it does nothing.
extern "C" void* ferry_array_data(void* data, ferry::detail::ArrayStorage* storage);

namespace ferry {

/// Items index it as they would a std::vector. The host must use `read` or `write`, since the latest contents
/// may be on a GPU.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>, "ferry::Array needs a trivially copyable type");
  static_assert(alignof(T) <= 4096, "ferry::Array aligns its elements to at most 4,096 bytes");

 public:
  /// The host's hold on the contents. It must not outlive the array. While there is one, loops copy the array
  /// as they do any other memory.
  template <class Element>
  class View {
   public:
    View(const View&) = delete;
    View& operator=(const View&) = delete;
    ~View() { detail::close_view(storage_); }

    std::size_t size() const { return size_; }
    Element* data() const { return data_; }
    Element* begin() const { return data_; }
    Element* end() const { return data_ + size_; }
    Element& operator[](std::size_t index) const { return data_[index]; }

   private:
    friend Array;
    explicit View(const Array& array) : storage_(array.storage_), data_(array.data_), size_(array.size_) {
      detail::open_view(storage_, !std::is_const_v<Element>);
    }

    detail::ArrayStorage* storage_;
    Element* data_;
    std::size_t size_;
  };

  Array() = default;

  explicit Array(std::size_t count) : size_(count) {
    void* data = nullptr;
    storage_ = detail::create_array(count, sizeof(T), &data);
    data_ = static_cast<T*>(data);
    if constexpr (!std::is_trivially_default_constructible_v<T>) {
      std::uninitialized_value_construct_n(write().data(), count);
    }
  }

  Array(std::size_t count, const T& value) : Array(count) {
    std::uninitialized_fill_n(write().data(), count, value);
  }

  /// Copies a std::vector, or any other container.
  template <class Values, class = decltype(std::size(std::declval<const Values&>()))>
  explicit Array(const Values& values) : Array(std::size(values)) {
    std::uninitialized_copy_n(std::begin(values), size_, write().data());
  }

  Array(std::initializer_list<T> values) : Array(values.size()) {
    std::uninitialized_copy_n(values.begin(), size_, write().data());
  }

  // A copy by accident, as in a capture by value, would be slow and would hide the loop's writes.
  Array(const Array&) = delete;
  Array(Array&& other) noexcept { swap(other); }
  Array& operator=(Array other) noexcept {
    swap(other);
    return *this;
  }
  ~Array() { detail::destroy_array(storage_); }

  void swap(Array& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(storage_, other.storage_);
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  // For items.
  T* begin() { return static_cast<T*>(ferry_array_data(data_, storage_)); }
  const T* begin() const { return static_cast<T*>(ferry_array_data(data_, storage_)); }
  T* end() { return begin() + size_; }
  const T* end() const { return begin() + size_; }
  T& operator[](std::size_t index) { return begin()[index]; }
  const T& operator[](std::size_t index) const { return begin()[index]; }

  // For the host.
  View<const T> read() const { return View<const T>(*this); }
  View<T> write() { return View<T>(*this); }
  std::vector<T> to_vector() const {
    const View<const T> view = read();
    return {view.begin(), view.end()};
  }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
  detail::ArrayStorage* storage_ = nullptr;
};

}  // namespace ferry
