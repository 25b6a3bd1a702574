#include <algorithm>

#include "lm/inference.hpp"

namespace lm {
namespace {

using sy::Array;

/// Each row of `window` is consecutive tokens. Sums the losses of the targets that are `scored`.
std::pair<State, Array> score(const Model& model, const State& state, const Array& window,
                              const Array& scored) {
  const auto [next, logits] = predict(model, state, sy::slice_in_dim(window, 0, -1, 1));
  const Array losses =
      sy::nn::cross_entropy(logits, sy::slice_in_dim(window, 1, window.shape(1), 1));
  return {next, sy::sum(sy::where(scored, losses, 0))};
}

/// The tokens after the first `lead` are cut into streams that are read side by side, a chunk at a
/// time. Each starts `lead` tokens early, unscored.
double total_loss(const Model& model, const std::vector<std::int32_t>& tokens, std::int64_t lead,
                  std::int64_t streams, std::int64_t share, std::int64_t chunk) {
  const auto scorer = sy::jit(score);
  State state = zero_state(model, streams);
  double total = 0;
  for (std::int64_t start = 0; start + 1 < lead + share; start += chunk) {
    std::vector<std::int32_t> window;
    std::vector<bool> scored;
    for (std::int64_t stream = 0; stream < streams; ++stream) {
      for (std::int64_t offset = start; offset <= start + chunk; ++offset) {
        const auto position = static_cast<std::size_t>(stream * share + offset);
        window.push_back(position < tokens.size() ? tokens[position] : 0);
        if (offset > start)
          scored.push_back(offset >= lead && offset < lead + share && position < tokens.size());
      }
    }
    Array sum;
    std::tie(state, sum) = scorer(model, state, sy::array(window, {streams, chunk + 1}),
                                  sy::array(scored, {streams, chunk}));
    total += sum.item<double>();
  }
  return total;
}

std::int64_t divide_up(std::int64_t count, std::int64_t by) { return (count + by - 1) / by; }

}  // namespace

Loss loss_on(const Model& model, const Tokenizer& tokenizer, std::int64_t context,
             std::u32string_view text, std::size_t first) {
  const std::size_t warm = std::min<std::size_t>(first, 200);
  std::vector<std::int32_t> tokens = tokenizer.encode(text.substr(first - warm, warm), "the text");
  const std::vector<std::int32_t> targets = tokenizer.encode(text.substr(first), "the text");
  const std::int64_t count = std::ssize(targets);
  const bool has_state = !std::holds_alternative<Transformer>(model);
  if (!has_state) tokens = {tokens.empty() ? 0 : tokens.back()};
  const std::int64_t lead = std::ssize(tokens);
  tokens.insert(tokens.end(), targets.begin(), targets.end());

  const std::int64_t chunk = has_state ? 50 : context;
  const std::int64_t streams = has_state ? 32 : divide_up(1024, chunk);
  const std::int64_t share =
      has_state ? divide_up(count, streams) : chunk * divide_up(count, streams * chunk);
  return {total_loss(model, tokens, lead, streams, share, chunk), text.size() - first,
          targets.size()};
}

}  // namespace lm
