#include <fmt/format.h>

#include <random>

#include "vectoriser/random_function.hpp"

namespace ferry::test {
namespace {

// A letter names a type, its variables and its arrays: d, f, w or n. Every random choice is made in a braced
// list or a statement, where the order is defined.
class MemoryWriter {
 public:
  explicit MemoryWriter(unsigned seed) : random_(seed) {}

  std::string function(const std::string& name) {
    favourite_ = "dfwn"[below(4)];
    const std::string body = block(0, 1 + below(4));
    return fmt::format(R"(ITEM({0}) {{
  struct places* m = (struct places*)c->out;
  double d0 = -1, d1 = c->x[i], *pd = &m->d[0][i];
  float f0 = -2, f1 = d1, *pf = &m->f[0][i];
  unsigned long w0 = 3, w1 = c->key[i], *pw = &m->w[0][i];
  unsigned n0 = 4, n1 = w1, *pn = &m->n[0][i];
  struct pair s = {{d1, n1, 5}};
  {1}
  m->{2}[1][i] += {2}0;
  m->pairs[1][i].d += d0 + f0 + s.d + s.f + (w0 + n0 + s.n) % 1000;
}}
)",
                       name, body, favourite_);
  }

 private:
  using Text = std::string;

  static Text join(std::initializer_list<Text> parts) {
    Text text;
    for (const Text& part : parts) text += part;
    return text;
  }
  unsigned below(unsigned limit) { return random_() % limit; }
  Text one_of(std::initializer_list<Text> options) { return options.begin()[below(options.size())]; }
  Text any_type() { return {below(4) != 0 ? favourite_ : "dfwn"[below(4)]}; }

  /// Few, so that an item meets the same one again.
  Text place(const Text& type) {
    if (below(2) == 0) return join({"m->", type, "[", one_of({"0", "0", "1"}), "][i]"});
    if (below(3) == 0) return "(*p" + type + ")";
    if (type == "d") return one_of({"m->alias_d[i]", "m->shuffled_d[m->order[i]]", "m->pairs[0][i].d"});
    if (type == "f") return one_of({"m->pairs[0][i].f", "m->f[c->parameter & 1][i]"});
    if (type == "w") return "m->w[n1 & 1][i]";
    return one_of({"m->alias_n[i]", "m->shuffled_n[m->order[i]]", "m->pairs[0][i].n", "m->rows[i][n0 & 3]",
                   "m->rows[i][1]"});
  }

  Text value(const Text& type) {
    switch (below(5)) {
      case 0: return place(type);
      case 1: return join({"(", place(type), one_of({" + ", " - "}), type, one_of({"0", "1"}), ")"});
      case 2: return std::to_string(below(9));
      default: return type + one_of({"0", "1", "1"});
    }
  }

  Text condition() {
    const Text type = any_type();
    switch (below(6)) {
      case 0: return join({"(", place(type), " < ", value(type), ")"});
      case 1: return one_of({"(c->parameter > 3)", "(c->parameter > 9)", "(i < 70)", "(i % 3)"});
      case 2: return one_of({"(m->b[i] & 1)", "(n0 & 2)", "(m->h[i] > 200)"});
      default: return one_of({"(c->x[i] > 1)", "(c->key[i] % 3 == 0)", "(c->key[i] < 500)"});
    }
  }

  Text action() {
    const Text type = any_type();
    const Text target = place(type);
    switch (below(12)) {
      case 0:
      case 1: return join({type, "0 = ", target, "; ", target, " = ", value(type), ";\n"});
      case 2: return join({type, "0 = exchange_", type, "(&", target, ", ", value(type), ");\n"});
      case 3: return join({"swap_", type, "(&", target, ", &", place(type), ");\n"});
      case 4: return join({type, "0 = deep_", type, "(&", target, ", ", value(type), ", n1 & 1);\n"});
      case 5: return join({"p", type, " = &", target, ";\n"});
      case 6:
        return one_of({"s = m->pairs[0][i];\n", "m->pairs[0][i] = s;\n",
                       "{ struct pair t = m->pairs[0][i]; m->pairs[0][i] = s; s = t; }\n",
                       "memmove(&m->rows[i][1], &m->rows[i][0], 12);\n"});
      case 7:
        return one_of({"n0 = m->b[i]; m->b[i] = n1;\n", "n0 = m->h[i]; m->h[i] = n1;\n",
                       "n0 += ((unsigned char*)pn)[1]++;\n"});
      case 8:
      case 9: return join({type, one_of({"0 = ", "0 += ", "1 = "}), target, ";\n"});
      default: return join({target, one_of({" = ", " += "}), value(type), ";\n"});
    }
  }

  Text statement(int depth) {
    const auto inner = [&] { return block(depth + 1, 1 + below(2)); };
    switch (depth == 0 ? below(8) : depth == 1 ? below(20) : 7) {
      case 0:
      case 1:
      case 2: return join({"if ", condition(), inner()});
      case 3: return join({"if ", condition(), inner(), "else", inner()});
      case 4:
        return join(
            {"for (long k = ", one_of({"c->key[i] % 4", "c->parameter - 4"}), "; k > 0; --k)", inner()});
      case 5: return join({"if ", condition(), "{", action(), "return; }\n"});
      default: return action();
    }
  }

  Text block(int depth, unsigned statements) {
    Text text = " {\n";
    for (unsigned made = 0; made < statements; ++made) text += statement(depth);
    return text + "}\n";
  }

  std::mt19937 random_;
  char favourite_ = 'd';
};

}  // namespace

std::string random_memory_function(const std::string& name, unsigned seed) {
  return MemoryWriter(seed).function(name);
}

}  // namespace ferry::test
