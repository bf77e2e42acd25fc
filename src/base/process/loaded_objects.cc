#include "base/process/loaded_objects.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <span>

namespace ferry::runtime {
namespace {

/// The dynamic linker has made addresses of the entries that are offsets in the file.
Elf64_Xword dynamic_entry(const link_map& object, Elf64_Sxword tag) {
  for (const Elf64_Dyn* entry = object.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

template <class Entry>
const Entry* table_of(const link_map& object, Elf64_Sxword tag) {
  // It cannot in a dynamic section that is read-only.
  const Elf64_Xword value = dynamic_entry(object, tag);
  return reinterpret_cast<const Entry*>(value < object.l_addr ? value + object.l_addr : value);
}

/// Of those that name a symbol.
bool any_relocation(const link_map& object, const auto& matches) {
  const std::span data(table_of<Elf64_Rela>(object, DT_RELA),
                       dynamic_entry(object, DT_RELASZ) / sizeof(Elf64_Rela));
  const std::span calls(table_of<Elf64_Rela>(object, DT_JMPREL),
                        dynamic_entry(object, DT_PLTRELSZ) / sizeof(Elf64_Rela));
  return std::ranges::any_of(data.subspan(dynamic_entry(object, DT_RELACOUNT)), matches) ||
         std::ranges::any_of(calls, matches);
}

struct Symbol {
  const char* name = nullptr;
  const Elf64_Sym* entry = nullptr;
};

Symbol dynamic_symbol_at(const void* address) {
  Dl_info found{};
  void* entry = nullptr;
  if (dladdr1(address, &found, &entry, RTLD_DL_SYMENT) == 0 || found.dli_saddr != address) return {};
  return {found.dli_sname, static_cast<const Elf64_Sym*>(entry)};
}

/// Null unless the object itself defines it.
const void* definition_in(const link_map& object, const char* name) {
  void* handle = dlopen(object.l_name, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  const void* address = dlsym(handle, name);
  dlclose(handle);
  return object_at(reinterpret_cast<abi::Address>(address)) == &object ? address : nullptr;
}

bool is_one_of_many(const Symbol& symbol) {
  return symbol.entry != nullptr && ELF64_ST_BIND(symbol.entry->st_info) != STB_GLOBAL;
}

}  // namespace

const link_map* object_at(abi::Address address) {
  dl_find_object found;  // NOLINT(*-member-init)
  return _dl_find_object(reinterpret_cast<void*>(address), &found) == 0 ? found.dlfo_link_map : nullptr;
}

bool stands_for_own(abi::Address address, const link_map& home, bool may_be_inline) {
  const link_map* holder = object_at(address);
  Symbol there = dynamic_symbol_at(reinterpret_cast<void*>(address));
  const void* own = holder != nullptr && there.entry != nullptr ? definition_in(home, there.name) : nullptr;
  if (own == nullptr) return false;
  const auto copies_it = [&](const Elf64_Rela& relocation) {
    return ELF64_R_TYPE(relocation.r_info) == R_X86_64_COPY &&
           holder->l_addr + relocation.r_offset == address;
  };
  if (there.entry->st_shndx == SHN_UNDEF || any_relocation(*holder, copies_it)) {
    // The first library that has the name supplies it.
    const void* supplied = nullptr;
    for (const link_map* next = holder->l_next; next != nullptr && supplied == nullptr; next = next->l_next)
      supplied = definition_in(*next, there.name);
    if (supplied == own) return true;
    there = dynamic_symbol_at(supplied);
  }
  return may_be_inline && is_one_of_many(there) && is_one_of_many(dynamic_symbol_at(own));
}

bool imports(const link_map& object, std::string_view name) {
  const auto* symbols = table_of<Elf64_Sym>(object, DT_SYMTAB);
  const auto* names = table_of<char>(object, DT_STRTAB);
  return any_relocation(object, [&](const Elf64_Rela& relocation) {
    return name == names + symbols[ELF64_R_SYM(relocation.r_info)].st_name;
  });
}

}  // namespace ferry::runtime
