#pragma once

namespace ferry::runtime {

/// Shows kernels the calling thread's locale: see format/locale.hpp.
void publish_locale();

}  // namespace ferry::runtime
