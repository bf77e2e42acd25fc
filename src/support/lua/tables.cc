// A Store is an array and an open-addressed hash table. A key stays in its node when its value becomes
// nil, so that a traversal may clear what it visits. The array grows only over keys that are dense enough,
// so a table's size follows the number of its keys and not their values.
#include <bit>

#include "support/lua/runtime.hpp"

namespace ferry::lua {
namespace {

constexpr std::uint64_t nil_bits = ~std::uint64_t{0};
constexpr std::uint64_t missing[sizeof(Slot) / sizeof(std::uint64_t)] = {nil_bits};

bool is_nil(const void* element, int stride) {
  if (stride == sizeof(Slot)) return static_cast<const Slot*>(element)->tag == nil_tag;
  return *static_cast<const std::uint64_t*>(element) == nil_bits;
}

bool in_use(const Node& node, int stride) {
  return node.key.tag != nil_tag && !is_nil(&node.value, node.key.tag == number_tag ? stride : sizeof(Slot));
}

/// The number as an index below `limit`, or -1.
int index_below(double number, double limit) {
  return number >= 0 && number < limit && static_cast<int>(number) == number ? static_cast<int>(number) : -1;
}

/// Each capacity has an order of its own. Otherwise, copying a table in its order would crowd the copy's
/// keys.
std::uint32_t hash(const Slot& key, int capacity) {
  std::uint64_t bits = 0;
  if (key.tag == number_tag) {
    bits = std::bit_cast<std::uint64_t>(key.number + 0.0);  // -0 is 0
  } else if (key.tag == text_tag) {
    const auto* string = static_cast<const String*>(key.object);
    const unsigned char* bytes = bytes_of(string);
    for (int i = 0; i < string->length; ++i) bits = bits * 131 + bytes[i];
  } else {
    bits = reinterpret_cast<std::uintptr_t>(key.object) + key.tag;
  }
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  bits = ((bits ^ bits >> 32) + capacity) * golden_ratio;
  return ((bits ^ bits >> 32) * golden_ratio) >> 32;
}

bool same_key(const Slot& left, const Slot& right) {
  if (left.tag != right.tag) return false;
  if (left.tag == number_tag) return left.number == right.number;
  if (left.tag != text_tag) return left.object == right.object;
  return ferry_lua_compare(static_cast<const String*>(left.object),
                           static_cast<const String*>(right.object)) == 0;
}

/// The key's node, or the vacant one where it belongs.
Node* probe(const Store* store, const Slot& key) {
  for (std::uint32_t position = hash(key, store->node_capacity);; ++position) {
    Node* node = &store->nodes[position & (store->node_capacity - 1)];
    if (node->key.tag == nil_tag || same_key(node->key, key)) return node;
  }
}

Node* find_node(const Store* store, const Slot& key) {
  if (store->node_count == 0) return nullptr;
  Node* node = probe(store, key);
  return node->key.tag == nil_tag ? nullptr : node;
}

/// A block that a table has outgrown. Their sizes are few: a power of two of elements or nodes.
struct Spare {
  std::size_t bytes;
  Spare* same_size;
  Spare* other_size;
};

/// Where the spares of that size are linked, or else the end of the list of sizes.
Spare** spares_of_size(Arena* arena, std::size_t bytes) {
  auto** link = reinterpret_cast<Spare**>(&arena->spares);
  while (*link && (*link)->bytes != bytes) link = &(*link)->other_size;
  return link;
}

void keep_spare(Arena* arena, void* block, int count, std::size_t size) {
  if (count * size < sizeof(Spare) || !std::has_single_bit(unsigned(count))) return;
  Spare** link = spares_of_size(arena, count * size);
  Spare* first = *link;
  *link = static_cast<Spare*>(block);
  **link = {count * size, first, first ? first->other_size : nullptr};
}

void* take_spare(Arena* arena, std::size_t bytes) {
  Spare** link = spares_of_size(arena, bytes);
  Spare* first = *link;
  if (!first) return ferry_lua_allocate(arena, bytes);
  if (first->same_size) first->same_size->other_size = first->other_size;
  *link = first->same_size ? first->same_size : first->other_size;
  return first;
}

void* allocate_nils(Arena* arena, std::size_t bytes) {
  auto* words = static_cast<std::uint64_t*>(take_spare(arena, bytes));
  for (std::size_t i = 0; i < bytes / sizeof *words; ++i) words[i] = nil_bits;
  return words;
}

void copy_words(void* to, const void* from, std::size_t bytes) {
  for (std::size_t i = 0; i < bytes / sizeof(std::uint64_t); ++i) {
    static_cast<std::uint64_t*>(to)[i] = static_cast<const std::uint64_t*>(from)[i];
  }
}

/// Makes room for one more node, drops those that are nil, and moves to the array those that belong there.
void rehash(Arena* arena, Store* store, int stride) {
  const Store old = *store;
  int live = 0;
  for (int i = 0; i < old.node_capacity; ++i) live += in_use(old.nodes[i], stride);
  store->node_capacity = 4;
  while (store->node_capacity < 2 * (live + 1)) store->node_capacity *= 2;
  store->nodes = static_cast<Node*>(allocate_nils(arena, store->node_capacity * sizeof(Node)));
  store->node_count = 0;
  for (int i = 0; i < old.node_capacity; ++i) {
    const Node& node = old.nodes[i];
    if (!in_use(node, stride)) continue;
    const int index = node.key.tag == number_tag ? index_below(node.key.number, store->capacity) : -1;
    if (index >= 0) {
      copy_words(store->array + std::size_t(index) * stride, &node.value, stride);
    } else {
      copy_words(probe(store, node.key), &node, sizeof node);
      ++store->node_count;
    }
  }
  keep_spare(arena, old.nodes, old.node_capacity, sizeof(Node));
}

/// The capacity that the array should have once `index` is in use. Reads the whole table.
int fitting_capacity(const Store* store, int stride, int index) {
  constexpr int widths = std::bit_width(unsigned{first_node_position});
  constexpr std::int64_t bytes_for_each = 2 * sizeof(Node);  // what it would take as a node
  int counts[widths];
  for (int& count : counts) count = 0;
  ++counts[std::bit_width(unsigned(index))];
  for (int i = 0; i < store->node_capacity; ++i) {
    const Node& node = store->nodes[i];
    if (node.key.tag != number_tag || !in_use(node, stride)) continue;
    if (const int key = index_below(node.key.number, first_node_position); key >= 0)
      ++counts[std::bit_width(unsigned(key))];
  }
  std::int64_t used = 0;
  for (int i = 0; i < store->capacity; ++i) used += !is_nil(store->array + std::size_t(i) * stride, stride);
  int capacity = store->capacity;
  for (int width = 0; width < widths; ++width) {
    used += counts[width];
    if (counts[width] != 0 && (std::int64_t{stride} << width) <= used * bytes_for_each) capacity = 1 << width;
  }
  return capacity;
}

/// The same, without reading the table more often than additions to it pay for.
int capacity_for(Store* store, int stride, int index, bool nodes_are_full) {
  constexpr int least = 8, always_dense = 32;
  constexpr int longest_queue = 1 << 16;  // a queue empties the array behind it, but is still quicker there
  const bool extends_run = index == store->capacity && index > 0 && index <= longest_queue &&
                           !is_nil(store->array + std::size_t(index - 1) * stride, stride);
  if (index < always_dense || extends_run)
    return index < least ? least : 1 << std::bit_width(unsigned(index));
  ++store->misses;
  if (store->misses > 1 && !(nodes_are_full && store->misses >= store->capacity / 16)) return store->capacity;
  store->misses = 1;
  return fitting_capacity(store, stride, index);
}

bool has_index(const Store* store, int stride, int index) {
  if (index < store->capacity) return !is_nil(store->array + std::size_t(index) * stride, stride);
  return !is_nil(ferry_lua_find(store, number_tag, index, nullptr), stride);
}

}  // namespace

[[gnu::noinline]] const void* ferry_lua_find(const Store* store, Tag tag, double number, const void* object) {
  const Node* node = find_node(store, {tag, number, object});
  return node ? static_cast<const void*>(&node->value) : missing;
}

[[gnu::noinline]] void ferry_lua_grow(Arena* arena, Store* store, int stride, int capacity) {
  auto* array = static_cast<std::byte*>(allocate_nils(arena, std::size_t(capacity) * stride));
  copy_words(array, store->array, std::size_t(store->capacity) * stride);
  keep_spare(arena, store->array, store->capacity, stride);
  store->misses = 0;
  store->array = array;
  store->capacity = capacity;
  if (store->node_count != 0) rehash(arena, store, stride);
}

[[gnu::noinline]] void* ferry_lua_place(Arena* arena, Store* store, int stride, Tag tag, double number,
                                        const void* object) {
  const Slot key{tag, number, object};
  if (Node* node = find_node(store, key)) return &node->value;

  const auto nodes_are_full = [&] { return 4 * (store->node_count + 1) > 3 * store->node_capacity; };
  if (const int index = tag == number_tag ? index_below(number, first_node_position) : -1; index >= 0) {
    const int capacity =
        index < store->capacity ? store->capacity : capacity_for(store, stride, index, nodes_are_full());
    if (capacity > store->capacity) ferry_lua_grow(arena, store, stride, capacity);
    if (index < store->capacity) return store->array + std::size_t(index) * stride;
  }

  if (nodes_are_full()) rehash(arena, store, stride);
  Node* node = probe(store, key);
  node->key = key;
  ++store->node_count;
  return &node->value;
}

[[gnu::noinline]] int ferry_lua_length(Store* store, int stride) {
  int border = store->border;
  while (border > 0 && !has_index(store, stride, border)) --border;
  while (has_index(store, stride, border + 1)) ++border;
  return store->border = border;
}

int ferry_lua_array_length(const std::byte* array, int capacity, int stride) {
  int high = capacity - 1;
  if (high <= 0 || !is_nil(array + high * stride, stride)) return high < 0 ? 0 : high;
  int low = 0;
  while (high - low > 1) {
    const int middle = (low + high) / 2;
    (is_nil(array + middle * stride, stride) ? high : low) = middle;
  }
  return low;
}

[[gnu::noinline]] int ferry_lua_position(const Store* store, Tag tag, double number, const void* object) {
  if (const int index = tag == number_tag ? index_below(number, store->capacity) : -1; index >= 0) {
    return index + 1;
  }
  const Node* node = find_node(store, {tag, number, object});
  return first_node_position + (node ? node - store->nodes + 1 : store->node_capacity);
}

int ferry_lua_next_index(const std::byte* array, int capacity, int stride, int position) {
  for (; position < capacity; ++position) {
    if (!is_nil(array + std::size_t(position) * stride, stride)) return position;
  }
  return -1;
}

[[gnu::noinline]] int ferry_lua_next_node(const Store* store, int stride, int position) {
  for (int i = position < first_node_position ? 0 : position - first_node_position; i < store->node_capacity;
       ++i) {
    if (in_use(store->nodes[i], stride)) return i;
  }
  return -1;
}

}  // namespace ferry::lua
