// Takes the place of a loaded library until something calls one of its functions on the host.
//
// Compiling and linking native code takes as long as the front end and a kernel together, and a kernel needs
// none of it: only the IR, the constants, and addresses to know the functions by. A stand-in is a unit with
// just those. Its functions are stubs, and the first call loads the real library and forwards to it. That is
// a second copy of the module, so the front end allows it only where no program can tell the two apart.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "interface/clang_frontend.hpp"
#include "runtime/code/stubs.hpp"

namespace ferry::runtime {

class Library;

/// For an outline that leaves a variable unplaced. Its owner keeps the real library's copy equal to it.
struct OwnersVariable {
  void* address = nullptr;
  std::function<void(Library&)> on_load;
};

class StandIn {
 public:
  /// `bitcode` is the module's. Null if only a real load will do, as when an import may be undefined.
  static std::unique_ptr<StandIn> create(abi::Outline outline, const std::string& bitcode,
                                         const OwnersVariable& variable = {});
  explicit StandIn(abi::Outline outline) : outline_(std::move(outline)) {}
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn();

  /// As the library's abi::exports_name would be.
  void* const* exports() const { return exports_.data(); }

 private:
  bool place_constants();
  bool place_functions(const std::string& bitcode, const std::function<void(Library&)>& on_load);
  bool place_symbols(void* variable);

  abi::Outline outline_;
  char* constants_ = nullptr;
  std::shared_ptr<Stubs> stubs_;
  std::vector<void*> exports_;
  std::vector<abi::Address> addresses_ = std::vector<abi::Address>(outline_.symbols.size());
  std::vector<abi::SymbolKind> kinds_;
  abi::Unit unit_{};
};

}  // namespace ferry::runtime
