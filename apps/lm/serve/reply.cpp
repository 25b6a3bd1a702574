#include "lm/serve/reply.hpp"

#include <cinttypes>
#include <random>

namespace lm {
namespace {

std::string event_of(const Json& data) { return "data: " + text_of(data) + "\n\n"; }

}  // namespace

Reply::Reply(const ServedModel& model, const Order& order,
             std::unique_ptr<Scheduler::Ticket> ticket, std::function<bool()> has_left)
    : model_(model),
      is_chat_(order.is_chat),
      streams_(order.streams),
      streams_usage_(order.streams_usage),
      ticket_(std::move(ticket)),
      has_left_(std::move(has_left)),
      stream_(order.stops),
      prompt_tokens_(std::ssize(order.request.prompt)) {
  std::random_device device;
  id_ = fmt::format("{}-{:08x}{:08x}{:08x}", is_chat_ ? "chatcmpl" : "cmpl", device(), device(),
                    device());
}

Reply::~Reply() {
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start_;
  std::printf("%s: %" PRId64 " + %" PRId64 " tokens in %.2f s, %s\n", id_.c_str(), prompt_tokens_,
              tokens_, seconds.count(), finish_.empty() ? "the client left" : finish_.c_str());
  std::fflush(stdout);
}

std::string Reply::next_text() {
  using Finish = sy::models::Generated::Finish;
  std::optional<sy::models::Generated> drawn;
  while (!drawn) {
    if (has_left_()) throw ApiError(400, "The client closed its side of the connection.");
    drawn = ticket_->next(std::chrono::milliseconds(100));
  }
  if (drawn->finish == Finish::failure) {
    finish_ = "failed";
    throw ApiError(500, "The model failed to run, or its logits were not finite.");
  }
  ++tokens_;
  const bool is_last = drawn->finish != Finish::no, is_end = drawn->finish == Finish::stop;
  std::string text = stream_.add(is_end ? "" : model_.tokenizer.bytes_of(drawn->token), is_last);
  if (is_last || stream_.has_stopped()) {
    finish_ = is_end || stream_.has_stopped() ? "stop" : "length";
    ticket_.reset();
  }
  return text;
}

Json Reply::envelope(const Json& choices) const {
  return {{"id", id_},
          {"object", !is_chat_  ? "text_completion"
                     : streams_ ? "chat.completion.chunk"
                                : "chat.completion"},
          {"created", created_},
          {"model", model_.name},
          {"choices", choices}};
}

Json Reply::choice(const char* key, const Json& value) const {
  return Json::array({{{"index", 0},
                       {key, value},
                       {"logprobs", nullptr},
                       {"finish_reason", finish_.empty() ? Json() : Json(finish_)}}});
}

Json Reply::usage() const {
  return {{"prompt_tokens", prompt_tokens_},
          {"completion_tokens", tokens_},
          {"total_tokens", prompt_tokens_ + tokens_}};
}

Json Reply::whole() {
  std::string text;
  while (finish_.empty()) text += next_text();
  Json all = envelope(is_chat_ ? choice("message", {{"role", "assistant"}, {"content", text}})
                               : choice("text", text));
  all["usage"] = usage();
  return all;
}

std::optional<std::string> Reply::next_events() try {
  if (!ticket_) return std::nullopt;
  if (!std::exchange(has_begun_, true) && is_chat_)
    return event_of(envelope(choice("delta", {{"role", "assistant"}, {"content", ""}})));
  const std::string text = next_text();
  if (text.empty() && finish_.empty()) return "";
  std::string events =
      event_of(envelope(is_chat_ ? choice("delta", {{"content", text}}) : choice("text", text)));
  if (finish_.empty()) return events;
  if (streams_usage_) {
    Json last = envelope(Json::array());
    last["usage"] = usage();
    events += event_of(last);
  }
  return events + "data: [DONE]\n\n";
} catch (const ApiError& error) {
  ticket_.reset();
  return event_of(error.body());
}

}  // namespace lm
