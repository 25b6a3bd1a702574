#pragma once

#include <map>

#include "lm/model.hpp"

namespace lm {

/// `models::Generator` for an LSTM or a GRU. Each request has a row of the batch's state, and each
/// step reads one token in every row.
class RecurrentGenerator {
 public:
  RecurrentGenerator(const Model& model, const sy::models::GeneratorOptions& options);

  /// Such a model has no limit of its own.
  std::int64_t context() const { return context_; }
  /// `max_tokens` must be given.
  std::int64_t add(sy::models::Request request);
  void cancel(std::int64_t request) { texts_.erase(request); }
  bool empty() const { return texts_.empty(); }
  std::vector<sy::models::Generated> step();

 private:
  struct Text {
    sy::models::Tokens tokens;
    std::size_t limit;
    sy::models::Sampler sampler;
    std::size_t read = 0;
  };

  std::int64_t context_, next_id_ = 0;
  std::map<std::int64_t, Text> texts_;
  /// The request in each row. One that is not among the texts leaves its row free.
  std::vector<std::int64_t> rows_;
  State state_;
  std::function<std::pair<State, sy::Array>(const State&, const sy::Array&, const sy::Array&)>
      program_;
};

}  // namespace lm
