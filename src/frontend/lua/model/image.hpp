// A copy of the live objects that a compiled function reads, laid out as its code expects. Items read only
// this and FFI memory, so no worker enters a lua_State.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "frontend/lua/model/snapshot.hpp"

namespace ferry::lua {

/// Holds the images of one state. An array of numbers is copied once, so that what one function writes
/// there another reads.
class ImageMemory {
 public:
  ImageMemory() = default;
  ImageMemory(const ImageMemory&) = delete;
  ImageMemory& operator=(const ImageMemory&) = delete;
  ~ImageMemory();

  /// Returns the addresses of the snapshot's roots.
  const void* const* build(Snapshot& snapshot);
  /// Copies into the live tables what items have stored in their elements.
  void write_back(State& state) const;

  struct Region {
    const std::byte* begin;
    const std::byte* end;
    bool is_ffi;
  };
  /// All the memory of the images, with that of the FFI values that they name.
  std::vector<Region> regions(State& state) const;

 private:
  class Builder;

  struct Written {
    Live table;
    const Store* store;
    int stride;
  };

  Arena arena_{};
  std::unordered_map<const void*, Store> number_arrays_;
  std::vector<Written> written_;
  std::vector<Live> kept_;  // FFI memory that images point to
};

}  // namespace ferry::lua
