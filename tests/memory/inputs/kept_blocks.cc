// A loop whose items allocate scratch space and keep blocks, so that it needs a heap and several rounds.
#include <ferry/ferry.hpp>

#include <cstdio>
#include <vector>

int main() {
  std::vector<std::vector<long>> rows(20'000);
  ferry::for_each(rows.size(), [&](size_t i) { rows[i] = std::vector<long>(i % 3, i); });
  std::printf("%ld\n", ferry::sum(rows.size(), [&](size_t i) { return rows[i].empty() ? 0 : rows[i].back(); }));
}
