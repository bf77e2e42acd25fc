// Finds races in the trace of items that run one after another.
//
// An item's life is cut into spans at each release, and spans are numbered in the order in which they run.
// Each byte remembers the span that last wrote it and one that read it. An earlier item's access is ordered
// before the present if that item released afterwards, and the present one has acquired from that span or a
// later one. That is coarser than vector clocks, which would need an entry for every item. It may take a race
// for ordered, never the reverse.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "format/device.hpp"
#include "interface/trace.hpp"

namespace ferry::runtime {

class RaceDetector {
 public:
  struct Access {
    std::uint64_t item;
    std::uint32_t site;
    bool writes;
  };
  struct Conflict {
    abi::Address address;
    Access earlier;
    Access later;
  };

  /// Items use the same stack in turn, and do not share it.
  void ignore(abi::Interval stack) { stack_ = stack; }
  void record(abi::Event event, abi::Address address, std::uint64_t size, std::uint32_t site);

  /// The first few, one for each pair of sites.
  const std::vector<Conflict>& conflicts() const { return conflicts_; }
  /// True if the trace outgrew the limit on memory, and the rest of it was ignored.
  bool gave_up() const;

 private:
  using SpanNumber = std::uint32_t;  // 0 is no span

  struct Span {
    std::uint64_t item : 63;
    std::uint64_t released : 1;
  };
  struct Mark {
    SpanNumber span;
    std::uint32_t site;
  };
  struct Cell {
    Mark written;
    Mark read;
  };
  /// Its cells are as wide as the accesses so far allow.
  struct Page {
    unsigned cell_bits = abi::page_bits;
    std::vector<Cell> cells = std::vector<Cell>(1);
  };

  void begin_span(std::uint64_t item);
  void for_each_cell(abi::Address address, std::uint64_t size, bool create, const auto& visit);
  void split_cells(Page& page, unsigned cell_bits);
  void access(abi::Address address, std::uint64_t size, std::uint32_t site, bool writes);
  bool is_concurrent(Mark mark) const;
  void note(const Conflict& conflict);

  abi::Interval stack_{};
  std::vector<Span> spans_ = std::vector<Span>(1);
  std::unordered_map<abi::Address, Page> pages_;
  std::unordered_map<abi::Address, SpanNumber> atomics_;  // the latest span that was released to each
  std::uint64_t cells_ = 0;
  std::vector<Conflict> conflicts_;

  // The running item's.
  SpanNumber first_span_ = 0;
  SpanNumber released_ = 0;
  SpanNumber seen_ = 0;  // through atomic reads; an acquire makes it count
  SpanNumber acquired_ = 0;
  std::vector<std::uint32_t> callers_;
};

}  // namespace ferry::runtime
