// The operations that come in families with one signature.
#include "capi/handles.hpp"
#include "systole/cumulative.hpp"
#include "systole/elementwise.hpp"
#include "systole/linalg.hpp"
#include "systole/nn.hpp"
#include "systole/reduction.hpp"
#include "systole/sorting.hpp"

using namespace systole::detail::capi;

namespace {

systole::Axes axes_of(const int32_t* axes, size_t count) {
  return count == 0 ? systole::Axes() : systole::Axes(list_of(axes, count, "axes"));
}

}  // namespace

// Each defines `systole_NAME` as the C++ function `systole::FUNCTION`.
#define UNARY_AS(NAME, FUNCTION)                                                \
  systole_status systole_##NAME(systole_array** out, const systole_array* x) {  \
    return make(__func__, out, [&] { return systole::FUNCTION(get(x, "x")); }); \
  }
#define BINARY_AS(NAME, FUNCTION)                                                            \
  systole_status systole_##NAME(systole_array** out, const systole_array* x,                 \
                                const systole_array* y) {                                    \
    return make(__func__, out, [&] { return systole::FUNCTION(get(x, "x"), get(y, "y")); }); \
  }
#define ALONG_AXIS_AS(NAME, FUNCTION)                                                        \
  systole_status systole_##NAME(systole_array** out, const systole_array* x, int32_t axis) { \
    return make(__func__, out, [&] { return systole::FUNCTION(get(x, "x"), axis); });        \
  }
#define REDUCTION(NAME)                                                                           \
  systole_status systole_##NAME(systole_array** out, const systole_array* x, const int32_t* axes, \
                                size_t count, bool keepdims) {                                    \
    return make(__func__, out,                                                                    \
                [&] { return systole::NAME(get(x, "x"), axes_of(axes, count), keepdims); });      \
  }
#define UNARY(NAME) UNARY_AS(NAME, NAME)
#define BINARY(NAME) BINARY_AS(NAME, NAME)
#define ALONG_AXIS(NAME) ALONG_AXIS_AS(NAME, NAME)

// clang-format off
SYSTOLE_MATH_FUNCTIONS(UNARY)
UNARY(negative) UNARY(abs) UNARY(sign) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(round)
UNARY(square) UNARY(reciprocal) UNARY(exp2) UNARY(log2) UNARY(log10) UNARY(real) UNARY(imag)
UNARY(conj) UNARY(isnan) UNARY(isinf) UNARY(isfinite) UNARY(logical_not) UNARY(bitwise_invert)
UNARY(stop_gradient) UNARY(transpose)
UNARY_AS(nn_relu, nn::relu)
UNARY_AS(nn_sigmoid, nn::sigmoid)
UNARY_AS(nn_softplus, nn::softplus)
UNARY_AS(nn_silu, nn::silu)
UNARY_AS(nn_gelu, nn::gelu)
UNARY_AS(linalg_cholesky, linalg::cholesky)

BINARY(add) BINARY(subtract) BINARY(multiply) BINARY(divide) BINARY(floor_divide) BINARY(remainder)
BINARY(pow) BINARY(maximum) BINARY(minimum) BINARY(atan2) BINARY(hypot) BINARY(logaddexp)
BINARY(equal) BINARY(not_equal) BINARY(less) BINARY(less_equal) BINARY(greater)
BINARY(greater_equal) BINARY(logical_and) BINARY(logical_or) BINARY(logical_xor) BINARY(bitwise_and)
BINARY(bitwise_or) BINARY(bitwise_xor) BINARY(bitwise_left_shift) BINARY(bitwise_right_shift)
BINARY(matmul)
BINARY_AS(linalg_solve, linalg::solve)

ALONG_AXIS(argmax) ALONG_AXIS(argmin) ALONG_AXIS(cumulative_sum) ALONG_AXIS(sort)
ALONG_AXIS(argsort) ALONG_AXIS(expand_dims) ALONG_AXIS(squeeze)
ALONG_AXIS_AS(nn_softmax, nn::softmax)
ALONG_AXIS_AS(nn_log_softmax, nn::log_softmax)

REDUCTION(sum) REDUCTION(prod) REDUCTION(max) REDUCTION(min) REDUCTION(mean) REDUCTION(var)
REDUCTION(all) REDUCTION(any) REDUCTION(logsumexp)
    // clang-format on
