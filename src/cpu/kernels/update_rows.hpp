// Changing a copy of a matrix at a list of rows, one entry of the list after another. XLA's scatter
// promises no order, and has no derivative for a product.
#pragma once

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"
#include "primitives/layer.hpp"

namespace systole::detail::kernels {

/// (x, ids, values) -> (y), as `Layer::update` with any batch axes, in f32, f64 or bf16
constexpr const char* kUpdate = "systole_update";
/// (x, ids, values, y, d_y) -> (d_x, nothing, d_values), for `set`, `multiply` and `divide`
constexpr const char* kUpdateGradient = "systole_update_gradient";

template <typename Element>
struct UpdateCall {
  ir::Change change;
  Index batch, rows, count, width;
  const Element* x;         // [batch, rows, width]
  const std::int32_t* ids;  // [batch, count]. One that names no row is skipped.
  const Element* values;    // [batch, count, width]
};

template <typename Element>
void update_rows(const UpdateCall<Element>& call, Element* y, Threads& threads);

/// A cotangent of zero counts as zero even beside a NaN.
template <typename Element>
void update_rows_gradient(const UpdateCall<Element>& call, const Element* d_y, Element* d_x,
                          Element* d_values, Threads& threads);

}  // namespace systole::detail::kernels
