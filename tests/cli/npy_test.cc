#include <initializer_list>
#include <random>

#include "cli/table_fixture.hpp"

namespace ferry::cli {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

template <class T>
std::string bytes_of(std::initializer_list<T> values, bool big_endian = false) {
  std::string bytes;
  for (const T& value : values) {
    const std::string one(reinterpret_cast<const char*>(&value), sizeof value);
    bytes += big_endian ? std::string(one.rbegin(), one.rend()) : one;
  }
  return bytes;
}

std::string npy(std::string_view type, std::string_view shape, const std::string& data, char version = 1,
                std::string_view fortran = "False") {
  const std::string header =
      fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", type, fortran, shape);
  const std::string length =
      bytes_of({static_cast<std::uint32_t>(header.size())}).substr(0, version == 1 ? 2 : 4);
  return std::string("\x93NUMPY") + version + '\0' + length + header + data;
}

class Npy : public TableTest {
 protected:
  Npy() { parameters = {scalar("x")}; }
  std::string read_array(std::string_view bytes) const {
    return read({.files = {"x=" + save("a.npy", bytes)}});
  }
};

TEST_F(Npy, EveryNumericTypeByteOrderAndVersionIsRead) {
  for (const std::string& file : {
           npy("'<f8'", "(2,)", bytes_of({1.0, 0.0})),
           npy("'>f8'", "(2,)", bytes_of({1.0, 0.0}, true), 2),
           npy("'>f4'", "(2L,)", bytes_of({1.0F, 0.0F}, true), 3),
           npy("'<f2'", "(2, 1)", bytes_of<std::uint16_t>({0x3c00, 0})),
           npy("'<f16'", "(1, 2)", bytes_of({1.0L, 0.0L})),
           npy("'|b1'", "(2,)", bytes_of({true, false})),
           npy("'|i1'", "(2,)", bytes_of<std::int8_t>({1, 0})),
           npy("'>i2'", "(2,)", bytes_of<std::int16_t>({1, 0}, true)),
           npy("'<u8'", "(2,)", bytes_of<std::uint64_t>({1, 0})),
       }) {
    EXPECT_EQ(read_array(file), "x\n1\n0\n") << file;
  }
  EXPECT_EQ(read_array(npy("'<f8'", "()", bytes_of({2.5}))), "x\n2.5\n");
  EXPECT_EQ(read_array(npy("'<f8'", "(0,)", "")), "x\n");
}

TEST_F(Npy, ConversionIsChecked) {
  parameters = {scalar("x", whole)};
  EXPECT_EQ(read_array(npy("'<f8'", "(2,)", bytes_of({-1.0, 2.5}))),
            "1: a.npy[1]: x: '2.5' is not a whole number");
  EXPECT_THAT(read_array(npy("'>i8'", "(1,)", bytes_of({1L << 40}, true))),
              HasSubstr("'1099511627776' is outside the range"));
  parameters = {scalar("x", {.kind = Field::floating, .size = 4})};
  EXPECT_THAT(read_array(npy("'<f8'", "(1,)", bytes_of({1e300}))), HasSubstr("too large for a 32-bit"));
  EXPECT_THAT(read_array(npy("'<c16'", "(1,)", bytes_of({1.0, 2.0}))), HasSubstr("but x takes 1 number"));
  EXPECT_THAT(read_array(npy("'<M8[ns]'", "(1,)", bytes_of({1L}))), HasSubstr("NumPy's type '<M8[ns]'"));
}

TEST_F(Npy, RowsOfAMatrixOrComplexNumbersFillAStruct) {
  batch_rows = 2;
  parameters = {record("x", {{"re", real}, {"im", real}})};
  const std::string by_rows = bytes_of({1.0, 2.0, 3.0, 4.0, 5.0, 6.0});
  const std::string by_columns = bytes_of({1.0, 3.0, 5.0, 2.0, 4.0, 6.0});
  for (const std::string& file : {npy("'<f8'", "(3, 2)", by_rows), npy("'<c16'", "(3,)", by_rows),
                                  npy("'<f8'", "(3, 2)", by_columns, 1, "True")}) {
    EXPECT_EQ(read_array(file), "re,im\n1,2\n3,4\n5,6\n") << file;
  }
  EXPECT_THAT(read_array(npy("'<f8'", "(2, 3)", by_rows)), HasSubstr("has shape (2, 3)"));
  parameters = {scalar("x")};
  EXPECT_EQ(read_array(npy("'<f8'", "(3, 2)", by_columns, 1, "True")), "x\n1\n2\n3\n4\n5\n6\n");
}

TEST_F(Npy, AStructuredArrayIsATable) {
  parameters = {record("x", {{"kind", letter}, {"at.v[0]", real}, {"at.v[1]", real}})};
  const std::string file =
      npy("[('Kind', '<U1'), ('', '|V4'), ('day', '<M8[D]'), ('at', [('v', '>f4', (2,))])]", "(1,)",
          bytes_of<int>({'P', 0, 0, 0}) + bytes_of({0.5F, 2.0F}, true));
  EXPECT_EQ(read_array(file), "kind,at.v[0],at.v[1]\nP,0.5,2\n");
  EXPECT_EQ(read({.files = {"a.npy"}}), "kind,at.v[0],at.v[1]\nP,0.5,2\n");
}

TEST_F(Npy, BadFilesAreRefusedBeforeAnyWork) {
  for (const auto& [file, message] : std::vector<std::pair<std::string, std::string>>{
           {"x\n1\n", "does not start as a .npy file does"},
           {"PK\x03\x04", ".npz archive"},
           {npy("'<f8'", "(1,)", "", 4), "version 4"},
           {npy("'<f8'", "(2,)", bytes_of({1.0})), "cut short, with 8 of its 16 bytes"},
           {npy("'<f8'", "(4294967296, 4294967296)", ""), "shape is too large"},
           {npy("'<f8'", "(-1,)", ""), "'-1' in its header is not a size"},
           {npy("'|O'", "(1,)", ""), "Python objects"},
           {npy("[('a', '<f8', (99999999999,))]", "(1,)", ""), "more than 65536 fields"},
           {npy("[('a', [], (99999999999,))]", "(1,)", ""), "more than 65536 fields"},
           {npy(std::string(5000, '['), "(1,)", ""), "nested too deeply"},
       }) {
    EXPECT_THAT(read_array(file), testing::AllOf(StartsWith("1: a.npy"), HasSubstr(message)));
  }
  save("a.npy", npy("'<f8'", "(0,)", ""));
  EXPECT_THAT(read({.files = {"a.npy"}}), HasSubstr("as in --in x=a.npy"));
}

TEST_F(Npy, DamagedHeadersGiveRowsOrAMessage) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): repeatable
  const std::string_view noise = "()[]{}',: 019cUSV\xff";
  for (int trial = 0; trial < 500; ++trial) {
    std::string file = npy("[('x', '<f8'), ('v', '<i4', (2,))]", "(1,)", bytes_of({1.0, 0.0}));
    for (int edit = 0; edit < 2; ++edit) file[random() % file.size()] = noise[random() % noise.size()];
    EXPECT_THAT(read_array(file), testing::AnyOf(StartsWith("x\n"), StartsWith("1: a.npy"))) << file;
  }
}

TEST_F(Npy, ResultsAreAPlainOrAStructuredArray) {
  batch_rows = 2;
  copy({.ranges = {"x=1:3:3"}}, "out.npy");
  std::string header = "{'descr': '<f8', 'fortran_order': False, 'shape': (3,), }";
  header.resize(117, ' ');
  EXPECT_EQ(contents("out.npy"),
            std::string("\x93NUMPY\1\0\x76\0", 10) + header + "\n" + bytes_of({1.0, 2.0, 3.0}));

  const Field bits{.kind = Field::signed_integer, .size = 2, .bit_offset = 3, .bit_width = 4};
  parameters = {record("r", {{"a", real}, {"b", bits}, {"c", text}})};
  copy({.files = {save("t.csv", "a,b,c\n0.5,-3,hello\n")}}, "out.npy");
  EXPECT_THAT(contents("out.npy"), HasSubstr("[('a', '<f8'), ('b', '<i2'), ('c', '|S16')]"));
  EXPECT_EQ(read({.files = {"out.npy"}}), contents("t.csv"));
}

}  // namespace
}  // namespace ferry::cli
