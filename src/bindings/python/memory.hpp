// What the Python side needs to know of memory: addresses, DLPack tensors, and blocks that stay on a GPU.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

namespace ferry::python {

/// The capsule goes on owning it.
const nanobind::dlpack::dltensor& tensor_in(nanobind::handle capsule);

void bind_memory(nanobind::module_& module);

}  // namespace ferry::python
