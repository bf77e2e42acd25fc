// These conditions determine the table in quadrature.hpp.
#include <ferry/quadrature.hpp>
#include <gtest/gtest.h>

#include <cmath>

namespace ferry::test {
namespace {

using detail::Node;
using detail::nodes;

/// The weighted sum of x^power over the samples. `weight` is for the sum of a pair, or for its difference.
double apply(int power, bool is_odd, const auto& weight) {
  double total = 0;
  for (const Node& node : nodes) {
    total +=
        weight(node) * (std::pow(-node.distance, power) + (is_odd ? -1 : 1) * std::pow(node.distance, power));
  }
  return total;
}

TEST(Rule, IntegratesPolynomialsUpToDegree31) {
  for (int power = 0; power <= 30; power += 2) {
    EXPECT_NEAR(apply(power, false, [](const Node& node) { return node.weight; }), 2.0 / (power + 1), 1e-15);
  }
}

TEST(Rule, ExtrapolatesPolynomialsUpToDegree20) {
  for (int power = 0; power <= 20; ++power) {
    const bool is_odd = power % 2 == 1;
    const auto weight = [&](const Node& node) { return is_odd ? node.odd_edge : node.even_edge; };
    EXPECT_NEAR(apply(power, is_odd, weight), is_odd ? -1 : 1, 1e-14);
  }
}

TEST(Rule, NullRulesAreOrthonormalAndBlindToLowerDegrees) {
  const auto null = [](const Node& node, int degree) {
    return (degree % 2 == 1 ? node.odd_null : node.even_null)[(20 - degree) / 2];
  };
  for (int degree = 15; degree <= 20; ++degree) {
    for (int power = degree - 2; power >= 0; power -= 2) {
      EXPECT_NEAR(apply(power, degree % 2 == 1, [&](const Node& node) { return null(node, degree); }), 0,
                  1e-15);
    }
    for (int other = degree; other <= 20; other += 2) {
      const auto product = [&](const Node& node) {
        return null(node, degree) * null(node, other) / node.weight;
      };
      EXPECT_NEAR(apply(0, false, product), other == degree ? 2 : 0, 1e-14);
    }
  }
}

}  // namespace
}  // namespace ferry::test
