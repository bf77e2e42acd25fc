// Ordinary memory that stays on a GPU, and all the ways in which the host may then want it.
#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <numeric>
#include <thread>

#include "common/shell.hpp"
#include "loops/loops.hpp"

namespace ferry::test {
namespace {

using std::size_t;
using testing::Each;

constexpr size_t count = 100'003;
constexpr size_t bytes = count * sizeof(int);

class Residency : public LoopTest {
 protected:
  void SetUp() override {
    LoopTest::SetUp();
    // With no GPU in sight, ferry follows allocations only from its first launch on one.
    if (!IsSkipped()) for_each(1, [](size_t) {}, options);
  }

  void add_one(int* numbers, int times = 1, size_t items = count) {
    while (times-- > 0) for_each(items, [=](size_t i) { ++numbers[i]; }, options);
  }
  static size_t moved() { return last_report().bytes_to_device + last_report().bytes_from_device; }

  /// It holds 3s, which only the device has.
  std::vector<int> resident_vector() {
    std::vector<int> numbers(count);
    add_one(numbers.data(), 3);
    EXPECT_EQ(moved(), 0);
    return numbers;
  }
};
FERRY_ON_GPUS(Residency);

TEST_P(Residency, SmallArraysStayToo) {
  for (const size_t items : {300, 2000, 8000}) {
    std::vector<int> numbers(items);
    add_one(numbers.data(), 4, items);
    EXPECT_EQ(moved(), 0) << items;
    EXPECT_THAT(numbers, Each(4));
  }
}

TEST_P(Residency, TheCLibrarysBuffersAreNeverBlocksThatWereJustFreed) {
  const ScratchFolder folder;
  for (int file = 0; file < 200; ++file)
    std::ofstream(std::to_string(file) + std::string(100, 'x')) << "text";
  for (const size_t items : {1024, 8300}) {
    std::vector<int> numbers(items);
    add_one(numbers.data(), 3, items);
  }
  DIR* listing = opendir(".");
  int entries = 0;
  while (readdir(listing) != nullptr) ++entries;
  closedir(listing);
  EXPECT_EQ(entries, 202);

  FILE* file = std::fopen(("7" + std::string(100, 'x')).c_str(), "r");
  EXPECT_EQ(std::fgetc(file), 't');
  std::fclose(file);
}

TEST_P(Residency, AGuardedStencilOverSwappedVectorsMovesNothing) {
  constexpr size_t side = 200;
  std::vector<int> now(side * side);
  std::iota(now.begin(), now.end(), 0);
  std::vector<int> next(now.size());
  std::vector<int> serial = now;
  std::vector<int> serial_next = next;
  const auto cell = [](const std::vector<int>& from, size_t at, size_t width) {
    return at < width || at + width >= from.size() ? from[at]
                                                   : (from[at - width] + 3 * from[at + width]) % 1009;
  };
  size_t width = now.size() / side;
  for (int step = 0; step < 6; ++step) {
    for_each(now.size(), [&](size_t at) { next[at] = cell(now, at, width); }, options);
    now.swap(next);
    for (size_t at = 0; at < serial.size(); ++at) serial_next[at] = cell(serial, at, width);
    serial.swap(serial_next);
  }
  EXPECT_EQ(moved(), 0);
  EXPECT_EQ(last_report().note, "");
  EXPECT_EQ(now, serial);
}

TEST_P(Residency, APokeMovesOnePage) {
  std::vector<int> numbers = resident_vector();
  for (int step = 0; step < 20; ++step) {
    EXPECT_EQ(numbers[70'000], 3 + step);
    numbers[5] = -step;
    add_one(numbers.data());
    EXPECT_EQ(moved(), 4096);
  }
  EXPECT_EQ(numbers[5], -18);
}

TEST_P(Residency, BurstsOfShortLoopsKeepTheirOrderWithWhateverTheHostDoes) {
  constexpr size_t cells = 20'000;
  const auto simulate = [&](const auto& loop) {
    std::vector<unsigned> first(cells, 1);
    std::vector<unsigned> second(cells);
    unsigned seen = 0;
    for (unsigned step = 0; step < 1500; ++step) {
      loop([&, step](size_t i) { second[i] = 3 * first[cells - 1 - i] + step; });
      std::vector<unsigned> temporary(step % 100 == 99 ? cells : 0, step);
      if (!temporary.empty()) loop([&](size_t i) { second[i] ^= temporary[i]; });
      loop([&](size_t i) { first[i] += second[i] / 2; });
      if (step % 37 == 0) first[step] = seen;
      if (step % 53 == 0) seen += second[7 * step];
      if (step % 211 == 0) std::memset(second.data(), 1, cells * sizeof(unsigned));
      if (step % 5 == 0) first.swap(second);
    }
    first.push_back(seen);
    return first;
  };
  EXPECT_EQ(simulate([&](const auto& item) { for_each(cells, item, options); }),
            simulate([&](const auto& item) {
              for (size_t i = 0; i < cells; ++i) item(i);
            }));
}

TEST_P(Residency, ABlockThatTheHostKeepsRewritingIsCopiedUntilThatEnds) {
  std::vector<int> numbers = resident_vector();
  for (int step = 0; step < 4; ++step) {
    std::iota(numbers.begin(), numbers.end(), step);
    add_one(numbers.data());
  }
  EXPECT_EQ(last_report().bytes_from_device, bytes);
  add_one(numbers.data(), 10);
  EXPECT_EQ(moved(), 0);
  EXPECT_EQ(numbers.back(), count + 13);
}

TEST_P(Residency, TheHostsOwnTemporariesAreSeparateAndZeroedOnRequest) {
  const auto churn = [&](unsigned char mark) {
    for (size_t turn = 0; turn < 300; ++turn) {
      const size_t size = bytes + turn / 10 % 3 * 5000;
      const std::unique_ptr<unsigned char, decltype(&std::free)> block(
          static_cast<unsigned char*>(std::calloc(size, 1)), std::free);
      ASSERT_EQ(std::count(block.get(), block.get() + size, 0), size);
      std::memset(block.get(), mark, size);
      std::this_thread::yield();
      ASSERT_EQ(std::count(block.get(), block.get() + size, mark), size);
    }
  };
  std::vector<std::jthread> threads;
  for (unsigned char mark = 1; mark <= 4; ++mark) threads.emplace_back(churn, mark);
  churn(5);
  EXPECT_THAT(resident_vector(), Each(3));
}

TEST_P(Residency, TemporariesAreBornOnTheDevice) {
  std::vector<int> total(count);
  for (int step = 0; step < 5; ++step) {
    std::vector<int> part(count);
    add_one(part.data(), 1, count / 2);
    for_each(count, [&](size_t i) { total[i] += part[i]; }, options);
  }
  EXPECT_EQ(moved(), 0);
  EXPECT_EQ(total.front(), 5);
  EXPECT_EQ(total.back(), 0);
  const std::unique_ptr<int, decltype(&std::free)> zeros(static_cast<int*>(std::calloc(count, sizeof(int))),
                                                         std::free);
  EXPECT_THAT(std::vector(zeros.get(), zeros.get() + count), Each(0));
}

TEST_P(Residency, ScatteredWritesThroughIndicesStay) {
  std::vector<int> places(count);
  for (size_t i = 0; i < count; ++i) places[i] = static_cast<int>(i * 7919 % count);
  std::vector<int> from(count, 1);
  std::vector<int> to(count);
  for (int step = 0; step < 6; ++step) {
    for_each(count, [&](size_t i) { to[places[i]] = from[i] + 1; }, options);
    from.swap(to);
  }
  EXPECT_EQ(last_report().rounds, 1);
  EXPECT_LT(moved(), bytes / 8);
  EXPECT_THAT(from, Each(7));
}

TEST_P(Residency, AnObjectsScalarsMayChangeBesideItsArray) {
  struct Field {
    int step = 0;
    int cells[count] = {};
    int where = 0;
  };
  const auto field = std::make_unique<Field>();
  for (int launch = 0; launch < 6; ++launch) {
    field->step = launch;
    for_each(count, [&](size_t i) { field->cells[(i + field->where) % count] += field->step; }, options);
    for_each(1, [&](size_t) { field->where += 5; }, options);
  }
  EXPECT_THAT(field->cells, Each(15));
  EXPECT_EQ(field->where, 30);
}

int static_numbers[count];

TEST_P(Residency, StaticArraysAndMappingsStayToo) {
  std::fill_n(static_numbers, count, 0);
  auto* mapped =
      static_cast<int*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (int* numbers : {+static_numbers, mapped}) {
    add_one(numbers, 12);
    EXPECT_EQ(moved(), 0);
  }
  EXPECT_THAT(static_numbers, Each(12));
  ASSERT_EQ(munmap(mapped + 65536, bytes - 65536 * sizeof(int)), 0);
  EXPECT_THAT(std::vector(mapped, mapped + 65536), Each(12));
  munmap(mapped, 65536 * sizeof(int));
}

TEST_P(Residency, AProgramMayDropOrProtectItsOwnPages) {
  std::vector<int> numbers = resident_vector();
  ASSERT_EQ(madvise(numbers.data(), 4096, MADV_DONTNEED), 0);
  add_one(numbers.data(), 3);
  EXPECT_EQ(numbers[0], 3);
  EXPECT_EQ(numbers[1024], 6);
  ASSERT_EQ(mprotect(numbers.data(), 4096, PROT_READ), 0);
  EXPECT_THAT(error_of([&] { for_each(count, [&](size_t i) { --numbers[i]; }, options); }),
              testing::HasSubstr("read-only"));
  ASSERT_EQ(mprotect(numbers.data(), 4096, PROT_READ | PROT_WRITE), 0);
}

TEST_P(Residency, SystemCallsReadAndWriteTheLatestBytes) {
  const ScratchFolder folder;
  std::vector<int> numbers = resident_vector();
  const int file = open("numbers", O_RDWR | O_CREAT, 0600);
  const iovec buffer{numbers.data(), bytes};
  const std::vector<std::function<long()>> writers{
      [&] { return write(file, numbers.data(), bytes); }, [&] { return pwritev(file, &buffer, 1, 0); },
      [&] { return syscall(SYS_write, file, numbers.data(), bytes); },
      [&] { return syscall(SYS_writev, file, &buffer, 1); }};
  int expected = 3;
  for (const auto& writer : writers) {
    lseek(file, 0, SEEK_SET);
    ASSERT_EQ(writer(), bytes);
    add_one(numbers.data(), 3);
    ASSERT_EQ(preadv(file, &buffer, 1, 0), bytes);
    add_one(numbers.data(), 10);
    EXPECT_EQ(moved(), 0);
    EXPECT_EQ(numbers[count / 2], expected += 10);
  }
  close(file);
}

TEST_P(Residency, APathThatItemsWroteCanBeOpened) {
  const ScratchFolder folder;
  std::vector<char> names(count);
  for (char letter = 'a'; letter < 'd'; ++letter)
    for_each(count, [&](size_t i) { names[i] = i % 2 == 0 ? letter : '\0'; }, options);
  std::FILE* file = std::fopen(&names[50'000], "w");
  ASSERT_NE(file, nullptr);
  std::fclose(file);
  EXPECT_TRUE(std::filesystem::exists("c"));
}

TEST_P(Residency, ABlockedReadKeepsItsBufferWhileLoopsUseTheRest) {
  std::vector<int> numbers = resident_vector();
  int ends[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  std::thread reader(
      [&] { EXPECT_EQ(recv(ends[0], &numbers.back(), sizeof(int), MSG_WAITALL), sizeof(int)); });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  add_one(numbers.data(), 4, count - 1);
  const int sent = 77;
  ASSERT_EQ(send(ends[1], &sent, sizeof sent, 0), sizeof sent);
  reader.join();
  EXPECT_EQ(numbers.back(), 77);
  EXPECT_EQ(numbers[count - 2], 7);
  close(ends[0]), close(ends[1]);
}

TEST_P(Residency, AHostThreadKeepsCountingBesideTheOutput) {
  std::vector<int> numbers = resident_vector();
  std::atomic<bool> is_done = false;
  int ticks = 0;
  std::thread counter([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    for (; !is_done; ++ticks, std::this_thread::yield()) ++std::atomic_ref(numbers.back());
  });
  add_one(numbers.data(), 100, count - 1);
  is_done = true;
  counter.join();
  EXPECT_EQ(numbers.back(), 3 + ticks);
  EXPECT_THAT(std::span(numbers).first(count - 1), Each(103));
}

const int* volatile watched = nullptr;
std::atomic<int> latest_seen = 0;

TEST_P(Residency, ASignalHandlerMayReadIt) {
  std::vector<int> numbers = resident_vector();
  watched = &numbers[count / 2];
  latest_seen = 0;
  struct sigaction action{};
  action.sa_handler = [](int) { latest_seen = *watched; };
  action.sa_flags = SA_RESTART;
  sigfillset(&action.sa_mask);
  sigaction(SIGALRM, &action, nullptr);
  const itimerval often{{0, 500}, {0, 500}};
  setitimer(ITIMER_REAL, &often, nullptr);
  int launches = 0;
  for (; latest_seen < 100; ++launches) add_one(numbers.data());
  const itimerval never{};
  setitimer(ITIMER_REAL, &never, nullptr);
  std::signal(SIGALRM, SIG_IGN);
  EXPECT_THAT(numbers, Each(3 + launches));
}

TEST_P(Residency, AFailedLaunchLeavesTheOnlyCopyAsItWas) {
  std::vector<int> numbers = resident_vector();
  EXPECT_THAT(error_of([&] {
                for_each(
                    count, [&](size_t i) { numbers[i] = 9 / (numbers[i] - (i == 900 ? 3 : 2)); }, options);
              }),
              testing::HasSubstr("item 900 divides"));
  EXPECT_THAT(numbers, Each(3));
}

TEST_P(Residency, ALoopOnTheCpuFollowsAPointerIntoAnArray) {
  Array<int> numbers(100);
  std::vector<int*> places(100);
  for_each(100, [&](size_t i) { numbers[i] = static_cast<int>(i), places[i] = &numbers[i]; }, options);
  for_each(100, [&](size_t i) { *places[i] *= 2; }, {.device = "cpu"});
  for_each(100, [&](size_t i) { ++numbers[i]; }, options);
  EXPECT_EQ(numbers.read()[7], 15);
}

TEST_P(Residency, AViewThatOpensDuringALaunchLosesNothing) {
  Array<size_t> numbers(2);
  const auto churn = [&](size_t steps) {
    for_each(
        1,
        [&](size_t) {
          for (size_t k = 0; k < steps; ++k) numbers[0] = numbers[0] * numbers[0] + k;
        },
        options);
  };
  churn(1);
  std::thread writer([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    numbers.write()[1] = 42;
  });
  churn(30'000'000);
  writer.join();
  EXPECT_NE(numbers.read()[0], 0);
  EXPECT_EQ(numbers.read()[1], 42);
}

TEST_P(Residency, ThereMayBeMoreArraysThanMappings) {
  std::vector<Array<int>> arrays;
  while (arrays.size() < 40'000) arrays.emplace_back(1);
  for_each(arrays.size(), [&](size_t i) { arrays[i][0] = static_cast<int>(i); }, {.device = "cpu"});
  for_each(100, [&](size_t i) { ++arrays[i][0]; }, options);
  EXPECT_EQ(arrays[99].read()[0], 100);
  EXPECT_EQ(arrays.back().read()[0], 39'999);
}

}  // namespace
}  // namespace ferry::test
