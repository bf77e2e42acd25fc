// The choices of `auto`, with pretend devices and a pretend clock.
#include "runtime/launch/auto/automatic.hpp"

#include <gmock/gmock.h>

#include <utility>

namespace ferry::runtime {
namespace {

constexpr double start_seconds = 0.4;
constexpr double bus_bytes_per_second = 25e9;

/// A loop's context. It names the blocks that it uses.
struct Work {
  std::size_t items;
  double cpu_per_item;
  double gpu_per_item;
  std::vector<abi::Interval> blocks;
  bool is_refused = false;
  double first_delay = 0;  // on the CPU, as for starting its threads
};

template <int Number>
void body(std::size_t /*index*/, void* /*context*/, void* const* /*elements*/) {}

class Memory final : public Verdicts {
 public:
  std::optional<Verdict> load(detail::Body body, int size_class) override {
    const auto found = verdicts_.find({body, size_class});
    return found != verdicts_.end() ? std::optional(found->second) : std::nullopt;
  }
  void store(detail::Body body, int size_class, const Verdict& verdict) override {
    verdicts_[{body, size_class}] = verdict;
  }

 private:
  std::map<std::pair<detail::Body, int>, Verdict> verdicts_;
};

/// One run of a program on a machine where a block stays on the side that used it last.
class Process final : public Clocks {
 public:
  explicit Process(Verdicts& verdicts) : device_(cpu_, &gpu_, *this, verdicts) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { device_.store_verdicts(); }

  double now() override { return now_; }
  double spent_on_host_accesses() override { return host_accesses_; }

  template <int Number = 0>
  Report launch(Work work, unsigned stands_for = 1) {
    const LaunchResult result = device_.run(
        {.loop = {work.items, body<Number>, &work}, .items = {0, work.items}, .stands_for = stands_for});
    EXPECT_EQ(result.done, work.items);
    EXPECT_EQ(std::exchange(items_run_, 0), work.items);
    return result.report;
  }

  void touch_on_host(const std::vector<abi::Interval>& blocks) { host_accesses_ += move(blocks, false); }

  unsigned gpu_launches = 0;

 private:
  class Pretend final : public Device {
   public:
    Pretend(Process& process, bool is_gpu) : process_(process), is_gpu_(is_gpu) {}

    LaunchResult run(const LaunchRequest& request) override {
      const Work& work = *static_cast<Work*>(request.loop.context);
      const double started = process_.now_;
      process_.now_ += seconds_to_get_ready(request.loop);
      if (!std::exchange(has_started_, true) && !is_gpu_) process_.now_ += work.first_delay;
      process_.gpu_launches += is_gpu_;
      if (is_gpu_ && work.is_refused)
        return {request.items.first, {}, NeedsCpu(Cause::environment, "refused")};
      const bool is_first = is_gpu_ && seen_.insert(request.loop.body).second;
      is_gpu_ ? void(process_.move(work.blocks, true)) : process_.touch_on_host(work.blocks);
      const std::size_t items = request.items.end - request.items.first;
      process_.items_run_ += items;
      process_.now_ += is_gpu_ ? 6e-6 + work.gpu_per_item * items : 1e-6 + work.cpu_per_item * items;
      return {.done = request.items.end,
              .report = {.device = is_gpu_ ? DeviceName::gpu : DeviceName::cpu,
                         .kernel_seconds = process_.now_ - started},
              .blocks = request.wants_blocks ? work.blocks : std::vector<abi::Interval>(),
              .has_placed_blocks = is_first && !work.blocks.empty()};
    }
    double seconds_to_get_ready(const detail::Loop& /*loop*/) override {
      return is_gpu_ && !has_started_ ? start_seconds : 0;
    }

   private:
    Process& process_;
    bool is_gpu_;
    bool has_started_ = false;
    std::set<detail::Body> seen_;
  };

  double move(const std::vector<abi::Interval>& blocks, bool to_gpu) {
    double seconds = 0;
    for (const auto [begin, end] : blocks) {
      if (std::exchange(is_on_gpu_[begin], to_gpu) != to_gpu) seconds += (end - begin) / bus_bytes_per_second;
    }
    now_ += seconds;
    return seconds;
  }

  double now_ = 0;
  double host_accesses_ = 0;
  std::size_t items_run_ = 0;
  std::map<abi::Address, bool> is_on_gpu_;
  Pretend cpu_{*this, false};
  Pretend gpu_{*this, true};
  AutomaticDevice device_;
};

class Automatic : public testing::Test {
 protected:
  static constexpr std::size_t cells = 1 << 24;
  static constexpr abi::Interval u{1L << 30, (1L << 30) + 8 * cells};
  static constexpr abi::Interval v{2L << 30, (2L << 30) + 8 * cells};

  /// Alone, the small loop is quicker on the CPU.
  void step(Process& process) const {
    process.launch<0>(sweep);
    process.launch<1>({cells, 3e-10, 1e-11, {v, u}});
    process.launch<2>({100, 1e-9, 1e-11, {u}});
  }

  const Work sweep{cells, 3e-10, 1e-11, {u, v}};
  const double cpu_step = 2 * cells * 3e-10;
  const double gpu_step = 2 * cells * 1e-11 + 18e-6;
  Memory memory;
};

TEST_F(Automatic, ASingleLightLoopStaysOnTheCpu) {
  Process process(memory);
  EXPECT_EQ(process.launch(sweep).device.kind, DeviceName::cpu);
  EXPECT_EQ(process.gpu_launches, 0);
}

TEST_F(Automatic, ASlowFirstPieceDoesNotSendAShortLoopToTheGpu) {
  Process process(memory);
  process.launch({.items = cells, .cpu_per_item = 5e-9, .gpu_per_item = 1e-10, .first_delay = 5e-3});
  EXPECT_EQ(process.gpu_launches, 0);
}

TEST_F(Automatic, AShortLoopNeverStartsTheGpu) {
  Process process(memory);
  for (int launch = 0; launch < 100'000; ++launch) process.launch({1000, 1e-9, 1e-11});
  EXPECT_EQ(process.gpu_launches, 0);
}

TEST_F(Automatic, AHeavyLoopMovesInItsFirstLaunch) {
  Process process(memory);
  EXPECT_EQ(process.launch({cells, 1e-6, 1e-8}).device.kind, DeviceName::gpu);
  EXPECT_LT(process.now(), 1.05 * (start_seconds + cells * 1e-8));
}

TEST_F(Automatic, AFewHeavyItemsNeverStartTheGpu) {
  Process process(memory);
  for (int launch = 0; launch < 1000; ++launch) process.launch({12, 1e-3, 1e-2});
  EXPECT_EQ(process.gpu_launches, 0);
}

TEST_F(Automatic, ALoopThatProvesSlowerOnTheGpuComesBack) {
  Process process(memory);
  for (int launch = 0; launch < 100; ++launch) process.launch({1000, 1e-4, 3e-4});
  EXPECT_THAT(process.gpu_launches, testing::AllOf(testing::Ge(1), testing::Le(3)));
}

TEST_F(Automatic, ARefusedLoopFinishesOnTheCpuAndIsNotOfferedAgain) {
  Process process(memory);
  for (int launch = 0; launch < 3; ++launch)
    EXPECT_EQ(process.launch({cells, 1e-6, 1e-8, {}, true}).reason, "the GPU cannot run this loop");
  EXPECT_EQ(process.gpu_launches, 1);
}

TEST_F(Automatic, ARunOfLightLoopsMovesTogetherAndTheNextProcessAtOnce) {
  const double best = start_seconds + 1000 * gpu_step;
  for (const double allowed : {2.0, 1.05}) {
    Process process(memory);
    for (int k = 0; k < 1000; ++k) step(process);
    EXPECT_LT(process.now(), allowed * best);
    EXPECT_EQ(process.launch<2>({100, 1e-9, 1e-11, {u}}).device.kind, DeviceName::gpu);
  }
}

TEST_F(Automatic, ASampleCountsForTheLaunchesThatItStandsFor) {
  for (const unsigned stands_for : {1, 32}) {
    Memory empty;
    Process process(empty);
    for (int k = 0; k < 2000; ++k)
      process.launch({100'000, 3e-10, 1e-11, {{1 << 30, 1025 << 20}}}, stands_for);
    EXPECT_EQ(process.gpu_launches != 0, stands_for != 1);
  }
}

TEST_F(Automatic, ARunWhoseBetterSideKeepsChangingSettles) {
  Process process(memory);
  int changes = 0;
  DeviceName::Kind side = DeviceName::cpu;
  for (int k = 0; k < 40'000; ++k) {
    const Work work{cells, 3e-10, k / 100 % 2 == 0 ? 1e-10 : 5e-10, {u, v}};
    changes += std::exchange(side, process.launch(work).device.kind) != side;
  }
  EXPECT_THAT(changes, testing::AllOf(testing::Ge(1), testing::Le(20)));
}

TEST_F(Automatic, AShortProcessCorrectsWhatALongOneRemembered) {
  for (const auto [steps, uses_gpu] : {std::pair{1000, true}, {5, true}, {5, false}}) {
    Process process(memory);
    for (int k = 0; k < steps; ++k) step(process);
    EXPECT_EQ(process.gpu_launches != 0, uses_gpu);
  }
}

TEST_F(Automatic, ARunWhoseHostWantsEverythingBackReturnsToTheCpu) {
  Process process(memory);
  for (int k = 0; k < 1000; ++k) {
    step(process);
    process.touch_on_host({u, v});
  }
  EXPECT_LT(process.now(), 1.15 * 1000 * cpu_step);
}

TEST_F(Automatic, AnOccasionalCheckpointKeepsTheRunOnTheGpu) {
  Process process(memory);
  for (int k = 0; k < 2000; ++k) {
    step(process);
    if (k % 100 == 0) process.touch_on_host({u, v});
  }
  EXPECT_GT(process.gpu_launches, 3 * 1900);
}

}  // namespace
}  // namespace ferry::runtime
