#include "runtime/races/detector.hpp"

#include <algorithm>
#include <bit>

namespace ferry::runtime {
namespace {

using abi::Address;
using abi::Event;

constexpr std::size_t max_conflicts = 5;
constexpr std::uint64_t max_bytes = std::uint64_t{2} << 30;
constexpr std::uint64_t largest_access = std::uint64_t{1} << 35;  // a larger one is about to stop its item

}  // namespace

bool RaceDetector::gave_up() const {
  constexpr std::uint64_t bytes_per_entry = 96;
  return cells_ * sizeof(Cell) + spans_.capacity() * sizeof(Span) +
             (pages_.size() + atomics_.size()) * bytes_per_entry >
         max_bytes;
}

void RaceDetector::begin_span(std::uint64_t item) { spans_.push_back({item, false}); }

void RaceDetector::split_cells(Page& page, unsigned cell_bits) {
  std::vector<Cell> cells(abi::page_size >> cell_bits);
  for (std::size_t k = 0; k < cells.size(); ++k) cells[k] = page.cells[k >> (page.cell_bits - cell_bits)];
  cells_ += cells.size() - page.cells.size();
  page = {cell_bits, std::move(cells)};
}

void RaceDetector::for_each_cell(Address address, std::uint64_t size, bool create, const auto& visit) {
  if (size > largest_access || (address >= stack_.begin && address < stack_.end)) return;
  for (const Address end = address + size; address < end;) {
    const Address base = address & -abi::page_size;
    const Address stop = base + std::min(end - base, abi::page_size);
    if (const auto found = create ? pages_.try_emplace(base).first : pages_.find(base);
        found != pages_.end()) {
      Page& page = found->second;
      const unsigned bits = std::countr_zero(address | stop | abi::page_size);
      if (bits < page.cell_bits) split_cells(page, bits);
      for (Address at = address; at < stop; at += Address{1} << page.cell_bits)
        visit(page.cells[(at - base) >> page.cell_bits], at);
    }
    address = stop;
  }
}

bool RaceDetector::is_concurrent(Mark mark) const {
  return mark.span != 0 && mark.span < first_span_ && !(mark.span <= acquired_ && spans_[mark.span].released);
}

void RaceDetector::note(const Conflict& conflict) {
  const auto sites = [](const Conflict& of) { return std::minmax({of.earlier.site, of.later.site}); };
  if (conflicts_.size() < max_conflicts && std::ranges::count(conflicts_, sites(conflict), sites) == 0)
    conflicts_.push_back(conflict);
}

void RaceDetector::access(Address address, std::uint64_t size, std::uint32_t site, bool writes) {
  const Mark now{static_cast<SpanNumber>(spans_.size() - 1),
                 site == 0 && !callers_.empty() ? callers_.back() : site};
  for_each_cell(address, size, true, [&](Cell& cell, Address at) {
    const auto clash = [&](Mark mark, bool wrote) {
      note({at, {spans_[mark.span].item, mark.site, wrote}, {spans_.back().item, now.site, writes}});
    };
    if (is_concurrent(cell.written)) clash(cell.written, true);
    // Another item's read is kept, since this item may yet write here.
    if (!is_concurrent(cell.read)) {
      if (!writes) cell.read = now;
    } else if (writes) {
      clash(cell.read, false);
    }
    if (writes) cell.written = now;
  });
}

void RaceDetector::record(Event event, Address address, std::uint64_t size, std::uint32_t site) {
  if (gave_up()) return;
  switch (event) {
    case Event::item:
      first_span_ = spans_.size();
      released_ = seen_ = acquired_ = 0;
      callers_.clear();
      return begin_span(size);
    case Event::read:
    case Event::write: return access(address, size, site, event == Event::write);
    case Event::atomic_read:
      if (const auto found = atomics_.find(address); found != atomics_.end())
        seen_ = std::max(seen_, found->second);
      return;
    case Event::atomic_write:
      if (released_ != 0) atomics_[address] = released_;
      return;
    case Event::acquire: acquired_ = seen_; return;
    case Event::release:
      released_ = spans_.size() - 1;
      spans_.back().released = true;
      return begin_span(spans_.back().item);
    case Event::allocate: return for_each_cell(address, size, false, [](Cell& cell, Address) { cell = {}; });
    case Event::enter: return callers_.push_back(site);
    case Event::leave: return callers_.pop_back();
  }
}

}  // namespace ferry::runtime
