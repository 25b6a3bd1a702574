#pragma once

#include <cstdint>

namespace systole::detail::ir {

/// The functions for which a platform may have a kernel, each with its operands and its settings.
/// src/nn defines what they mean. A setting that is a double is passed as its bits.
enum class Layer : std::uint8_t {
  /// (queries, keys, values), each [batch, length, heads, depth]. Settings: causal, scale.
  attention,
  /// (x [..., features], weight, bias) -> (y, mean, variance). The vectors are f32, or f64 with x.
  /// Settings: epsilon.
  batch_norm,
  /// (logits [rows, classes], labels [rows])
  cross_entropy,
  /// (table, indices [count])
  embedding,
  /// (x). Settings: approximate.
  gelu,
  /// (x [rows, inputs], weight, bias)
  linear,
  /// (xs [steps, batch, inputs], hidden, cell, input_weight, hidden_weight, bias)
  lstm,
  /// (indices [steps * batch], hidden, cell, table, hidden_weight)
  lookup_lstm,
  /// (x [rows, features], weight, bias). Settings: centred, epsilon.
  normalise,
  /// (x), along one axis. Settings: `PoolSettings`.
  pool,
  /// (x [..., inputs], a, b, weight, its scales if it is i8) -> (y, scale * x a as [rank, rows]).
  /// Settings: scale.
  adapted_linear,
  /// (queries, new keys, new values, each f32 [batch, steps, heads, depth]; the cache's keys and
  /// values [pages, heads, page size, depth]; lengths and counts [batch]; pages [batch, n]) ->
  /// (out, keys, values). It is causal. Settings: scale.
  cached_attention,
  /// (x [..., classes, width]). Settings: whether it is `log_softmax`.
  softmax,
  /// (x [rows..., row...], ids [count], values [count, 1..., row...]), in src/array. The ids count
  /// all the rows, and one past the last is skipped. Settings: a `Change`.
  update,

  // The factorisations of src/linalg. Each takes (matrices), with any batch axes.
  /// Settings: upper.
  cholesky,
  /// (factors, their cotangents), which are real. Settings: upper.
  cholesky_gradient,
  lu,
  qr,
  /// For these three, the results are the values, and then the vectors if they are wanted.
  eig,
  eigh,
  svd,
};

/// What `Layer::update` does to a row. The kernels' tables have this order, and those of the
/// gradient end with `divide`.
enum class Change : std::uint8_t { set, multiply, divide, add, subtract, minimum, maximum };

/// Whether its kernels take 16-bit floats as f32. The results are then rounded.
constexpr bool widens_halves(Layer layer) {
  return layer < Layer::pool && layer != Layer::batch_norm;
}

}  // namespace systole::detail::ir
