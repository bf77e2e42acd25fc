// Output that items made, written once their launch commits.
#pragma once

#include <cstddef>
#include <span>

namespace ferry::runtime {

/// `record` is the host's FILE*, null for stdout, then the text. With no text it asks for a flush.
void replay_print(std::span<const std::byte> record);

}  // namespace ferry::runtime
