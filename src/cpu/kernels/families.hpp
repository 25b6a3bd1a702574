// A family of kernels has a file `*_calls.cpp`, which reads their arguments and lists them.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/ffi.hpp"
#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/registry.hpp"

namespace systole::detail::kernels {

std::vector<Handler> array_handlers();
std::vector<Handler> attention_handlers();
std::vector<Handler> product_handlers();
std::vector<Handler> convolution_handlers();
std::vector<Handler> linalg_handlers();

inline float float_in(std::int64_t setting) {
  return static_cast<float>(std::bit_cast<double>(setting));
}

/// Chooses by the dtype of the first argument.
template <void (*ForFloats)(FfiCall&), void (*ForDoubles)(FfiCall&)>
void run_either(FfiCall& call) {
  (call.argument(0).holds_doubles() ? ForDoubles : ForFloats)(call);
}

/// Calls `run` with a null pointer to the first argument's elements.
template <typename Run>
void for_element_of(const FfiCall& call, Run run) {
  const DType dtype = call.argument(0).type().dtype;
  if (dtype == bf16) return run(static_cast<Bf16Bits*>(nullptr));
  if (dtype == f64) return run(static_cast<double*>(nullptr));
  run(static_cast<float*>(nullptr));
}

template <typename Element>
Element* elements_in(const FfiBuffer& buffer, std::span<const Index> shape) {
  if constexpr (std::is_same_v<Element, Bf16Bits>) {
    return static_cast<Element*>(buffer.elements({bf16, Shape(shape.begin(), shape.end())}));
  } else {
    return buffer.data<Element>(shape);
  }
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
