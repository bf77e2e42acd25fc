#include "runtime/load/stand_in.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <map>

#include "runtime/code/library.hpp"

namespace ferry::runtime {

using Symbol = abi::Outline::Symbol;

std::unique_ptr<StandIn> StandIn::create(abi::Outline outline, const std::string& bitcode,
                                         const OwnersVariable& variable) {
  auto self = std::make_unique<StandIn>(std::move(outline));
  if (!self->place_constants() || !self->place_functions(bitcode, variable.on_load) ||
      !self->place_symbols(variable.address))
    return nullptr;
  self->unit_ = {abi::unit_format,
                 static_cast<std::uint32_t>(self->addresses_.size()),
                 self->outline_.hash,
                 self->outline_.bitcode.data(),
                 self->outline_.bitcode.size(),
                 self->addresses_.data(),
                 self->kinds_.data()};
  ferry_register_unit(&self->unit_);
  return self;
}

StandIn::~StandIn() {
  ferry_unregister_unit(&unit_);
  if (constants_ != nullptr) munmap(constants_, outline_.constants.size());
}

bool StandIn::place_constants() {
  const std::string& bytes = outline_.constants;
  if (bytes.empty()) return true;
  void* pages = mmap(nullptr, bytes.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return false;
  constants_ = static_cast<char*>(pages);
  std::ranges::copy(bytes, constants_);
  return mprotect(pages, bytes.size(), PROT_READ) == 0;
}

bool StandIn::place_functions(const std::string& bitcode, const std::function<void(Library&)>& on_load) {
  std::map<std::uint32_t, std::size_t> export_of;  // several files may export one inline function
  for (std::size_t k = 0; k < outline_.exports.size(); ++k) {
    if (const std::optional<std::uint32_t> symbol = outline_.exports[k]) export_of.emplace(*symbol, k);
  }
  stubs_ = Stubs::create(
      export_of.size(), [bitcode, export_of, on_load, library = std::shared_ptr<Library>()]() mutable {
        library = load_bitcode(bitcode);
        if (on_load) on_load(*library);
        const auto* exports = static_cast<void* const*>(library->symbol(abi::exports_name));
        std::vector<void*> targets;
        targets.reserve(export_of.size());
        for (const auto& [symbol, k] : export_of) targets.push_back(exports[k]);
        return targets;
      });
  if (!stubs_) return false;
  std::size_t next = 0;
  for (const auto& [symbol, k] : export_of)
    addresses_[symbol] = reinterpret_cast<abi::Address>(stubs_->address(next++));
  for (const std::optional<std::uint32_t> symbol : outline_.exports)
    exports_.push_back(symbol ? reinterpret_cast<void*>(addresses_[*symbol]) : nullptr);
  return true;
}

bool StandIn::place_symbols(void* variable) {
  for (std::size_t k = 0; k < addresses_.size(); ++k) {
    const Symbol& symbol = outline_.symbols[k];
    kinds_.push_back(symbol.kind == Symbol::import ? abi::SymbolKind::declaration
                                                   : abi::SymbolKind::definition);
    if (symbol.kind == Symbol::constant) {
      addresses_[k] = reinterpret_cast<abi::Address>(constants_ + symbol.offset);
    } else if (symbol.kind == Symbol::import) {
      addresses_[k] = reinterpret_cast<abi::Address>(dlsym(RTLD_DEFAULT, symbol.name.c_str()));
      if (addresses_[k] == 0) return false;
    } else if (!symbol.name.empty()) {
      addresses_[k] = reinterpret_cast<abi::Address>(variable);
    }
  }
  return true;
}

}  // namespace ferry::runtime
