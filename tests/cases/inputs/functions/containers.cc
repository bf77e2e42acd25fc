#include <list>
#include <set>
#include <string>
#include <unordered_map>

#include "digest.h"

// Built by the host's libstdc++ and searched on the device.
static const std::unordered_map<std::string, int> by_name = [] {
  std::unordered_map<std::string, int> table;
  for (int i = 0; i < 40; ++i) table[std::string(i, 'a' + i % 26)] = i;
  return table;
}();

/// The black nodes on every path down, or a large number if they differ or two red nodes meet.
static int black_height(const std::_Rb_tree_node_base* node) {
  if (!node) return 0;
  const bool red = node->_M_color == std::_S_red;
  const int left = black_height(node->_M_left);
  const bool sound = left == black_height(node->_M_right) && !(red && node->_M_parent->_M_color == std::_S_red);
  return sound ? left + !red : 1000;
}

static void trees(Digest* digest, Digest* stream) {
  std::multiset<int> values;
  for (int step = 0; step < 300; ++step) {
    const auto at = values.lower_bound(draw(stream) % 40);
    if (at != values.end() && draw(stream) % 300 < step * 1.5) values.erase(at);
    else values.insert(draw(stream) % 40);
    note(digest, black_height(values.end()._M_node->_M_parent) < 1000);
    if (values.size() > 3 && step % 16 != 0) continue;
    for (int value : values) note(digest, value);
    for (auto back = values.rbegin(); back != values.rend(); ++back) note(digest, *back);
  }
}

static void lists(Digest* digest, Digest* stream) {
  std::list<int> one, other, none;
  for (int i = 0; i < 20; ++i) (i % 3 ? one : other).push_front(draw(stream) % 10);
  one.sort();
  other.reverse();
  one.splice(std::next(one.begin(), 3), other, other.begin(), std::prev(other.end()));
  one.unique();
  one.swap(other);
  none.swap(other);
  other.swap(other);
  for (const auto* list : {&one, &other, &none}) {
    for (int value : *list) note(digest, value);
    for (auto back = list->rbegin(); back != list->rend(); ++back) note(digest, *back);
  }
}

static void hashes(Digest* digest, Digest* stream, double x) {
  std::unordered_map<double, int> table;
  table.max_load_factor(0.3 + x / 2);
  if (x > 3) table.reserve(x * 2);
  for (int i = 0; i < 150; ++i) {
    ++table[draw(stream) % 200 / 8.0];
    note(digest, table.bucket_count());
  }
  for (const auto& [key, count] : table) note(digest, 8 * key + 1000 * count);
  for (int i = 0; i < 40; ++i) note(digest, by_name.at(std::string(i, 'a' + i % 26)));
}

static void strings(Digest* digest, double x) {
  std::string text = std::to_string(x) + " metres, " + std::to_string(int(x * 8));
  text.insert(2, text, 1, 9).replace(0, 1, 5, '3').erase(text.find_last_of(",")).resize(40, '.');
  note_text(digest, (text + text.substr(text.rfind('m'))).c_str());
  note(digest, text.compare("333") > 0);
}

double f(double x) {
  Digest digest{}, stream{static_cast<uint64_t>(x * 1000)};
  trees(&digest, &stream);
  lists(&digest, &stream);
  hashes(&digest, &stream, x);
  strings(&digest, x);
  return result(&digest);
}
