#include "cpu/kernels/registry.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <stdexcept>

#include "cpu/kernels/cross_entropy.hpp"
#include "cpu/kernels/cumulative.hpp"
#include "cpu/kernels/embedding.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/gelu.hpp"
#include "cpu/kernels/linear.hpp"
#include "cpu/kernels/lstm.hpp"
#include "cpu/kernels/lstm_calls.hpp"
#include "cpu/kernels/normalise.hpp"
#include "cpu/kernels/outer_update.hpp"
#include "cpu/kernels/spread.hpp"

namespace systole::detail::kernels {
namespace {

void run_probe(FfiCall& call) {
  const auto shape = call.argument(0).shape();
  const float* input = call.argument(0).data(shape);
  const auto size =
      std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>());
  std::transform(input, input + size, call.result(0).data(shape), [](float x) { return x + 1; });
}

Linear read_linear(const FfiCall& call) {
  const auto x = call.argument(0).positive_shape(2);
  const Index outputs = call.argument(1).positive_shape(2)[1];
  return {x[0], x[1], outputs, call.argument(0).data(x), call.argument(1).data({x[1], outputs})};
}

void run_linear(FfiCall& call) {
  Linear layer = read_linear(call);
  layer.scratch = call.result(1).scratch(linear_scratch(layer.inputs, layer.outputs));
  linear(layer, call.argument(2).data({layer.outputs}),
         call.result(0).data({layer.rows, layer.outputs}), call);
}

void run_linear_gradient(FfiCall& call) {
  Linear layer = read_linear(call);
  layer.scratch = call.result(3).scratch(linear_gradient_scratch(layer.inputs, layer.outputs));
  const bool wants_d_x = call.result(0).shape().size() == 2;
  const bool wants_d_weight = call.result(1).shape().size() == 2;
  linear_gradient(layer, call.argument(4).data({layer.rows, layer.outputs}),
                  wants_d_x ? call.result(0).data({layer.rows, layer.inputs}) : nullptr,
                  wants_d_weight ? call.result(1).data({layer.inputs, layer.outputs}) : nullptr,
                  call.result(2).data({layer.outputs}), call);
}

Embedding read_embedding(const FfiCall& call) {
  const auto table = call.argument(0).positive_shape(2);
  const Index count = call.argument(1).positive_shape(1)[0];
  return {table[0], table[1], count, call.argument(1).indices(count)};
}

void run_embedding(FfiCall& call) {
  const Embedding layer = read_embedding(call);
  embedding(layer, call.argument(0).data({layer.entries, layer.features}),
            call.result(0).data({layer.count, layer.features}), call);
}

void run_embedding_gradient(FfiCall& call) {
  const Embedding layer = read_embedding(call);
  embedding_gradient(layer, call.argument(3).data({layer.count, layer.features}),
                     call.result(0).data({layer.entries, layer.features}), call);
}

CrossEntropy read_cross_entropy(const FfiCall& call) {
  const auto logits = call.argument(0).positive_shape(2);
  return {logits[0], logits[1], call.argument(0).data(logits), call.argument(1).indices(logits[0])};
}

void run_cross_entropy(FfiCall& call) {
  const CrossEntropy loss = read_cross_entropy(call);
  cross_entropy(loss, call.result(0).data({loss.rows}), call);
}

void run_cross_entropy_gradient(FfiCall& call) {
  const CrossEntropy loss = read_cross_entropy(call);
  cross_entropy_gradient(loss, call.argument(3).data({loss.rows}),
                         call.result(0).data({loss.rows, loss.classes}), call);
}

void run_cumulative(FfiCall& call) {
  const auto settings = call.settings(2);
  const FfiBuffer x = call.argument(0), totals = call.result(0);
  const auto shape = x.positive_shape(3);
  const ir::Type type = x.type();
  if (!can_accumulate(type.dtype) || totals.type() != type)
    throw std::invalid_argument("needs an argument and a result of one type, of 32 or 64 bits");
  cumulative({static_cast<ir::Op>(settings[0]), settings[1] != 0, type.dtype, shape[0], shape[1],
              shape[2], x.bytes()},
             totals.bytes(), call);
}

Crossings read_crossings(const FfiCall& call) {
  const Index rows = call.argument(2).positive_shape(1)[0];
  const Index columns = call.argument(3).positive_shape(1)[0];
  return {rows, columns, static_cast<bool*>(call.argument(2).elements({boolean, {rows}})),
          static_cast<bool*>(call.argument(3).elements({boolean, {columns}}))};
}

/// Of the first argument, which is also the result.
template <typename T>
Matrix<T> read_window(const FfiCall& call, const Crossings& chosen) {
  const auto shape = call.argument(0).positive_shape(2);
  const ir::Type type{dtype_of<T>, {shape[0], shape[1]}};
  void* matrix = call.result(0).elements(type);
  if (matrix != call.argument(0).elements(type) || chosen.rows > shape[0] ||
      chosen.columns > shape[1])
    throw std::invalid_argument("needs to overwrite a matrix that holds the window");
  const auto* starts = static_cast<const Index*>(call.argument(1).elements({i64, {2}}));
  return Matrix<T>{static_cast<T*>(matrix), shape[1]}.from(
      std::clamp<Index>(starts[0], 0, shape[0] - chosen.rows),
      std::clamp<Index>(starts[1], 0, shape[1] - chosen.columns));
}

template <typename Float>
void run_add_outer(FfiCall& call) {
  const Crossings chosen = read_crossings(call);
  add_outer(chosen, call.argument(4).data<Float>({chosen.rows}),
            call.argument(5).data<Float>({chosen.columns}), read_window<Float>(call, chosen), call);
}

void run_mark_outer(FfiCall& call) {
  const Crossings chosen = read_crossings(call);
  mark_outer(chosen, read_window<bool>(call, chosen), call);
}

Normalise read_normalise(const FfiCall& call) {
  const auto settings = call.settings(2);
  const auto x = call.argument(0).positive_shape(2);
  return {x[0],
          x[1],
          settings[0] != 0,
          float_in(settings[1]),
          call.argument(0).data(x),
          call.argument(1).data({x[1]})};
}

void run_normalise(FfiCall& call) {
  const Normalise norm = read_normalise(call);
  normalise(norm, call.argument(2).data({norm.features}),
            call.result(0).data({norm.rows, norm.features}), call);
}

void run_normalise_gradient(FfiCall& call) {
  const Normalise norm = read_normalise(call);
  normalise_gradient(norm, call.argument(4).data({norm.rows, norm.features}),
                     {call.result(0).data({norm.rows, norm.features}),
                      call.result(1).data({norm.features}), call.result(2).data({norm.features})},
                     call.result(3).scratch(normalise_gradient_scratch(norm.rows, norm.features)),
                     call);
}

void run_gelu(FfiCall& call) {
  const auto shape = call.argument(0).shape();
  gelu({call.argument(0).type().size(), call.settings(1)[0] != 0, call.argument(0).data(shape),
        call.argument_count() > 1 ? call.argument(2).data(shape) : nullptr},
       call.result(0).data(shape), call);
}

constexpr std::array kKernels{
    FfiKernel{kProbe, 1, 1, run_probe},
    FfiKernel{kNothing, 1, 1, [](FfiCall& /*call*/) {}},
    FfiKernel{kSpread, FfiKernel::kAnyNumber, FfiKernel::kAnyNumber, run_spread},
    FfiKernel{kCumulative, 1, 1, run_cumulative},
    FfiKernel{kAddOuter, 6, 1, run_either<run_add_outer<float>, run_add_outer<double>>},
    FfiKernel{kMarkOuter, 4, 1, run_mark_outer},
    FfiKernel{kNormalise, 3, 1, run_normalise},
    FfiKernel{kNormaliseGradient, 5, 4, run_normalise_gradient},
    FfiKernel{kGelu, 1, 1, run_gelu},
    FfiKernel{kGeluGradient, 3, 1, run_gelu},
    FfiKernel{kLstm, 6, 4, run_lstm},
    FfiKernel{kLstmSaving, 6, 6, run_lstm_saving},
    FfiKernel{kLstmGradient, 14, 8, run_lstm_gradient},
    FfiKernel{kLookupLstm, 5, 4, run_lookup_lstm},
    FfiKernel{kLookupLstmSaving, 5, 6, run_lookup_lstm_saving},
    FfiKernel{kLookupLstmGradient, 13, 7, run_lookup_lstm_gradient},
    FfiKernel{kLinear, 3, 2, run_linear},
    FfiKernel{kLinearGradient, 5, 4, run_linear_gradient},
    FfiKernel{kEmbedding, 2, 1, run_embedding},
    FfiKernel{kEmbeddingGradient, 4, 2, run_embedding_gradient},
    FfiKernel{kCrossEntropy, 2, 1, run_cross_entropy},
    FfiKernel{kCrossEntropyGradient, 4, 2, run_cross_entropy_gradient},
};

}  // namespace

std::span<const Handler> handlers() {
  static const std::vector<Handler> kHandlers = [] {
    std::vector<Handler> all = handlers_of<kKernels>();
    for (const auto family : {array_handlers, attention_handlers, product_handlers,
                              convolution_handlers, linalg_handlers})
      std::ranges::copy(family(), std::back_inserter(all));
    return all;
  }();
  return kHandlers;
}

}  // namespace systole::detail::kernels
