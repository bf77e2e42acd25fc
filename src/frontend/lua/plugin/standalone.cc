#include "frontend/lua/plugin/standalone.hpp"

#include <dlfcn.h>

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include "base/process/host_memory.hpp"
#include "compiler/ir/bitcode.hpp"
#include "compiler/unit/embed.hpp"
#include "frontend/lua/model/image.hpp"
#include "frontend/lua/optimise/optimise.hpp"
#include "frontend/lua/program/program.hpp"
#include "interface/clang_frontend.hpp"
#include "runtime/code/toolchain.hpp"

namespace ferry::lua {
namespace {

using llvm::Constant;
using Region = ImageMemory::Region;

/// The images as one variable. A word that points into them is relocated: no number in use has such bits,
/// which as a double are below 1e-308.
class ImageVariable {
 public:
  ImageVariable(llvm::Module& module, std::vector<Region> regions)
      : module_(module), ir_(module.getContext()) {
    std::ranges::sort(regions, {}, &Region::begin);
    for (const Region& region : regions) {
      if (pieces_.empty() || region.begin > pieces_.back().region.end) {
        // It keeps its alignment.
        size_ += (reinterpret_cast<std::uintptr_t>(region.begin) - size_) % alignment;
        pieces_.push_back({region, size_});
      }
      Piece& last = pieces_.back();
      last.region.end = std::max(last.region.end, region.end);
      size_ = last.offset + (last.region.end - last.region.begin);
    }
    start_ =
        new llvm::GlobalVariable(module, ir_.getInt8Ty(), false, llvm::GlobalValue::ExternalLinkage, nullptr);
  }

  /// Null if the address is outside the images.
  Constant* relocated(const void* address) {
    const auto* byte = static_cast<const std::byte*>(address);
    const auto next =
        std::ranges::upper_bound(pieces_, byte, {}, [](const Piece& piece) { return piece.region.begin; });
    if (next == pieces_.begin() || byte > next[-1].region.end) return nullptr;
    return llvm::ConstantExpr::getGetElementPtr(
        ir_.getInt8Ty(), start_, ir_.getInt64(next[-1].offset + (byte - next[-1].region.begin)));
  }

  void define() {
    for (const Piece& piece : pieces_) add(piece);
    add_bytes();
    Constant* contents = llvm::ConstantStruct::getAnon(module_.getContext(), parts_, true);
    llvm::GlobalVariable* variable = compiler::define_constant(module_, contents, "ferry.lua.image");
    variable->setConstant(false);
    variable->setAlignment(llvm::Align(alignment));
    start_->replaceAllUsesWith(variable);
    start_->eraseFromParent();
  }

 private:
  static constexpr std::size_t alignment = 64;

  struct Piece {
    Region region;
    std::size_t offset;
  };

  /// An FFI value may name a function of a C library. Other memory outside the images cannot be copied.
  Constant* foreign(const void* address, bool is_ffi) {
    const auto number = reinterpret_cast<abi::Address>(address);
    char byte = 0;
    if (number >> 32 == 0 || number >> 47 != 0 || runtime::read_host(number, &byte, 1) == 0) return nullptr;
    if (Dl_info found{}; dladdr(address, &found) != 0 && found.dli_saddr == address) {
      return llvm::cast<Constant>(module_.getOrInsertFunction(found.dli_sname, ir_.getVoidTy()).getCallee());
    }
    if (!is_ffi) return nullptr;  // the identity of a value that the code cannot look into
    throw Error(
        Cause::code,
        "the function uses an FFI pointer to memory that it does not name, which cannot be copied into "
        "an object file; index the FFI array itself, or keep the data in a table");
  }

  void add(const Piece& piece) {
    bytes_.append(
        piece.offset - std::exchange(written_, piece.offset + (piece.region.end - piece.region.begin)), '\0');
    for (const std::byte* at = piece.region.begin; at < piece.region.end;) {
      const bool is_word =
          reinterpret_cast<std::uintptr_t>(at) % sizeof(void*) == 0 && at + sizeof(void*) <= piece.region.end;
      Constant* pointer = nullptr;
      if (is_word) {
        const void* word = *reinterpret_cast<const void* const*>(at);
        pointer = relocated(word);
        if (pointer == nullptr) pointer = foreign(word, piece.region.is_ffi);
      }
      const std::size_t size = is_word ? sizeof(void*) : 1;
      if (pointer != nullptr) {
        add_bytes();
        parts_.push_back(pointer);
      } else {
        bytes_.append(reinterpret_cast<const char*>(at), size);
      }
      at += size;
    }
  }

  void add_bytes() {
    if (!bytes_.empty())
      parts_.push_back(llvm::ConstantDataArray::getString(module_.getContext(), bytes_, false));
    bytes_.clear();
  }

  llvm::Module& module_;
  llvm::IRBuilder<> ir_;
  std::vector<Piece> pieces_;  // sorted and apart
  std::size_t size_ = 0;
  llvm::GlobalVariable* start_;
  std::vector<Constant*> parts_;
  std::string bytes_;  // since the last part
  std::size_t written_ = 0;
};

Constant* define_pointers(llvm::Module& module, llvm::ArrayRef<Constant*> pointers) {
  auto* type = llvm::ArrayType::get(llvm::PointerType::get(module.getContext(), 0), pointers.size());
  return compiler::define_constant(module, llvm::ConstantArray::get(type, pointers), "ferry.lua.pointers");
}

/// Ends with null.
Constant* define_texts(llvm::Module& module, const std::vector<std::string>& texts) {
  llvm::IRBuilder<> ir(module.getContext());
  std::vector<Constant*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(ir.CreateGlobalString(text, "", 0, &module));
  pointers.push_back(Constant::getNullValue(ir.getPtrTy()));
  return define_pointers(module, pointers);
}

/// Renames what the latest function defined, which frees those names for the next.
llvm::GlobalValue* make_private(llvm::Module& module, const char* name) {
  llvm::GlobalValue* value = module.getNamedValue(name);
  value->setLinkage(llvm::GlobalValue::InternalLinkage);
  value->setName("ferry.lua");
  return value;
}

}  // namespace

std::string build_standalone(State& state, const std::vector<NamedFunction>& functions) {
  struct Link {
    llvm::GlobalVariable* variable;
    const void* roots;
    Constant* messages;
  };

  llvm::LLVMContext context;
  llvm::Module module("lua", context);
  ImageMemory memory;
  std::vector<Link> links;
  std::vector<Constant*> exports;
  for (const auto& [function, interface] : functions) {
    World world;
    Snapshot snapshot(state, world, true);
    const Generated generated = translate(snapshot, function, interface);
    runtime::run_compilation([&] { optimise(*generated.module); });
    llvm::Linker::linkModules(module, compiler::read_bitcode(to_bitcode(*generated.module), context));
    exports.push_back(make_private(module, abi::lua_function_symbol));
    exports.push_back(make_private(module, abi::lua_body_symbol));

    std::vector<std::string> sites;
    sites.reserve(generated.sites.size());
    for (const Site& site : generated.sites) sites.push_back(site.message);
    const std::vector<std::string> parameters = parameter_names(state, function, interface.parameters.size());
    links.push_back(
        {llvm::cast<llvm::GlobalVariable>(make_private(module, abi::lua_link_symbol)), memory.build(snapshot),
         define_pointers(module, {define_texts(module, sites), define_texts(module, parameters)})});
  }

  ImageVariable image(module, memory.regions(state));
  llvm::Type* nothing = llvm::Type::getVoidTy(context);
  auto* raise =
      llvm::cast<Constant>(module.getOrInsertFunction("ferry_raise_lua_message", nothing).getCallee());
  for (const Link& link : links) {
    auto* type = llvm::cast<llvm::ArrayType>(link.variable->getValueType());
    link.variable->setInitializer(
        llvm::ConstantArray::get(type, {image.relocated(link.roots), raise, link.messages}));
    link.variable->setConstant(true);
  }
  image.define();
  define_pointers(module, exports)->setName(abi::exports_name);
  return to_bitcode(module);
}

}  // namespace ferry::lua
