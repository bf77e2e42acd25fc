// `auto` measures. It times a loop's first items on the CPU, tries the GPU when a hopeful estimate says that
// it would be faster, and from then on compares what each device really took for loops of about that size.
//
// Loops that share blocks form a *run*, which changes device as a whole, since one loop on the other side
// would move its data twice. A change has a price: the driver's start, compilations, and the data. It is paid
// once the time lost by not changing has come to as much, so the total is never more than twice the least
// possible (the ski rental rule). A later process that meets the same loop need not lose that time again.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "runtime/kernels/device.hpp"

namespace ferry::runtime {

/// In seconds.
class Clocks {
 public:
  virtual double now() = 0;
  /// On fetching what the host touched, in the whole process.
  virtual double spent_on_host_accesses() = 0;

 protected:
  ~Clocks() = default;
};

/// What a process learned of a loop, at about one size.
struct Verdict {
  double cpu_per_item = 0;
  double saving = 0;  // what its run would have gained on the GPU over the whole process, in seconds

  void serialize(auto& archive) { archive(cpu_per_item, saving); }
};

class Verdicts {
 public:
  virtual std::optional<Verdict> load(detail::Body body, int size_class) = 0;
  virtual void store(detail::Body body, int size_class, const Verdict& verdict) = 0;

 protected:
  ~Verdicts() = default;
};

class AutomaticDevice final : public Device {
 public:
  /// `gpu` is null if there is none.
  AutomaticDevice(Device& cpu, Device* gpu, Clocks& clocks, Verdicts& verdicts);
  ~AutomaticDevice();

  LaunchResult run(const LaunchRequest& request) override;
  void store_verdicts();

 private:
  struct Run;
  struct History;
  class Launch;

  History& history_of(const detail::Loop& loop);
  void note_blocks(History& history, const std::vector<abi::Interval>& blocks);

  Device& cpu_;
  Device* gpu_;
  Clocks& clocks_;
  Verdicts& verdicts_;

  std::mutex mutex_;  // for all below, and what they point to
  std::map<std::pair<detail::Body, int>, std::unique_ptr<History>> histories_;
  std::map<abi::Address, std::shared_ptr<Run>> runs_by_block_;
  std::set<detail::Body> refused_;
  double host_accesses_seen_ = 0;
};

}  // namespace ferry::runtime
