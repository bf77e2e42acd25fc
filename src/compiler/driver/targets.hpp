#pragma once

#include "compiler/item/job.hpp"

namespace ferry::compiler {

std::unique_ptr<Target> make_target(const abi::KernelRequest& request, const Libraries& libraries);

}  // namespace ferry::compiler
