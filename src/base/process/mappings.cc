#include "base/process/mappings.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <map>
#include <string>

#include "base/process/host_memory.hpp"
#include "ferry/error.hpp"

namespace ferry::runtime {
namespace {

/// "begin-end permissions offset device inode path", as proc(5) has it.
struct Line {
  explicit Line(std::string_view rest) {
    const auto word = [&](char separator = ' ') {
      const std::string_view first = rest.substr(0, rest.find(separator));
      rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(separator, first.size())));
      return first;
    };
    const auto hexadecimal = [](std::string_view digits) {
      std::uint64_t number = 0;
      std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
      return number;
    };
    interval.begin = hexadecimal(word('-'));
    interval.end = hexadecimal(word());
    permissions = word();
    offset = hexadecimal(word());
    device = word();
    inode = word();
    path = rest;
  }

  abi::Interval interval{};
  std::uint64_t offset = 0;
  std::string_view permissions, device, inode, path;
};

bool is_hardware(std::string_view path) {
  return path.starts_with("[vvar") ||
         (path.starts_with("/dev/") && !path.starts_with("/dev/shm/") && !path.starts_with("/dev/zero") &&
          !path.starts_with("/dev/hugepages/"));
}

struct View {
  abi::Interval in_file;
  std::size_t mapping;
};

}  // namespace

Mappings::Mappings() {
  std::ifstream maps("/proc/thread-self/maps");
  if (!maps) throw Error(Cause::environment, "ferry needs /proc to be mounted");
  std::multimap<std::string, View> shared_views;
  for (std::string text; std::getline(maps, text);) {
    const Line line(text);
    if (!line.permissions.starts_with('r') || line.interval.end > address_limit) continue;
    // The file is read in pieces, and another thread may change the mappings between two of them.
    if (!mappings_.empty() && line.interval.begin < mappings_.back().interval.end) {
      mappings_.back().interval.end = std::max(mappings_.back().interval.begin, line.interval.begin);
    }
    mappings_.push_back({line.interval, line.permissions[1] == 'w', line.inode == "0",
                         line.permissions.ends_with('s'),
                         is_hardware(line.path) ? "belongs to a device" : nullptr});
    if (!mappings_.back().is_shared) continue;

    const std::string file = std::string(line.device).append(" ").append(line.inode);
    const View view{{line.offset, line.offset + (line.interval.end - line.interval.begin)},
                    mappings_.size() - 1};
    for (auto [other, end] = shared_views.equal_range(file); other != end; ++other) {
      Mapping& earlier = mappings_[other->second.mapping];
      if (other->second.in_file.begin < view.in_file.end && view.in_file.begin < other->second.in_file.end &&
          (earlier.writable || mappings_.back().writable)) {
        earlier.unfit = mappings_.back().unfit = "is writable and mapped twice, at two addresses";
      }
    }
    shared_views.emplace(file, view);
  }
}

std::span<const Mapping> Mappings::overlapping(abi::Interval interval) const {
  const auto first = std::ranges::partition_point(
      mappings_, [&](const Mapping& mapping) { return mapping.interval.end <= interval.begin; });
  const auto last = std::partition_point(
      first, mappings_.end(), [&](const Mapping& mapping) { return mapping.interval.begin < interval.end; });
  return {first, last};
}

abi::Address Mappings::end_of_fit(abi::Interval interval) const {
  for (const Mapping& mapping : overlapping(interval)) {
    if (mapping.unfit != nullptr || mapping.interval.begin > interval.begin) break;
    interval.begin = mapping.interval.end;
  }
  return std::min(interval.begin, interval.end);
}

bool Mappings::is_readable(abi::Interval interval) const {
  return is_fit(interval) && std::ranges::all_of(overlapping(interval), [&](const Mapping& mapping) {
           char last = 0;
           return mapping.anonymous ||
                  read_host(std::min(mapping.interval.end, interval.end) - 1, &last, 1) == 1;
         });
}

bool Mappings::is_plain(abi::Interval interval) const {
  return is_fit(interval) && std::ranges::all_of(overlapping(interval), [](const Mapping& mapping) {
           return mapping.writable && mapping.anonymous;
         });
}

}  // namespace ferry::runtime
