#include "runtime/gpu/mirror/changes.hpp"

#include <immintrin.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include "base/processor.hpp"
#include "base/threads/sharing.hpp"

namespace ferry::runtime {
namespace {

[[gnu::target("avx512bw")]] void write_changed_with_masks(std::byte* to, const std::byte* before,
                                                          const std::byte* after, std::size_t size) {
  for (std::size_t at = 0; at < size; at += 64) {
    const __m512i now = _mm512_loadu_si512(after + at);
    _mm512_mask_storeu_epi8(to + at, _mm512_cmpneq_epi8_mask(now, _mm512_loadu_si512(before + at)), now);
  }
}

void write_changed(std::byte* to, const std::byte* before, const std::byte* after, std::size_t size) {
  if (best_instruction_set() == abi::InstructionSet::avx512)
    return write_changed_with_masks(to, before, after, size);
  for (std::size_t at = 0; at < size; at += 16) {
    const __m128i now = _mm_loadu_si128(reinterpret_cast<const __m128i*>(after + at));
    const __m128i then = _mm_loadu_si128(reinterpret_cast<const __m128i*>(before + at));
    unsigned changed = ~_mm_movemask_epi8(_mm_cmpeq_epi8(now, then)) & 0xffff;
    if (changed == 0xffff) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to + at), now);
      continue;
    }
    for (; changed != 0; changed &= changed - 1) {
      const std::size_t byte = at + std::countr_zero(changed);
      to[byte] = after[byte];
    }
  }
}

struct Word {
  std::uint64_t* place;
  std::uint64_t before;
  std::uint64_t after;

  void keep_held(std::span<HeldWord> locks) {
    const auto address = reinterpret_cast<abi::Address>(place);
    for (auto lock = std::ranges::lower_bound(locks, address, {}, &HeldWord::address);
         lock != locks.end() && lock->address < address + sizeof *place; ++lock) {
      char* const in_after = reinterpret_cast<char*>(&after) + (lock->address - address);
      std::memcpy(&lock->afterwards, in_after, lock->size);
      std::memcpy(in_after, &lock->held, lock->size);
      std::memcpy(reinterpret_cast<char*>(&before) + (lock->address - address), &lock->held, lock->size);
    }
  }
};

}  // namespace

std::byte* Changes::add(abi::Interval pages, const std::byte* before, bool atomic) {
  stretches_.push_back(
      {pages, before, std::make_unique_for_overwrite<std::byte[]>(pages.end - pages.begin), atomic});
  return stretches_.back().after.get();
}

void Changes::discard(abi::Interval interval) {
  for (Stretch& stretch : stretches_) {
    if (interval.begin < stretch.pages.begin || interval.end > stretch.pages.end) continue;
    const std::size_t offset = interval.begin - stretch.pages.begin;
    std::memcpy(&stretch.after[offset], stretch.before + offset, interval.end - interval.begin);
  }
}

/// Atomics may guard ordinary bytes, in a way that ferry does not know for a lock.
abi::Address Changes::find_conflict() const {
  if (std::ranges::none_of(stretches_, &Stretch::atomic)) return 0;
  for (const Stretch& stretch : stretches_) {
    const auto* now = reinterpret_cast<const std::byte*>(stretch.pages.begin);
    for (std::size_t page = 0; !stretch.atomic && stretch.pages.begin + page < stretch.pages.end;
         page += abi::page_size) {
      if (std::memcmp(now + page, stretch.before + page, abi::page_size) == 0) continue;
      for (std::size_t at = page; at < page + abi::page_size; ++at) {
        if (stretch.after[at] != stretch.before[at] && now[at] != stretch.before[at])
          return stretch.pages.begin + at;
      }
    }
  }
  return 0;
}

abi::Address Changes::commit_atomic_words(std::span<HeldWord> spin_locks) {
  std::vector<Word> words;
  for (const Stretch& stretch : stretches_) {
    for (std::size_t at = 0; stretch.atomic && stretch.pages.begin + at < stretch.pages.end; at += 8) {
      Word word{reinterpret_cast<std::uint64_t*>(stretch.pages.begin + at), 0, 0};
      std::memcpy(&word.before, stretch.before + at, 8);
      std::memcpy(&word.after, &stretch.after[at], 8);
      if (word.before == word.after) continue;
      word.keep_held(spin_locks);
      // Nearly every conflict shows here, before any other thread can have seen a new value.
      if (std::atomic_ref(*word.place).load() != word.before) return stretch.pages.begin + at;
      words.push_back(word);
    }
  }
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (std::uint64_t expected = word->before;
        std::atomic_ref(*word->place).compare_exchange_strong(expected, word->after)) {
      continue;
    }
    // Subtracting keeps whatever another thread has added since.
    for (auto done = words.begin(); done != word; ++done)
      std::atomic_ref(*done->place) -= done->after - done->before;
    return reinterpret_cast<abi::Address>(word->place);
  }
  return 0;
}

abi::Address Changes::commit(std::span<HeldWord> spin_locks) {
  if (const abi::Address conflict = find_conflict()) return conflict;
  const std::vector<HeldWord> unchanged(spin_locks.begin(), spin_locks.end());
  if (const abi::Address conflict = commit_atomic_words(spin_locks)) {
    std::ranges::copy(unchanged, spin_locks.begin());
    return conflict;
  }
  constexpr std::size_t part = 1 << 20;
  for (const Stretch& stretch : stretches_) {
    if (stretch.atomic) continue;
    const std::size_t size = stretch.pages.end - stretch.pages.begin;
    const auto write_part = [&](std::size_t at) {
      write_changed(reinterpret_cast<std::byte*>(stretch.pages.begin + at), stretch.before + at,
                    &stretch.after[at], std::min(part, size - at));
    };
    if (size <= part) {
      write_part(0);
    } else {
      parallel_for((size + part - 1) / part, [&](std::size_t k) { write_part(k * part); });
    }
  }
  return 0;
}

}  // namespace ferry::runtime
