// Results go to plain variables, so that ThreadSanitizer reports any hand-over that lacks its ordering.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/threads/entry.hpp"
#include "base/threads/per_process.hpp"
#include "base/threads/sharing.hpp"
#include "runtime/cpu/short_loops.hpp"
#include "runtime/memory/block.hpp"
#include "runtime/memory/protection.hpp"

namespace ferry::runtime {

// The library's own pass by its wrappers of the C library, whose place the sanitizer has here.
void* map_zeros(std::uint64_t size) {
  return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}
void unmap_pages(Interval pages) { munmap(pointer_to(pages.begin), size_of(pages)); }

namespace {

constexpr unsigned threads = 4;

void at_once(const auto& work) {
  std::vector<std::jthread> callers;
  callers.reserve(threads);
  for (unsigned k = 0; k < threads; ++k) callers.emplace_back(work, k);
}

/// Two items, neither of which ends before the other has begun. So one is a helper's, however few the cores.
void run_pair(const auto& item) {
  std::atomic<int> begun = 0;
  share_out(2, 2, 1, [&](std::size_t k, std::size_t /*end*/) {
    begun.fetch_add(1, std::memory_order_relaxed);
    while (begun.load(std::memory_order_relaxed) != 2) std::this_thread::yield();
    item(k);
  });
}

TEST(Sharing, CallerAndHelperSeeEachOthersWrites) {
  std::array<int, 2> counts{};
  for (int launch = 0; launch < 50; ++launch) {
    run_pair([&](std::size_t k) { ++counts[k]; });
    std::swap(counts[0], counts[1]);
  }
  EXPECT_EQ(counts, (std::array{50, 50}));
}

TEST(Sharing, EachItemRunsOnceWithSeveralCallersAndNesting) {
  ShortLoops lengths;
  at_once([&](unsigned /*caller*/) {
    for (std::size_t count = 1; count < 400; count += 7) {
      std::vector<int> visits(count);
      const auto visit = [&](std::size_t begin, std::size_t end) {
        parallel_for(end - begin, [&](std::size_t k) { ++visits[begin + k]; });
      };
      const std::size_t done = lengths.start_alone(count, visit);
      enter_runtime([&] {
        share_out(threads, count - done, lengths.least_piece(count / threads),
                  [&](std::size_t begin, std::size_t end) { visit(done + begin, done + end); });
      });
      lengths.note_shared_launch(1e-5, count / threads);
      ASSERT_EQ(visits, std::vector<int>(count, 1));
    }
  });
}

TEST(Sharing, BriefItemsRunOnceHoweverFewVolunteersCome) {
  Volunteers& volunteers = Volunteers::of_this_thread(threads);
  for (unsigned present = 1; present <= threads; ++present) {
    const auto fork_and_join = [&](const std::function<void()>& own_share) {
      std::vector<std::jthread> team;
      for (unsigned number = 1; number < present; ++number) {
        team.emplace_back([&, number] {
          std::uint64_t seen = 0;
          EXPECT_TRUE(volunteers.help(number, seen));
        });
      }
      own_share();
    };
    std::vector<std::vector<std::thread::id>> runners(10 * threads);
    const auto note_runner = [&](std::size_t begin, std::size_t end) {
      while (begin < end) runners[begin++].push_back(std::this_thread::get_id());
    };
    volunteers.lead([&] { share_out(threads, runners.size(), 1, note_runner, Work::brief_items); },
                    fork_and_join, true);
    for (std::size_t k = 0; k < runners.size(); ++k) {
      ASSERT_EQ(runners[k].size(), 1);
      EXPECT_EQ(runners[k][0] == std::this_thread::get_id(), k < 10 || k >= 10 * present) << k;
    }
  }
}

TEST(Sharing, OneOfSeveralExceptionsArrives) {
  for (int launch = 0; launch < 20; ++launch)
    EXPECT_THROW(run_pair([](std::size_t k) { throw k; }), std::size_t);
}

TEST(Sharing, DISABLED_Race) {
  int shared = 0;
  run_pair([&](std::size_t /*k*/) { ++shared; });
  EXPECT_NE(shared, 0);
}

TEST(PerProcess, ThreadsThatComeAtOnceGetOneObject) {
  struct Object {
    int value = 7;
  };
  std::array<const Object*, threads> got{};
  at_once([&](unsigned k) {
    got[k] = &per_process<Object>();
    EXPECT_EQ(got[k]->value, 7);
  });
  EXPECT_EQ(std::ranges::count(got, got[0]), threads);
}

/// The spans share cells of the table, and straddle two of its leaves.
TEST(Blocks, AreFoundWhileTheirNeighboursComeAndGo) {
  constexpr std::uint64_t size = Block::least_span + 3 * abi::page_size;
  const auto span_of = [](unsigned k) { return bytes_at((Address{1} << 30) - 2 * size + k * size, size); };
  at_once([&](unsigned k) {
    const Interval span = span_of(k);
    for (int turn = 0; turn < 2000; ++turn) {
      Block* block = add_block(Block::heap, span, span);
      ASSERT_NE(block, nullptr);
      ASSERT_EQ(block_at(span.begin), block);
      ASSERT_EQ(block_at(span.end - 1), block);
      remove_block(*block);
      ASSERT_EQ(first_block_in(span), nullptr);
    }
  });
}

}  // namespace
}  // namespace ferry::runtime
