// Random control flow and arithmetic, against native code.
#include <gmock/gmock.h>

#include "vectoriser/random_function.hpp"
#include "vectoriser/table.hpp"

namespace ferry::test {
namespace {

constexpr unsigned batch_size = 8;

unsigned count_batches() { return (count_random_functions() + batch_size - 1) / batch_size; }

std::string name_of(unsigned seed) { return "seed_" + std::to_string(seed); }

class RandomFunctions : public testing::TestWithParam<unsigned> {};

TEST_P(RandomFunctions, AgreeWithNativeCode) {
  const unsigned first = GetParam() * batch_size;
  std::string source =
      "#include <math.h>\n#include <stdlib.h>\n#include <string.h>\n#include \"columns.h\"\n";
  for (unsigned seed = first; seed < first + batch_size; ++seed) {
    source += random_function(name_of(seed), seed);
  }
  const Program program = Program::from_text(source);

  std::vector<Processor> processors{sse2(), avx2(), avx512()};
  std::erase_if(processors, [](Processor processor) { return !processor.is_available; });
  for (unsigned seed = first; seed < first + batch_size; ++seed) {
    const unsigned lanes = seed % 5 == 0 ? 16 : 4 << (seed / 6 % 2);
    const Kernel kernel = program.compile(name_of(seed), processors[seed % processors.size()], lanes);
    Table table(seed);
    const std::vector<double> expected = table.run(program.native(name_of(seed)));
    EXPECT_EQ(kernel.lanes, lanes) << name_of(seed) << ": " << kernel.note;
    EXPECT_THAT(table.run(Program::load(kernel)),
                testing::Pointwise(testing::NanSensitiveDoubleNear(0), expected))
        << random_function(name_of(seed), seed);
    EXPECT_TRUE(table.inputs() == Table(seed).inputs()) << name_of(seed);
  }
}

INSTANTIATE_TEST_SUITE_P(Batch, RandomFunctions, testing::Range(0U, count_batches()));

}  // namespace
}  // namespace ferry::test
