#pragma once

#include "lm/serve/order.hpp"
#include "lm/serve/scheduler.hpp"
#include "lm/text_stream.hpp"

namespace lm {

/// One completion, as it is written. At its end it logs a line, which has none of its text.
class Reply {
 public:
  /// The model must outlive it.
  Reply(const ServedModel& model, const Order& order, std::unique_ptr<Scheduler::Ticket> ticket,
        std::function<bool()> has_left);
  Reply(const Reply&) = delete;
  Reply& operator=(const Reply&) = delete;
  ~Reply();

  /// Waits for all of it. Throws an `ApiError` if the model fails or the client leaves.
  Json whole();
  /// Waits for the next server-sent events, which may be none, and gives nothing after the last.
  std::optional<std::string> next_events();

 private:
  /// The text that the next token adds.
  std::string next_text();
  Json envelope(const Json& choices) const;
  Json choice(const char* key, const Json& value) const;
  Json usage() const;

  const ServedModel& model_;
  bool is_chat_, streams_, streams_usage_;
  std::unique_ptr<Scheduler::Ticket> ticket_;
  std::function<bool()> has_left_;
  TextStream stream_;
  std::string id_;
  std::time_t created_ = std::time(nullptr);
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::int64_t prompt_tokens_, tokens_ = 0;
  /// Empty until it has ended.
  std::string finish_;
  bool has_begun_ = false;
};

}  // namespace lm
