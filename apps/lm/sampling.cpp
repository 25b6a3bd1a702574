#include <algorithm>
#include <bit>
#include <limits>

#include "lm/inference.hpp"
#include "lm/text_stream.hpp"

namespace lm {
namespace {

using sy::Array;
/// Gets each token, and says whether to go on.
using Take = std::function<bool(std::int32_t)>;

/// `models::Sampler` on the device, where a recurrent model's step is far shorter than a launch.
struct Dice {
  Array key;
  double temperature;
  std::int64_t top_k;
  double top_p;
  SYSTOLE_FIELDS(key, temperature, top_k, top_p)

  /// The token at a place in the sample.
  Array draw(const Array& place, const Array& logits) const {
    constexpr double kNever = -std::numeric_limits<double>::infinity();
    // Below this, dividing by the temperature could only overflow.
    if (temperature < 1e-6 || top_k == 1 || top_p == 0) return sy::argmax(logits);
    Array scaled = logits / temperature;
    if (top_k > 0 && top_k < logits.size())
      scaled = sy::where(logits < sy::top_k(logits, top_k).values[-1], kNever, scaled);
    if (top_p < 1) {
      const Array sorted = sy::sort(scaled, -1, /*descending=*/true),
                  shares = sy::nn::softmax(sorted);
      const Array last = sy::sum(sy::cumulative_sum(shares) - shares < top_p) - 1;
      scaled = sy::where(scaled < sorted[last], kNever, scaled);
    }
    return sy::random::categorical(sy::random::fold_in(key, place), scaled);
  }
};

/// In one launch.
template <class Layer>
void go_on(const Recurrent<Layer>& weights, const Tokens& opening,
           const sy::models::Sampling& draws, std::int64_t length, const Take& take) {
  const auto write = [length](const Recurrent<Layer>& model, const Array& prompt,
                              const Dice& dice) {
    using Carry = std::pair<typename Recurrent<Layer>::State, Array>;  // With the token to read.
    const auto step = [&](const Carry& carry, const Array& place) {
      const auto [state, logits] = model(carry.first, sy::reshape(carry.second, {1, 1}));
      const Array token = dice.draw(place, logits[0][0]);
      return std::pair(Carry(state, token), token);
    };
    const auto primed =
        model(model.zero_state(1), sy::expand_dims(sy::slice_in_dim(prompt, 0, -1), 1)).first;
    return sy::scan(step, Carry(primed, prompt[-1]), sy::arange(length)).second;
  };
  const Dice rolls{sy::random::key(draws.seed), draws.temperature, draws.top_k, draws.top_p};
  const Array tokens = sy::jit(write)(weights, sy::array(opening), rolls);
  std::ranges::for_each(tokens.to_vector<std::int32_t>(), take);
}

/// A full cache starts again from the later half of its tokens.
void go_on(const Transformer& model, Tokens all, sy::models::Sampling draws, std::int64_t length,
           const Take& take) {
  // With few sizes of context and of chunk, a later command finds its programs compiled.
  constexpr std::int64_t kLeastContext = 1024, kLongestUnasked = 1 << 15;
  const std::int64_t wanted = std::ssize(all) + std::min(length, kLongestUnasked);
  const std::int64_t context = std::min<std::int64_t>(
      model.context_length, std::bit_ceil<std::uint64_t>(std::max(wanted, kLeastContext)));
  sy::models::Generator generator(model,
                                  {.context = context, .chunks = {all.size() > 128 ? 256 : 32}});
  for (std::int64_t read = std::min(std::ssize(all), context); length > 0;
       read = (context + 1) / 2) {
    const std::int64_t count = std::min(length, context + 1 - read);
    generator.add({{all.end() - read, all.end()}, count, draws});
    while (!generator.empty()) {
      for (const auto& [request, token, finish] : generator.step()) {
        if (finish == sy::models::Generated::Finish::failure)
          throw sy::Error("the model's logits are not finite, so its weights are damaged");
        if (!take(token)) return;
        all.push_back(token);
      }
    }
    length -= count;
    draws.seed = std::mt19937_64(draws.seed)();
  }
}

}  // namespace

std::string sample(const Model& model, const Tokenizer& tokenizer, const Sampling& sampling,
                   const std::function<void(const std::string&)>& show) {
  const Tokens opening = sampling.chat ? tokenizer.opening({{"user", to_utf8(sampling.prompt)}}, {})
                                       : tokenizer.opening(sampling.prompt);
  const Tokens ends = tokenizer.end_tokens();
  TextStream stream;
  std::string text;
  const auto add = [&](const std::string& piece) {
    text += piece;
    if (show) show(piece);
  };
  const auto take = [&](std::int32_t token) {
    if (std::ranges::count(ends, token) > 0) return false;
    add(stream.add(tokenizer.bytes_of(token)));
    return true;
  };
  const std::int64_t length = sampling.length > 0 ? sampling.length
                              : tokenizer.pairs() ? 200
                                                  : 1000;
  std::visit([&](const auto& own) { go_on(own, opening, sampling.draws, length, take); }, model);
  add(stream.add("", /*is_last=*/true));
  return text;
}

}  // namespace lm
