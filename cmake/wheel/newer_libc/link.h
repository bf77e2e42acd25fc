#pragma once

#include_next <link.h>

struct dl_find_object {
  unsigned long long dlfo_flags;
  void* dlfo_map_start;
  void* dlfo_map_end;
  struct link_map* dlfo_link_map;
  void* dlfo_eh_frame;
  unsigned long long reserved[7];
};

extern "C" [[gnu::weak]] int glibc_find_object(void*, dl_find_object*) asm("_dl_find_object");

/// dladdr would wait for a library's initialisers, which may be waiting for the caller.
static inline int find_loaded_object(void* address, dl_find_object* found) {
  if (glibc_find_object != nullptr) return glibc_find_object(address, found);
  // Each launch of a loop asks the same, and the answer holds until a library is unloaded.
  static thread_local dl_find_object last;
  static thread_local unsigned long long unloaded;
  const auto look = [](dl_phdr_info* object, size_t, void* address) {
    if (unloaded == object->dlpi_subs && address >= last.dlfo_map_start && address < last.dlfo_map_end)
      return 1;
    Elf64_Addr start = ~Elf64_Addr{};
    Elf64_Addr end = 0;
    for (int k = 0; k < object->dlpi_phnum; ++k) {
      const Elf64_Phdr& segment = object->dlpi_phdr[k];
      if (segment.p_type != PT_LOAD) continue;
      if (end == 0) start = object->dlpi_addr + segment.p_vaddr;
      end = object->dlpi_addr + segment.p_vaddr + segment.p_memsz;
    }
    const auto sought = reinterpret_cast<Elf64_Addr>(address);
    if (sought < start || sought >= end) return 0;
    link_map* map = _r_debug.r_map;
    while (map != nullptr && map->l_addr != object->dlpi_addr) map = map->l_next;
    unloaded = object->dlpi_subs;
    last = {0, reinterpret_cast<void*>(start), reinterpret_cast<void*>(end), map, nullptr, {}};
    return 1;
  };
  if (dl_iterate_phdr(look, address) == 0) return -1;
  *found = last;
  return 0;
}
#define _dl_find_object find_loaded_object
