#pragma once

#include "runtime/launch/auto/automatic.hpp"

namespace ferry::runtime {

/// In the kernel cache.
class CachedVerdicts final : public Verdicts {
 public:
  std::optional<Verdict> load(detail::Body body, int size_class) override;
  void store(detail::Body body, int size_class, const Verdict& verdict) override;
};

}  // namespace ferry::runtime
