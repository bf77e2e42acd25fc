// A compiled kernel in this process: its recipe's symbols have addresses here.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>

#include "interface/compiler.hpp"
#include "runtime/kernels/premises.hpp"
#include "runtime/memory/page_reader.hpp"

namespace ferry::runtime {

/// What a device keeps for a kernel: its loaded code, and what it has learned of the kernel's needs.
class DeviceState {
 public:
  virtual ~DeviceState() = default;
};

/// The values of a recipe for one launch.
struct Arguments {
  std::vector<std::uint64_t> words;
  std::vector<Interval> frozen;  // sorted and disjoint
  std::uint64_t items = 0;
  PremisesHeld held;  // if the kernel has any
};

class Kernel {
 public:
  /// Null if this process lacks code that the kernel was compiled from, or links it differently.
  static std::shared_ptr<Kernel> resolve(abi::Kernel compiled);

  const abi::Kernel& compiled() const { return compiled_; }
  /// False once a library that it uses has been unloaded.
  bool is_current();
  /// False if it reads another thread's copies of thread variables.
  bool suits_this_thread() const;
  bool reads_thread_variables() const { return !thread_variables_.empty(); }
  /// Runs the initialisers that its code takes for done. False if they were.
  bool initialise_thread_variables() const;

  /// Makes the recipe's loads. Nothing if one cannot be made, or if a guard or a premise fails.
  std::optional<Arguments> bind(const detail::Loop& loop, PageReader& memory) const;
  /// The same without the premises, into arguments whose room it uses again. It leaves `frozen` unsorted.
  bool read_words(const detail::Loop& loop, PageReader& memory, Arguments& arguments) const;
  /// The bytes that the items from `first` up to `end` may touch. Nothing if they leave the address space.
  std::optional<Interval> extent(const abi::Range& range, const Arguments& arguments, std::size_t first,
                                 std::size_t end) const;

  Address anchor(const abi::Range& range, const Arguments& arguments) const {
    return evaluate(range.anchor(), arguments.words);
  }

  /// The blocks that its arguments and its variables point into.
  Intervals find_blocks(const Arguments& arguments) const;

  /// The table that the code takes its addresses from.
  std::vector<Address> places();
  Interval image();

  std::unique_ptr<DeviceState> device_state;
  bool is_precompiled = false;
  std::atomic<unsigned> setbacks = 0;  // launches in a row whose premises held, but which it could not run

 private:
  using Addresses = std::map<abi::SymbolId, Address>;

  static std::optional<Addresses> find_addresses(const abi::Recipe& recipe);
  std::uint64_t evaluate(const abi::Expression& expression, const std::vector<std::uint64_t>& words) const;
  Address address_of(const abi::Place& place) const;

  abi::Kernel compiled_;
  Addresses addresses_;
  std::vector<std::pair<abi::SymbolId, Address>> thread_variables_;  // those among them
  std::uint64_t generation_ = 0;
  std::byte* image_ = nullptr;
};

/// The first frozen address within the interval, if any.
std::optional<Address> first_frozen_in(const Arguments& arguments, Interval interval);

}  // namespace ferry::runtime
