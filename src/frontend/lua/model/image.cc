#include "frontend/lua/model/image.hpp"

#include <lua.hpp>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <new>

#include "support/lua/runtime.hpp"

namespace ferry::lua {

/// The host's version has no limit, since the data exists already. Objects lie close together, so that a
/// GPU fetches few pages.
void* ferry_lua_allocate(Arena* arena, std::size_t bytes) {
  constexpr std::size_t block_size = 1 << 16;
  bytes = (bytes / arena_alignment + 1) * arena_alignment;
  if (bytes > arena->left) {
    const std::size_t size = std::max(bytes, block_size);
    auto* block = static_cast<std::byte*>(std::calloc(1, arena_alignment + size));
    if (!block) throw std::bad_alloc();
    std::memcpy(block, static_cast<const void*>(&arena->blocks), sizeof(void*));
    std::memcpy(block + sizeof(void*), &size, sizeof size);
    *arena = {block + arena_alignment, size, block, 0, arena->spares};
  }
  arena->left -= bytes;
  return std::exchange(arena->next, arena->next + bytes);
}

class ImageMemory::Builder {
 public:
  Builder(ImageMemory& memory, Snapshot& snapshot)
      : memory_(memory), snapshot_(snapshot), world_(snapshot.world), state_(snapshot.state) {}

  const void* const* build() {
    each_member([&](const Object&, const Layout& layout, const Live& member) {
      addresses_[member.identity()] = static_cast<std::byte*>(allocate(layout.size));
    });
    each_member([&](const Object& object, const Layout& layout, const Live& member) {
      fill(object, layout, member);
    });
    auto* roots = static_cast<const void**>(allocate(snapshot_.roots().size() * sizeof(void*)));
    std::ranges::transform(snapshot_.roots(), roots, [&](const Live& root) { return address_of(root); });
    return roots;
  }

 private:
  void* allocate(std::size_t bytes) { return ferry_lua_allocate(&memory_.arena_, bytes); }

  void each_member(const auto& visit) {
    for (Tag tag = 0; tag < world_.end(); ++tag) {
      const Object& object = world_[tag];
      if (object.kind != Kind::table && object.kind != Kind::closure) continue;
      const Layout layout(object);
      for (const Live& member : object.members) visit(object, layout, member);
    }
  }

  const void* address_of(const Live& value) {
    if (value.type() != cdata_type) {
      const auto found = addresses_.find(value.identity());
      return found == addresses_.end() ? value.identity() : found->second;
    }
    memory_.kept_.push_back(value);
    return snapshot_.ctypes.address(value);
  }

  const String* string(const std::string& text) {
    auto* result = static_cast<String*>(allocate(sizeof(String) + text.size()));
    result->length = static_cast<std::int32_t>(text.size());
    text.copy(reinterpret_cast<char*>(result + 1), text.size());
    return result;
  }

  Slot cdata(Tag tag, const Live& value) {
    const CType& type = *world_[tag].ctype;
    Slot slot{tag, 0, address_of(value)};
    if (type.is_arithmetic()) {
      std::memcpy(&slot.number, std::exchange(slot.object, nullptr), type.size);
    } else if (type.kind == CType::pointer || type.kind == CType::function) {
      slot.object = *static_cast<const void* const*>(slot.object);
    } else if (type.variable_length) {
      slot.number = state_.inspect("size", {value}).first().number();
    }
    return slot;
  }

  /// Whatever is not of `type` is in a place that the code does not read.
  Slot slot(const Live& value, const Type& type) {
    switch (value.type()) {
      case LUA_TNIL: return {nil_tag};
      case LUA_TBOOLEAN: return {std::get<bool>(value.literal()) ? true_tag : false_tag};
      case LUA_TNUMBER: return {number_tag, value.number()};
      case LUA_TSTRING:
        return {type.has(text_tag) ? text_tag : world_.string(value.string()), 0, string(value.string())};
      default: break;
    }
    const std::optional<Tag> tag = snapshot_.known_tag(value);
    if (!tag) return {nil_tag};
    const Object& object = world_[*tag];
    if (object.kind == Kind::cdata) return cdata(*tag, value);
    return {*tag, 0, object.is_shared() && !object.is_sole() ? address_of(value) : nullptr};
  }

  void* place(Store& store, const Layout& layout, const Slot& key) {
    return ferry_lua_place(&memory_.arena_, &store, layout.stride, key.tag, key.number, key.object);
  }

  /// Covers the whole-number keys as far as they fill enough of an array.
  static int dense_capacity(const std::vector<std::pair<Live, Live>>& entries, int stride) {
    constexpr double bytes_for_each = 256;
    std::vector<double> indices;
    for (const auto& [key, value] : entries) {
      const double index = key.type() == LUA_TNUMBER ? key.number() : -1;
      if (index >= 0 && index < first_node_position && index == std::floor(index)) indices.push_back(index);
    }
    if (!std::ranges::is_sorted(indices)) std::ranges::sort(indices);
    while (!indices.empty() &&
           indices.back() * stride > bytes_for_each * static_cast<double>(indices.size() + 2))
      indices.pop_back();
    return indices.empty() ? 1 : static_cast<int>(indices.back()) + 1;
  }

  void fill_elements(Store& store, const Object& object, const Layout& layout, const Live& table) {
    store.border = state_.length(table);
    const auto entries = state_.entries(table);
    ferry_lua_grow(&memory_.arena_, &store, layout.stride, dense_capacity(entries, layout.stride));
    for (const auto& [key, value] : entries) {
      if (key.type() != LUA_TNUMBER) continue;
      const Slot element = slot(value, object.elements.type);
      void* target = place(store, layout, {number_tag, key.number()});
      if (layout.stride == sizeof(Slot)) {
        *static_cast<Slot*>(target) = element;
      } else if (element.tag == number_tag) {
        *static_cast<double*>(target) = element.number;
      }
    }
  }

  void fill_keys(Store& store, const Object& object, const Layout& layout, const Live& table) {
    for (const auto& [key, value] : state_.entries(table)) {
      if (key.type() == LUA_TNUMBER) continue;
      if (key.type() == LUA_TSTRING && object.fields.contains(world_.string(key.string()))) continue;
      const Slot stored = slot(key, Type(text_tag));
      if (stored.tag != nil_tag)
        *static_cast<Slot*>(place(store, layout, stored)) = slot(value, object.values.type);
    }
  }

  void fill(const Object& object, const Layout& layout, const Live& member) {
    std::byte* address = addresses_.at(member.identity());
    auto* field_slot = reinterpret_cast<Slot*>(address);
    for (const auto& [field, fact] : object.fields) {
      *field_slot++ = slot(snapshot_.field_of(object, member, field), fact.type);
    }
    if (!layout.has_store()) return;
    Store& store = *reinterpret_cast<Store*>(address + layout.store_offset);
    if (!object.indices.type.empty()) fill_elements(store, object, layout, member);
    if (!object.keys.type.empty()) fill_keys(store, object, layout, member);
    if (!object.indices.type.empty() && layout.stride == sizeof(double)) {
      const Store& first = memory_.number_arrays_.try_emplace(member.identity(), store).first->second;
      if (first.capacity == store.capacity) store.array = first.array;
    }
    if (object.written) memory_.written_.push_back({member, &store, layout.stride});
  }

  ImageMemory& memory_;
  Snapshot& snapshot_;
  World& world_;
  State& state_;
  std::unordered_map<const void*, std::byte*> addresses_;
};

ImageMemory::~ImageMemory() { ferry_lua_release(arena_.blocks); }

const void* const* ImageMemory::build(Snapshot& snapshot) { return Builder(*this, snapshot).build(); }

std::vector<ImageMemory::Region> ImageMemory::regions(State& state) const {
  std::vector<Region> regions;
  for (void* block = arena_.blocks; block; block = *static_cast<void**>(block)) {
    const std::byte* begin = static_cast<const std::byte*>(block) + arena_alignment;
    regions.push_back(
        {begin, block == arena_.blocks ? arena_.next : begin + static_cast<std::size_t*>(block)[1], false});
  }
  CTypes ctypes(state);
  for (const Live& value : kept_) {
    const auto* begin = static_cast<const std::byte*>(ctypes.address(value));
    const Live size = state.inspect("size", {value}).first();
    regions.push_back(
        {begin, begin + (size.is_nil() ? sizeof(void*) : static_cast<std::size_t>(size.number())), true});
  }
  return regions;
}

void ImageMemory::write_back(State& state) const {
  for (const auto& [table, store, stride] : written_) {
    const auto write = [&](double key, const void* place) {
      const Slot element = stride == sizeof(Slot) ? *static_cast<const Slot*>(place)
                                                  : Slot{number_tag, *static_cast<const double*>(place)};
      if (element.tag > number_tag) return;
      const Literal value =
          element.tag == number_tag ? Literal(element.number) : Literal(element.tag == true_tag);
      state.raw_set(table, Live(key), Live(value));
    };
    for (int i = 0; (i = ferry_lua_next_index(store->array, store->capacity, stride, i)) >= 0; ++i)
      write(i, store->array + std::ptrdiff_t{i} * stride);
    for (int i = 0; (i = ferry_lua_next_node(store, stride, first_node_position + i)) >= 0; ++i) {
      if (const Node& node = store->nodes[i]; node.key.tag == number_tag) write(node.key.number, &node.value);
    }
  }
}

}  // namespace ferry::lua
