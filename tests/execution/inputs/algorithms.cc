// Every standard algorithm that takes a policy, against its sequential form. The argument names a group.
#include <algorithm>
#include <memory>
#include <numeric>

#include "compare.hpp"

/// Only the key is compared, so the tag shows which of some equal elements went where.
struct Item {
  int key, tag;
  bool operator<(const Item& other) const { return key < other.key; }
  bool operator==(const Item& other) const { return key == other.key; }
};

using Items = std::vector<Item>;

struct Data {
  explicit Data(int size) : n(size), out(2 * size + 8, Item{-1, -1}), numbers(size), sums(size) {
    // Some runs of equal keys are longer than a piece of a merge, and some keys are in one range only.
    const auto key_of = [size](unsigned seed) { return int(seed % 4 == 0 ? seed / 4 % 3 * 7 : seed % (size / 2 + 2)); };
    for (int k = 0; k < size; ++k) a.push_back({key_of(scramble(k)), k});
    for (int k = 0; k < size * 2 / 3; ++k) b.push_back({key_of(scramble(k + size) / 3 * 2), -k});
    for (int k = 0; k < size; ++k) numbers[k] = scramble(k) % 2001 - 1000;
    twin = a;
    if (size > 2) twin[size - 2].key += 1;
  }

  long digest() const {
    unsigned long sum = 0;
    for (const Items* items : {&a, &b, &twin, &out})
      for (const Item& item : *items) sum = (sum * 31 + item.key) * 31 + item.tag;
    for (long number : sums) sum = sum * 31 + number;
    return sum;
  }

  Items::iterator at(int tenths) { return a.begin() + n * tenths / 10; }
  Item key(int tenths) { return n == 0 ? Item{} : *at(tenths); }
  long in_a(Items::iterator place) { return place - a.begin(); }
  long in_out(Items::iterator place) { return place - out.begin(); }
  long in_sums(std::vector<long>::iterator place) { return place - sums.begin(); }
  /// What is after the place is unspecified.
  long cut_a(Items::iterator place) { return a.erase(place, a.end()), a.size(); }
  void sort() { std::stable_sort(ALL(a)), std::stable_sort(ALL(b)); }
  long forget_tags() {
    for (Items* items : {&a, &out})
      for (Item& item : *items) item.tag = 0;
    return 0;
  }

  int n;
  Items a, b, twin, out;
  std::vector<int> numbers;
  std::vector<long> sums;
};

#define CHECK(...) SAME(Data, __VA_ARGS__)

const auto is_odd = [](const Item& item) { return item.key % 2 == 1; };
const auto is_late = [](const Item& item) { return item.tag > 19000 || item.tag == 128; };
const auto grow = [](Item& item) { item.key += item.tag; };
const auto seven = [] { return Item{7, 8}; };

void elementwise() {
  CHECK(std::for_each(policy..., ALL(d.a), grow), 0);
  CHECK(d.in_a(std::for_each_n(policy..., d.a.begin(), d.n / 2, grow)));
  CHECK(d.in_out(std::transform(policy..., ALL(d.a), d.out.begin(), [](Item x) { return Item{x.tag, x.key}; })));
  CHECK(d.in_a(std::transform(policy..., ALL(d.b), d.a.begin(), d.a.begin(),
                              [](Item x, Item y) { return Item{x.key - y.key, y.tag}; })));
  CHECK(d.in_sums(std::adjacent_difference(policy..., ALL(d.numbers), d.sums.begin())));
  CHECK(d.in_out(std::copy(policy..., ALL(d.a), d.out.begin() + 3)));
  CHECK(d.in_out(std::copy_n(policy..., d.a.begin(), d.n - 1, d.out.begin())));
  CHECK(d.in_out(std::move(policy..., ALL(d.a), d.out.begin())));
  CHECK(d.in_a(std::swap_ranges(policy..., ALL(d.b), d.a.begin())));
  CHECK(std::reverse(policy..., ALL(d.a)), 0);
  CHECK(d.in_out(std::reverse_copy(policy..., ALL(d.a), d.out.begin())));
  CHECK(d.in_out(std::rotate_copy(policy..., d.at(0), d.at(3), d.at(10), d.out.begin())));
  CHECK(std::fill(policy..., ALL(d.out), d.out[2]), 0);
  CHECK(d.in_a(std::fill_n(policy..., d.a.begin(), d.n - 2, seven())));
  CHECK(std::generate(policy..., ALL(d.a), seven), 0);
  CHECK(d.in_a(std::generate_n(policy..., d.a.begin(), d.n / 3, seven)));
  CHECK(std::replace(policy..., ALL(d.a), seven(), d.key(5)), 0);
  CHECK(std::replace_if(policy..., ALL(d.a), is_odd, seven()), 0);
  CHECK(d.in_out(std::replace_copy(policy..., ALL(d.a), d.out.begin(), seven(), d.key(5))));
  CHECK(d.in_out(std::replace_copy_if(policy..., ALL(d.a), d.out.begin(), is_odd, seven())));
}

struct Marked {
  ~Marked() { *witness += 100; }
  long* witness = nullptr;
};

struct Preset {
  long value = 5;
};

void lifetimes() {
  CHECK(d.in_out(std::uninitialized_copy(policy..., ALL(d.a), d.out.begin())));
  CHECK(d.in_out(std::uninitialized_copy_n(policy..., d.a.begin(), d.n / 2, d.out.begin())));
  CHECK(d.in_out(std::uninitialized_move(policy..., ALL(d.a), d.out.begin())));
  CHECK(d.in_a(std::uninitialized_move_n(policy..., d.a.begin(), d.n / 2, d.out.begin()).first));
  CHECK(std::uninitialized_fill(policy..., ALL(d.a), seven()), 0);
  CHECK(d.in_a(std::uninitialized_fill_n(policy..., d.a.begin(), d.n / 2, seven())));
  CHECK(std::uninitialized_value_construct(policy..., ALL(d.a)), 0);
  CHECK(d.in_a(std::uninitialized_value_construct_n(policy..., d.a.begin(), d.n / 2)));
  CHECK([&] {
    std::vector<Preset> presets(d.n, Preset{1});
    Preset* rest = std::uninitialized_default_construct_n(policy..., presets.data(), d.n / 2);
    std::uninitialized_default_construct(policy..., rest + (d.n > 0), presets.data() + d.n);
    for (int k = 0; k < d.n; ++k) d.sums[k] = presets[k].value;
    return 0;
  }());
  CHECK([&] {
    Marked* marked = std::allocator<Marked>().allocate(d.n);
    for (int k = 0; k < d.n; ++k) new (marked + k) Marked{&d.sums[k]};
    std::destroy(policy..., std::destroy_n(policy..., marked, d.n / 2), marked + d.n);
    std::allocator<Marked>().deallocate(marked, d.n);
    return 0;
  }());
}

void searches() {
  CHECK(std::any_of(policy..., ALL(d.a), is_late) + 2 * std::none_of(policy..., ALL(d.b), is_late));
  CHECK(std::all_of(policy..., ALL(d.a), is_odd));
  CHECK(std::count(policy..., ALL(d.a), seven()));
  CHECK(std::count_if(policy..., ALL(d.a), is_odd));
  CHECK(d.in_a(std::find(policy..., ALL(d.a), d.key(9))));
  CHECK(d.in_a(std::find_if(policy..., d.at(1), d.at(10), is_late)));
  CHECK(d.in_a(std::find_if_not(policy..., ALL(d.a), is_odd)));
  CHECK(d.in_a(std::find_first_of(policy..., ALL(d.a), d.at(9), d.at(9) + (d.n > 16) * 2)));
  CHECK(d.in_a(std::search(policy..., ALL(d.a), d.at(9), d.at(10))));
  CHECK(d.in_a(std::search(policy..., ALL(d.a), ALL(d.twin))));
  CHECK(d.in_a(std::find_end(policy..., ALL(d.a), d.at(0), d.at(0) + (d.n > 1) * 2)));
  CHECK(d.in_a(std::search_n(policy..., ALL(d.a), d.n % 4, seven())));
  CHECK(d.in_a(std::adjacent_find(policy..., ALL(d.a))));
  CHECK(d.in_a(std::mismatch(policy..., ALL(d.a), d.twin.begin()).first));
  CHECK(std::mismatch(policy..., ALL(d.a), d.at(0), d.at(9)).second - d.a.begin());
  CHECK(std::equal(policy..., ALL(d.a), d.twin.begin()));
  CHECK(std::equal(policy..., ALL(d.a), d.at(0), d.at(9)) + 2 * std::equal(policy..., ALL(d.a), ALL(d.a)));
  CHECK(std::lexicographical_compare(policy..., ALL(d.a), ALL(d.twin)) +
        2 * std::lexicographical_compare(policy..., ALL(d.twin), ALL(d.a)) +
        4 * std::lexicographical_compare(policy..., d.at(0), d.at(5), ALL(d.a)));
  CHECK(std::stable_partition(d.at(0), d.at(d.n % 2 + 9), is_odd), std::is_partitioned(policy..., ALL(d.a), is_odd));
  CHECK(std::sort(d.at(0), d.at(9)), d.in_a(std::is_sorted_until(policy..., ALL(d.a))));
  CHECK(std::sort(d.at(0), d.at(d.n % 2 + 9)), std::is_sorted(policy..., ALL(d.a)));
  CHECK(std::make_heap(d.at(0), d.at(9)), d.in_a(std::is_heap_until(policy..., ALL(d.a))));
  CHECK(std::make_heap(d.at(0), d.at(d.n % 2 + 9)), std::is_heap(policy..., ALL(d.a)));
}

/// No Item converts to a long.
struct AddKeys {
  static long of(long sum) { return sum; }
  static long of(const Item& item) { return item.key; }
  template <class Left, class Right>
  long operator()(const Left& left, const Right& right) const { return of(left) + of(right); }
};

const auto tag_of = [](const Item& item) { return item.tag; };
/// It is associative, but does not commute.
const auto last_odd = [](long left, long right) { return right % 2 != 0 ? right : left; };

void reductions() {
  CHECK(std::reduce(policy..., ALL(d.numbers)));
  CHECK(std::reduce(policy..., ALL(d.numbers), 1L << 40));
  CHECK(std::reduce(policy..., ALL(d.numbers), -900, [](int x, int y) { return std::max(x, y); }));
  CHECK(std::reduce(policy..., ALL(d.a), 5L, AddKeys()));
  CHECK(4 * std::transform_reduce(policy..., ALL(d.numbers), d.numbers.rbegin(), 0.25));
  CHECK(std::transform_reduce(policy..., ALL(d.a), 3, std::bit_xor<>(), tag_of));
  CHECK(d.in_a(std::min_element(policy..., ALL(d.a))));
  CHECK(d.in_a(std::max_element(policy..., d.at(0), d.at(10))));
  CHECK([&] {
    const auto [least, most] = std::minmax_element(policy..., ALL(d.a));
    return d.in_a(least) * d.n + d.in_a(most);
  }());
  CHECK(d.in_sums(std::inclusive_scan(policy..., ALL(d.numbers), d.sums.begin())));
  CHECK(d.in_sums(std::inclusive_scan(policy..., ALL(d.numbers), d.sums.begin(), last_odd, 8L)));
  CHECK(d.sums.assign(ALL(d.numbers)), d.in_sums(std::exclusive_scan(policy..., ALL(d.sums), d.sums.begin(), 9L)));
  CHECK(d.in_sums(std::transform_inclusive_scan(policy..., ALL(d.a), d.sums.begin(), std::plus<>(), tag_of)));
  CHECK(d.in_sums(std::transform_exclusive_scan(policy..., ALL(d.a), d.sums.begin(), 8L, last_odd, tag_of)));
}

void filters() {
  CHECK(d.in_out(std::copy_if(policy..., ALL(d.a), d.out.begin(), [&](const Item& x) { return (&x - d.a.data()) % 3; })));
  CHECK(d.in_out(std::remove_copy(policy..., ALL(d.a), d.out.begin(), seven())));
  CHECK(d.in_out(std::remove_copy_if(policy..., d.a.rbegin(), d.a.rend(), d.out.begin(), is_odd)));
  CHECK(d.cut_a(std::remove(policy..., ALL(d.a), d.key(0))));
  CHECK(d.cut_a(std::remove_if(policy..., ALL(d.a), is_odd)));
  CHECK(d.sort(), d.cut_a(std::unique(policy..., ALL(d.a))));
  CHECK(d.in_out(std::unique_copy(policy..., ALL(d.a), d.out.begin())));
  CHECK(d.in_a(std::stable_partition(policy..., ALL(d.a), is_odd)));
  CHECK([&] {
    const auto border = std::partition(policy..., ALL(d.a), is_odd);
    const auto by_tag = [](Item x, Item y) { return x.tag < y.tag; };
    std::sort(d.a.begin(), border, by_tag), std::sort(border, d.a.end(), by_tag);
    return d.in_a(border);
  }());
  CHECK(d.in_out(std::partition_copy(policy..., ALL(d.a), d.twin.begin(), d.out.begin(), is_odd).second));
  CHECK(d.in_a(std::rotate(policy..., d.at(0), d.at(4), d.at(10))));
#if __cplusplus > 201703L
  CHECK(d.cut_a(std::shift_left(policy..., ALL(d.a), 2)));
  CHECK(d.a.erase(d.a.begin(), std::shift_right(policy..., ALL(d.a), 2)), 0);
#endif
}

void sorted() {
  CHECK(std::stable_sort(policy..., ALL(d.a)), 0);
  CHECK(std::sort(policy..., ALL(d.a)), d.forget_tags());
  CHECK(std::partial_sort(policy..., d.at(0), d.at(6), d.at(10)), d.cut_a(d.at(6)), d.forget_tags());
  CHECK(std::nth_element(policy..., d.at(0), d.at(3), d.at(10)), d.b = {d.key(3)}, d.b[0].tag = 0, d.cut_a(d.at(0)));
  CHECK(d.n = d.in_out(std::partial_sort_copy(policy..., ALL(d.a), d.out.begin(), d.out.begin() + d.n / 2 + 1)),
        d.forget_tags() + d.n);
  CHECK(d.sort(), d.in_out(std::merge(policy..., ALL(d.a), ALL(d.b), d.out.begin())));
  CHECK(std::sort(d.at(0), d.at(4)), std::sort(d.at(4), d.at(10)),
        std::inplace_merge(policy..., d.at(0), d.at(4), d.at(10)), 0);
  CHECK(d.sort(), std::includes(policy..., ALL(d.a), ALL(d.b)) + 2 * std::includes(policy..., ALL(d.a), d.at(2), d.at(8)));
  CHECK(d.sort(), d.in_out(std::set_union(policy..., ALL(d.a), ALL(d.b), d.out.begin())));
  CHECK(d.sort(), d.in_out(std::set_intersection(policy..., ALL(d.a), ALL(d.b), d.out.begin())));
  CHECK(d.sort(), d.in_out(std::set_difference(policy..., ALL(d.b), ALL(d.a), d.out.begin())));
  CHECK(d.sort(), d.in_out(std::set_symmetric_difference(policy..., ALL(d.a), ALL(d.b), d.out.begin())));
}

int main(int, char** arguments) {
  wanted_group = arguments[1];
  if (is_group("elementwise")) elementwise();
  if (is_group("lifetimes")) lifetimes();
  if (is_group("searches")) searches();
  if (is_group("reductions")) reductions();
  if (is_group("filters")) filters();
  if (is_group("sorted")) sorted();
  return finish();
}
