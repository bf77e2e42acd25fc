// Running ferry's and the user's code without the GIL, and bringing its failures to Python.
#pragma once

#include <functional>

#include "interface/signature.hpp"

namespace ferry::python {

/// Runs the work while other Python threads run. An exception of the user's code becomes an Error that names
/// `culprit`, if there is one.
void without_gil(const abi::Signature* culprit, const std::function<void()>& work);

/// For such work. Runs Python's signal handlers, and throws what they raise.
void check_signals();

/// Has every ferry::Error arrive as ferry.Error.
void translate_errors();

}  // namespace ferry::python
