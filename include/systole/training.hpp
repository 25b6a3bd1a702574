// Ways to train a model in less time or memory.
#pragma once

#include "systole/autodiff.hpp"
#include "systole/control_flow.hpp"
#include "systole/tree.hpp"

namespace systole {

namespace detail {
/// Changes the leaves that are floats, or only those of the dtype `from`.
Arrays cast_floats(const Arrays& leaves, DType to, std::optional<DType> from = std::nullopt);
/// [rows, ...] -> [parts, rows / parts, ...]
Arrays microbatches(const Flat& batch, std::int64_t parts);
/// Zeros in at least f32; sums with more added; and their means, in the dtypes of `like`.
Arrays empty_sums(const Arrays& like);
Arrays add_to_sums(const Arrays& sums, const Arrays& terms);
Arrays means_of_sums(const Arrays& sums, std::int64_t count, const Arrays& like);
Array mean_of_parts(const Array& losses);
}  // namespace detail

/// Computes `f` in lower precision: its float arguments are rounded to `dtype`, and its results of
/// that dtype are converted to f32. The weights and their gradients keep their own dtype. bf16
/// needs no loss scaling.
template <class F>
auto mixed_precision(F f, DType dtype = bf16) {
  return [f = std::move(f), dtype](const auto&... args) {
    const auto result = detail::checked_call(
        f, detail::refill(args, detail::cast_floats(tree::leaves(args), dtype))...);
    return detail::refill(result, detail::cast_floats(tree::leaves(result), f32, dtype));
  };
}

/// Like `value_and_grad(loss)`, but it processes the batch as `parts` equal microbatches, and so
/// needs only the memory of one. `loss(model, batch, more...)` must be a mean over the first axis
/// of the batch's arrays. Row i goes to microbatch i % parts, so a sharded batch does not move
/// between devices. Auxiliary results of `loss` gain a first axis, with a row for each microbatch.
template <class F>
auto accumulate_gradients(F loss, std::int64_t parts) {
  return [both = systole::value_and_grad(std::move(loss)), parts]<class Model, class Batch>(
             const Model& model, const Batch& batch, const auto&... more) {
    const auto add_part = [&](const detail::Arrays& sums, const Batch& part) {
      const auto [value, gradient] = both(model, part, more...);
      return std::pair(detail::add_to_sums(sums, tree::leaves(gradient)), value);
    };
    const detail::Arrays weights = tree::leaves(model);
    auto [sums, values] =
        systole::scan(add_part, detail::empty_sums(weights),
                      detail::refill(batch, detail::microbatches(detail::flatten(batch), parts)));
    if constexpr (detail::has_auxiliary<decltype(values)>) {
      values.first = detail::mean_of_parts(values.first);
    } else {
      values = detail::mean_of_parts(values);
    }
    return std::pair(values, detail::refill(model, detail::means_of_sums(sums, parts, weights)));
  };
}

}  // namespace systole
