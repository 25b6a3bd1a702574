#include "lm/serve/recurrent_generator.hpp"

namespace lm {

RecurrentGenerator::RecurrentGenerator(const Model& model,
                                       const sy::models::GeneratorOptions& options)
    : context_(options.context > 0 ? options.context : 8192),
      rows_(options.batch, -1),
      state_(zero_state(model, options.batch)),
      program_(
          sy::jit([model](const State& state, const sy::Array& tokens, const sy::Array& goes_on) {
            const auto kept = [&](const sy::Array& x) { return sy::where(goes_on, x, 0); };
            return predict(model, sy::tree::map(kept, state), tokens);
          })) {
  step();
}

std::int64_t RecurrentGenerator::add(sy::models::Request request) {
  const std::size_t limit = request.prompt.size() + request.max_tokens;
  texts_.emplace(next_id_,
                 Text{std::move(request.prompt), limit, sy::models::Sampler(request.sampling)});
  return next_id_++;
}

std::vector<sy::models::Generated> RecurrentGenerator::step() {
  using Finish = sy::models::Generated::Finish;
  const std::int64_t batch = std::ssize(rows_);
  sy::models::Tokens tokens(batch);
  std::vector<bool> goes_on(batch);
  auto waiting =
      std::ranges::find_if(texts_, [](const auto& each) { return each.second.read == 0; });
  for (std::int64_t row = 0; row < batch; ++row) {
    goes_on[row] = texts_.contains(rows_[row]);
    if (!goes_on[row] && waiting == texts_.end()) continue;
    if (!goes_on[row]) rows_[row] = waiting++->first;
    Text& text = texts_.at(rows_[row]);
    tokens[row] = text.tokens[text.read++];
  }
  sy::Array all;
  std::tie(state_, all) =
      program_(state_, sy::array(tokens, {batch, 1}), sy::array(goes_on, {batch, 1}));
  const std::vector<float> logits = all.to_vector<float>();
  std::vector<sy::models::Generated> drawn;
  for (std::int64_t row = 0, width = all.shape(-1); row < batch; ++row) {
    const auto found = texts_.find(rows_[row]);
    if (found == texts_.end() || found->second.read < found->second.tokens.size()) continue;
    Text& text = found->second;
    const auto token = text.sampler(std::span(logits).subspan(row * width, width));
    text.tokens.push_back(token.value_or(0));
    drawn.push_back({rows_[row], text.tokens.back(),
                     !token                             ? Finish::failure
                     : text.tokens.size() == text.limit ? Finish::length
                                                        : Finish::no});
    if (drawn.back().finish != Finish::no) texts_.erase(found);
  }
  return drawn;
}

}  // namespace lm
