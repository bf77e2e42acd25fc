#include <algorithm>

#include "ferry/detail/compensated.hpp"
#include "ferry/detail/tile_reduce.hpp"

namespace ferry::detail {
namespace {

template <class T>
void add_on_card(void* context, Card& card, CardAddress column) {
  ColumnSum& sum = *static_cast<ColumnSum*>(context);
  Add add;
  Fold<T, Add> fold{add};
  fold.finish(card, column, sum.count);
  std::copy_n(fold.left.get(), sum.count = fold.left_count, static_cast<Room<T>*>(sum.column));
}

}  // namespace

Sequence ColumnSum::sequence() {
  switch (number) {
    case Number::int32: return {this, nullptr, add_on_card<std::uint32_t>};
    case Number::int64: return {this, nullptr, add_on_card<std::uint64_t>};
    case Number::float32: return {this, nullptr, add_on_card<float>};
    case Number::float64: return {this, nullptr, add_on_card<double>};
    case Number::compensated: return {this, nullptr, add_on_card<CompensatedSum<double>>};
    default: return {};
  }
}

std::size_t launch_for_sum(const Loop& loop, Number number, Device device, unsigned threads, bool verbose) {
  ColumnSum sum{number, loop.columns[0].data, loop.count};
  launch_sequence(loop, sum.sequence(), device, threads, verbose);
  return sum.count;
}

}  // namespace ferry::detail
