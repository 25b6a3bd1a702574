#pragma once

#include <cstdint>

#include "cpu/kernels/embedding.hpp"
#include "cpu/kernels/threads.hpp"

// One f32 LSTM layer and its gradient. Arrays are dense, row-major and time-major:
//   z = x[t] * input_weight + h * hidden_weight + bias, whose column blocks are i, f, g, o
//   c = sigmoid(f) * c + sigmoid(i) * tanh(g)
//   h = sigmoid(o) * tanh(c)
// On one machine the results are the same to the bit whatever the threads do. Denormals count as
// zero. Results and scratch may arrive uninitialised, and need only a float's alignment.

namespace systole::detail::kernels {

/// (x, h0, c0, input_weight, hidden_weight, bias) -> (ys, h_last, c_last, scratch)
constexpr const char* kLstm = "systole_lstm";
/// The same arguments -> (ys, h_last, c_last, gates, cells, scratch)
constexpr const char* kLstmSaving = "systole_lstm_saving";
/// (the same arguments, ys, h_last, c_last, gates, cells, d_ys, d_h_last, d_c_last) ->
/// (d_x, d_h0, d_c0, d_input_weight, d_hidden_weight, d_bias, scratch, gates_again), where
/// gates_again is working space that may alias gates.
constexpr const char* kLstmGradient = "systole_lstm_gradient";

/// The same three for a layer that looks up x[t] * input_weight + bias in a table [entries, 4H].
/// The arguments are (indices [T * B], h0, c0, table, hidden_weight), and the cotangent of the
/// indices is empty. Below, I is then 0, the table is `input_weight`, and `x` and `bias` are null.
constexpr const char* kLookupLstm = "systole_lookup_lstm";
constexpr const char* kLookupLstmSaving = "systole_lookup_lstm_saving";
constexpr const char* kLookupLstmGradient = "systole_lookup_lstm_gradient";

// All six may have the setting (whether their products may round the operands to bf16).

/// T, B, I and H in the shapes below. T, B and H are positive.
struct LstmSizes {
  std::int64_t steps, batch, inputs, hidden;
};

/// The floats of scratch that each call needs: at least 1, and the same on every machine.
std::int64_t lstm_scratch(LstmSizes sizes);
std::int64_t lstm_saving_scratch(LstmSizes sizes);
std::int64_t lstm_gradient_scratch(LstmSizes sizes);

/// The layer's arguments, or their cotangents.
template <typename Float>
struct LstmArguments {
  Float* x;              // [T, B, I]
  Float* h0;             // [B, H]
  Float* c0;             // [B, H]
  Float* input_weight;   // [I, 4H]
  Float* hidden_weight;  // [H, 4H]
  Float* bias;           // [4H]
};

/// The layer's results, or their cotangents.
template <typename Float>
struct LstmResults {
  Float* ys;      // [T, B, H]
  Float* h_last;  // [B, H]
  Float* c_last;  // [B, H]
};

struct LstmForward {
  LstmSizes sizes;
  LstmArguments<const float> arguments;
  LstmResults<float> results;
  float* gates;  // [T, B, 4H], after activation; null to save nothing
  float* cells;  // [T, B, H], after each step; null exactly when `gates` is
  float* scratch;
  Embedding lookup = {};  // if I is 0
  /// Whether products round their operands to bf16. Only if `multiplies_pairs`.
  bool in_pairs = false;
};

struct LstmGradient {
  LstmSizes sizes;
  LstmArguments<const float> arguments;
  const float* ys;
  float* gates;  // as saved; overwritten with the cotangents of z
  const float* cells;
  LstmResults<const float> d_results;
  LstmArguments<float> d_arguments;
  float* scratch;
  Embedding lookup = {};  // if I is 0
  bool in_pairs = false;
};

void lstm_forward(const LstmForward& call, Threads& threads);
void lstm_gradient(const LstmGradient& call, Threads& threads);

}  // namespace systole::detail::kernels
