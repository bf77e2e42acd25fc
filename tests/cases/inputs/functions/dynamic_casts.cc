#include <memory>
#include <typeindex>

#include "digest.h"

struct Root { virtual ~Root() = default; };
struct Left : Root {};
struct Right : Root {};
struct Side { virtual ~Side() = default; };
struct Twice : Left, Right, Side {};
struct SharedLeft : virtual Root {};
struct SharedRight : virtual Root {};
struct Diamond : Side, SharedLeft, SharedRight {};
struct Deeper : Diamond {};
struct Secret : Side, private Left {
  Root* root() { return this; }
};
struct HalfSecret : private SharedLeft, SharedRight {};

template <class... To, class From>
void cast_to(Digest* digest, From* from) {
  const auto offset = [&](void* to) { return to ? static_cast<char*>(to) - reinterpret_cast<char*>(from) : 1; };
  (note(digest, offset(dynamic_cast<To*>(from))), ...);
}

double f(double x) {
  Left left;
  Twice twice;
  Diamond diamond;
  Deeper deeper;
  Secret secret;
  HalfSecret half;
  Root* roots[] = {&left, static_cast<Left*>(&twice), static_cast<Right*>(&twice), &diamond, &deeper, secret.root(), &half};
  Side* sides[] = {&twice, &diamond, &deeper, &secret};
  Root* root = roots[static_cast<int>(4 * x) % 7];
  Digest digest{};
  cast_to<void, Left, Right, Side, Twice, SharedLeft, SharedRight, Diamond, Deeper, HalfSecret>(&digest, root);
  cast_to<Root, Left, Right, Twice, SharedRight, Deeper, Secret>(&digest, sides[static_cast<int>(x) % 4]);
  note(&digest, (typeid(*root) == typeid(Diamond)) + 2 * typeid(*root).before(typeid(Left)));
  note(&digest, std::type_index(typeid(*root)).hash_code());
  return result(&digest);
}
