#pragma once

#include "lifted/terms.hpp"

namespace systole::detail::lift {

/// What holds a kind in a graph. An integer is signed, and one of an odd width is sign-extended.
DType dtype_of(Kind kind);

/// Computes the `outputs` in `builder`, where the terms' inputs are these, of rank 0 or 1.
/// `all_floats` is a scalar f64 with a derivative by every input that is a float.
ir::Values emit(const Terms& terms, const TermList& outputs, const ir::Values& inputs,
                ir::Value all_floats, ir::Builder& builder);

/// A term of `Form::operation`, on these values. These are in emit_operation.cpp.
ir::Value emit_operation(Term term, const ir::Values& operands);

/// The same bits without a sign.
ir::Value as_unsigned(ir::Value x, Kind kind);

}  // namespace systole::detail::lift
