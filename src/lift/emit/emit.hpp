#pragma once

#include "lift/emit/ties.hpp"

namespace systole::detail::lift {

/// What holds a kind in a graph. An integer is signed, and one of an odd width is sign-extended.
DType dtype_of(ScalarKind kind);

/// Computes the `outputs` in `builder`, where the terms' inputs are these, of rank 0 or 1.
ir::Values emit(const Terms& terms, const TermList& outputs, const ir::Values& inputs,
                ir::Builder& builder);

struct WatchedRun {
  ir::Values outputs;
  /// The follower's outputs, if there is one. They are NaN if its path is singular, as in 0 / 0.
  ir::Values followed;
  /// How many of the tests tied, and how many did only for the follower. They are i32.
  ir::Value ties, broken;
};

/// The same, counting ties. Unless `follower` is empty, the floats are also computed for those
/// inputs, along the very path that the first take.
WatchedRun emit_watched(const Terms& terms, const TermList& outputs, const TieTests& tests,
                        const ir::Values& inputs, const ir::Values& follower, ir::Builder& builder);

/// An f64 that depends on every float of the inputs.
ir::Value sum_of_floats(const ir::Values& inputs, ir::Builder& builder);

/// `x`, with a derivative of NaN by all that `all_floats` depends on.
ir::Value without_derivative(ir::Value x, ir::Value all_floats);

/// A term of `TermForm::operation`, on these values. These are in emit_operation.cpp.
ir::Value emit_operation(Term term, const ir::Values& operands);

/// The same bits without a sign.
ir::Value as_unsigned(ir::Value x, ScalarKind kind);

}  // namespace systole::detail::lift
