// More data than the device holds, used in turn; then one loop that alone is too large, and that fails late.
#include <ferry/ferry.hpp>

#include <algorithm>
#include <cstdio>
#include <vector>

int main() {
  std::vector<std::vector<int>> rows(24, std::vector<int>(1 << 19));
  for (int step = 0; step < 4; ++step) {
    for (auto& row : rows) ferry::for_each(row.size(), [&](size_t i) { row[i] += 1; });
  }
  std::vector<int> large(12 << 20, 1);
  large[large.size() - 5] = 0;
  try {
    ferry::for_each(large.size(), [&](size_t i) { large[i] = 7 / large[i]; });
  } catch (const ferry::Error& error) {
    const auto first_left = std::find(large.begin(), large.end(), 1);
    std::printf("item %zu; %d %d\n", large.size() - *error.item(), first_left != large.begin(),
                std::count(first_left, large.end(), 7) == 0);
  }
  for (auto& row : rows) std::printf("%d", *std::min_element(row.begin(), row.end()) == 4);
  std::puts("");
}
