#include "runtime/launch/auto/cached_verdicts.hpp"

#include "base/threads/cores.hpp"
#include "runtime/code/archive.hpp"
#include "runtime/code/registry.hpp"

namespace ferry::runtime {
namespace {

std::optional<abi::Hash> key_of(detail::Body body, int size_class) {
  const auto symbol = Registry::instance().definition_at(reinterpret_cast<abi::Address>(body));
  return symbol ? std::optional(cache_key(std::string("verdict"), *symbol, size_class, cpu_threads()))
                : std::nullopt;
}

}  // namespace

std::optional<Verdict> CachedVerdicts::load(detail::Body body, int size_class) {
  const std::optional<abi::Hash> key = key_of(body, size_class);
  return key ? load_entry<Verdict>(*key) : std::nullopt;
}

void CachedVerdicts::store(detail::Body body, int size_class, const Verdict& verdict) {
  if (const std::optional<abi::Hash> key = key_of(body, size_class)) store_entry(*key, verdict);
}

}  // namespace ferry::runtime
