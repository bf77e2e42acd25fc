// dynamic_cast and the matching of handlers, over the host's type_info objects. libstdc++ does both through
// virtual functions, each of which would be an indirect call here; these only read the objects' fields.
#include "support/library/cxx/run_time_types.hpp"

#include <cxxabi.h>

#include <array>
#include <cstddef>
#include <cstring>

#include "support/primitives.hpp"

// NOLINTBEGIN(readability-identifier-naming): the vtables of the kinds of type_info
extern "C" const void* const _ZTVN10__cxxabiv120__si_class_type_infoE[];
extern "C" const void* const _ZTVN10__cxxabiv121__vmi_class_type_infoE[];
extern "C" const void* const _ZTVN10__cxxabiv119__pointer_type_infoE[];
extern "C" const void* const _ZTVN10__cxxabiv120__function_type_infoE[];
// NOLINTEND(readability-identifier-naming)

namespace ferry::library {
namespace {

using OneBase = __cxxabiv1::__si_class_type_info;
using ManyBases = __cxxabiv1::__vmi_class_type_info;
using Pointer = __cxxabiv1::__pointer_type_info;

/// An object's vtable pointer skips these two words.
struct VtablePrefix {
  std::ptrdiff_t offset_to_whole;
  const std::type_info* whole_type;
};

const char* vtable_of(const void* object) { return *static_cast<const char* const*>(object); }

template <class Kind>
const Kind* as(const std::type_info& type, const void* const* vtable) {
  const bool matches = vtable_of(&type) == reinterpret_cast<const char*>(vtable) + sizeof(VtablePrefix);
  return matches ? static_cast<const Kind*>(&type) : nullptr;
}

[[gnu::noinline]] bool have_one_name(const std::type_info& one, const std::type_info& other) {
  return one == other;
}

struct Subobject {
  const std::type_info* type;
  char* address;   // null throughout when a null pointer is converted
  bool is_public;  // by this path from the start

  bool is(const std::type_info& other) const { return type == &other || have_one_name(*type, other); }
};

Subobject base_of(const Subobject& derived, const __cxxabiv1::__base_class_type_info& base) {
  Subobject found{base.__base_type, derived.address, derived.is_public && base.__is_public_p()};
  if (found.address == nullptr) return found;
  found.address +=
      base.__is_virtual_p()
          ? *reinterpret_cast<const std::ptrdiff_t*>(vtable_of(derived.address) + base.__offset())
          : base.__offset();
  return found;
}

/// Visits `start` and each base by every path. It does not recurse, which would cost a GPU its fixed stack.
template <class Visit>
void for_each_subobject(Subobject start, Visit visit) {
  std::array<Subobject, 32> pending;
  std::size_t count = 0;
  pending[count++] = start;
  while (count > 0) {
    const Subobject next = pending[--count];
    visit(next);
    if (const auto* one = as<OneBase>(*next.type, _ZTVN10__cxxabiv120__si_class_type_infoE)) {
      pending[count++] = {one->__base_type, next.address, next.is_public};
    } else if (const auto* many = as<ManyBases>(*next.type, _ZTVN10__cxxabiv121__vmi_class_type_infoE)) {
      if (count + many->__base_count > pending.size()) ferry_device_decline(abi::Lack::many_bases);
      const __cxxabiv1::__base_class_type_info* bases = many->__base_info;
      for (unsigned index = 0; index < many->__base_count; ++index)
        pending[count++] = base_of(next, bases[index]);
    }
  }
}

/// Gathers the paths to a type. A conversion needs them all to end at one object, and one to be public.
struct Paths {
  char* address = nullptr;
  bool any = false;
  bool any_public = false;
  bool ambiguous = false;

  void add(char* end, bool is_public) {
    ambiguous |= any && end != address;
    address = end;
    any = true;
    any_public |= is_public;
  }
  bool convert() const { return any_public && !ambiguous; }
};

/// The paths from `start` to bases of that type; with an address, only to the base there.
[[gnu::noinline]] Paths find_base(Subobject start, const std::type_info& type,
                                  const char* address = nullptr) {
  Paths paths;
  for_each_subobject(start, [&](const Subobject& base) {
    if ((address == nullptr || base.address == address) && base.is(type))
      paths.add(base.address, base.is_public);
  });
  return paths;
}

bool convert_to_base(const std::type_info& wanted, const std::type_info& type, void*& object) {
  const Paths paths = find_base({&type, static_cast<char*>(object), true}, wanted);
  if (paths.convert()) object = paths.address;
  return paths.convert();
}

const Pointer* as_pointer(const std::type_info& type) {
  return as<Pointer>(type, _ZTVN10__cxxabiv119__pointer_type_infoE);
}

}  // namespace

bool catches(const std::type_info& wanted, const std::type_info& thrown, void*& object) noexcept {
  const Pointer* to = as_pointer(wanted);
  if (to == nullptr) return convert_to_base(wanted, thrown, object);

  const Pointer* from = as_pointer(thrown);
  if (from == nullptr) {
    object = nullptr;
    return std::strcmp(thrown.name(), "Dn") == 0;  // std::nullptr_t
  }
  object = *static_cast<void**>(object);
  constexpr unsigned qualifiers = Pointer::__const_mask | Pointer::__volatile_mask;
  if ((from->__flags & ~to->__flags & qualifiers) != 0) return false;
  if (std::strcmp(to->__pointee->name(), "v") == 0) {  // void
    return as<std::type_info>(*from->__pointee, _ZTVN10__cxxabiv120__function_type_infoE) == nullptr;
  }
  return convert_to_base(*to->__pointee, *from->__pointee, object);
}

namespace {

[[gnu::noinline]] void* search_for_cast(Subobject whole, const char* source,
                                        const std::type_info& source_type, const std::type_info& wanted) {
  Paths down;
  Paths across;
  for_each_subobject(whole, [&](const Subobject& candidate) {
    if (!candidate.is(wanted)) return;
    across.add(candidate.address, candidate.is_public);
    const Paths to_source = find_base({candidate.type, candidate.address, true}, source_type, source);
    if (to_source.any) down.add(candidate.address, to_source.any_public);
  });
  if (down.convert()) return down.address;
  return across.convert() && find_base(whole, source_type, source).any_public ? across.address : nullptr;
}

}  // namespace

/// `offset`, unless negative, is where the source's type lies in the wanted one as its only public base.
extern "C" void* __dynamic_cast(const void* source, const __cxxabiv1::__class_type_info* source_type,
                                const __cxxabiv1::__class_type_info* wanted, std::ptrdiff_t offset) {
  const VtablePrefix& prefix = reinterpret_cast<const VtablePrefix*>(vtable_of(source))[-1];
  char* whole = const_cast<char*>(static_cast<const char*>(source)) + prefix.offset_to_whole;
  if (prefix.whole_type == wanted && offset == -prefix.offset_to_whole) return whole;
  return search_for_cast({prefix.whole_type, whole, true}, static_cast<const char*>(source), *source_type,
                         *wanted);
}

}  // namespace ferry::library
