#include "bindings/python/quick_call.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>
#include <vector>

#include "bindings/python/memory.hpp"
#include "runtime/kernels/on_device.hpp"

namespace ferry::python {
namespace {

namespace nb = nanobind;
using detail::Column;
using detail::Shape;

enum class Use { input, out, new_result };

constexpr std::size_t most_parameters = 15;
constexpr Py_ssize_t most_gathered_bytes = 16 << 10;  // NumPy copies more than that faster
constexpr long long largest_exact = 1LL << 53;

bool is_number(const abi::Parameter& parameter) {
  const Shape& shape = parameter.shape;
  if (shape.indirect || shape.size > 8) return false;
  return shape.kind == Shape::floating
             ? shape.size >= 4
             : shape.kind == Shape::boolean || shape.kind == Shape::signed_integer ||
                   shape.kind == Shape::unsigned_integer;
}

/// The buffer protocol's letters for that kind of number.
std::string_view formats_of(const Shape& shape) {
  switch (shape.kind) {
    case Shape::floating: return "df";
    case Shape::signed_integer: return "lqihb";
    case Shape::unsigned_integer: return "LQIHB";
    default: return "?";
  }
}

nb::dlpack::dtype_code code_of(const Shape& shape) {
  switch (shape.kind) {
    case Shape::floating: return nb::dlpack::dtype_code::Float;
    case Shape::signed_integer: return nb::dlpack::dtype_code::Int;
    case Shape::unsigned_integer: return nb::dlpack::dtype_code::UInt;
    default: return nb::dlpack::dtype_code::Bool;
  }
}

/// One argument's bytes, or the result's.
class Operand {
 public:
  Operand() { view_.obj = nullptr; }
  Operand(const Operand&) = delete;
  Operand& operator=(const Operand&) = delete;
  ~Operand() { PyBuffer_Release(&view_); }

  bool take_buffer(nb::handle array, const Shape& shape, bool is_written) {
    const int flags = PyBUF_STRIDES | PyBUF_FORMAT | (is_written ? PyBUF_WRITABLE : 0);
    if (PyObject_GetBuffer(array.ptr(), &view_, flags) != 0) {
      view_.obj = nullptr;
      PyErr_Clear();
      return false;
    }
    dimensions_ = {view_.shape, static_cast<std::size_t>(view_.ndim)};
    begin_ = reinterpret_cast<std::uintptr_t>(view_.buf);
    if (PyBuffer_IsContiguous(&view_, 'C') == 0 && (is_written || !gather())) return false;
    end_ = begin_ + view_.len;
    const std::string_view format = view_.format;
    return format.size() == 1 && formats_of(shape).find(format[0]) != std::string_view::npos &&
           static_cast<std::size_t>(view_.itemsize) == shape.size && begin_ % shape.alignment == 0;
  }

  bool take_tensor(nb::object capsule, const Shape& shape) {
    capsule_ = std::move(capsule);
    const nb::dlpack::dltensor& tensor = tensor_in(capsule_);
    dimensions_ = {tensor.shape, static_cast<std::size_t>(tensor.ndim)};
    std::int64_t count = 1;
    for (int axis = tensor.ndim; axis-- > 0; count *= tensor.shape[axis]) {
      if (tensor.strides != nullptr && tensor.shape[axis] != 1 && tensor.strides[axis] != count) return false;
    }
    begin_ = (reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset) | runtime::on_device_mark;
    end_ = begin_ + count * shape.size;
    return tensor.dtype.code == static_cast<std::uint8_t>(code_of(shape)) && tensor.dtype.lanes == 1 &&
           tensor.dtype.bits == 8 * shape.size && begin_ % shape.alignment == 0;
  }

  bool take_number(PyObject* number, const Shape& shape) {
    if (shape.kind == Shape::boolean) return PyBool_Check(number) && store(number == Py_True);
    // NumPy's float64 is a subclass, and does not cast safely to float.
    if (PyFloat_CheckExact(number) || (PyFloat_Check(number) && shape.size == sizeof(double)))
      return shape.kind == Shape::floating && store_real(PyFloat_AsDouble(number), shape);
    if (!PyLong_CheckExact(number)) return false;
    int overflow = 0;
    const long long whole = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (overflow != 0 || whole > largest_exact || whole < -largest_exact) return false;
    if (shape.kind == Shape::floating) return store_real(static_cast<double>(whole), shape);
    const long long half = shape.size == 8 ? 2 * largest_exact : 1LL << (8 * shape.size - 1);
    const long long least = shape.kind == Shape::signed_integer ? -half : 0;
    return whole >= least && whole < least + 2 * half && store(whole);
  }

  std::span<const Py_ssize_t> dimensions() const { return *dimensions_; }
  std::size_t bytes() const { return end_ - begin_; }

  /// Whether writing this one's elements may change an input that is still to be read, or read again.
  bool disturbs(const Operand& input) const {
    const bool is_the_same = begin_ == input.begin_ && end_ == input.end_;
    return begin_ < input.end_ && input.begin_ < end_ && (!is_the_same || capsule_.is_valid());
  }

  Column column(const Shape& shape, Column::Access access) {
    if (!dimensions_) return {&number_, shape.size, shape.alignment, Column::shared};
    return {reinterpret_cast<void*>(begin_), shape.size, shape.alignment, access};
  }

 private:
  bool gather() {
    if (view_.len > most_gathered_bytes) return false;
    gathered_.resize(view_.len / sizeof(std::uint64_t) + 1);
    if (PyBuffer_ToContiguous(gathered_.data(), &view_, view_.len, 'C') != 0) throw nb::python_error();
    begin_ = reinterpret_cast<std::uintptr_t>(gathered_.data());
    return true;
  }

  bool store(auto value) {
    std::memcpy(&number_, &value, sizeof value);
    return true;
  }
  bool store_real(double real, const Shape& shape) {
    return shape.size == sizeof(float) ? store(static_cast<float>(real)) : store(real);
  }

  Py_buffer view_;
  std::vector<std::uint64_t> gathered_;
  nb::object capsule_;
  std::optional<std::span<const Py_ssize_t>> dimensions_;  // unless it is a number
  std::uintptr_t begin_ = 0;
  std::uintptr_t end_ = 0;
  std::uint64_t number_ = 0;
};

std::string_view text_of(nb::handle string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<std::size_t>(size)};
}

/// A call's arguments, in the order of the parameters.
struct Given {
  bool bind(const std::vector<abi::Parameter>& parameters, const nb::args& arguments,
            const nb::kwargs& keywords) {
    if (arguments.size() > parameters.size()) return false;
    std::size_t count = 0;
    for (const nb::handle argument : arguments) values[count++] = argument;
    for (const auto [key, value] : keywords) {
      const std::string_view name = text_of(key);
      const std::size_t place =
          std::ranges::find(parameters, name, &abi::Parameter::name) - parameters.begin();
      if (place < parameters.size()) {
        if (std::exchange(values[place], value).is_valid()) return false;
        ++count;
      } else if (name == "out") {
        if (!value.is_none()) out = nb::borrow(value);
      } else if (name == "device" && PyUnicode_Check(value.ptr())) {
        options.device = Device(text_of(value));
      } else {
        return false;
      }
    }
    return count == parameters.size();
  }

  std::array<nb::handle, most_parameters> values;
  nb::object out;
  Options options;
};

nb::object tuple_of(std::span<const Py_ssize_t> dimensions) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(dimensions)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (Py_ssize_t axis = 0; const Py_ssize_t size : dimensions)
    PyTuple_SetItem(tuple.ptr(), axis++, nb::int_(size).release().ptr());
  return tuple;
}

/// A call's arrays. They have one shape, and are all NumPy's or all on one card.
class Arrays {
 public:
  explicit Arrays(const QuickCall::Helpers& helpers) : helpers_(helpers) {}

  bool take(Operand& operand, nb::handle array, const Shape& shape, Use use) {
    const bool is_numpys = array.type().is(helpers_.array_type);
    if (first_.is_valid() && is_numpys == card_.has_value()) return false;
    if (!(is_numpys ? operand.take_buffer(array, shape, use != Use::input)
                    : take_from_card(operand, array, shape, use)))
      return false;
    if (!first_.is_valid()) first_ = array, dimensions_ = operand.dimensions();
    return std::ranges::equal(dimensions_, operand.dimensions());
  }

  nb::object make_result(nb::handle type) const {
    const nb::object shape = tuple_of(dimensions_);
    return card_ ? helpers_.allocate_like(first_, shape, type) : helpers_.make_array(shape, type);
  }

  bool is_scalar() const { return dimensions_.empty() && !card_; }

  /// False if the call has asked for another device.
  bool choose_device(Device& device) const {
    if (!card_) return true;
    const Device asked = std::exchange(device, *card_);
    return asked.kind == Device::from_environment || asked.kind == Device::automatic ||
           (asked.kind == Device::gpu && (asked.index == Device::own || asked.index == device.index));
  }

 private:
  bool take_from_card(Operand& operand, nb::handle array, const Shape& shape, Use use) {
    const nb::object exported = helpers_.export_from_card(array, use == Use::out);
    if (exported.is_none()) return false;
    const Device card(text_of(nb::object(exported[0])));
    if (card_.value_or(card).index != card.index) return false;
    card_ = card;
    return operand.take_tensor(exported[1], shape);
  }

  const QuickCall::Helpers& helpers_;
  nb::handle first_;
  std::span<const Py_ssize_t> dimensions_;
  std::optional<Device> card_;
};

}  // namespace

void QuickCall::offer(const Entry& entry, nb::object result_type) {
  const abi::Signature& signature = entry.signature();
  if (signature.parameters.size() > most_parameters || !is_number(signature.result) ||
      !std::ranges::all_of(signature.parameters, is_number)) {
    return;
  }
  const nb::module_ numpy = nb::module_::import_("numpy");
  const nb::module_ card = nb::module_::import_("ferry._card");
  helpers_ = {numpy.attr("ndarray"), numpy.attr("empty"), card.attr("export"), card.attr("allocate_like")};
  result_type_ = std::move(result_type);
  entry_ = entry;
}

nb::object QuickCall::attempt(const nb::args& arguments, const nb::kwargs& keywords) const {
  if (!entry_ || promises != 0) return {};
  const abi::Signature& signature = entry_->signature();
  const std::size_t count = signature.parameters.size();
  Given given;
  if (!given.bind(signature.parameters, arguments, keywords)) return {};

  std::array<Operand, most_parameters + 1> operands;
  std::array<Column, most_parameters + 1> columns;
  Arrays arrays(helpers_);
  for (std::size_t k = 0; k < count; ++k) {
    const Shape& shape = signature.parameters[k].shape;
    const nb::handle value = given.values[k];
    if (!operands[k].take_number(value.ptr(), shape) && !arrays.take(operands[k], value, shape, Use::input))
      return {};
    columns[k] = operands[k].column(shape, Column::read);
  }

  const bool has_out = given.out.is_valid();
  const nb::object out = has_out ? given.out : arrays.make_result(result_type_);
  const Shape& shape = signature.result.shape;
  Operand& result = operands[count];
  if (!arrays.take(result, out, shape, has_out ? Use::out : Use::new_result) ||
      std::any_of(operands.data(), &result, [&](const Operand& input) { return result.disturbs(input); }) ||
      !arrays.choose_device(given.options.device)) {
    return {};
  }
  columns[count] = result.column(shape, Column::write);
  entry_->map(result.bytes() / shape.size, {columns.data(), count + 1}, given.options);
  return has_out || !arrays.is_scalar() ? out : nb::object(out[nb::tuple()]);
}

}  // namespace ferry::python
