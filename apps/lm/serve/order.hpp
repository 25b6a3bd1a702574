// What the body of a request for a completion asks for.
#pragma once

#include "lm/serve/error.hpp"
#include "lm/tokenizer.hpp"
#include "systole/models/generator.hpp"

namespace lm {

struct ServedModel {
  std::string name;
  Tokenizer tokenizer;
  /// The most tokens of a prompt and its completion together.
  std::int64_t context;
  /// The tokenizer may have more.
  std::int64_t vocabulary;

  /// Throws an `ApiError` unless that is its name.
  void require_name(const std::string& asked) const;
};

struct Order {
  bool is_chat = false;
  systole::models::Request request;
  std::vector<std::string> stops;
  bool streams = false, streams_usage = false;
};

/// Throws an `ApiError`, also for a parameter that would change the reply and is not implemented.
Order read_order(const std::string& text, bool is_chat, const ServedModel& model);

}  // namespace lm
