// The list of targets.
#include "compiler/driver/targets.hpp"

#include "compiler/cpu/target.hpp"
#include "compiler/gpu/emulated/target.hpp"
#include "compiler/gpu/nvptx/target.hpp"
#include "ferry/error.hpp"

namespace ferry::compiler {

std::unique_ptr<Target> make_target(const abi::KernelRequest& request, const Libraries& libraries) {
  switch (request.target) {
    case abi::Target::cpu: return make_cpu_target(request.instructions);
    case abi::Target::emulated: return make_emulated_target(make_nvptx_target());
    case abi::Target::traced: return make_traced_target(make_nvptx_target());
    case abi::Target::gpu: break;
  }
  if (libraries.gpu_mathematics.empty()) {
    throw Error(Cause::environment,
                "this ferry was built without NVIDIA's libdevice, so it cannot compile for a GPU");
  }
  return make_nvptx_target();
}

}  // namespace ferry::compiler
