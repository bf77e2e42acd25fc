// Runs a call with a policy and without one, and compares all that it returned and changed.
#pragma once

#include <cstdio>
#include <cstring>
#include <execution>
#include <initializer_list>
#include <utility>
#include <vector>

inline const char* wanted_group = "";
inline int comparisons = 0;

inline bool is_group(const char* name) { return std::strcmp(name, wanted_group) == 0; }

/// `run(make(size, seed), policy...)` returns something that can be compared.
template <class Make, class Run>
void compare(const char* text, Make make, Run run) {
  // The sizes cross the lengths of words, runs, pieces and stretches.
  for (const int size : {20011, 0, 1, 2, 3, 17, 64, 129, 1100}) {
    if (run(make(size), std::execution::par) != run(make(size))) std::printf("differs at %d: %s\n", size, text);
  }
  ++comparisons;
}

/// The expression has `policy...` first among its arguments, and the data as `d`.
#define SAME(Data, ...)                                                  \
  compare(#__VA_ARGS__, [](int size) { return Data(size); },             \
          [](Data d, auto... policy) {                                   \
            const long result = static_cast<long>((__VA_ARGS__));        \
            return std::pair(result, d.digest());                        \
          })

#define ALL(range) (range).begin(), (range).end()

inline unsigned scramble(unsigned seed) {
  seed = (seed ^ seed >> 15) * 2654435761U + 1;
  return (seed ^ seed >> 13) * 2246822519U >> 8;
}

inline int finish() {
  if (comparisons != 0) std::puts("compared");
  return 0;
}
