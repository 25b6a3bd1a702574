// The public array functions, by name. A slash tells overloads apart.
#include "options.hpp"
#include "systole/systole.hpp"

namespace conformance {
namespace {

using Integer = std::int64_t;

template <class Signature>
Builtin overload(Signature* f) {
  return builtin(f);
}

template <Array (At::*Update)(const Operand&) const>
Array updated(const Array& x, const Indices& indices, const Operand& values) {
  return (x.at(indices).*Update)(values);
}

/// Those that take or give something else than arrays, numbers and options.
Builtins adapted() {
  return {
      {"operator[]", builtin(+[](const Array& x, const Indices& indices) { return x[indices]; })},
      {"At::get",
       builtin(+[](const Array& x, const Indices& indices) { return x.at(indices).get(); })},
      {"At::set", builtin(updated<&At::set>)},
      {"At::add", builtin(updated<&At::add>)},
      {"At::subtract", builtin(updated<&At::subtract>)},
      {"At::multiply", builtin(updated<&At::multiply>)},
      {"At::divide", builtin(updated<&At::divide>)},
      {"At::min", builtin(updated<&At::min>)},
      {"At::max", builtin(updated<&At::max>)},

      {"associative_scan", builtin(+[](const Function& combine, const Arrays& xs, int axis) {
         const auto of_two = [&](const Arrays& early, const Arrays& late) {
           return combine(from<Arrays>(List{early, late}));
         };
         return associative_scan(of_two, xs, axis);
       })},
      {"broadcast_shapes",
       builtin(+[](const std::vector<Shape>& shapes) { return array(broadcast_shapes(shapes)); })},
      {"result_type", builtin(+[](DType a, DType b) { return zeros({}, result_type(a, b)); })},
      {"can_cast", builtin(+[](DType a, DType b) { return array(can_cast(a, b)); })},
      {"itemsize",
       builtin(+[](DType dtype) { return array(static_cast<Integer>(itemsize(dtype))); })},
      {"isdtype",
       builtin(+[](DType dtype, const std::string& kind) { return array(isdtype(dtype, kind)); })},
      {"finfo", builtin(+[](DType dtype) {
         const auto [bits, eps, max, min, smallest_normal] = finfo(dtype);
         return array({static_cast<double>(bits), eps, max, min, smallest_normal});
       })},
      {"iinfo", builtin(+[](DType dtype) {
         const auto [bits, min, max] = iinfo(dtype);
         return Arrays{array(Integer{bits}), array(min), array(max)};
       })},
      {"random::key", builtin(+[](const Value& seed) {
         const auto* large = held<std::uint64_t>(seed);
         return random::key(large ? *large : from<std::uint64_t>(seed));
       })},
      {"random::split",
       builtin(+[](const Array& key, Integer count) { return random::split(key, count); })},
  };
}

Builtins overloaded() {
  using Maybe = std::optional<DType>;
  return {
      {"full", overload<Array(const Shape&, const Operand&)>(full)},
      {"full/dtype", overload<Array(const Shape&, const Operand&, DType)>(full)},
      {"arange", overload<Array(const Operand&, Maybe)>(arange)},
      {"arange/step",
       overload<Array(const Operand&, const Operand&, const Operand&, Maybe)>(arange)},
      {"eye", overload<Array(Integer, DType)>(eye)},
      {"eye/diagonal", overload<Array(Integer, Integer, Integer, DType)>(eye)},
      {"pad", overload<Array(const Array&, const Padding&, const Operand&)>(pad)},
      {"pad/mode", overload<Array(const Array&, const Padding&, PadMode)>(pad)},
      {"einsum", builtin(+[](const std::string& subscripts, const Arrays& operands) {
         return einsum(subscripts, operands);
       })},
      {"tensordot", overload<Array(const Array&, const Array&, int)>(tensordot)},
      {"tensordot/axes",
       overload<Array(const Array&, const Array&, const Axes&, const Axes&)>(tensordot)},
      {"random::permutation", overload<Array(const Array&, Integer)>(random::permutation)},
      {"random::permutation/array",
       overload<Array(const Array&, const Array&, int)>(random::permutation)},
      {"random::choice",
       overload<Array(const Array&, Integer, const Shape&, const random::ChoiceOptions&)>(
           random::choice)},
      {"random::choice/array",
       overload<Array(const Array&, const Array&, const Shape&, const random::ChoiceOptions&)>(
           random::choice)},
      {"nonzero", overload<Arrays(const Array&)>(nonzero)},
      {"nonzero/size", overload<Arrays(const Array&, Integer)>(nonzero)},
  };
}

}  // namespace

#define FUNCTION(name) {#name, builtin(systole::name)}
#define LISTED(name) FUNCTION(name),

Builtins array_functions() {
  // clang-format off
  Builtins all{
      FUNCTION(astype), FUNCTION(bitcast), FUNCTION(stop_gradient), FUNCTION(positive),
      FUNCTION(negative), FUNCTION(abs), FUNCTION(sign), FUNCTION(signbit), FUNCTION(floor),
      FUNCTION(ceil), FUNCTION(trunc), FUNCTION(round), FUNCTION(square), FUNCTION(complex),
      FUNCTION(real), FUNCTION(imag), FUNCTION(conj), FUNCTION(angle), FUNCTION(reciprocal),
      FUNCTION(exp2), FUNCTION(log2), FUNCTION(log10), SYSTOLE_MATH_FUNCTIONS(LISTED)
      FUNCTION(polygamma), FUNCTION(atan2), FUNCTION(hypot), FUNCTION(logaddexp),
      FUNCTION(xlogy), FUNCTION(copysign), FUNCTION(nextafter), FUNCTION(add), FUNCTION(subtract),
      FUNCTION(multiply), FUNCTION(divide), FUNCTION(floor_divide), FUNCTION(remainder),
      FUNCTION(fmod), FUNCTION(pow), FUNCTION(maximum), FUNCTION(minimum), FUNCTION(clip),
      FUNCTION(equal), FUNCTION(not_equal), FUNCTION(less), FUNCTION(less_equal), FUNCTION(greater),
      FUNCTION(greater_equal), FUNCTION(isnan), FUNCTION(isinf), FUNCTION(isfinite),
      FUNCTION(isclose), FUNCTION(logical_not), FUNCTION(logical_and), FUNCTION(logical_or),
      FUNCTION(logical_xor), FUNCTION(bitwise_invert), FUNCTION(bitwise_count),
      FUNCTION(bitwise_and), FUNCTION(bitwise_or), FUNCTION(bitwise_xor),
      FUNCTION(bitwise_left_shift), FUNCTION(bitwise_right_shift), FUNCTION(where),
      FUNCTION(nan_to_num),

      FUNCTION(zeros), FUNCTION(ones), FUNCTION(zeros_like), FUNCTION(ones_like),
      FUNCTION(full_like), FUNCTION(empty), FUNCTION(empty_like), FUNCTION(linspace),
      FUNCTION(diag), FUNCTION(tril), FUNCTION(triu), FUNCTION(meshgrid),

      FUNCTION(reshape), FUNCTION(ravel), FUNCTION(permute_dims), FUNCTION(transpose),
      FUNCTION(swapaxes), FUNCTION(matrix_transpose), FUNCTION(moveaxis), FUNCTION(expand_dims),
      FUNCTION(squeeze), FUNCTION(broadcast_to), FUNCTION(broadcast_arrays), FUNCTION(flip),
      FUNCTION(concat), FUNCTION(stack), FUNCTION(split), FUNCTION(split_at), FUNCTION(unstack),
      FUNCTION(tile), FUNCTION(roll), FUNCTION(repeat),

      FUNCTION(slice_in_dim), FUNCTION(dynamic_slice), FUNCTION(dynamic_update_slice),
      FUNCTION(take), FUNCTION(take_along_axis), FUNCTION(segment_sum),

      FUNCTION(sum), FUNCTION(prod), FUNCTION(max), FUNCTION(min), FUNCTION(all), FUNCTION(any),
      FUNCTION(count_nonzero), FUNCTION(logsumexp), FUNCTION(allclose), FUNCTION(argmax),
      FUNCTION(argmin), FUNCTION(mean), FUNCTION(var), FUNCTION(std), FUNCTION(median),
      FUNCTION(quantile), FUNCTION(nansum), FUNCTION(nanmean), FUNCTION(nanmax), FUNCTION(nanmin),
      FUNCTION(cumulative_sum), FUNCTION(cumulative_prod), FUNCTION(cumulative_max),
      FUNCTION(cumulative_min), FUNCTION(diff),

      FUNCTION(sort), FUNCTION(argsort), FUNCTION(top_k), FUNCTION(searchsorted), FUNCTION(interp),
      FUNCTION(isin), FUNCTION(bincount), FUNCTION(unique_all), FUNCTION(unique_values),
      FUNCTION(unique_counts), FUNCTION(unique_inverse),

      FUNCTION(matmul), FUNCTION(dot), FUNCTION(vecdot),

      FUNCTION(conv), FUNCTION(conv_transpose), FUNCTION(max_pool),
      FUNCTION(avg_pool), FUNCTION(convolve), FUNCTION(correlate),

      FUNCTION(fft::fft), FUNCTION(fft::ifft), FUNCTION(fft::rfft), FUNCTION(fft::irfft),
      FUNCTION(fft::hfft), FUNCTION(fft::ihfft), FUNCTION(fft::fftn), FUNCTION(fft::ifftn),
      FUNCTION(fft::rfftn), FUNCTION(fft::irfftn), FUNCTION(fft::fftfreq), FUNCTION(fft::rfftfreq),
      FUNCTION(fft::fftshift), FUNCTION(fft::ifftshift),

      FUNCTION(nn::relu), FUNCTION(nn::sigmoid), FUNCTION(nn::log_sigmoid), FUNCTION(nn::softplus),
      FUNCTION(nn::silu), FUNCTION(nn::leaky_relu), FUNCTION(nn::elu), FUNCTION(nn::gelu),
      FUNCTION(nn::softmax), FUNCTION(nn::log_softmax), FUNCTION(nn::one_hot),
      FUNCTION(nn::cross_entropy), FUNCTION(nn::attention),

      FUNCTION(random::fold_in), FUNCTION(random::bits), FUNCTION(random::uniform),
      FUNCTION(random::randint), FUNCTION(random::normal), FUNCTION(random::bernoulli),
      FUNCTION(random::categorical),
      FUNCTION(random::exponential), FUNCTION(random::gumbel), FUNCTION(random::laplace),
      FUNCTION(random::logistic), FUNCTION(random::cauchy), FUNCTION(random::truncated_normal),
      FUNCTION(random::lognormal), FUNCTION(random::gamma), FUNCTION(random::loggamma),
      FUNCTION(random::beta), FUNCTION(random::chisquare), FUNCTION(random::t),
      FUNCTION(random::multivariate_normal), FUNCTION(random::dirichlet), FUNCTION(random::poisson),
      FUNCTION(random::binomial), FUNCTION(random::geometric), FUNCTION(random::rademacher),

      FUNCTION(linalg::outer), FUNCTION(linalg::cross), FUNCTION(linalg::kron),
      FUNCTION(linalg::matrix_power), FUNCTION(linalg::diagonal), FUNCTION(linalg::trace),
      FUNCTION(linalg::cholesky), FUNCTION(linalg::lu), FUNCTION(linalg::qr),
      FUNCTION(linalg::eig), FUNCTION(linalg::eigvals),
      FUNCTION(linalg::eigh), FUNCTION(linalg::eigvalsh), FUNCTION(linalg::svd),
      FUNCTION(linalg::svdvals), FUNCTION(linalg::solve), FUNCTION(linalg::solve_triangular),
      FUNCTION(linalg::lu_solve), FUNCTION(linalg::cho_solve), FUNCTION(linalg::inv),
      FUNCTION(linalg::det), FUNCTION(linalg::slogdet), FUNCTION(linalg::matrix_rank),
      FUNCTION(linalg::pinv), FUNCTION(linalg::lstsq), FUNCTION(linalg::vector_norm),
      FUNCTION(linalg::matrix_norm), FUNCTION(linalg::norm), FUNCTION(linalg::cond),
  };
  // clang-format on
  all.merge(adapted());
  all.merge(overloaded());
  return all;
}

}  // namespace conformance
