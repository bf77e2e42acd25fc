// Follows a loop's calls through the facts (format/openmp.hpp) of all the program's files.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ferry::runtime::openmp {

void add_facts(const char* facts);
void remove_facts(const char* facts);
/// Changes whenever a file comes or goes. It is never 0.
std::uint64_t facts_generation();

/// Whether every file that ferry has compiled has them, so that no call through a pointer escapes them.
bool facts_are_complete();

bool restraint_holds(const char* facts, std::string_view restraint);
bool makes_no_updates(const char* facts, std::string_view function);

/// Why a static loop with no hazard must run as written all the same, or else empty.
std::string find_sharing_in_calls(const char* facts, std::string_view body);

/// Whether a loop that was given its chunk size turns out to write nothing that could depend on it.
bool ignores_chunks(const char* facts, std::string_view body);

/// Why that function of that file must run on its own thread, or else empty.
std::string find_hazard(const char* facts, std::string_view function);

}  // namespace ferry::runtime::openmp
