// Before C++20, programs get only declarations of these, and take the code from libstdc++'s binary.
#include <string>

#include "support/library/cxx/replace_in_place.hpp"

template class std::allocator<char>;
template class std::basic_string<char>;

#if _GLIBCXX_RELEASE < 13
/// Later headers call this, and users' code may be compiled with them.
void replace_overlapping(
    std::string* string, char* place, std::size_t removed, const char* source, std::size_t added,
    std::size_t tail) asm("_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE15_M_replace_coldEPcmPKcmm");
void replace_overlapping(std::string* /*string*/, char* place, std::size_t removed, const char* source,
                         std::size_t added, std::size_t tail) {
  ferry::library::replace_in_place(place, removed, source, added, tail);
}
#endif
