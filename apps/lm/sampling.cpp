#include <algorithm>
#include <limits>

#include "lm/inference.hpp"

namespace lm {
namespace {

using sy::Array;
using Tokens = std::vector<std::int32_t>;

struct Dice {
  Array key;
  double temperature;
  std::int64_t top_k;
  SYSTOLE_FIELDS(key, temperature, top_k)

  /// The token at a place in the sample.
  Array draw(const Array& place, const Array& logits) const {
    // Below this, dividing by the temperature could only overflow.
    if (temperature < 1e-6 || top_k == 1) return sy::argmax(logits);
    Array scaled = logits / temperature;
    if (top_k > 0 && top_k < logits.size()) {
      scaled = sy::where(logits < sy::top_k(logits, top_k).values[-1],
                         -std::numeric_limits<double>::infinity(), scaled);
    }
    return sy::random::categorical(sy::random::fold_in(key, place), scaled);
  }
};

/// In one launch.
template <class Layer>
Tokens continued(const Recurrent<Layer>& weights, const Tokens& opening, const Dice& rolls,
                 std::int64_t length) {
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
  return sy::jit(write)(weights, sy::array(opening), rolls).template to_vector<std::int32_t>();
}

/// A token for each of the places, which must fit into the model's reach with the prompt.
Array fill_cache(const Transformer& model, const Array& prompt, const Dice& dice,
                 const Array& places) {
  using Carry = std::pair<Transformer::Cache, Array>;  // With the token to read.
  const auto step = [&](const Carry& carry, const Array& place) {
    const auto [cache, logits] = model.read(carry.first, sy::reshape(carry.second, {1, 1}));
    const Array token = dice.draw(place, logits[0]);
    return std::pair(Carry(cache, token), token);
  };
  Transformer::Cache cache = model.empty_cache(1, prompt.size() + places.size() - 1);
  if (prompt.size() > 1)
    cache = model.read(cache, sy::expand_dims(sy::slice_in_dim(prompt, 0, -1), 0)).first;
  return sy::scan(step, Carry(cache, prompt[-1]), places).second;
}

/// Its positions are absolute, so a full cache starts again from the later half of its tokens.
Tokens continued(const Transformer& model, Tokens all, const Dice& dice, std::int64_t length) {
  const auto fill = sy::jit(fill_cache);
  for (std::int64_t done = 0; done < length;) {
    const std::int64_t read =
        done == 0 ? std::min(std::ssize(all), model.reach()) : (model.reach() + 1) / 2;
    const std::int64_t count = std::min(length - done, model.reach() + 1 - read);
    const Tokens more =
        fill(model, sy::array(std::span(all).last(read)), dice, sy::arange(count) + done)
            .to_vector<std::int32_t>();
    all.insert(all.end(), more.begin(), more.end());
    done += count;
  }
  return {all.end() - length, all.end()};
}

}  // namespace

std::u32string sample(const Model& model, const Tokenizer& tokenizer, const Sampling& sampling) {
  const BytePairs* pairs = tokenizer.pairs();
  const std::int64_t usual = pairs != nullptr ? 200 : 1000;
  const auto write = [&](const auto& own) {
    return continued(own, tokenizer.opening(sampling.prompt),
                     {sy::random::key(sampling.seed), sampling.temperature, sampling.top_k},
                     sampling.length > 0 ? sampling.length : usual);
  };
  Tokens tokens = std::visit(write, model);
  if (pairs != nullptr) tokens.erase(std::ranges::find(tokens, pairs->end_of_text()), tokens.end());
  return tokenizer.decode(tokens);
}

}  // namespace lm
