#include "bindings/python/memory.hpp"

#include <utility>

#include "bindings/python/errors.hpp"
#include "bindings/python/quick_call.hpp"
#include "ferry/array.hpp"
#include "ferry/resident.hpp"
#include "runtime/kernels/on_device.hpp"
#include "runtime/memory/host_access.hpp"

namespace ferry::python {
namespace {

namespace nb = nanobind;

/// The bytes of a ferry.Array.
class Storage {
 public:
  explicit Storage(std::size_t size) : storage_(detail::create_array(size, 1, &data_)) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() { detail::destroy_array(storage_); }

  std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(data_); }

 private:
  void* data_ = nullptr;
  detail::ArrayStorage* storage_;
};

/// While it lasts, the host has the latest contents of those bytes.
class Hold {
 public:
  Hold(std::uintptr_t begin, std::uintptr_t end, bool for_writing) {
    without_gil(nullptr, [&] { access_.add({begin, end}, for_writing); });
  }

 private:
  runtime::HostAccess access_;
};

class Promise {
 public:
  Promise(std::uintptr_t begin, std::uintptr_t end)
      : promise_(detail::make_promise(reinterpret_cast<const void*>(begin), end - begin)) {
    ++QuickCall::promises;
  }
  Promise(const Promise&) = delete;
  Promise& operator=(const Promise&) = delete;
  ~Promise() { end(); }

  void end() {
    if (std::exchange(has_ended_, true)) return;
    detail::end_promise(promise_);
    --QuickCall::promises;
  }

 private:
  detail::Promise* promise_;
  bool has_ended_ = false;
};

std::uintptr_t address_of(nb::handle array) {
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_STRIDES) != 0) throw nb::python_error();
  const auto address = reinterpret_cast<std::uintptr_t>(view.buf);
  PyBuffer_Release(&view);
  return address;
}

nb::tuple describe_tensor(nb::handle capsule) {
  const nb::dlpack::dltensor& tensor = tensor_in(capsule);
  nb::list shape;
  nb::list strides;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    shape.append(tensor.shape[axis]);
    if (tensor.strides != nullptr) strides.append(tensor.strides[axis]);
  }
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset, shape, strides,
                        tensor.dtype.lanes == 1 ? int{tensor.dtype.code} : -1, tensor.dtype.bits / 8);
}

}  // namespace

const nb::dlpack::dltensor& tensor_in(nb::handle capsule) {
  const void* tensor = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
  if (tensor == nullptr) throw nb::python_error();
  return *static_cast<const nb::dlpack::dltensor*>(tensor);
}

void bind_memory(nb::module_& module) {
  nb::class_<Storage>(module, "Storage")
      .def(nb::init<std::size_t>())
      .def_prop_ro("address", &Storage::address);
  nb::class_<Hold>(module, "Hold").def(nb::init<std::uintptr_t, std::uintptr_t, bool>());
  nb::class_<Promise>(module, "Promise")
      .def(nb::init<std::uintptr_t, std::uintptr_t>())
      .def("end", &Promise::end);
  module.def("address_of", address_of);
  module.def("describe_tensor", describe_tensor);
  module.attr("ON_DEVICE") = runtime::on_device_mark;
}

}  // namespace ferry::python
