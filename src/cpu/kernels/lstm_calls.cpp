#include "cpu/kernels/lstm_calls.hpp"

#include "cpu/kernels/lstm.hpp"
#include "cpu/kernels/tile.hpp"

namespace systole::detail::kernels {
namespace {

/// One side of a call: its arguments or its results.
using Side = FfiBuffer (FfiCall::*)(std::int64_t) const;

struct Layer {
  FfiCall& call;
  LstmSizes sizes;
  Embedding lookup = {};

  template <typename Float>
  LstmArguments<Float> arguments(Side side) const {
    const auto [steps, batch, inputs, hidden] = sizes;
    return {
        .x = inputs == 0 ? nullptr : (call.*side)(0).data({steps, batch, inputs}),
        .h0 = (call.*side)(1).data({batch, hidden}),
        .c0 = (call.*side)(2).data({batch, hidden}),
        .input_weight = (call.*side)(3).data({inputs == 0 ? lookup.entries : inputs, 4 * hidden}),
        .hidden_weight = (call.*side)(4).data({hidden, 4 * hidden}),
        .bias = inputs == 0 ? nullptr : (call.*side)(5).data({4 * hidden})};
  }

  template <typename Float>
  LstmResults<Float> results(Side side, std::int64_t first) const {
    return {.ys = (call.*side)(first).data({sizes.steps, sizes.batch, sizes.hidden}),
            .h_last = (call.*side)(first + 1).data({sizes.batch, sizes.hidden}),
            .c_last = (call.*side)(first + 2).data({sizes.batch, sizes.hidden})};
  }

  bool in_pairs() const {
    return call.has_settings() && call.settings(1)[0] != 0 && multiplies_pairs();
  }

  void forward(bool saving) const {
    const auto [steps, batch, inputs, hidden] = sizes;
    lstm_forward({.sizes = sizes,
                  .arguments = arguments<const float>(&FfiCall::argument),
                  .results = results<float>(&FfiCall::result, 0),
                  .gates = saving ? call.result(3).data({steps, batch, 4 * hidden}) : nullptr,
                  .cells = saving ? call.result(4).data({steps, batch, hidden}) : nullptr,
                  .scratch = saving ? call.result(5).scratch(lstm_saving_scratch(sizes))
                                    : call.result(3).scratch(lstm_scratch(sizes)),
                  .lookup = lookup,
                  .in_pairs = in_pairs()},
                 call);
  }

  void backward() const {
    const auto [steps, batch, inputs, hidden] = sizes;
    const std::int64_t arity = inputs == 0 ? 5 : 6;
    const LstmGradient gradient = {
        .sizes = sizes,
        .arguments = arguments<const float>(&FfiCall::argument),
        .ys = results<const float>(&FfiCall::argument, arity).ys,
        .gates = call.result(arity + 1).data({steps, batch, 4 * hidden}),
        .cells = call.argument(arity + 4).data({steps, batch, hidden}),
        .d_results = results<const float>(&FfiCall::argument, arity + 5),
        .d_arguments = arguments<float>(&FfiCall::result),
        .scratch = call.result(arity).scratch(lstm_gradient_scratch(sizes)),
        .lookup = lookup,
        .in_pairs = in_pairs()};
    const float* gates = call.argument(arity + 3).data({steps, batch, 4 * hidden});
    if (gates != gradient.gates) std::copy_n(gates, steps * batch * 4 * hidden, gradient.gates);
    lstm_gradient(gradient, call);
  }
};

Layer plain(FfiCall& call) {
  const auto x = call.argument(0).positive_shape(3);
  return {call, LstmSizes{x[0], x[1], x[2], call.argument(1).positive_shape(2)[1]}};
}

Layer looking_up(FfiCall& call) {
  const auto state = call.argument(1).positive_shape(2);
  const Index steps = divide_up(call.argument(0).positive_shape(1)[0], state[0]);
  const Index count = steps * state[0];
  return {call,
          {steps, state[0], 0, state[1]},
          {call.argument(3).positive_shape(2)[0], 4 * state[1], count,
           call.argument(0).indices(count)}};
}

}  // namespace

void run_lstm(FfiCall& call) { plain(call).forward(false); }
void run_lstm_saving(FfiCall& call) { plain(call).forward(true); }
void run_lstm_gradient(FfiCall& call) { plain(call).backward(); }

void run_lookup_lstm(FfiCall& call) { looking_up(call).forward(false); }
void run_lookup_lstm_saving(FfiCall& call) { looking_up(call).forward(true); }
void run_lookup_lstm_gradient(FfiCall& call) { looking_up(call).backward(); }

}  // namespace systole::detail::kernels
