// Hashes and bucket counts. They equal libstdc++'s, so that a table built on either side works on the other
// and lists its elements in the same order.
#include <algorithm>
#include <cstdint>
#include <unordered_map>

namespace std {

/// MurmurHash64A.
[[gnu::noinline]] size_t _Hash_bytes(const void* data, size_t size, size_t seed) {
  constexpr uint64_t multiplier = 0xC6A4A7935BD1E995;
  const auto fold = [](uint64_t word) { return word ^ word >> 47; };
  uint64_t hash = seed ^ size * multiplier;
  uint64_t word = 0;
  for (size_t index = 0; index < size; ++index) {
    word |= uint64_t{static_cast<const unsigned char*>(data)[index]} << index % 8 * 8;
    if (index % 8 != 7) continue;
    hash = (hash ^ fold(word * multiplier) * multiplier) * multiplier;
    word = 0;
  }
  if (size % 8 != 0) hash = (hash ^ word) * multiplier;
  return fold(fold(hash) * multiplier);
}

namespace __detail {

/// libstdc++ exports its bucket counts. The first 256 reach 2^32, more than a GPU can hold.
extern const unsigned long __prime_list[256];  // NOLINT(readability-identifier-naming)

[[gnu::noinline]] size_t _Prime_rehash_policy::_M_next_bkt(size_t wanted) const {
  if (wanted == 0) return 1;
  const size_t buckets = *lower_bound(begin(__prime_list), end(__prime_list), wanted);
  _M_next_resize = static_cast<size_t>(static_cast<double>(buckets) * _M_max_load_factor);
  return buckets;
}

pair<bool, size_t> _Prime_rehash_policy::_M_need_rehash(size_t buckets, size_t present, size_t added) const {
  if (present + added <= _M_next_resize) return {false, 0};
  constexpr size_t first_capacity = 11;
  const size_t capacity = _M_next_resize == 0 ? max(present + added, first_capacity) : present + added;
  const auto needed = static_cast<size_t>(static_cast<double>(capacity) / _M_max_load_factor);
  if (needed >= buckets) return {true, _M_next_bkt(max(needed + 1, buckets * _S_growth_factor))};
  _M_next_resize = static_cast<size_t>(static_cast<double>(buckets) * _M_max_load_factor);
  return {false, 0};
}

}  // namespace __detail
}  // namespace std
