// Each row's logsumexp(logits) - logits[label], and its gradient. A label out of range gives NaN,
// and has no gradient.
#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (logits, labels) -> (losses)
constexpr const char* kCrossEntropy = "systole_cross_entropy";
/// (logits, labels, losses, d_losses) -> (d_logits, an empty array)
constexpr const char* kCrossEntropyGradient = "systole_cross_entropy_gradient";

struct CrossEntropy {
  Index rows, classes;
  const float* logits;         // [rows, classes]
  const std::int32_t* labels;  // [rows]
};

void cross_entropy(const CrossEntropy& call, float* losses, Threads& threads);
void cross_entropy_gradient(const CrossEntropy& call, const float* d_losses, float* d_logits,
                            Threads& threads);

}  // namespace systole::detail::kernels
