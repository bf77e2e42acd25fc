// Only the host's allocator knows how long its blocks are. So realloc on a device copies as many bytes as the
// new block has, or else up to the first page that the host cannot read, where the old block must have ended.
#pragma once

#include "format/device.hpp"

namespace ferry::abi {

/// A miss at this site is no error if the page cannot be fetched.
inline constexpr std::uint32_t probing_site = ~std::uint32_t{0};

/// What the host then puts in the page table. To any other access the page is merely absent.
inline constexpr Page unreadable_page{PageState::absent, true};

}  // namespace ferry::abi
