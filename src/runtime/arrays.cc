#include "runtime/arrays.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <map>
#include <shared_mutex>

#include "ferry/array.hpp"
#include "ferry/error.hpp"
#include "ferry/loop.hpp"
#include "runtime/entry.hpp"

namespace ferry {
namespace {

using abi::Address;

struct ArrayList {
  std::shared_mutex mutex;
  std::map<Address, runtime::ArrayHandle> by_end;  // of the upper margin
};

/// Never destroyed, since a static array may outlive it.
ArrayList& array_list() {
  static ArrayList& list = *new ArrayList;
  return list;
}

void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }

[[noreturn]] void throw_no_memory(double bytes) {
  throw Error(Cause::environment,
              fmt::format("there is no memory for a ferry::Array of {:.0f} bytes", bytes));
}

}  // namespace

namespace detail {

ArrayStorage::ArrayStorage(std::uint64_t bytes) {
  const std::uint64_t size = (bytes + abi::page_size - 1) & -abi::page_size;
  void* start = mmap(nullptr, 3 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw_no_memory(bytes);
  const auto begin = reinterpret_cast<Address>(start);
  with_margins_ = {begin, begin + 3 * size};
  contents_ = {begin + size, begin + 2 * size};
  if (mprotect(pointer_to(contents_.begin), size, PROT_READ | PROT_WRITE) != 0) {
    munmap(start, 3 * size);
    throw_no_memory(bytes);
  }
  madvise(pointer_to(contents_.begin), size, MADV_HUGEPAGE);
}

ArrayStorage::~ArrayStorage() {
  copies_.clear();
  munmap(pointer_to(with_margins_.begin), with_margins_.end - with_margins_.begin);
}

void ArrayStorage::update_host() {
  for (const auto& copy : copies_) {
    if (!copy->current || host_current_) continue;
    copy->download();
    host_current_ = true;
  }
}

void ArrayStorage::open_view(bool for_writing) {
  if (for_writing) {
    move_to_host();
  } else {
    const std::scoped_lock lock(mutex_);
    update_host();
  }
  ++views_;
}

void ArrayStorage::move_to_host() {
  if (only_on_host_) return;
  const runtime::InsideRuntime inside;
  const std::scoped_lock lock(mutex_);
  update_host();
  for (const auto& copy : copies_) copy->current = false;
  untouched_ = false;
  only_on_host_ = true;
}

runtime::ArrayCopy* ArrayStorage::copy_on(const void* device) {
  const std::scoped_lock lock(mutex_);
  for (const auto& copy : copies_) {
    if (copy->device == device) return copy.get();
  }
  return nullptr;
}

runtime::ArrayCopy& ArrayStorage::add_copy(std::unique_ptr<runtime::ArrayCopy> copy) {
  const std::scoped_lock lock(mutex_);
  return *copies_.emplace_back(std::move(copy));
}

bool ArrayStorage::prepare_upload() {
  const std::scoped_lock lock(mutex_);
  update_host();
  return !untouched_;
}

void ArrayStorage::note_uploaded(runtime::ArrayCopy& copy) {
  const std::scoped_lock lock(mutex_);
  copy.current = true;
  only_on_host_ = false;
}

void ArrayStorage::note_written(const runtime::ArrayCopy& copy) {
  const std::scoped_lock lock(mutex_);
  for (const auto& other : copies_) other->current = other.get() == &copy;
  host_current_ = only_on_host_ = untouched_ = false;
}

ArrayStorage* create_array(std::size_t count, std::size_t element_size, void** data) {
  if (count == 0) return nullptr;
  const runtime::InsideRuntime inside;
  if (count > (std::size_t{1} << 45) / element_size)
    throw_no_memory(static_cast<double>(count) * element_size);
  const auto storage = std::make_shared<ArrayStorage>(count * element_size);
  *data = pointer_to(storage->contents().begin);
  const std::scoped_lock lock(array_list().mutex);
  array_list().by_end.emplace(storage->with_margins().end, storage);
  return storage.get();
}

void destroy_array(ArrayStorage* storage) noexcept {
  if (storage == nullptr) return;
  const runtime::InsideRuntime inside;
  std::unique_lock lock(array_list().mutex);
  const auto last_owner = array_list().by_end.extract(storage->with_margins().end);
  lock.unlock();  // giving its memory back waits for the device
}

void open_view(ArrayStorage* storage, bool for_writing) {
  if (storage != nullptr) runtime::enter_runtime([&] { storage->open_view(for_writing); });
}

void close_view(ArrayStorage* storage) noexcept {
  if (storage != nullptr) storage->close_view();
}

}  // namespace detail

namespace runtime {

std::vector<ArrayHandle> arrays_in(abi::Interval interval) {
  const std::shared_lock lock(array_list().mutex);
  const auto& by_end = array_list().by_end;
  std::vector<ArrayHandle> found;
  for (auto next = by_end.upper_bound(interval.begin);
       next != by_end.end() && next->second->with_margins().begin < interval.end; ++next) {
    found.push_back(next->second);
  }
  return found;
}

std::vector<ArrayHandle> all_arrays() { return arrays_in({0, ~Address{0}}); }

std::vector<abi::Interval> ordinary_parts(abi::Interval interval) {
  std::vector<abi::Interval> parts;
  for (const ArrayHandle& array : arrays_in(interval)) {
    const abi::Interval contents = array->contents();
    if (contents.end <= interval.begin || interval.end <= contents.begin) continue;
    if (array->has_view()) {
      array->move_to_host();
      continue;
    }
    if (interval.begin < contents.begin) parts.push_back({interval.begin, contents.begin});
    interval.begin = contents.end;
  }
  if (interval.begin < interval.end) parts.push_back(interval);
  return parts;
}

bool is_ordinary(abi::Interval interval) { return ordinary_parts(interval) == std::vector{interval}; }

bool is_in_array(Address address) {
  const std::shared_lock lock(array_list().mutex);
  const auto next = array_list().by_end.upper_bound(address);
  return next != array_list().by_end.end() && next->second->with_margins().begin <= address;
}

}  // namespace runtime
}  // namespace ferry

void* ferry_array_data(void* data, ferry::detail::ArrayStorage* storage) {
  if (storage == nullptr) return data;
  if (!ferry_inside_item()) {
    throw ferry::Error(ferry::Cause::usage,
                       "only a loop's items may index a ferry::Array; on the host, take a view of it with "
                       "read() or write()");
  }
  storage->move_to_host();
  return data;
}
