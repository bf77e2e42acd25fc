#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "digest.h"

namespace {

struct Tracer {
  Digest* digest;
  int number;
  [[gnu::noinline]] ~Tracer() { note(digest, 10 * number + std::uncaught_exceptions()); }
};

struct Tagged { long tag = 7; };
struct Detail : virtual std::exception {
  const char* what() const noexcept override { return "detail"; }
};
struct Failure : Tagged, Detail {
  Failure(Digest* digest, int code) : tracer{digest, 9} { tag = code; }
  Tracer tracer;
};
struct Hidden : private Tagged {};
struct Shape { virtual ~Shape() = default; };
struct Circle : Shape { int radius = 1; };

Failure* nobody() { return nullptr; }

int fail(Digest* digest, int kind) {
  Tracer tracer{digest, 1};
  switch (kind) {
    case 0: throw kind + 5;
    case 1: throw "text";
    case 2: throw Failure(digest, 3);
    case 3: throw Hidden();
    case 4: throw nobody();
    case 5: throw nullptr;
    case 6: throw std::overflow_error("kind " + std::to_string(kind));
    case 7: return std::vector<int>(3).at(kind);
    case 8: return std::map<int, int>().at(kind);
    case 9: return std::optional<int>().value();
    case 10: return std::get<int>(std::variant<int, char>('a'));
    case 11: return std::function<int()>()();
    case 12: return std::stoi("x" + std::to_string(kind));
    case 13: return std::stoi("9999999999" + std::to_string(kind));
    case 14: return dynamic_cast<Circle&>(*std::make_unique<Shape>()).radius;
    case 15: return std::string("ab").substr(kind).size();
    default: return kind;
  }
}

int descend(Digest* digest, int kind, int depth) {
  Tracer tracer{digest, 2 + depth};
  return depth == 0 ? fail(digest, kind) : 1 + descend(digest, kind, depth - 1);
}

void sort_out(Digest* digest, int kind) {
  try {
    try {
      note(digest, descend(digest, kind, kind % 3));
    } catch (Tagged copy) {
      note(digest, copy.tag);
      throw;
    } catch (const Tagged* pointer) {
      note(digest, 100 + (pointer == nullptr));
    } catch (const std::logic_error& error) {
      std::throw_with_nested(std::runtime_error(error.what()));
    }
  } catch (int number) {
    note(digest, number);
  } catch (const char* text) {
    note_text(digest, text);
  } catch (const std::exception& error) {
    note_text(digest, error.what());
    try {
      std::rethrow_if_nested(error);
    } catch (const std::out_of_range&) {
      note(digest, 200);
    } catch (...) {
      note(digest, 201);
    }
  } catch (...) {
    note(digest, 300);
  }
}

struct Fragile {
  Tracer tracer;
  explicit Fragile(Digest* digest, int number) : tracer{digest, number} {}
  Fragile(const Fragile& other) : tracer(other.tracer) {
    if (tracer.number == 3) throw std::length_error("copy");
  }
};

void keep_for_later(Digest* digest, int kind) {
  std::exception_ptr kept = std::make_exception_ptr(std::range_error("none"));
  try {
    std::vector<Fragile> values;
    for (int number = 0; number < kind % 7; ++number) values.emplace_back(digest, number);
  } catch (...) {
    kept = std::current_exception();
  }
  for (int again = 0; again < 2; ++again) {
    try {
      std::rethrow_exception(kept);
    } catch (const std::exception& error) {
      note_text(digest, error.what());
    }
  }
}

}  // namespace

double f(double x) {
  Digest digest{};
  const int kind = static_cast<int>(4 * x);
  sort_out(&digest, kind);
  sort_out(&digest, kind + 1);
  keep_for_later(&digest, kind);
  return result(&digest);
}
