// The kernels that objects from `ferry build` bring with them (format/precompiled.hpp).
#pragma once

#include <string>
#include <vector>

#include "format/precompiled.hpp"
#include "interface/compiler.hpp"

namespace ferry::runtime {

struct StoredKernel {
  std::uint32_t loop = 0;  // its place in the object's table
  abi::Target target = abi::Target::cpu;
  abi::InstructionSet instructions = abi::InstructionSet::this_cpu;
  abi::Kernel kernel;  // it knows the object's own unit by a hash of zero

  void serialize(auto& archive) { archive(loop, target, instructions, kernel); }
};

/// Makes the recipe's symbols in one unit those of another.
void rename_unit(abi::Kernel& kernel, abi::Hash from, abi::Hash to);

/// Those for this body, device and processor. A specialised one comes before the general one.
std::vector<abi::Kernel> precompiled_kernels(detail::Body body, abi::Target target);

bool is_precompiled(detail::Body body);

/// Unless the compiler is at hand, throws NeedsCpu with what the hints say that a precompiled kernel lacked.
void require_compiler(const abi::Hints& hints);

/// A loop in the form that was precompiled, which for most is the form that they have.
class AsPrecompiled {
 public:
  /// Throws if the loop is in an object that a later ferry built.
  explicit AsPrecompiled(const detail::Loop& given);
  AsPrecompiled(const AsPrecompiled&) = delete;
  AsPrecompiled& operator=(const AsPrecompiled&) = delete;
  ~AsPrecompiled() = default;

  detail::Loop loop;

 private:
  abi::Strided strided_;
};

}  // namespace ferry::runtime
