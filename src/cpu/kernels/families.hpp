// A family of kernels has a file `*_calls.cpp`, which reads their arguments and lists them.
#pragma once

#include <array>
#include <vector>

#include "cpu/kernels/ffi.hpp"
#include "cpu/kernels/registry.hpp"

namespace systole::detail::kernels {

std::vector<Handler> array_handlers();
std::vector<Handler> product_handlers();
std::vector<Handler> convolution_handlers();

/// Chooses by the dtype of the first argument.
template <void (*ForFloats)(FfiCall&), void (*ForDoubles)(FfiCall&)>
void run_either(FfiCall& call) {
  (call.argument(0).holds_doubles() ? ForDoubles : ForFloats)(call);
}

/// XLA passes a handler nothing that tells which it is, so each kernel needs its own.
template <const auto& kFamily, std::size_t K>
XLA_FFI_Error* handler(XLA_FFI_CallFrame* frame) {
  return handle(kFamily[K], frame);
}

/// For an array of `FfiKernel`s.
template <const auto& kFamily>
std::vector<Handler> handlers_of() {
  return []<std::size_t... K>(std::index_sequence<K...>) {
    return std::vector{Handler{kFamily[K].name, reinterpret_cast<void*>(&handler<kFamily, K>)}...};
  }(std::make_index_sequence<kFamily.size()>{});
}

}  // namespace systole::detail::kernels
