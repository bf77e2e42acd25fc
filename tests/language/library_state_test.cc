// What the C library keeps outside its arguments: the locale, errno and signgam.
#include <gmock/gmock.h>

#include <array>
#include <cctype>
#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "common/devices.hpp"
#include "common/shell.hpp"
#include "ferry/ferry.hpp"

namespace ferry::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

using LibraryState = OnDevice;

TEST_P(LibraryState, EachItemSeesTheSignOfItsOwnGamma) {
  const std::vector<double> xs{-0.5, 0.5, -1.5, -2.5};
  std::vector<int> signs(xs.size());
  for_each(
      xs.size(),
      [&](std::size_t item) {
        if (std::isfinite(lgamma(xs[item]))) signs[item] = signgam;
      },
      options);
  EXPECT_THAT(signs, ElementsAre(-1, 1, 1, -1));
}

[[gnu::noinline]] std::array<int, 7> errors_at(double zero) {
  const auto error_after = [](auto work) {
    errno = 0;
    [[maybe_unused]] const volatile auto result = work();
    return errno;
  };
  return {error_after([=] { return acoshl(zero); }),
          error_after([=] { return log1pl(zero - 1); }),
          error_after([=] { return expm1l(zero + 1e5); }),
          error_after([=] { return fdim(1e308, zero - 1e308); }),
          error_after([=] { return scalbln(zero + 1, -5000); }),
          error_after([=] { return logb(zero); }),
          error_after([=] { return nextafter(zero + 5e-324, 1); })};
}

TEST_P(LibraryState, TheRarerFunctionsSetErrnoToo) {
  std::vector<std::array<int, 7>> errors(1);
  for_each(1, [&](std::size_t item) { errors[item] = errors_at(item); }, options);
  EXPECT_EQ(errors[0], errors_at(0));
  EXPECT_EQ(errors[0][0], EDOM);
}

TEST_P(LibraryState, LongDoublesAreParsedExactly) {
  std::vector<std::string> texts{"0",
                                 "0.0e9999",
                                 ".1",
                                 "1e4000",
                                 "1e4933",
                                 "1e-4950",
                                 "1e-4960",
                                 "12.e+2x",
                                 "1e",
                                 "inf",
                                 "0x1.fffffffffffffffep3",
                                 "18446744073709551617",
                                 "18446744073709551619",
                                 "18446744073709551617.00000000000000000000000000000000000000001"};
  std::mt19937_64 engine(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (int count = 0; count < 100; ++count) {
    const int power = std::uniform_int_distribution(-40, 40)(engine) * (count % 4 == 0 ? 120 : 1);
    texts.push_back(std::to_string(engine()) + "." + std::to_string(engine()) + "e" + std::to_string(power));
  }
  std::vector<long double> values(texts.size());
  for_each(
      texts.size(), [&](std::size_t item) { values[item] = std::strtold(texts[item].c_str(), nullptr); },
      options);
  for (std::size_t k = 0; k < texts.size(); ++k)
    EXPECT_EQ(values[k], std::strtold(texts[k].c_str(), nullptr)) << texts[k];
}

TEST_P(LibraryState, AnAngleBeyondDoubleIsRefused) {
  std::vector<long double> angles{1e400L};
  const auto body = [&](std::size_t item) { angles[item] = std::sin(angles[item]); };
  EXPECT_THAT(error_of([&] { for_each(1, body, options); }), HasSubstr("beyond the range of double"));
}

FERRY_ON_GPUS(LibraryState);

class GermanLocale : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped()) return;
    ASSERT_EQ(shell("localedef -f ISO-8859-1 -i de_DE ./with_commas").status, 0);
    setenv("LOCPATH", std::filesystem::current_path().c_str(), 1);
    ASSERT_NE(std::setlocale(LC_ALL, "with_commas"), nullptr);
  }

  void TearDown() override {
    std::setlocale(LC_ALL, "C");
    unsetenv("LOCPATH");
  }

 private:
  ScratchFolder folder_;
};

TEST_P(GermanLocale, NumbersFollowItAndTheRestIsRefused) {
  std::array<char, 16> text{"2,25"};
  const auto doubles = [&](std::size_t) {
    std::snprintf(text.data(), text.size(), "%g", 2 * std::strtod(text.data(), nullptr));
  };
  for_each(1, doubles, options);
  EXPECT_STREQ(text.data(), "4,5");

  const auto refusal_of = [&](auto body) { return error_of([&] { for_each(1, body, options); }); };
  const auto names_the_locale = AllOf(HasSubstr("locale"), HasSubstr("library_state_test.cc:"));
  EXPECT_THAT(refusal_of([&](std::size_t) { text[0] = std::toupper(text[1]); }), names_the_locale);
  EXPECT_THAT(refusal_of([&](std::size_t) { text[0] = std::strcoll(text.data(), "a"); }), names_the_locale);
  EXPECT_THAT(refusal_of([&](std::size_t item) { std::snprintf(text.data(), text.size(), "%'zu", item); }),
              HasSubstr("grouped digits"));

  std::setlocale(LC_ALL, "C");
  for_each(1, doubles, options);
  EXPECT_STREQ(text.data(), "8");
}

FERRY_ON_GPUS(GermanLocale);

}  // namespace
}  // namespace ferry::test
