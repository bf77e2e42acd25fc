// Random loads and stores of the fields of an item's record, against native code.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "vectoriser/random_function.hpp"
#include "vectoriser/table.hpp"

namespace ferry::test {
namespace {

constexpr long items = 256;
constexpr std::size_t array_bytes = items * 128;

/// `in` and `out` end with the last field that is used, just before an unreadable page. `same` is `out`, but
/// the compiler cannot know that.
std::string random_item(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](unsigned limit) -> unsigned { return random() % limit; };
  const char* types[] = {"unsigned char", "unsigned short", "unsigned", "unsigned long"};
  const char* indices[] = {"i", "i", "255 - i", "(unsigned char)(i + 70)"};
  const char* conditions[] = {"1", "1", "c->parameter", "in[0] & 2"};
  const unsigned slots = 1 + below(seed % 3 == 0 ? 16 : 6);
  const unsigned fields = below(3) == 0 ? 1 + below(slots) : slots;
  const bool is_orderly = below(3) != 0;

  std::string text = fmt::format("ITEM(seed_{}) {{\ntypedef {} T;\nT a = 1, b = i;\n", seed, types[seed % 4]);
  const std::string start = fmt::format("- {} + {} * (long)", (items - 1) * slots + fields, slots);
  text += fmt::format("const T *in = (const T *)c->x {}({});\n", start, indices[below(4)]);
  text +=
      fmt::format("T *out = (T *)c->out {0}({1}), *same = (T *)c->key {0}({1});\n", start, indices[below(4)]);
  text += fmt::format("if ({}) {{\n", conditions[below(4)]);
  if (is_orderly) {
    for (unsigned field = 0; field < fields; ++field) text += fmt::format("T v{0} = in[{0}];\n", field);
    for (unsigned field = 0; field < fields; ++field) {
      text += fmt::format("out[{}] = v{} + 3 * v{};\n", field, below(fields), below(fields));
    }
    return text + "}}\n";
  }
  const char* statements[] = {"a = 3 * a + in[{}];\n", "b += out[{}];\n",  "out[{}] = ++a;\n",
                              "out[{}] = a + b;\n",    "a ^= same[{}];\n", "same[{}] = --b;\n"};
  const unsigned kinds = below(2) == 0 ? 4 : 6;
  for (int count = 0; count < 16; ++count) {
    const char* statement = statements[below(kinds)];
    text += fmt::format(fmt::runtime(statement), below(fields));
  }
  return text + "out[0] += a * b;\n}}\n";
}

std::vector<unsigned char> run(const RangeFunction& function, unsigned seed) {
  FencedArray<unsigned char> in(array_bytes);
  FencedArray<unsigned char> out(array_bytes);
  std::mt19937 random(seed);
  std::ranges::generate(in, std::ref(random));
  std::ranges::generate(out, std::ref(random));
  const columns data{.x = reinterpret_cast<double*>(in.data() + array_bytes),
                     .key = reinterpret_cast<long*>(out.data() + array_bytes),
                     .out = reinterpret_cast<double*>(out.data() + array_bytes),
                     .parameter = 7};
  function(3, 80, &data);
  function(128, items, &data);
  return {out.begin(), out.end()};
}

TEST(RandomRecords, AgreeWithNativeCode) {
  const unsigned count = count_random_functions();
  std::string source = "#include \"columns.h\"\n";
  for (unsigned seed = 0; seed < count; ++seed) source += random_item(seed);
  const Program program = Program::from_text(source);

  std::vector<Processor> processors{avx512(), avx2(), avx512(), sse2(), avx512()};
  std::erase_if(processors, [](Processor processor) { return !processor.is_available; });
  for (unsigned seed = 0; seed < count; ++seed) {
    const std::string name = fmt::format("seed_{}", seed);
    const unsigned lanes = 4 << (seed / 5 % 4);
    const Kernel kernel = program.compile(name, processors[seed % processors.size()], lanes);
    EXPECT_EQ(kernel.lanes, lanes) << kernel.note;
    EXPECT_TRUE(run(Program::load(kernel), seed) == run(program.native(name), seed)) << random_item(seed);
  }
}

}  // namespace
}  // namespace ferry::test
