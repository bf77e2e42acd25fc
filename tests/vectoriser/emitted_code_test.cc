// What the vectoriser chooses and emits, for processors that need not be present.
#include <gmock/gmock.h>

#include <fstream>

#include "vectoriser/table.hpp"

namespace ferry::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

TEST(EmittedCode, UsesTheWidestRegistersWithoutGathers) {
  const Program program(INPUTS "/vectorised.cc");
  for (const char* item : {"stream", "lattice", "assertions_that_hold"}) {
    SCOPED_TRACE(item);
    const auto is_vector_code = [](const char* registers) {
      return AllOf(ContainsRegex(std::string("v(add|mul)pd[^\n]*") + registers), Not(HasSubstr("gather")),
                   Not(HasSubstr("scatter")));
    };
    EXPECT_THAT(program.compile(item, avx512()).assembly, is_vector_code("zmm"));
    EXPECT_THAT(program.compile(item, avx2()).assembly, is_vector_code("ymm"));
  }
  EXPECT_THAT(program.compile("lattice", sse2()).assembly, HasSubstr("mulpd"));
}

TEST(EmittedCode, CanRegroupOnlyLoopsWhoseLengthsDiffer) {
  const Program program(INPUTS "/vectorised.cc");
  EXPECT_THAT(program.compile("escape_count", avx512()).assembly,
              AllOf(ContainsRegex("vmulpd[^\n]*zmm"), HasSubstr("popcnt")));
  EXPECT_THAT(program.compile("lattice", avx512()).assembly, Not(HasSubstr("popcnt")));
}

TEST(EmittedCode, TakesMaximaInOneInstructionWithAvx512) {
  EXPECT_THAT(Program(INPUTS "/vectorised.cc").compile("lattice", avx512()).assembly,
              AllOf(HasSubstr("vrangepd"), Not(HasSubstr("vcmpunord"))));
}

TEST(EmittedCode, LeavesLoopsAlongARowToLlvm) {
  const Program program(INPUTS "/scalar.cc");
  EXPECT_EQ(program.compile("finds_most_of_its_row", avx512()).lanes, 1);
  const Kernel kernel = program.compile("scales_its_row", avx512());
  EXPECT_EQ(kernel.lanes, 1);
  EXPECT_THAT(kernel.assembly, AllOf(HasSubstr("vaddpd"), Not(HasSubstr("scatter"))));
}

TEST(EmittedCode, LeavesTheRowsOfSmallMatricesToLlvm) {
  const Kernel kernel = Program(INPUTS "/scalar.cc").compile("multiplies_matrices", avx512());
  EXPECT_THAT(kernel.note, HasSubstr("the fields of one item fill vectors better than lanes would"));
  EXPECT_THAT(kernel.assembly,
              AllOf(HasSubstr("vmulps"), Not(HasSubstr("gather")), Not(HasSubstr("scatter"))));
}

TEST(EmittedCode, MovesRecordsAsWholeRegisters) {
  const Program program(INPUTS "/vectorised.cc");
  EXPECT_GT(program.compile("scaled_points", avx512()).lanes, 1);
  for (const char* item : {"scaled_points", "mixed_records", "backwards"}) {
    EXPECT_THAT(program.compile(item, avx512(), 16).assembly,
                AllOf(HasSubstr("vperm"), Not(HasSubstr("vinsertps")), Not(HasSubstr("vmovhp"))))
        << item;
  }
}

TEST(EmittedCode, KeepsIntegerWorkInWholeVectors) {
  const Program program(INPUTS "/vectorised.cc");
  EXPECT_EQ(program.compile("swapped_colours", avx512()).lanes, 64);
  EXPECT_THAT(program.compile("long_products", avx512()).assembly,
              AllOf(HasSubstr("vpmuludq"), Not(HasSubstr("mulx"))));
  const Kernel rounding = program.compile("whole_numbers", avx512());
  EXPECT_GT(rounding.lanes, 1);
  EXPECT_EQ(rounding.note, "");
  EXPECT_THAT(program.compile("grid_of_constant_width", avx512(), 16).assembly, Not(HasSubstr("gather")));
}

TEST(EmittedCode, AlignsSpiltRegisters) {
  EXPECT_THAT(Program(INPUTS "/libm.cc").compile("sines_of_a_counter", avx512()).assembly,
              HasSubstr("andq\t$-64, %rsp"));
}

TEST(EmittedCode, InterleavesScratchMemory) {
  const Program program(INPUTS "/vectorised.cc");
  for (const char* item : {"variable_length_array", "scratch_from_calloc", "scratch_vectors"}) {
    const Kernel kernel = program.compile(item, avx512());
    EXPECT_GT(kernel.lanes, 1) << item;
    EXPECT_EQ(kernel.note, "") << item;
  }
}

TEST(EmittedCode, CallsTheVectorLibraryOfEachInstructionSet) {
  const Program program(INPUTS "/libm.cc");
  EXPECT_THAT(program.compile("sine_and_cosine", sse2()).assembly, HasSubstr("_ZGVbN2v_sin"));
  EXPECT_THAT(program.compile("sine_and_cosine", avx2()).assembly, HasSubstr("_ZGVdN4v_sin"));
  EXPECT_THAT(program.compile("floats", avx512(), 16).assembly, HasSubstr("_ZGVeN16vv_powf"));
}

TEST(Notes, NameWhatRunsLaneByLane) {
  EXPECT_THAT(Program(INPUTS "/libm.cc").compile("doubles", avx2(), 8).note,
              ContainsRegex("libm.cc:[0-9]+: the call of tgamma runs lane by lane"));
}

TEST(Notes, LeaveOutCallsThatOnlyOddArgumentsMake) {
  const Kernel kernel = Program(INPUTS "/libm.cc").compile("complex_functions", avx2());
  EXPECT_GT(kernel.lanes, 1);
  EXPECT_EQ(kernel.note, "");
}

TEST(Notes, NameWhatSendsAnItemToScalarCode) {
  EXPECT_THAT(Program(INPUTS "/vectorised.cc").compile("rare_paths_that_return", avx2(), 8).note,
              ContainsRegex("vectorised.cc:[0-9]+: an item that .* runs again alone"));
}

/// "FILE:LINE: " of the line that ends in the item's name as a comment, or nothing.
std::string marked_line(const std::string& item) {
  std::ifstream source(INPUTS "/scalar.cc");
  std::string line;
  for (int number = 1; std::getline(source, line); ++number) {
    if (line.ends_with("// " + item)) return "scalar.cc:" + std::to_string(number) + ": ";
  }
  return "";
}

TEST(Notes, SayWhyAndWhereALoopStaysScalar) {
  const Program program(INPUTS "/scalar.cc");
  const std::pair<const char*, const char*> reasons[] = {
      {"takes_mutex", "calls pthread_mutex_lock"},
      {"spins", "reads an atomic or volatile variable in a loop"},
      {"uses_thread_local", "uses a thread-local variable"},
      {"reads_errno", "uses errno"},
      {"jumps", "calls _setjmp"},
      {"calls_pointer", "calls a function through a pointer"},
      {"has_computed_goto", "is the target of a computed goto"},
      {"shares_variable", "writes to a variable that all items share"},
      {"catches_after_writing", "handles an exception after it has written"},
      {"only_recurses", "lanes would gain too little, because of the call of fibonacci"},
      {"only_gathers", "lanes would gain too little, because of access to memory that is not adjacent"},
      {"has_huge_array", "the local arrays are too large"}};
  Table table;
  for (const auto& [item, reason] : reasons) {
    const Kernel kernel = program.compile(item, sse2());
    EXPECT_EQ(kernel.lanes, 1) << item;
    EXPECT_THAT(kernel.note, HasSubstr(marked_line(item) + reason));
    const std::vector<double> expected = table.run(program.native(item));
    EXPECT_EQ(table.run(Program::load(kernel)), expected) << item;
  }
}

}  // namespace
}  // namespace ferry::test
