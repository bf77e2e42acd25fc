#include "runtime/kernels/kernel.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/code/registry.hpp"
#include "runtime/memory/block.hpp"

namespace ferry::runtime {

std::optional<Kernel::Addresses> Kernel::find_addresses(const abi::Recipe& recipe) {
  const Registry& registry = Registry::instance();
  if (!std::ranges::all_of(recipe.links, [&](const abi::Link& link) { return registry.holds(link); }))
    return std::nullopt;
  Addresses addresses;
  const auto add = [&](const std::optional<abi::SymbolId>& symbol) {
    if (symbol) addresses.emplace(*symbol, registry.address_of(*symbol));
  };
  for (const abi::Step& step : recipe.steps) add(step.address.symbol);
  for (const abi::Guard& guard : recipe.guards) add(guard.value.symbol), add(guard.expected.symbol);
  for (const abi::Range& range : recipe.ranges) add(range.base.symbol);
  for (const abi::Place& place : recipe.places) add(place.symbol);
  const bool complete = std::ranges::none_of(addresses, [](const auto& entry) { return entry.second == 0; });
  return complete ? std::optional(std::move(addresses)) : std::nullopt;
}

std::shared_ptr<Kernel> Kernel::resolve(abi::Kernel compiled) {
  auto kernel = std::make_shared<Kernel>();
  kernel->generation_ = Registry::instance().generation();
  std::optional<Addresses> addresses = find_addresses(compiled.recipe);
  if (!addresses) return nullptr;
  kernel->addresses_ = std::move(*addresses);
  for (const auto& entry : kernel->addresses_) {
    if ((entry.first.index & abi::callers_copy) != 0) kernel->thread_variables_.emplace_back(entry);
  }
  kernel->compiled_ = std::move(compiled);
  return kernel;
}

bool Kernel::is_current() {
  const std::uint64_t generation = Registry::instance().generation();
  if (generation == generation_) return true;
  std::optional<Addresses> now = find_addresses(compiled_.recipe);
  if (!now) return false;
  for (const auto& [symbol, address] : thread_variables_) (*now)[symbol] = address;
  if (now != addresses_) return false;
  generation_ = generation;
  return true;
}

bool Kernel::suits_this_thread() const {
  return std::ranges::all_of(thread_variables_, [](const auto& variable) {
    return Registry::instance().address_of(variable.first) == variable.second;
  });
}

bool Kernel::initialise_thread_variables() const {
  bool any = false;
  for (const auto& variable : thread_variables_) any |= Registry::instance().initialise(variable.first);
  return any;
}

std::uint64_t Kernel::evaluate(const abi::Expression& expression,
                               const std::vector<std::uint64_t>& words) const {
  return expression.evaluate(words, expression.symbol ? addresses_.at(*expression.symbol) : 0);
}

bool Kernel::read_words(const detail::Loop& loop, PageReader& memory, Arguments& arguments) const {
  if (loop.count > compiled_.recipe.most_items) return false;
  arguments.words.clear();
  arguments.frozen.clear();
  arguments.words.reserve(abi::first_column_word + loop.column_count + compiled_.recipe.steps.size());
  arguments.frozen.reserve(compiled_.recipe.steps.size());
  arguments.words.push_back(reinterpret_cast<Address>(loop.context));
  for (std::size_t k = 0; k < loop.column_count; ++k) {
    arguments.words.push_back(reinterpret_cast<Address>(loop.columns[k].data));
  }
  for (const abi::Step& step : compiled_.recipe.steps) {
    const Address address = evaluate(step.address, arguments.words);
    std::uint64_t& value = arguments.words.emplace_back();
    if (step.size == 0) continue;
    if (!memory.read(address, &value, step.size)) return false;
    if (step.frozen) arguments.frozen.push_back({address, address + step.size});
  }
  for (const abi::Guard& guard : compiled_.recipe.guards) {
    const std::uint64_t value = evaluate(guard.value, arguments.words) & guard.mask;
    if ((value == evaluate(guard.expected, arguments.words)) != guard.equal) return false;
  }
  return true;
}

std::optional<Arguments> Kernel::bind(const detail::Loop& loop, PageReader& memory) const {
  Arguments arguments;
  if (!read_words(loop, memory, arguments)) return std::nullopt;
  merge(arguments.frozen);
  if (compiled_.premises.empty()) return arguments;
  arguments.items = loop.count;
  const auto base_of = [&](const abi::Range& range) { return evaluate(range.base, arguments.words); };
  std::optional<PremisesHeld> held =
      test_premises(compiled_, arguments.words, loop.count, std::cref(base_of));
  if (!held) return std::nullopt;
  arguments.held = std::move(*held);
  return arguments;
}

std::optional<Interval> Kernel::extent(const abi::Range& range, const Arguments& arguments, std::size_t first,
                                       std::size_t end) const {
  if (first == 0 && end == arguments.items)
    return arguments.held.extents[&range - compiled_.recipe.ranges.data()];
  const std::optional<abi::Range::Reach> reach =
      range.reach(arguments.words, evaluate(range.base, arguments.words), first, end, arguments.held.loaded);
  return reach && (uses_loaded(range.spread) || is_dense_or_in_use(*reach)) ? std::optional(reach->bytes)
                                                                            : std::nullopt;
}

Intervals Kernel::find_blocks(const Arguments& arguments) const {
  Intervals blocks;
  const auto add = [&](Address address) {
    if (const Block* block = block_at(address)) blocks.push_back(block->pages);
  };
  std::ranges::for_each(arguments.words, add);
  for (const auto& [symbol, address] : addresses_) add(address);
  std::ranges::sort(blocks);
  blocks.erase(std::ranges::unique(blocks).begin(), blocks.end());
  return blocks;
}

Address Kernel::address_of(const abi::Place& place) const {
  return place.symbol ? addresses_.at(*place.symbol) : reinterpret_cast<Address>(image_) + place.offset;
}

Interval Kernel::image() {
  const abi::Image& image = compiled_.recipe.image;
  if (image_ == nullptr && !image.bytes.empty()) {
    // Never freed: a loop may have left pointers to its constants with the host.
    image_ = new (std::align_val_t(abi::page_size)) std::byte[image.bytes.size()];
    std::memcpy(image_, image.bytes.data(), image.bytes.size());
    for (const abi::Image::Relocation& relocation : image.relocations) {
      Address pointer = 0;
      std::memcpy(&pointer, image_ + relocation.offset, sizeof pointer);
      pointer += address_of(compiled_.recipe.places[relocation.place]);
      std::memcpy(image_ + relocation.offset, &pointer, sizeof pointer);
    }
  }
  return {reinterpret_cast<Address>(image_), reinterpret_cast<Address>(image_) + image.bytes.size()};
}

std::vector<Address> Kernel::places() {
  image();
  std::vector<Address> table;
  table.reserve(compiled_.recipe.places.size());
  for (const abi::Place& place : compiled_.recipe.places) table.push_back(address_of(place));
  return table;
}

std::optional<Address> first_frozen_in(const Arguments& arguments, Interval interval) {
  const auto next = std::ranges::upper_bound(arguments.frozen, interval.begin, {}, &Interval::end);
  if (next == arguments.frozen.end() || next->begin >= interval.end) return std::nullopt;
  return std::max(next->begin, interval.begin);
}

}  // namespace ferry::runtime
