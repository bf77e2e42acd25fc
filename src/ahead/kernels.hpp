// Compiles an object's loops ahead of time.
//
// Each loop gets, for each device and instruction set, a kernel that has the host make its uniform loads. If
// a launch can prove that one wrong, it also gets a general kernel, which assumes nothing.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "interface/compiler.hpp"
#include "interface/object.hpp"

namespace ferry::cli {

struct Kernels {
  std::string bytes;  // as an abi::Precompiled holds them
  /// What a loop can reach and a GPU cannot do, each with its call chain.
  std::set<std::string> refusals;
  /// The same, in functions that an indirect call is only guessed to reach.
  std::set<std::string> possible_refusals;
  std::set<std::string> notes;
};

Kernels precompile(const abi::ObjectDraft& draft, const std::vector<abi::Target>& targets);

}  // namespace ferry::cli
