// Functions that reduce axes.
#pragma once

#include "systole/array.hpp"
#include "systole/axes.hpp"

namespace systole {

/// Integers are summed and multiplied as i64 or u64, and booleans as i32.
Array sum(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array prod(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array max(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array min(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array all(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array any(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array count_nonzero(const Array& x, const Axes& axes = {}, bool keepdims = false);
/// log(sum(exp(x))), without overflow.
Array logsumexp(const Array& x, const Axes& axes = {}, bool keepdims = false);
/// Whether `isclose` holds everywhere, as a bool scalar.
Array allclose(const Operand& x, const Operand& y, double rtol = 1e-5, double atol = 1e-8);

/// The i32 index of the first maximum or minimum, or of the first NaN. With no axis it indexes the
/// flattened array.
Array argmax(const Array& x, std::optional<int> axis = std::nullopt, bool keepdims = false);
Array argmin(const Array& x, std::optional<int> axis = std::nullopt, bool keepdims = false);

Array mean(const Array& x, const Axes& axes = {}, bool keepdims = false);
/// The sum of squares is divided by the count minus `correction`, which is NumPy's `ddof`.
Array var(const Array& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
Array std(const Array& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
Array median(const Array& x, const Axes& axes = {}, bool keepdims = false);
/// For `q` from 0 to 1, with linear interpolation between the two nearest elements.
Array quantile(const Array& x, double q, const Axes& axes = {}, bool keepdims = false);

// These ignore NaN. If all the elements are NaN, the sum is 0 and the others are NaN.
Array nansum(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array nanmean(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array nanmax(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array nanmin(const Array& x, const Axes& axes = {}, bool keepdims = false);

}  // namespace systole
