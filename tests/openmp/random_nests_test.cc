// Random nests whose iterations each write only their own row, but whose turns may depend on each other.
// FERRY_RANDOM_NESTS sets how many programs to try.
#include <random>

#include "common/devices.hpp"
#include "common/shell.hpp"

namespace ferry::test {
namespace {

constexpr int nests_in_program = 24;
const std::string rows = "6";  // so a launch of more items has taken in inner loops

// Each row has room for columns from -128 to 895. `shifted` is `a` again, a few columns on.
const std::string start = R"(#include <stdio.h>
#include <stdlib.h>
enum { size = 8 * 1024 };
int rows = 6, width = 40, halo = 1, stride = 1024, table[64];
struct Fields { int unused, stride; unsigned long *a, *b; };
static void show(const unsigned long* cells, unsigned long total) {
  for (int k = 0; k < size; ++k) total = total * 31 + cells[k];
  printf("%lx\n", total);
}
static void swap(unsigned long** one, unsigned long** other) {
  unsigned long* old = *one;
  *one = *other, *other = old;
}
int main(int count, char** words) {
  unsigned long *first = malloc(8 * size), *second = malloc(8 * size), *c = malloc(8 * size), total = 0;
  unsigned long *a = first + 128, *b = second + 128, *shifted = a + 2 + count;
  struct Fields fields = {0, stride, a, b}, *f = &fields;
  for (int k = 0; k < size; ++k) first[k] = k * 7, second[k] = k ^ 5, c[k] = k * k, table[k % 64] = k * 11 % 40;
)";

class Writer {
 public:
  explicit Writer(unsigned seed) : random_(seed) {}

  std::string program() {
    std::string text = start;
    for (int k = 0; k < nests_in_program; ++k) text += nest() + "  show(first, total), show(second, 0);\n";
    return text + "}\n";
  }

 private:
  std::string pick(std::initializer_list<std::string> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  bool one_in(unsigned count) { return random_() % count == 0; }

  std::string nest() {
    const bool is_collapsed = one_in(5);
    has_sum_ = one_in(4);
    std::string text = std::string("#pragma omp parallel for") + (has_sum_ ? " reduction(+ : total)" : "");
    if (is_collapsed) {
      text += " collapse(2)\nfor (int z = 0; z < rows / 3; ++z) for (int y = halo; y < 3 + halo; ++y) {\n";
      text += "int i = 3 * z + y;\n";
    } else {
      text +=
          pick({"\nfor (int i = 0; i < rows; ++i) {\n", "\nfor (int i = halo; i <= rows; ++i) {\n",
                "\nfor (unsigned i = 0; i < rows; ++i) {\n", "\nfor (long i = rows; i >= halo; --i) {\n"});
    }
    if (one_in(4)) text += "a[(long)i * 1024 + " + pick({"-9", "0", "7", "width"}) + "] = i + b[i * 1024];\n";
    text += "unsigned long parts[3] = {1, 2, 3};\n";
    do text += inner_loop();
    while (one_in(6));
    return text + "}\n" + (one_in(2) ? "swap(&a, &b), swap(&f->a, &f->b);\n" : "");
  }

  std::string inner_loop() {
    std::string text = "{ int walk = 0; for (" + pick({"int", "int", "int", "long", "unsigned", "size_t"});
    text += pick({" j = 0; j < width; ++j", " j = halo; j <= width - halo; j += 2", " j = 0; j != width; ++j",
                  " j = halo; j < width / 2; ++j", " j = width; j > halo; --j",
                  " j = i % 2; j < width; j += 2", " j = i; j < width; ++j", " j = 0; j < 3 * i; ++j"});
    text += ") {\n";
    // The first of these leaves a part from the turn before.
    text +=
        "for (int k = 0; k < 3; ++k) parts[k] = j * k" + pick({" + parts[2]", "", "", "", "", ""}) + ";\n";
    do text += statement();
    while (one_in(6));
    return text + pick({"walk += 2;", "walk += halo;", "walk -= 1;", "walk += j % 2;"}) + "}}\n";
  }

  std::string statement() {
    const bool has_loop = one_in(8);
    std::string text =
        has_loop ? pick({"for (int k = 0; k < 3; ++k) ", "for (int k = -halo; k < 9; ++k) "}) : "";
    row_ = pick({"(int)i * stride", "(long)i * 1024", "(int)i * f->stride"});
    text += pick({"", "", "if (j % 3 != 1) ", "if (i > 1) "});
    const std::string more = has_loop ? pick({"", " + k", " + 50 * k + 50"}) : "";
    text += has_sum_ && one_in(2)
                ? "total"
                : cell(pick({"a", "a", "a", "f->a"}), one_in(12) ? any_column() : linear_column(), more);
    text += " += 3 * ";
    const std::string source = pick({"a", "shifted", "b", "b", "f->b", "(c + 128)"});
    text += cell(source, one_in(2) ? any_column() : linear_column(), one_in(2) ? more : "");
    return text + " + j" + pick({"", " + parts[1]"}) + ";\n";
  }

  std::string linear_column() {
    return pick({"j", "j", "j", "j + 1", "j + halo", "2 * j", "2 * j + 1", "width - j", "j + 100",
                 "j + i % 2", "j + i", "walk"});
  }
  std::string any_column() {
    return pick({"(j + 1) % width", "(j == 0 ? width : j - 1)", "j / 2", "(j ^ 1)", "table[j]", "5",
                 "(unsigned char)(j * 16)", "(unsigned char)(j + 3)", "(signed char)(j + 100)"});
  }
  std::string cell(const std::string& array, const std::string& column, const std::string& more) {
    return array + "[" + row_ + " + " + pick({"(int)(", "(long)("}) + column + ")" + more + "]";
  }

  std::mt19937 random_;
  bool has_sum_ = false;
  std::string row_;
};

using RandomNests = OnDevice;
FERRY_ON_EVERY_DEVICE(RandomNests);

TEST_P(RandomNests, AgreeWithSerialCode) {
  const ScratchFolder folder;
  const char* given = std::getenv("FERRY_RANDOM_NESTS");
  for (unsigned seed = 1; seed <= (given != nullptr ? std::stoul(given) : 1); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    save("nests.c", Writer(seed).program());
    const Outcome serial = shell("ferry cc -w nests.c && ./a.out");
    ASSERT_THAT(serial, prints(testing::Not("")));
    const Outcome offloaded = shell(
        "ferry cc -w -O2 -fopenmp --offload nests.c && OMP_NUM_THREADS=3 FERRY_LOG=1 "
        "FERRY_DEVICE=" +
        GetParam() + " ./a.out");
    ASSERT_THAT(offloaded, testing::FieldsAre(0, serial.out, testing::HasSubstr(": " + rows + " items on")))
        << contents("nests.c");
    if (GetParam() != "cpu") EXPECT_THAT(offloaded.err, testing::ContainsRegex(": [0-9]{2,} items on"));
  }
}

}  // namespace
}  // namespace ferry::test
