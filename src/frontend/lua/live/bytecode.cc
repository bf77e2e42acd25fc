#include "frontend/lua/live/bytecode.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ferry/error.hpp"

namespace ferry::lua {
namespace {

constexpr unsigned stripped_flag = 2, two_slot_frames_flag = 8;
constexpr unsigned variadic_flag = 2;
constexpr unsigned local_capture = 0x8000, immutable_capture = 0x4000;

class Reader {
 public:
  explicit Reader(std::string_view dump) : rest_(dump) {}

  std::unique_ptr<Prototype> read() {
    if (bytes(4) != "\x1bLJ\x02") unsupported();
    const unsigned flags = variable();
    if (!(flags & two_slot_frames_flag)) unsupported();
    stripped_ = flags & stripped_flag;
    if (!stripped_) chunk_ = bytes(variable());
    while (variable() != 0) finished_.push_back(prototype());
    return child();
  }

 private:
  [[noreturn]] static void unsupported() {
    throw Error(Cause::environment, "this LuaJIT's bytecode is not that of LuaJIT 2.1 for x86-64");
  }

  std::string_view bytes(std::size_t count) {
    if (count > rest_.size()) unsupported();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  unsigned fixed(int size) {
    unsigned value = 0;
    for (int i = 0; i < size; ++i) value |= unsigned{static_cast<unsigned char>(bytes(1)[0])} << 8 * i;
    return value;
  }

  std::uint64_t variable() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = fixed(1);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    unsupported();
  }

  /// Of things that each take at least a byte of what is left.
  std::size_t count() {
    const std::uint64_t things = variable();
    if (things > rest_.size()) unsupported();
    return things;
  }

  std::uint64_t two_halves() {
    const std::uint64_t low = variable();
    return low | variable() << 32;
  }

  std::string name() {
    std::string text(bytes(rest_.find('\0')));
    bytes(1);
    return text;
  }

  std::unique_ptr<Prototype> child() {
    if (finished_.empty()) unsupported();
    auto last = std::move(finished_.back());
    finished_.pop_back();
    return last;
  }

  Literal literal() {
    switch (const unsigned kind = variable()) {
      case 0: return {};
      case 1: return false;
      case 2: return true;
      case 3: return static_cast<double>(static_cast<std::int32_t>(variable()));
      case 4: return std::bit_cast<double>(two_halves());
      default: return std::string(bytes(kind - 5));
    }
  }

  TableTemplate table() {
    const unsigned array_size = variable();
    const unsigned hash_size = variable();
    TableTemplate entries;
    for (unsigned i = 0; i < array_size + hash_size; ++i) {
      Literal key = i < array_size ? Literal(static_cast<double>(i)) : literal();
      Literal value = literal();
      if (const auto* number = std::get_if<double>(&key); number && std::isnan(*number)) unsupported();
      if (value != Literal()) entries.emplace_back(std::move(key), std::move(value));
    }
    std::ranges::sort(entries, {},
                      &TableTemplate::value_type::first);  // the dump's order changes from run to run
    return entries;
  }

  Prototype::Constant constant() {
    switch (const unsigned kind = variable()) {
      case 0: return child();
      case 1: return table();
      case 2:
      case 3: return IntegerLiteral{two_halves(), kind == 3};
      case 4: two_halves(), two_halves(); return ComplexLiteral{};
      default: return std::string(bytes(kind - 5));
    }
  }

  double number() {
    const std::uint64_t first = variable();
    if (!(first & 1)) return static_cast<std::int32_t>(first >> 1);
    return std::bit_cast<double>(first >> 1 | variable() << 32);
  }

  void debug_information(Prototype& result, unsigned line_count) {
    const int width = line_count < 0x100 ? 1 : line_count < 0x10000 ? 2 : 4;
    for (Instruction& instruction : result.code) instruction.line = result.line + fixed(width);
    for (Capture& capture : result.captures) capture.name = name();
    constexpr unsigned char last_hidden_name = 6;
    // The dump counts a function's header as an instruction.
    for (std::int64_t first = -1; !rest_.empty() && rest_.front() != '\0';) {
      const bool is_hidden = static_cast<unsigned char>(rest_.front()) <= last_hidden_name;
      if (is_hidden) bytes(1);
      std::string text = is_hidden ? "" : name();
      first += static_cast<std::uint32_t>(variable());
      result.locals.push_back({std::move(text), first, first + static_cast<std::uint32_t>(variable())});
    }
    if (result.locals.size() < result.parameters.size()) unsupported();
    for (std::size_t i = 0; i < result.parameters.size(); ++i) result.parameters[i] = result.locals[i].name;
  }

  std::unique_ptr<Prototype> prototype() {
    auto result = std::make_unique<Prototype>();
    result->internal = stripped_ || chunk_ == internal_chunk;
    const bool named = chunk_.starts_with('@') || chunk_.starts_with('=');
    result->file = named ? chunk_.substr(1) : unnamed_chunk;
    result->variadic = fixed(1) & variadic_flag;
    result->parameters.resize(fixed(1));
    result->frame_size = fixed(1);
    result->captures.resize(fixed(1));
    result->constants.resize(count());
    result->numbers.resize(count());
    result->code.resize(count());
    const std::size_t debug_size = stripped_ ? 0 : variable();
    result->line = debug_size ? variable() : 0;
    const unsigned line_count = debug_size ? variable() : 0;

    for (Instruction& instruction : result->code) {
      const unsigned word = fixed(4);
      const auto field = [&](int shift, unsigned mask) { return static_cast<int>(word >> shift & mask); };
      instruction = {static_cast<Op>(word & 0xff), field(8, 0xff), field(24, 0xff), field(16, 0xff),
                     field(16, 0xffff)};
      if (instruction.op > Op::jmp) unsupported();
    }
    for (Capture& capture : result->captures) {
      const unsigned word = fixed(2);
      capture = {(word & local_capture) != 0, (word & immutable_capture) != 0, static_cast<int>(word & 0xff)};
    }
    for (auto each = result->constants.rbegin(); each != result->constants.rend(); ++each) *each = constant();
    for (double& each : result->numbers) each = number();

    const std::string_view debug = bytes(debug_size);
    if (debug_size) Reader(debug).debug_information(*result, line_count);
    return result;
  }

  std::string_view rest_;
  bool stripped_ = false;
  std::string chunk_;
  std::vector<std::unique_ptr<Prototype>> finished_;
};

}  // namespace

std::unique_ptr<Prototype> read_bytecode(std::string_view dump) { return Reader(dump).read(); }

}  // namespace ferry::lua
