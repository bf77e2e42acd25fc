// Where the contents of each ferry::Array are.
//
// An array has host pages like any other memory, so its elements have ordinary addresses. What differs is
// that a device's mirror keeps those pages between launches, and the host's may then be stale.
//
//   | margin, inaccessible | contents | margin |
//
// A range may reach into a margin, as that of a[i - 1] does, and is still known to be this array's alone.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "abi/device.hpp"

namespace ferry::runtime {

/// An array's place on one device.
class ArrayCopy {
 public:
  virtual ~ArrayCopy() = default;
  /// Overwrites the host's pages. Any thread may call it.
  virtual void download() = 0;

  const void* device = nullptr;
  std::atomic<bool> current = false;
};

}  // namespace ferry::runtime

namespace ferry::detail {

class ArrayStorage {
 public:
  explicit ArrayStorage(std::uint64_t bytes);
  ArrayStorage(const ArrayStorage&) = delete;
  ArrayStorage& operator=(const ArrayStorage&) = delete;
  ~ArrayStorage();

  abi::Interval contents() const { return contents_; }
  abi::Interval with_margins() const { return with_margins_; }

  void open_view(bool for_writing);
  void close_view() { --views_; }
  bool has_view() const { return views_ != 0; }
  /// Makes the host's contents the latest, and forgets the devices'.
  void move_to_host();

  /// Null if that device has never had the array.
  runtime::ArrayCopy* copy_on(const void* device);
  runtime::ArrayCopy& add_copy(std::unique_ptr<runtime::ArrayCopy> copy);
  /// For a copy that is about to be filled. False if the contents are all zeros, and need not be read.
  bool prepare_upload();
  void note_uploaded(runtime::ArrayCopy& copy);
  void note_written(const runtime::ArrayCopy& copy);
  bool is_only_on_a_device() const { return !host_current_; }

 private:
  void update_host();

  abi::Interval contents_{};  // whole pages
  abi::Interval with_margins_{};
  std::mutex mutex_;
  std::vector<std::unique_ptr<runtime::ArrayCopy>> copies_;
  std::atomic<bool> host_current_ = true;
  std::atomic<bool> only_on_host_ = false;
  std::atomic<unsigned> views_ = 0;
  bool untouched_ = true;
};

}  // namespace ferry::detail

namespace ferry::runtime {

using ArrayHandle = std::shared_ptr<detail::ArrayStorage>;

/// Those whose contents or margins overlap the interval, in order.
std::vector<ArrayHandle> arrays_in(abi::Interval interval);
std::vector<ArrayHandle> all_arrays();
/// The parts of the interval where the host's pages can be copied to a device: all but arrays with no view.
std::vector<abi::Interval> ordinary_parts(abi::Interval interval);
bool is_ordinary(abi::Interval interval);
/// The host's pages there may be stale.
bool is_in_array(abi::Address address);

}  // namespace ferry::runtime
