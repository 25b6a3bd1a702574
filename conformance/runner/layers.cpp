// The layers as functions of their input and their weights, for bench/cliffs.
#include "systole/systole.hpp"
#include "value.hpp"

namespace conformance {

Builtins layers() {
  using X = const Array&;
  return {
      {"nn::Linear", builtin(+[](X x, X weight, X bias) { return nn::Linear{weight, bias}(x); })},
      {"nn::Embedding", builtin(+[](X indices, X table) { return nn::Embedding{table}(indices); })},
      {"nn::Dropout", builtin(+[](X x, X key) { return nn::Dropout{0.25}(x, key); })},
      {"nn::LayerNorm",
       builtin(+[](X x, X weight, X bias) { return nn::LayerNorm{weight, bias}(x); })},
      {"nn::RMSNorm", builtin(+[](X x, X weight) { return nn::RMSNorm{weight}(x); })},
      {"nn::BatchNorm", builtin(+[](X x, X weight, X bias) {
         const nn::BatchNorm layer{weight, bias};
         return layer(layer.initial_state(), x).second;
       })},
      {"nn::LSTM", builtin(+[](X xs, X input_weight, X hidden_weight, X bias) {
         const nn::LSTM layer{input_weight, hidden_weight, bias};
         return layer(layer.zero_state(xs.shape(1)), xs).second;
       })},
      {"nn::GRU", builtin(+[](X xs, X input_weight, X hidden_weight, X bias, X hidden_bias) {
         const nn::GRU layer{input_weight, hidden_weight, bias, hidden_bias};
         return layer(layer.zero_state(xs.shape(1)), xs).second;
       })},
  };
}

}  // namespace conformance
