// Random reads and writes, against native code. All of memory must agree, at each width of vector.
#include <gmock/gmock.h>

#include <cstring>
#include <numeric>

#include "vectoriser/inputs/places.h"
#include "vectoriser/random_function.hpp"
#include "vectoriser/table.hpp"

namespace ferry::test {
namespace {

constexpr unsigned batch_size = 32;

std::string name_of(unsigned seed) { return "seed_" + std::to_string(seed); }

/// The same memory serves every run, so that its pointers compare equal too.
class Memory {
 public:
  std::string after(const RangeFunction& function, unsigned seed) {
    fill(seed);
    const columns data{.x = x_.data(),
                       .key = key_.data(),
                       .out = reinterpret_cast<double*>(places_.data()),
                       .count = place_count,
                       .parameter = 7};
    function(2, 77, &data);
    function(80, place_count, &data);
    return bytes_of(places_) + bytes_of(x_) + bytes_of(key_);
  }

 private:
  template <class T>
  static std::string bytes_of(const FencedArray<T>& array) {
    return {reinterpret_cast<const char*>(array.data()), array.size_bytes()};
  }

  void fill(unsigned seed) {
    std::mt19937 random(seed);
    const auto scatter = [&](auto& array) {
      for (auto& element : array) element = random() % 1000;
    };
    places& all = places_[0];
    for (const int row : {0, 1}) {
      scatter(all.d[row]), scatter(all.f[row]), scatter(all.w[row]), scatter(all.n[row]);
      for (pair& one : all.pairs[row]) one = {random() % 64 / 4.0, static_cast<unsigned>(random()), 0.5F};
    }
    for (auto& row : all.rows) scatter(row);
    scatter(all.shuffled_d), scatter(all.shuffled_n), scatter(all.h), scatter(all.b), scatter(key_);
    for (double& x : x_) x = static_cast<double>(random() % 4096) / 1024;
    std::iota(std::begin(all.order), std::end(all.order), 0);
    std::ranges::shuffle(all.order, random);
    all.alias_d = all.d[seed % 2];
    all.alias_n = all.n[seed / 2 % 2];
  }

  FencedArray<places> places_{1};
  FencedArray<double> x_{place_count};
  FencedArray<long> key_{place_count};
};

class RandomMemory : public testing::TestWithParam<unsigned> {};

TEST_P(RandomMemory, AgreesWithNativeCode) {
  const unsigned first = GetParam() * batch_size;
  std::string source = "#include <string.h>\n#include \"columns.h\"\n#include \"places.h\"\n";
  for (unsigned seed = first; seed < first + batch_size; ++seed)
    source += random_memory_function(name_of(seed), seed);
  const Program program = Program::from_text(source);

  // One lane leaves the item to LLVM's own vectoriser.
  constexpr unsigned lane_counts[] = {8, 16, 1, 4, 8, 32, 4};
  std::vector<Kernel> kernels;
  std::vector<std::pair<unsigned, const char*>> cases;
  for (unsigned seed = first; seed < first + batch_size; ++seed) {
    for (const Processor processor : {sse2(), avx2(), avx512()}) {
      if (!processor.is_available) continue;
      // Without masked accesses, more lanes are only more copies of the same scalar code.
      const unsigned most = processor.name == std::string_view(sse2().name) ? 4 : 32;
      const unsigned lanes = std::min(lane_counts[seed % std::size(lane_counts)], most);
      kernels.push_back(program.compile(name_of(seed), processor, lanes));
      cases.emplace_back(seed, processor.name);
      EXPECT_EQ(kernels.back().lanes, lanes) << name_of(seed) << ": " << kernels.back().note;
    }
  }
  const std::vector<RangeFunction> functions = Program::load_all(kernels);
  Memory memory;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const auto [seed, processor] = cases[index];
    const std::string expected = memory.after(program.native(name_of(seed)), seed);
    EXPECT_TRUE(memory.after(functions[index], seed) == expected)
        << kernels[index].lanes << " lanes on " << processor << "\n"
        << random_memory_function(name_of(seed), seed);
  }
}

INSTANTIATE_TEST_SUITE_P(Batch, RandomMemory,
                         testing::Range(0U, (count_random_functions() + batch_size - 1) / batch_size));

}  // namespace
}  // namespace ferry::test
