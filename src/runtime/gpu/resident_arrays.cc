#include "runtime/gpu/resident_arrays.hpp"

#include <algorithm>
#include <utility>

#include "ferry/error.hpp"
#include "runtime/intervals.hpp"

namespace ferry::runtime {
namespace {

std::uint64_t size_of(Interval interval) {
  return interval.begin < interval.end ? interval.end - interval.begin : 0;
}

class MirroredArray : public ArrayCopy {
 public:
  MirroredArray(Workspace& workspace, const detail::ArrayStorage& array)
      : workspace_(workspace), contents_(array.contents()), with_margins_(array.with_margins()) {
    device = &workspace;
    workspace.memory.mirror(contents_);
    workspace.memory.pin(with_margins_);
  }
  MirroredArray(const MirroredArray&) = delete;
  MirroredArray& operator=(const MirroredArray&) = delete;

  ~MirroredArray() override {
    const std::scoped_lock lock(workspace_.turn);
    try {
      const Backend::Use use(workspace_.memory.backend());
      workspace_.memory.unpin(with_margins_);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): at exit the driver may have gone first
    }
  }

  void download() override {
    const Backend::Use use(workspace_.memory.backend());
    workspace_.memory.download_pinned(contents_);
  }

 private:
  Workspace& workspace_;
  Interval contents_;
  Interval with_margins_;
};

}  // namespace

ResidentArrays::Taken* ResidentArrays::take(const ArrayHandle& array) {
  if (const auto known = std::ranges::find(taken_, array, &Taken::array); known != taken_.end())
    return &*known;
  if (array->has_view()) {
    array->move_to_host();
    return nullptr;
  }
  ArrayCopy* copy = array->copy_on(&workspace_);
  if (copy == nullptr) copy = &array->add_copy(std::make_unique<MirroredArray>(workspace_, *array));
  if (const Interval contents = array->contents(); !copy->current) {
    if (array->prepare_upload()) {
      workspace_.memory.upload_mirrored(contents, reinterpret_cast<const void*>(contents.begin));
    } else {
      workspace_.memory.zero_mirrored(contents);
    }
    array->note_uploaded(*copy);
  }
  return &taken_.emplace_back(array, copy);
}

bool ResidentArrays::take(Interval interval, bool for_writing) {
  const std::vector<ArrayHandle> arrays = arrays_in(interval);
  if (arrays.size() != 1 || !contains(arrays[0]->with_margins(), interval)) return false;
  Taken* taken = take(arrays[0]);
  if (taken == nullptr) return false;
  workspace_.memory.mirror(interval);
  if (for_writing) {
    const Interval contents = taken->array->contents();
    taken->written = {std::max(contents.begin, std::min(taken->written.begin, interval.begin)),
                      std::min(contents.end, std::max(taken->written.end, interval.end))};
  }
  return true;
}

bool ResidentArrays::take_at(Address address) {
  const std::vector<ArrayHandle> arrays = arrays_in({address, address + 1});
  return !arrays.empty() && contains(arrays[0]->contents(), {address, address + 1}) &&
         take(arrays[0]) != nullptr;
}

void ResidentArrays::retake(const std::vector<ArrayUse>& earlier) {
  for (const ArrayUse& use : earlier) {
    for (const ArrayHandle& array : arrays_in({use.address, use.address + 1})) {
      const ArrayCopy* copy = array->copy_on(&workspace_);
      const std::size_t known = taken_.size();
      Taken* taken = copy != nullptr && copy->current && !array->has_view() ? take(array) : nullptr;
      if (taken == nullptr) continue;
      taken->takes_stores |= use.stored_to;
      taken->is_guess |= taken_.size() != known;
    }
  }
}

void ResidentArrays::remember(std::vector<ArrayUse>& uses) const {
  constexpr std::size_t most_remembered = 32;
  uses.clear();
  for (const Taken& taken : std::span(taken_).last(std::min(taken_.size(), most_remembered))) {
    uses.push_back({taken.array->contents().begin, taken.takes_stores});
  }
}

bool ResidentArrays::allow_stores(Address address) {
  for (Taken& taken : taken_) {
    if (!contains(taken.array->contents(), {address, address + 1})) continue;
    taken.takes_stores = true;
    return true;
  }
  return false;
}

bool ResidentArrays::holds(Address address) const {
  return std::ranges::any_of(
      taken_, [&](const Taken& taken) { return contains(taken.array->contents(), {address, address + 1}); });
}

void ResidentArrays::describe(PageTable& table) const {
  for (const Taken& taken : taken_) {
    const abi::PageState if_writable = taken.is_guess ? abi::PageState::clean : abi::PageState::dirty;
    table.set(taken.array->contents(), taken.takes_stores ? if_writable : abi::PageState::read_only);
  }
}

std::vector<abi::Window> ResidentArrays::windows() const {
  std::vector<abi::Window> windows;
  for (const Taken& taken : taken_) {
    const std::uint64_t size = size_of(taken.array->contents());
    windows.push_back(
        {taken.array->contents().begin, size, taken.takes_stores && !taken.is_guess ? size : 0});
  }
  return windows;
}

bool ResidentArrays::needs_marks() const { return std::ranges::any_of(taken_, &Taken::needs_marks); }

void ResidentArrays::save() {
  std::uint64_t total = 0;
  for (const Taken& taken : taken_) total += size_of(taken.at_risk());
  Address place = workspace_.saved_arrays.reserve(total);
  for (const Taken& taken : taken_) {
    workspace_.memory.copy_from_mirror(place, taken.at_risk());
    place += size_of(taken.at_risk());
  }
  saved_ = true;
}

void ResidentArrays::restore() {
  if (!std::exchange(saved_, false)) return;
  Address place = workspace_.saved_arrays.address();
  for (const Taken& taken : taken_) {
    workspace_.memory.copy_to_mirror(taken.at_risk(), place);
    place += size_of(taken.at_risk());
  }
  // Another thread's loop on the CPU fetches every array, and may have got one half written.
  commit();
}

void ResidentArrays::commit() {
  for (const Taken& taken : taken_) {
    const bool is_written = taken.needs_marks() ? size_of(taken.written) != 0 ||
                                                      workspace_.pages.has_dirty(taken.array->contents())
                                                : size_of(taken.at_risk()) != 0;
    if (is_written) taken.array->note_written(*taken.copy);
  }
}

}  // namespace ferry::runtime
