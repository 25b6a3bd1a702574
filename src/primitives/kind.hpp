// What a primitive's record tells the passes, so that they need no lists of operations.
#pragma once

#include "ir/op.hpp"

namespace systole::detail::ir {

enum class OpKind : std::uint8_t {
  /// It has no operands: constant, iota.
  source,
  /// It copies elements to other positions: reshape, slice, gather.
  movement,

  // The next four are elementwise.
  /// Its result is an operand or a part of one, up to the sign: select, maximum, negate, real.
  selection,
  /// It is continuous and correctly rounded: add, divide, sqrt.
  arithmetic,
  /// It jumps, so an operand's last bit can change the whole result: compare, floor, bit_and.
  discrete,
  /// A series of instructions approximates it: exp, atan2.
  function,

  /// It writes into a part of an array: scatter.
  update,
  reduction,
  /// XLA may leave it to a library, and so cannot fuse it: dot, fft, argsort, our kernels.
  routine,
  /// Its result depends on other devices, or on other elements of a batch.
  collective,
  /// It runs its regions: loops, branches and calls.
  control,
  /// It tells the host something.
  effect,
};

// A cost is roughly the number of machine instructions for each element.

/// It needs no code, and no memory of its own.
constexpr int kFree = 0;
constexpr int kCheap = 1;
/// It computes where each element comes from.
constexpr int kIndexing = 2;
/// From here on, reading a stored result is faster than computing it again.
constexpr int kExpensive = 16;
/// The work for each element grows with the operands, or has no bound.
constexpr int kHeavy = 256;

OpKind kind_of(Op op);
int cost_of(Op op);

inline bool is_elementwise(Op op) {
  return kind_of(op) >= OpKind::selection && kind_of(op) <= OpKind::function;
}

}  // namespace systole::detail::ir
