// Before C++20, programs get only declarations of these, and take the code from libstdc++'s binary.
#include <string>

template class std::allocator<char>;
template class std::basic_string<char>;
