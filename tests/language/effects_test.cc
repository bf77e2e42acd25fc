// Output, exceptions and library state, where they meet the host.
#include <gmock/gmock.h>
#include <pthread.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/devices.hpp"
#include "ferry/ferry.hpp"

namespace ferry::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StrEq;
using testing::ThrowsMessage;

using Effects = OnDevice;

TEST_P(Effects, TextReachesItsStreamOnceAndInTheItemsOrder) {
  std::vector<int> counts(100);
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  for_each(
      counts.size(),
      [&](std::size_t item) {
        if (item != 42) return;
        counts[0] = std::printf("item %zu of %.1f", item, 100.0);
        std::putchar(';');
        std::puts("done");
        std::fprintf(stderr, "%-4s|", "e");
        std::fputs("rest", stderr);
        std::fwrite("abcd", 1, 3, stderr);
        std::fflush(stderr);
      },
      options);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "e   |restabc");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "item 42 of 100.0;done\n");
  EXPECT_EQ(counts[0], 16);
}

TEST_P(Effects, AnExceptionPointerCrossesBothWays) {
  const std::exception_ptr from_host = std::make_exception_ptr(std::domain_error("from the host"));
  std::vector<std::exception_ptr> caught(2);
  for_each(
      caught.size(),
      [&](std::size_t item) {
        try {
          if (item == 0) std::rethrow_exception(from_host);
          throw std::range_error("from the device");
        } catch (...) {
          caught[item] = std::current_exception();
        }
      },
      options);
  EXPECT_EQ(caught[0], from_host);
  EXPECT_THAT([&] { std::rethrow_exception(caught[1]); },
              ThrowsMessage<std::range_error>(StrEq("from the device")));
}

TEST_P(Effects, AnExceptionThatNoHandlerTakesReachesTheCaller) {
  const auto body = [](std::size_t item) {
    try {
      if (item % 2 == 0) throw static_cast<int>(item);
      if (item == 7) throw std::length_error("seven");
    } catch (int) {
      return;
    }
  };
  EXPECT_THAT([&] { for_each(10, body, options); }, ThrowsMessage<std::length_error>(StrEq("seven")));
}

[[gnu::noinline]] void add_squares(std::map<int, int>& squares, int first) {
  for (int key = first; key < 60; key += 3) squares[key] = key * key;
}

TEST_P(Effects, ATreeBuiltOnEitherSideGrowsOnTheOther) {
  std::map<int, int> squares;
  add_squares(squares, 0);
  for_each(
      1,
      [&](std::size_t item) {
        add_squares(squares, item + 1);
        squares.erase(0);
      },
      options);
  add_squares(squares, 2);
  int next = 1;
  for (const auto& [key, square] : squares) {
    EXPECT_EQ(square, next * next);
    ++next;
  }
  EXPECT_EQ(next, 60);
}

TEST_P(Effects, ErrnoAndStrtokBelongToTheItem) {
  std::vector<int> errors(3);
  std::vector<long> sums(3);
  for_each(
      errors.size(),
      [&](std::size_t item) {
        std::array<char, 32> text{"1,20,,300"};
        for (char* word = std::strtok(text.data(), ","); word != nullptr; word = std::strtok(nullptr, ",")) {
          sums[item] += std::strtol(word, nullptr, item == 1 ? 99 : 10);
        }
        errors[item] = errno;
      },
      options);
  EXPECT_THAT(sums, ElementsAre(321, 0, 321));
  EXPECT_THAT(errors, ElementsAre(0, EINVAL, 0));
}

TEST_P(Effects, AMutexSerialisesItems) {
  std::mutex mutex;
  long total = 0;
  for_each(
      2000,
      [&](std::size_t item) {
        const std::scoped_lock hold(mutex);
        total += static_cast<long>(item);
      },
      options);
  EXPECT_EQ(total, 1999 * 1000);
  EXPECT_TRUE(std::unique_lock(mutex, std::try_to_lock).owns_lock());
}

std::array<int, 6> lock_twice_and_unlock_thrice(int type) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, type);
  pthread_mutex_t mutex;
  return {pthread_mutex_init(&mutex, &attributes),
          pthread_mutex_lock(&mutex),
          pthread_mutex_lock(&mutex),
          pthread_mutex_unlock(&mutex),
          pthread_mutex_unlock(&mutex),
          pthread_mutex_unlock(&mutex)};
}

TEST_P(Effects, AMutexKeepsItsTypeOrIsRefused) {
  const std::vector<int> types = {PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ERRORCHECK};
  EXPECT_THAT(map(lock_twice_and_unlock_thrice, types, options),
              ElementsAre(lock_twice_and_unlock_thrice(types[0]), lock_twice_and_unlock_thrice(types[1])));

  pthread_mutexattr_t robust;
  pthread_mutexattr_init(&robust);
  pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_t mutex;
  pthread_mutex_init(&mutex, &robust);
  const auto refusal = HasSubstr("a GPU cannot use a mutex that is robust");
  EXPECT_THAT(error_of([&] { for_each(1, [&](std::size_t) { pthread_mutex_lock(&mutex); }, options); }),
              refusal);
  EXPECT_THAT(
      error_of([&] { for_each(1, [&](std::size_t) { pthread_mutex_init(&mutex, &robust); }, options); }),
      refusal);
}

TEST_P(Effects, AnItemMayLendALocalToOthers) {
  struct Offer {
    std::size_t item, square;
  };
  std::mutex mutex;
  std::vector<const Offer*> offers(64);
  std::size_t wrong = 0;
  const auto offer_and_look = [&](std::size_t item) {
    const Offer own = {item, item * item};
    for (int look = 0; look < 20; ++look) {
      const std::scoped_lock hold(mutex);
      offers[item] = look < 19 ? &own : nullptr;
      for (std::size_t k = 0; k < offers.size(); ++k)
        wrong += offers[k] != nullptr && (offers[k]->item != k || offers[k]->square != k * k);
    }
  };
  for_each(offers.size(), offer_and_look, options);
  EXPECT_EQ(wrong, 0);
}

TEST_P(Effects, WhatOnlyTheHostCanFormatIsAnErrorWithItsLine) {
  std::array<char, 8> text{};
  const auto body = [&](std::size_t) { std::snprintf(text.data(), text.size(), "%ls", L"wide"); };
  const int line = __LINE__ - 1;
  EXPECT_THAT(error_of([&] { for_each(1, body, options); }),
              HasSubstr("effects_test.cc:" + std::to_string(line) + ": a GPU cannot format"));
}

FERRY_ON_GPUS(Effects);

}  // namespace
}  // namespace ferry::test
