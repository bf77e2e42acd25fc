// Bundles of launches, with a pretend driver that notes what a GPU would run.
#include "runtime/gpu/cuda/launcher.hpp"

#include <gmock/gmock.h>

#include <array>
#include <random>

#include "ferry/error.hpp"

namespace ferry::runtime::cuda {
namespace {

constexpr double short_seconds = 5e-6;

struct Started {
  Grid grid;
  std::uint64_t word;

  bool operator==(const Started&) const = default;
};
using Graph = std::vector<Started>;

struct Pretend {
  std::vector<Started> run;
  unsigned calls = 0;  // that start anything
  int graphs = 0;      // alive, executable or not
  std::function<bool()> fails = [] { return false; };
};
Pretend pretend;

Started started_by(const KernelNode* node) {
  return {{node->function, node->blocks[0], node->block_threads[0], node->shared_bytes},
          *static_cast<std::uint64_t*>(*node->parameters)};
}

Graph& graph_of(Handle handle) { return *static_cast<Graph*>(handle); }

Result unless_failing(const auto& action) {
  if (pretend.fails()) return out_of_memory;
  action();
  return 0;
}

/// A node's handle is its position.
Driver make_driver() {
  Driver driver;
  driver.launch = [](Handle function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned,
                     unsigned, unsigned shared, Handle, void** parameters, void**) {
    const KernelNode node{function, {blocks}, {threads}, shared, parameters};
    return unless_failing([&] { pretend.run.push_back(started_by(&node)), ++pretend.calls; });
  };
  driver.create_graph = [](Handle* graph, unsigned) {
    return unless_failing([&] { *graph = new Graph, ++pretend.graphs; });
  };
  driver.add_kernel_node = [](Handle* node, Handle graph, const Handle* before, std::size_t count,
                              const KernelNode* kernel) {
    const std::size_t position = graph_of(graph).size();
    EXPECT_EQ(count == 0 ? 0 : reinterpret_cast<std::size_t>(before[count - 1]) + 1, position);
    *node = reinterpret_cast<Handle>(position);
    return unless_failing([&] { graph_of(graph).push_back(started_by(kernel)); });
  };
  driver.instantiate_graph = [](Handle* executable, Handle graph, unsigned long long) {
    return unless_failing([&] { *executable = new Graph(graph_of(graph)), ++pretend.graphs; });
  };
  driver.set_kernel_node = [](Handle executable, Handle node, const KernelNode* kernel) {
    return unless_failing(
        [&] { graph_of(executable).at(reinterpret_cast<std::size_t>(node)) = started_by(kernel); });
  };
  driver.launch_graph = [](Handle executable, Handle) {
    return unless_failing(
        [&] { std::ranges::copy(graph_of(executable), std::back_inserter(pretend.run)), ++pretend.calls; });
  };
  driver.destroy_graph = driver.destroy_executable = [](Handle graph) {
    delete &graph_of(graph);
    --pretend.graphs;
    return 0;
  };
  return driver;
}

class Bundles : public testing::Test {
 protected:
  Bundles() { pretend = {}; }
  ~Bundles() override {
    launcher.forget_bundles();
    EXPECT_EQ(pretend.graphs, 0);
  }

  void start(std::size_t kernel, std::uint64_t word, unsigned blocks = 1, double seconds = short_seconds) {
    const Grid grid{&kernels.at(kernel), blocks, 256, 0};
    launcher.start_or_hold(grid, {&word, 1}, seconds, now += pause);
    given.push_back({grid, word});
  }

  std::array<char, 8> kernels{};
  const Driver driver = make_driver();
  Launcher launcher{driver, nullptr};
  std::vector<Started> given;
  double now = 0;
  double pause = 2e-6;
};

TEST_F(Bundles, ACycleOfShortKernelsTakesFewCallsAndKeepsItsArguments) {
  for (unsigned k = 0; k < 10'000; ++k) start(k % 5, k % 3 == 0 ? k : 7);
  launcher.send_held();
  EXPECT_EQ(pretend.run, given);
  EXPECT_LT(pretend.calls, 10'000 / 15);
  EXPECT_EQ(pretend.graphs, 2);
}

TEST_F(Bundles, NothingIsHeldInAShortStepOrBeforeLongWork) {
  for (unsigned k = 0; k < 100; ++k) {
    if (k % 5 == 0) launcher.end_burst();
    start(0, k);
    ASSERT_EQ(pretend.run, given);
  }
  for (unsigned k = 0; k < 100; ++k) {
    start(0, k, 1, k % 20 == 19 ? 1e-3 : short_seconds);
    if (k % 20 == 19) ASSERT_EQ(pretend.run, given);
  }
  pause = 1e-3;
  for (unsigned k = 0; k < 100; ++k) {
    start(0, k);
    ASSERT_EQ(pretend.run, given);
  }
}

TEST_F(Bundles, GraphsStayFewAndMakeRoomForNewOnes) {
  unsigned fewest_late_calls = 160;
  for (unsigned blocks = 1; blocks <= 3000; ++blocks) {
    const unsigned before = pretend.calls;
    for (unsigned k = 0; k < 160; ++k) start(0, k, blocks);
    if (blocks > 1000) fewest_late_calls = std::min(fewest_late_calls, pretend.calls - before);
    ASSERT_LE(pretend.graphs, 1024);
  }
  EXPECT_LT(fewest_late_calls, 80);
}

TEST_F(Bundles, ADriverThatFailsAtRandomRunsEachAcceptedKernelOnceAndInOrder) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): it must repeat
  pretend.fails = [&] { return random() % 200 == 0; };
  for (unsigned k = 0; k < 100'000; ++k) {
    try {
      random() % 300 == 0 ? launcher.send_held() : start(k % 7, random() % 2, 1 + k / 1000 % 10);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it was then not accepted
    }
  }
  pretend.fails = [] { return false; };
  launcher.send_held();
  EXPECT_EQ(pretend.run, given);
  EXPECT_LT(pretend.calls, given.size() / 2);
}

}  // namespace
}  // namespace ferry::runtime::cuda
