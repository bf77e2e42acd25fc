// A loaded function's pointer or reference parameter is the real element, or a copy that it cannot tell
// apart.
#include <ferry/ferry.h>
#include <ferry/ferry.hpp>

#include <array>
#include <span>

#include "common/devices.hpp"

namespace ferry::test {
namespace {

using std::vector;
using testing::Each;
using testing::ElementsAre;

struct Node {
  Node* parent;
  Node* left;
  long value;
};

constexpr const char* source = R"(
  #include <algorithm>
  #include <array>
  #include <cassert>
  #include <cmath>
  #include <cstdint>
  #include <stdexcept>
  struct Node { Node *parent, *left; long value; };
  bool is_left(const Node* n) { return n->parent && n->parent->left == n; }
  bool is_child(const Node& n, const Node& parent) { return n.parent == &parent; }
  double height(double x, const Node* n) { return is_left(n) ? x : 0; }
  void mark(Node* n) { if (n->parent) n->parent->left->value = 7; }
  long read_back(Node& n) { n.value += 5; return n.parent ? n.parent->left->value : 0; }
  void make_root(Node* n) { n->parent = n; }
  std::uintptr_t address(const Node& n) { return reinterpret_cast<std::uintptr_t>(&n); }
  [[gnu::noinline]] static long after(const Node* n) { return n[1].value; }
  long next(const Node* n) { return n->left ? after(n) : -1; }
  void force(const Node& n) { const_cast<Node&>(n).value = 9; }
  double slope(const double* x) { return *x < 9 ? x[1] - x[0] : 0; }
  void add(double* x, double* y) { *x += 1; *y += 10; }
  double bump(double& x, const double& y) { x += 1; return y; }

  double shown[2];
  double* show() { return shown; }
  double through_global(double* x, int k) { *x = 4; return shown[k]; }

  struct Body { std::array<double, 3> place; double mass; };
  static double weights[] = {1, 2, 3};
  void weigh(int k, double weight) { weights[k] = weight; }
  void move(Body& b, int k) { b.place[k] += std::sin(b.mass) * weights[k]; }
  double checked(const Body* b) { assert(b); if (b->mass < 0) throw std::domain_error("mass"); return b->mass; }
  double larger(const Body& a) { return std::max(a.mass, a.place[0]); }
  long parents(const Node* n) { return n->parent->value; })";

const Module& functions() {
  static const Module loaded = load_string(source);
  return loaded;
}

class Elements : public OnDevice {
 protected:
  Elements() : tree(2) {
    tree[0].left = &tree[1];
    tree[1] = {tree.data(), nullptr, 1};
  }

  template <class Signature>
  auto run(const char* name, auto&&... inputs) const {
    return map(functions().function<Signature>(name), inputs..., options);
  }

  vector<Node> tree;
};
FERRY_ON_EVERY_DEVICE(Elements);

TEST_P(Elements, HaveTheirOwnAddresses) {
  EXPECT_THAT(run<bool(const Node*)>("is_left", tree), ElementsAre(false, true));
  EXPECT_THAT(run<bool(const Node&, const Node&)>("is_child", tree, tree[0]), ElementsAre(false, true));
  EXPECT_EQ(run<std::uintptr_t(const Node&)>("address", tree)[1], reinterpret_cast<std::uintptr_t>(&tree[1]));
  run<void(Node*)>("make_root", tree);
  EXPECT_EQ(tree[1].parent, &tree[1]);
}

TEST_P(Elements, AreReachedByOtherPointers) {
  run<void(Node*)>("mark", tree);
  EXPECT_EQ(tree[1].value, 7);
  EXPECT_THAT(run<long(Node&)>("read_back", tree), ElementsAre(0, 12));
  run<void(const Node&)>("force", tree);
  EXPECT_EQ(tree[1].value, 9);
  const std::span shown(functions().function<double*()>("show")(), 2);
  EXPECT_THAT(run<double(double*, int)>("through_global", shown, vector{0, 1}), Each(4));
  std::ranges::fill(shown, 0);
}

TEST_P(Elements, HaveTheirNeighbours) {
  EXPECT_THAT(run<long(const Node*)>("next", tree), ElementsAre(1, -1));
  EXPECT_THAT(run<double(const double*)>("slope", vector{1.0, 4.0, 9.0}), ElementsAre(3, 5, 0));
}

TEST_P(Elements, OfOneArrayGivenTwiceAreTheSame) {
  vector<double> x(100, 2);
  run<void(double*, double*)>("add", x, x);
  EXPECT_THAT(x, Each(13));
  EXPECT_THAT(run<double(double&, const double&)>("bump", x, x), Each(14));
  run<void(double*, double*)>("add", std::span(x).first(1), x.data());
  EXPECT_EQ(x[0], 25);
}

TEST_P(Elements, AreRealInCToo) {
  ferry_module* module = nullptr;
  ferry_function* function = nullptr;
  ASSERT_EQ(ferry_set_device(GetParam().c_str()), 0);
  ASSERT_EQ(ferry_load_string(source, "source.cc", nullptr, &module), 0);
  const auto map_in_c = [&](const char* name, vector<ferry_argument> arguments) {
    EXPECT_EQ(ferry_find_function(module, name, nullptr, &function), 0);
    EXPECT_EQ(ferry_map(function, 2, arguments.data(), arguments.size(), nullptr), 0) << ferry_last_error();
    ferry_free_function(function);
  };
  map_in_c("mark", {{tree.data(), 1}});
  EXPECT_EQ(tree[1].value, 7);
  double x[] = {2, 2};
  map_in_c("add", {{x, 1}, {x, 1}});
  EXPECT_THAT(x, Each(13));

  ASSERT_EQ(ferry_find_function(module, "height", nullptr, &function), 0);
  const void* arguments[] = {nullptr, &tree[1]};
  const double limits[] = {0, 2};
  ferry_integral area{};
  EXPECT_EQ(ferry_integrate_function(function, arguments, 2, &limits[0], &limits[1], nullptr, &area), 0)
      << ferry_last_error();
  EXPECT_NEAR(area.value, 2, 1e-12);
  ferry_free_function(function);
  ferry_free_module(module);
  ferry_set_device(nullptr);
}

TEST(Copies, AreNotGivenToAnIntegrandThatCanTell) {
  Node node{};
  node.parent = &node;
  const auto height = load_string(R"(struct Node { Node *parent, *left; long value; };
                                     double f(double x, const Node& n) { return n.parent == &n ? x : 0; })")
                          .function<double(double, const Node&)>("f");
  EXPECT_NEAR(
      integrate(ferry::bind(height, std::placeholders::_1, std::cref(node)), 0, 2, {.device = "cpu"}).value,
      2, 1e-12);
}

TEST(Copies, ServeFunctionsThatCannotTell) {
  struct Body {
    double place[3], mass;
  };
  const Module& module = functions();
  EXPECT_TRUE(module.function<void(double*, double*)>("add").entry().takes_copies);
  EXPECT_TRUE(module.function<void(Body&, int)>("move").entry().takes_copies);
  EXPECT_TRUE(module.function<double(const Body*)>("checked").entry().takes_copies);
  EXPECT_TRUE(module.function<double(const Body&)>("larger").entry().takes_copies);
  EXPECT_TRUE(module.function<long(const Node*)>("parents").entry().takes_copies);
  const auto total = load_string(
      "struct W { double w[3]; };\n"
      "double f(const struct W *w) { const double *p = w->w; double s = 0; for (int k = 0; k < 3; ++k) s += "
      "p[k]; return s; }",
      "total.c");
  EXPECT_TRUE(total.function<double(const std::array<double, 3>*)>("f").entry().takes_copies);
}

}  // namespace
}  // namespace ferry::test
