#include "runtime/gpu/cuda/older_cards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/needs_cpu.hpp"

namespace ferry::runtime::cuda {
namespace {

constexpr int volta = 70;
constexpr int turing = 75;

/// An instruction's name and qualifiers, such as ld.acquire.sys.global.b32.
class Opcode {
 public:
  explicit Opcode(std::string_view text) : text_(std::string(text) + ".") {}

  bool is(std::string_view name) const { return text_.starts_with(fmt::format("{}.", name)); }
  bool has(std::string_view qualifier) const { return find(qualifier) != std::string::npos; }
  bool remove(std::string_view qualifier) {
    const std::size_t place = find(qualifier);
    if (place != std::string::npos) text_.erase(place, qualifier.size() + 1);
    return place != std::string::npos;
  }
  void add_first(std::string_view qualifier) { text_.insert(text_.find('.'), fmt::format(".{}", qualifier)); }
  std::string text() const { return text_.substr(0, text_.size() - 1); }

 private:
  std::size_t find(std::string_view qualifier) const { return text_.find(fmt::format(".{}.", qualifier)); }

  std::string text_;
};

class PascalRewriter {
 public:
  /// The compiler puts an instruction on a line of its own, and gives a predicate only to a branch.
  std::string rewrite(const std::string& line) {
    const std::size_t begin = std::min(line.find_first_not_of(" \t"), line.size());
    const std::size_t end = std::min(line.find_first_of(" \t;", begin), line.size());
    Opcode opcode(std::string_view(line).substr(begin, end - begin));
    const char* barrier = opcode.has("sys")   ? "membar.sys;"
                          : opcode.has("cta") ? "membar.cta;"
                                              : "membar.gl;";
    note(opcode, line);
    if (opcode.is("nanosleep")) return "";
    if (opcode.is("fence")) return barrier;
    const bool is_access = opcode.is("ld") || opcode.is("st");
    if (!is_access && !opcode.is("atom") && !opcode.is("red")) return line;

    const bool does_both = opcode.remove("acq_rel");
    const bool acquires = opcode.remove("acquire") || does_both;
    const bool releases = opcode.remove("release") || does_both;
    if (!opcode.remove("relaxed") && !acquires && !releases) return line;
    if (is_access) {
      for (const char* scope : {"cta", "gpu", "sys"}) opcode.remove(scope);
      opcode.add_first("volatile");
    }
    return fmt::format("{}\t{}{} {}", releases ? barrier : "", opcode.text(), line.substr(end),
                       acquires ? barrier : "");
  }

  /// Null if there is none.
  const char* obstacle() const {
    if (times_a_wait_) return "takes a lock or waits for another item";
    if (reads_a_guard_ && exchanges_) return "may initialise a function's static variable";
    return has_narrow_atomics_ ? "has atomic operations on 16 bits" : nullptr;
  }

 private:
  void note(const Opcode& opcode, const std::string& line) {
    times_a_wait_ |= line.find("%clock64") != std::string::npos;
    reads_a_guard_ |= opcode.is("ld") && opcode.has("acquire") && (opcode.has("b8") || opcode.has("u8"));
    exchanges_ |= opcode.is("atom") && opcode.has("exch");
    has_narrow_atomics_ |=
        (opcode.is("atom") || opcode.is("red")) && (opcode.has("b16") || opcode.has("f16"));
  }

  bool times_a_wait_ = false;  // only support/device/waiting.cc reads the clock
  bool reads_a_guard_ = false;
  bool exchanges_ = false;
  bool has_narrow_atomics_ = false;
};

}  // namespace

std::string ptx_for_card(std::string ptx, int capability, const std::string& line) {
  constexpr std::string_view target = ".target sm_75";
  const std::size_t place = ptx.find(target);
  if (capability >= turing || place == std::string::npos) return ptx;
  ptx.replace(place, target.size(),
              fmt::format(".target sm_{}", capability >= volta ? volta : oldest_capability));
  if (capability >= volta) return ptx;

  PascalRewriter rewriter;
  std::istringstream lines(ptx);
  std::string rewritten;
  for (std::string one; std::getline(lines, one);) rewritten += rewriter.rewrite(one) + "\n";
  if (const char* obstacle = rewriter.obstacle()) {
    throw NeedsCpu(Cause::code,
                   fmt::format("{}{}this loop {}, which a GPU of sm_{} cannot do; run it on the CPU, or "
                               "on a GPU of sm_70 or later",
                               line, line.empty() ? "" : ": ", obstacle, capability));
  }
  return rewritten;
}

}  // namespace ferry::runtime::cuda
