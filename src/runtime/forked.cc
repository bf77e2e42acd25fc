#include "runtime/forked.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

namespace ferry::runtime {
namespace {

bool forked = false;

}  // namespace

void watch_for_forks() {
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

bool has_forked() { return forked; }

void run_on_new_threads(unsigned threads, std::size_t stack_bytes, std::size_t count,
                        const std::function<void(std::size_t begin, std::size_t end)>& run) {
  const std::size_t share = count / (std::size_t{16} * threads) + 1;
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  auto work = [&] {
    try {
      for (std::size_t begin = 0; !failed && (begin = next.fetch_add(share)) < count;) {
        run(begin, std::min(begin + share, count));
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  const auto start = [](void* erased) -> void* {
    (*static_cast<decltype(work)*>(erased))();
    return nullptr;
  };

  std::vector<pthread_t> helpers;
  helpers.reserve(threads);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_t helper{};
  while (helpers.size() + 1 < std::min<std::size_t>(threads, count) &&
         pthread_create(&helper, &attributes, start, &work) == 0) {
    helpers.push_back(helper);
  }
  pthread_attr_destroy(&attributes);
  work();
  for (const pthread_t started : helpers) pthread_join(started, nullptr);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ferry::runtime
