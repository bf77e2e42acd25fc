#include "vectoriser/random_function.hpp"

#include <fmt/ranges.h>

#include <cstdlib>
#include <random>
#include <vector>

namespace ferry::test {
namespace {

// Variables named u* are assigned only from each other, so they stay uniform until control flow makes them
// vary. Every random choice is made in a braced list or a statement, where the order is defined.
class Writer {
 public:
  explicit Writer(unsigned seed) : random_(seed) {}

  std::string function(const std::string& name) {
    const std::string helper =
        join({"static unsigned ", name, "_recur(unsigned n) { return n < 2 ? n : ", name,
              "_recur(n / 3) * 3 ^ ", name, "_recur(n / 16); }\n"});
    recursive_helper_ = name + "_recur";
    return join({helper, "ITEM(", name, R"() {
  unsigned u0 = c->parameter, u1 = c->count, u2 = 3, v0 = c->key[i], v1 = i, v2 = v0 * 2654435761u >> 7, fuel = 0;
  unsigned long w = c->key[i] * 0x9e3779b97f4a7c15ul;
  double d0 = c->x[i], d1 = 0.25;
  float f = d0;
  unsigned a[8] = {1, 2, v0}, b[8] = {0}, *p = a;
  unsigned char bytes[16] = {0};
  double r[8] = {d0};
  struct { double d; unsigned n; } s[4] = {0};
)",
                 block(0, 4 + below(4)), "l0:;\n", block(1, 2), "l1:;\n", block(1, 2), R"(l2:
  for (int k = 0; k < 8; ++k) w = w * 31 + a[k] + 3 * b[k] + bytes[2 * k] + bytes[2 * k + 1] + s[k / 2].n, d1 += r[k] + s[k / 2].d;
  c->out[i] = (u0 * 3 + u1) * 5 + u2;
  c->out[c->count + i] = (w >> 32) + (unsigned)w + (v0 * 3 + v1) * 5 + v2;
  c->out[2 * c->count + i] = d0 + d1 + f;
}
)"});
  }

 private:
  static std::string join(std::initializer_list<std::string> parts) {
    return fmt::format("{}", fmt::join(parts, ""));
  }
  unsigned below(unsigned limit) { return random_() % limit; }
  std::string number(unsigned limit) { return std::to_string(below(limit)); }
  std::string one_of(std::initializer_list<const char*> options) {
    return options.begin()[below(options.size())];
  }

  std::string integer(bool is_uniform, int depth = 2) {
    const auto part = [&] { return integer(is_uniform || below(4) == 0, depth - 1); };
    if (depth == 0 || below(4) == 0) {
      if (below(5) == 0) return number(20) + "u";
      if (!counters_.empty() && below(3) == 0) return counters_[below(counters_.size())];
      return (is_uniform ? "u" : "v") + number(3);
    }
    switch (below(is_uniform ? 8 : 16)) {
      case 0: return join({"(", part(), one_of({" / ", " % "}), "(", part(), " % 9 + 1))"});
      case 1: return join({"(", part(), one_of({" >> ", " << "}), "(", part(), " & 7))"});
      case 2: return join({"(", condition(is_uniform, depth - 1), " ? ", part(), " : ", part(), ")"});
      case 3: return join({"(unsigned)c->key[", part(), " % c->count]"});
      case 8:
      case 9: return element();
      case 10: return join({"(unsigned)(int)fmin(fabs(", real(depth - 1), "), 1e6)"});
      case 11:
        return join({"(unsigned)((int)", part(), one_of({" / ", " % "}), "(int)(", part(), " % 50 + 1))"});
      case 12: return join({"(unsigned)(w", one_of({" / ", " % ", " * "}), "(", part(), " + 1ul))"});
      case 13:
        return join(
            {"(unsigned)c->key[",
             one_of({"(unsigned)i", "(unsigned char)i", "(int)i / 2", "i % 130", "(i + u0) % c->count"}),
             "]"});
      case 14:
        return below(4) == 0 ? join({recursive_helper_, "(", part(), " % 64)"})
                             : join({"(unsigned)(short)", part()});
      default: return join({"(", part(), one_of({" + ", " - ", " * ", " ^ ", " & ", " | "}), part(), ")"});
    }
  }

  std::string index(const char* mask) { return join({"[", integer(below(2) == 0, 1), mask, "]"}); }

  std::string element() {
    switch (below(6)) {
      case 0: return join({"(bytes", index(" & 15"), " + 0u)"});
      case 1: return join({"s", index(" & 3"), ".n"});
      default: return join({one_of({"a", "b", "p"}), index(" & 7")});
    }
  }

  std::string real(int depth = 2) {
    if (depth == 0 || below(4) == 0) return one_of({"d0", "d1", "f", "0.5", "1.75"});
    switch (below(8)) {
      case 0: return join({"(double)(", integer(false, depth - 1), " % 100)"});
      case 1: return join({"r", index(" & 7")});
      case 2: return join({one_of({"sqrt", "floor"}), "(fabs(", real(depth - 1), "))"});
      case 3: return join({"(", real(depth - 1), " / (1 + fabs(", real(depth - 1), ")))"});
      case 4: return join({one_of({"fmin(", "fmax("}), real(depth - 1), ", ", real(depth - 1), ")"});
      default: return join({"(", real(depth - 1), one_of({" + ", " - ", " * "}), real(depth - 1), ")"});
    }
  }

  std::string condition(bool is_uniform, int depth = 2) {
    if (depth > 0 && below(5) == 0) {
      return join({"(", condition(is_uniform, depth - 1), one_of({" && ", " || "}),
                   condition(is_uniform || below(2) == 0, depth - 1), ")"});
    }
    if (!is_uniform && below(4) == 0) return join({"(", real(depth), " < ", real(depth), ")"});
    return join({"(", integer(is_uniform, depth), " % ", one_of({"2", "3", "5", "37"}),
                 one_of({" == 0", " != 1", " < 2"}), ")"});
  }

  std::string any_condition() { return condition(below(2) == 0); }

  std::string assignment() {
    switch (below(12)) {
      case 0:
      case 1: return join({"u", number(3), one_of({" = ", " += "}), integer(true), ";\n"});
      case 2: return join({one_of({"d0", "d1", "f"}), " = ", real(), ";\n"});
      case 3: return join({one_of({"a", "b", "p"}), index(" & 7"), " += ", integer(below(4) == 0), ";\n"});
      case 4: return join({"r", index(" & 7"), " = ", real(), ";\n"});
      case 5: return join({"w = w * 5 + ", integer(false), ";\n"});
      case 6: return join({"bytes", index(" & 15"), " = ", integer(false), ";\n"});
      case 7: return join({"s", index(" & 3"), one_of({".n", ".d"}), " = ", integer(false), ";\n"});
      case 8:
        return one_of({"p = p == a ? b : a;\n", "memcpy(a, b, sizeof a);\n", "memmove(a + 1, a, 24);\n",
                       "memset(b, v0, 4 * (v1 & 7));\n", "c->out[3 * c->count + i] += v0;\n",
                       "if (v2 == 0xdeadbeef) abort();\n"});
      default: return join({"v", number(3), one_of({" = ", " += ", " ^= "}), integer(false), ";\n"});
    }
  }

  std::string loop(int depth) {
    const std::string counter = "k" + std::to_string(counters_.size());
    const std::string header =
        join({"for (unsigned ", counter, " = ", below(4) == 0 ? "v0 % 2" : "0",
              ", n = ", integer(below(2) == 0), " % 6; ", counter, " < n; ++", counter, ")"});
    counters_.push_back(counter);
    const std::string body = block(depth + 1, 1 + below(3));
    counters_.pop_back();
    return header + body;
  }

  std::string jump() {
    if (!counters_.empty() && below(3) != 0) return one_of({"break;\n", "continue;\n"});
    // A jump may lead backwards, so each uses fuel.
    return below(5) == 0 ? "{ c->out[i] = v0 + u0; return; }\n"
                         : join({"if (fuel++ < 3) goto l", number(3), ";\n"});
  }

  std::string statement(int depth) {
    const auto inner = [&] { return block(depth + 1, 1 + below(2)); };
    switch (below(depth < 3 ? 12 : 6)) {
      case 0: return join({"if ", any_condition(), " { ", assignment(), jump(), "}\n"});
      case 6: return join({"if ", any_condition(), inner()});
      case 7:
      case 8: return join({"if ", any_condition(), inner(), "else", inner()});
      case 9:
        return join({"switch (", integer(below(2) == 0), " % 5) {\ncase 0:", inner(), "case 1:", inner(),
                     "break;\ncase 3:", inner(), "break;\ndefault:", assignment(), "}\n"});
      case 10:
      case 11: return loop(depth);
      default: return assignment();
    }
  }

  std::string block(int depth, unsigned statements) {
    std::string text = " {\n";
    for (unsigned made = 0; made < statements; ++made) text += statement(depth);
    return text + "}\n";
  }

  std::mt19937 random_;
  std::vector<std::string> counters_;
  std::string recursive_helper_;
};

}  // namespace

unsigned count_random_functions() {
  const char* given = std::getenv("FERRY_RANDOM_FUNCTIONS");
  return given != nullptr ? std::stoul(given) : 32;
}

std::string random_function(const std::string& name, unsigned seed) { return Writer(seed).function(name); }

}  // namespace ferry::test
