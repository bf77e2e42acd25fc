#include "cli/table/value.hpp"

#include <array>
#include <cstring>
#include <random>

#include "cli/table_fixture.hpp"

namespace ferry::cli {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// The text as it would be written out again, or why it was refused.
std::string echo(std::string_view value, const Field& field) {
  std::array<std::byte, 32> element{};
  return parse_value(value, field, element.data()).value_or(value_text(field, element.data()));
}

Field of(Field::Kind kind, std::uint32_t size) { return {.kind = kind, .size = size}; }

TEST(Values, IntegersOfEveryWidthHoldTheirLimitsAndNoMore) {
  struct Case {
    Field field;
    std::string lowest, highest, below, above;
  };
  for (const Case& limits : std::vector<Case>{
           {of(Field::signed_integer, 1), "-128", "127", "-129", "128"},
           {of(Field::unsigned_integer, 2), "0", "65535", "-1", "65536"},
           {of(Field::signed_integer, 8), "-9223372036854775808", "9223372036854775807",
            "-9223372036854775809", "9223372036854775808"},
           {of(Field::signed_integer, 16), "-170141183460469231731687303715884105728",
            "170141183460469231731687303715884105727", "-170141183460469231731687303715884105729",
            "170141183460469231731687303715884105728"},
           {of(Field::unsigned_integer, 16), "0", "340282366920938463463374607431768211455", "-1",
            "340282366920938463463374607431768211456"},
           {{.kind = Field::signed_integer, .size = 4, .bit_offset = 6, .bit_width = 5},
            "-16",
            "15",
            "-17",
            "16"},
       }) {
    const std::string refusal = "is outside the range " + limits.lowest + " to " + limits.highest;
    EXPECT_EQ(echo(limits.lowest, limits.field), limits.lowest);
    EXPECT_EQ(echo(limits.highest, limits.field), limits.highest);
    EXPECT_EQ(echo(limits.below, limits.field), refusal);
    EXPECT_EQ(echo(limits.above, limits.field), refusal);
  }
}

TEST(Values, WholeNumbersMayHaveAPointOrAnExponentButAreNeverRounded) {
  EXPECT_EQ(echo("12.000", whole), "12");
  EXPECT_EQ(echo("+1.2E+03", whole), "1200");
  EXPECT_EQ(echo("1500e-2", whole), "15");
  EXPECT_EQ(echo("0x1F", whole), "31");
  EXPECT_EQ(echo("010", whole), "10");
  EXPECT_EQ(echo("9007199254740993.0", of(Field::signed_integer, 8)), "9007199254740993");
  EXPECT_THAT(echo("1e2000000000", whole), StartsWith("is outside the range"));
  for (const char* bad :
       {"", "-", "1.5", "1.00000000000000000000001", "1e-1", "0x", "0xg", "1e", "nan", "."}) {
    EXPECT_EQ(echo(bad, whole), "is not a whole number") << bad;
  }
}

TEST(Values, BitFieldsLandWhereTheCompilerPutsThem) {
  struct Flags {
    unsigned low : 6;
    int middle : 5;
    unsigned high : 3;
  } flags{63, 0, 5};
  const Field middle{.kind = Field::signed_integer, .size = 4, .bit_offset = 6, .bit_width = 5};
  EXPECT_FALSE(parse_value("-7", middle, reinterpret_cast<std::byte*>(&flags)));
  EXPECT_EQ(flags.low, 63U);
  EXPECT_EQ(flags.middle, -7);
  EXPECT_EQ(flags.high, 5U);
}

TEST(Values, EveryFloatingTypeIsWrittenShortAndChecksOverflow) {
  for (const Field& field : {of(Field::floating, 2), of(Field::floating, 4), real, of(Field::floating, 16),
                             of(Field::extended, 16)}) {
    EXPECT_EQ(echo("+0.100", field), "0.1");
    EXPECT_EQ(echo("-0.0", field), "-0");
    EXPECT_EQ(echo("-Infinity", field), "-inf");
    EXPECT_EQ(echo("-NaN", field), "nan");
    EXPECT_EQ(echo("1e-9999", field), "0");
    EXPECT_THAT(echo("1e9999", field), StartsWith("is too large"));
    for (const char* bad : {"", "1.5x", "+-1", "1 2"}) EXPECT_EQ(echo(bad, field), "is not a number") << bad;
  }
  EXPECT_THAT(echo("70000", of(Field::floating, 2)), StartsWith("is too large for a 16-bit"));
  EXPECT_THAT(echo("1e39", of(Field::floating, 4)), StartsWith("is too large for a 32-bit"));
  const std::string long_one = "1.000000000000000000000000000001";
  EXPECT_EQ(echo(long_one, of(Field::floating, 16)), long_one);
}

TEST(Values, RandomBitsSurviveWritingAndReading) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable
  for (const std::uint32_t size : {2, 4, 8, 16}) {
    for (int trial = 0; trial < 300; ++trial) {
      const std::array bits = {random(), random()};
      const auto* original = reinterpret_cast<const std::byte*>(bits.data());
      const std::string written = value_text(of(Field::floating, size), original);
      std::array<std::byte, 16> again{};
      ASSERT_FALSE(parse_value(written, of(Field::floating, size), again.data())) << written;
      EXPECT_TRUE(written == "nan" || std::memcmp(original, again.data(), size) == 0) << written;
    }
  }
}

TEST(Values, BooleansAndCharacters) {
  const Field flag = of(Field::boolean, 1);
  for (const char* yes : {"TRUE", "yes", "1", "1.0", "T"}) EXPECT_EQ(echo(yes, flag), "true");
  for (const char* no : {"False", "N", "0"}) EXPECT_EQ(echo(no, flag), "false");
  EXPECT_THAT(echo("2", flag), StartsWith("is not true, false"));
  EXPECT_EQ(echo("C", letter), "C");
  EXPECT_EQ(echo("67", letter), "C");
  EXPECT_EQ(echo("5", letter), "5");
  EXPECT_EQ(echo("+", letter), "43");
  EXPECT_THAT(echo("Call", letter), StartsWith("is neither one letter"));
}

TEST(Values, EnumeratorsGoByNameOrNumber) {
  Field kind = whole;
  kind.enumerators = {{"call", 1}, {"put", -1}, {"Swap", 2}, {"SWAP", 3}};
  EXPECT_EQ(echo("PUT", kind), "put");
  EXPECT_EQ(echo("Kind::call", kind), "call");
  EXPECT_EQ(echo("-1", kind), "put");
  EXPECT_EQ(echo("7", kind), "7");
  EXPECT_THAT(echo("\u00e9", kind), StartsWith("is not one of"));
  EXPECT_EQ(echo("SWAP", kind), "SWAP");
  EXPECT_THAT(echo("swap", kind), HasSubstr("differ only in letter case"));
  EXPECT_EQ(echo("calls", kind), "is not one of call, put, Swap, SWAP; did you mean 'call'?");
}

TEST(Values, TextFillsItsArrayAndNoMore) {
  EXPECT_EQ(echo("USD", of(Field::text, 3)), "USD");
  EXPECT_EQ(echo("EURO", of(Field::text, 3)), "is too long for char[3]");
}

}  // namespace
}  // namespace ferry::cli
