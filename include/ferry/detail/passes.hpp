// What reductions, scans, filters and sorts are built from: several launches over temporaries, which give one
// report.
#pragma once

#include <cstddef>
#include <cstring>
#include <iterator>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

#include "ferry/for_each.hpp"

namespace ferry::detail {

/// How many CPU threads a launch would have, or 0 if it may run on a GPU or be divided among processes.
unsigned cores_for_launch(Device device, unsigned threads);
/// The same, but `auto` counts as the CPU.
unsigned cores_unless_named(Device device, unsigned threads);
bool has_team() noexcept;

/// Between these, the calling thread's launches add up to one report.
void begin_passes() noexcept;
void end_passes() noexcept;
bool was_last_pass_on_cpu() noexcept;

/// Runs a few long items on the CPU's threads. They gain nothing from lanes, so nothing is compiled.
void share_pass(const Loop& loop, unsigned threads, bool verbose);

/// Takes a loop's one column piece by piece, each on the thread that has just written it to its cache.
struct Stream {
  static constexpr std::size_t most_bytes = 16 << 10;  // of a piece

  /// For the column, far from anything that the loop may read.
  static void* nowhere() { return reinterpret_cast<void*>(std::size_t{1} << 45); }

  std::size_t piece;  // in items
  void (*take)(void* context, std::size_t piece, const void* elements, std::size_t count);
  void* context;
};

/// Runs the loop on the CPU, with no memory behind its column. False if it cannot, and has done nothing.
bool stream_pass(const Loop& loop, const Stream& stream, unsigned threads, bool verbose);

/// Page-aligned memory with any contents, which is kept for later calls.
void* take_scratch(std::size_t count, std::size_t element_size);
void return_scratch(void* data) noexcept;

/// Its bytes are its value. Unlike std::is_trivially_copyable, this holds for pairs and tuples.
template <class T>
inline constexpr bool is_plain_data =
    std::is_trivially_copyable_v<T> ||
    (std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T>);

/// Room for a T, which need not have a default constructor.
template <class T>
union Room {
  static_assert(is_plain_data<T>);
#ifdef __clang__
  Room() {}  // NOLINT(modernize-use-equals-default): the default one may be deleted
#else
  Room() { std::memset(static_cast<void*>(this), 0, sizeof(T)); }  // or GCC warns of uses that never happen
#endif
  void set(const T& given) {
    // NOLINTNEXTLINE(bugprone-undefined-memory-manipulation): a plain value may have an assignment of its own
    std::memcpy(static_cast<void*>(std::addressof(value)), std::addressof(given), sizeof(T));
  }
  T value;
};

/// The same for a T that must be constructed and destroyed.
template <class T>
class OwningRoom {
 public:
  OwningRoom() {}  // NOLINT(modernize-use-equals-default): the default one is deleted
  OwningRoom(const OwningRoom&) = delete;
  OwningRoom& operator=(const OwningRoom&) = delete;
  ~OwningRoom() { clear(); }

  void set(T given) {
    clear();
    ::new (static_cast<void*>(std::addressof(value))) T(std::move(given));
    is_set_ = true;
  }

  union {
    T value;
  };

 private:
  void clear() {
    if (is_set_) value.~T();
    is_set_ = false;
  }

  bool is_set_ = false;
};

template <class T>
using Slot = std::conditional_t<is_plain_data<T>, Room<T>, OwningRoom<T>>;

/// The slot's value, for its last use.
template <class T>
T& taken(Room<T>& slot) {
  return slot.value;
}
template <class T>
T&& taken(OwningRoom<T>& slot) {
  return std::move(slot.value);
}

/// Temporary slots. Only ordinary memory can stay on a GPU from one launch to the next.
template <class T>
class Scratch {
 public:
  Scratch(std::size_t count, bool is_for_host)
      : is_pooled_(is_for_host && is_plain_data<T> && alignof(T) <= 4096),
        slots_(is_pooled_ ? static_cast<Slot<T>*>(take_scratch(count, sizeof(T))) : new Slot<T>[count]) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { is_pooled_ ? return_scratch(slots_) : delete[] slots_; }

  Slot<T>* slots() const { return slots_; }

 private:
  bool is_pooled_;
  Slot<T>* slots_;
};

constexpr std::size_t divide_up(std::size_t count, std::size_t size) { return (count + size - 1) / size; }

constexpr std::size_t at_most(std::size_t value, std::size_t limit) { return value < limit ? value : limit; }

/// The launches of one call.
class Passes {
 public:
  Passes(const Options& options, unsigned cores) : options_(options), cores_(cores) { begin_passes(); }
  /// For work on a range, which `auto` gives to a GPU only as a sequence.
  explicit Passes(const Options& options)
      : Passes(options, cores_unless_named(options.device, options.threads)) {}
  Passes(const Passes&) = delete;
  Passes& operator=(const Passes&) = delete;
  ~Passes() { end_passes(); }

  /// If not 0, the work is to be shared among so many threads. Otherwise it is launched as many small items.
  unsigned cores() const { return cores_; }
  const Options& options() const { return options_; }

  template <class Body>
  void launch(std::size_t count, Body body) const {
    detail::launch({count, call_with_index<Body>, &body}, options_);
  }

  template <class Work>
  void share(std::size_t count, Work work) const {
    // `ferry build` takes no lambda for a loop's body.
    const auto call = [](std::size_t index, void* context, void* const* /*elements*/) {
      (*static_cast<Work*>(context))(index);
    };
    share_pass({count, call, &work}, options_.threads, options_.verbose);
  }

  /// Runs the work as a single item.
  template <class Work>
  void alone(Work work) const {
    const auto item = [&work](std::size_t /*index*/) { work(); };
    cores_ != 0 ? share(1, item) : launch(1, item);
  }

  /// A light body for each index.
  template <class Body>
  void visit(std::size_t count, Body body) const {
    if (cores_ == 0) return launch(count, body);
    constexpr std::size_t span = 4096;
    share(divide_up(count, span), [&](std::size_t k) {
      const Body own = body;  // NOLINT(performance-unnecessary-copy-initialization): no store can alias it
      for (std::size_t index = k * span, end = at_most(index + span, count); index < end; ++index) own(index);
    });
  }

 private:
  const Options& options_;
  unsigned cores_;
};

/// Tells a GPU how far an index can go, so that its access needs no check.
class Limit {
 public:
  explicit Limit(std::size_t last) : last_(last) {}
  std::size_t operator()(std::size_t index) const { return at_most(index ^ zero_, last_); }

 private:
  std::size_t last_;
  std::size_t zero_ = 0;  // hides how the index came about, which is too long a story for a range's formula
};

template <class Iterator>
using ValueOf = typename std::iterator_traits<Iterator>::value_type;

template <class Iterator>
decltype(auto) element(const Iterator& first, std::size_t index) {
  using Traits = std::iterator_traits<Iterator>;
  static_assert(std::is_base_of_v<std::random_access_iterator_tag, typename Traits::iterator_category>,
                "ferry's algorithms need random-access iterators, for their output too");
  return first[static_cast<typename Traits::difference_type>(index)];
}

/// Neighbouring elements share a word, so only one item may write them.
template <class Iterator>
inline constexpr bool is_packed = std::is_same_v<Iterator, std::vector<bool>::iterator>;

template <class Iterator>
std::size_t length_of(const Iterator& first, const Iterator& last) {
  const auto count = static_cast<std::size_t>(last - first);
  check_count(count);
  return count;
}

/// An iterator that computes its elements may derive from this, to say what it reads.
struct Backed {
  const void* backing;
};

/// Null if the elements are not objects in memory.
template <class Iterator>
const void* address_behind(const Iterator& first) {
  if constexpr (std::is_base_of_v<Backed, Iterator>) {
    return first.backing;
  } else if constexpr (std::is_lvalue_reference_v<decltype(*first)> && is_plain_data<ValueOf<Iterator>>) {
    return std::addressof(*first);
  } else {
    return nullptr;
  }
}

}  // namespace ferry::detail
