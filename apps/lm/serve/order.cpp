#include "lm/serve/order.hpp"

#include <fmt/format.h>

#include <random>

namespace lm {
namespace {

namespace models = systole::models;
/// Its keys are sorted, so that an object with many takes no quadratic time.
using Body = nlohmann::json;

[[noreturn]] void refuse_parameter(const std::string& name, std::string_view reason) {
  throw ApiError(400, fmt::format("'{}' {}.", name, reason), name);
}

/// Nothing here copies or prints a value, which would recurse as deeply as it nests.
Body parse_body(const std::string& text) try {
  Body body = Body::parse(text);
  if (!body.is_object()) throw ApiError(400, "The body must be a JSON object.");
  return body;
} catch (const Body::exception& error) {
  const std::string_view cause = error.what();
  throw ApiError(
      400, fmt::format("The body is not valid JSON: {}", cause.substr(cause.find(' ') + 1, 200)));
}

const Body& member_of(const Body& object, const std::string& name) {
  static const Body kAbsent;
  const auto found = object.find(name);
  return found == object.end() ? kAbsent : *found;
}

template <class T>
T number_in(const Body& body, const std::string& name, T least, T greatest, T otherwise) {
  const Body& value = member_of(body, name);
  if (value.is_null()) return otherwise;
  const double real = value.is_number() ? value.get<double>() : NAN;
  if (real >= static_cast<double>(least) && real <= static_cast<double>(greatest) &&
      (!std::is_integral_v<T> || real == std::floor(real)))
    return static_cast<T>(real);
  refuse_parameter(name,
                   fmt::format("must be {} from {} to {}",
                               std::is_integral_v<T> ? "an integer" : "a number", least, greatest));
}

bool flag_in(const Body& body, const std::string& name) {
  const Body& value = member_of(body, name);
  if (!value.is_null() && !value.is_boolean()) refuse_parameter(name, "must be true or false");
  return value == true;
}

void refuse_unimplemented(const Body& body) {
  static const std::map<std::string, Body> kNeutral{
      {"n", 1},
      {"best_of", 1},
      {"echo", false},
      {"suffix", ""},
      {"logprobs", false},
      {"top_logprobs", 0},
      {"presence_penalty", 0},
      {"frequency_penalty", 0},
      {"repetition_penalty", 1},
      {"min_p", 0},
      {"logit_bias", Body::object()},
      {"tools", Body::array()},
      {"functions", Body::array()},
      {"audio", nullptr},
      {"modalities", Body::array({"text"})},
      {"response_format", Body::object({{"type", "text"}})}};
  for (const auto& [name, neutral] : kNeutral) {
    const Body& value = member_of(body, name);
    if (!value.is_null() && value != neutral) {
      throw ApiError(400,
                     fmt::format("This server supports '{}' only as {}.", name, neutral.dump()),
                     name, "unsupported_parameter");
    }
  }
}

models::Sampling sampling_in(const Body& body) {
  const Body& seed = member_of(body, "seed");
  if (!seed.is_null() && !seed.is_number_integer()) refuse_parameter("seed", "must be an integer");
  std::random_device device;
  return {number_in<double>(body, "temperature", 0, 2, 1),
          std::max<std::int64_t>(number_in<std::int64_t>(body, "top_k", -1, INT32_MAX, 0), 0),
          number_in<double>(body, "top_p", 0, 1, 1),
          seed.is_null() ? std::uint64_t{device()} << 32 | device() : seed.get<std::uint64_t>()};
}

std::vector<std::string> stops_in(const Body& body) {
  constexpr std::size_t kMostStops = 16, kLongestStop = 1024;
  const Body& given = member_of(body, "stop");
  std::vector<std::string> stops;
  for (const Body& each : given) {
    const auto* stop = each.get_ptr<const std::string*>();
    if (stop == nullptr || given.is_object() || given.size() > kMostStops ||
        stop->size() > kLongestStop) {
      refuse_parameter("stop",
                       fmt::format("must be a string, or up to {} of them, of up to {} bytes",
                                   kMostStops, kLongestStop));
    }
    if (!stop->empty()) stops.push_back(*stop);
  }
  return stops;
}

Tokens prompt_in(const Body& body, const Tokenizer& tokenizer) {
  const Body& given = member_of(body, "prompt");
  const bool is_wrapped = given.is_array() && given.size() == 1 && !given[0].is_number();
  const Body& prompt = is_wrapped ? given[0] : given;
  if (prompt.is_string()) return tokenizer.opening(from_utf8(prompt.get_ref<const std::string&>()));
  const auto is_token = [&](const Body& each) {
    return each.is_number_unsigned() &&
           each.get<std::size_t>() < static_cast<std::size_t>(tokenizer.size());
  };
  if (!prompt.is_array() || prompt.empty() || !std::ranges::all_of(prompt, is_token)) {
    refuse_parameter("prompt", fmt::format("must be one string, or one list of tokens below {}",
                                           tokenizer.size()));
  }
  return prompt.get<Tokens>();
}

models::Message message_of(const Body& given, const std::string& name) {
  const Body &role = member_of(given, "role"), &content = member_of(given, "content");
  if (role != "system" && role != "developer" && role != "user" && role != "assistant")
    refuse_parameter(name + ".role", "must be system, developer, user or assistant");
  if (!member_of(given, "tool_calls").empty())
    refuse_parameter(name + ".tool_calls", "is not supported");
  models::Message message{role == "developer" ? "system" : role.get<std::string>(), ""};
  const auto is_text = [](const Body& part) {
    return member_of(part, "type") == "text" && member_of(part, "text").is_string();
  };
  if (content.is_string()) {
    message.content = content;
  } else if (content.is_array() && std::ranges::all_of(content, is_text)) {
    for (const Body& part : content)
      message.content += (&part == &content[0] ? "" : "\n") + part["text"].get<std::string>();
  } else {
    refuse_parameter(name + ".content", "must be a string, or a list of parts of type text");
  }
  return message;
}

Tokens conversation_in(const Body& body, const Tokenizer& tokenizer) {
  const Body& given = member_of(body, "messages");
  if (!given.is_array() || given.empty())
    refuse_parameter("messages", "must be a list of at least one message");
  std::vector<models::Message> messages;
  for (const Body& each : given)
    messages.push_back(message_of(each, fmt::format("messages[{}]", messages.size())));
  constexpr std::size_t kMostVariables = 64;
  const Body& variables = member_of(body, "chat_template_kwargs");
  models::ChatOptions options;
  for (const auto& entry : variables.items()) {
    const Body& value = entry.value();
    if (!variables.is_object() || variables.size() > kMostVariables ||
        !(value.is_boolean() || value.is_number_integer() || value.is_string())) {
      refuse_parameter(
          "chat_template_kwargs",
          fmt::format("must hold up to {} booleans, integers and strings", kMostVariables));
    }
    auto& variable = options.variables[entry.key()];
    if (value.is_boolean()) variable = value.get<bool>();
    if (value.is_number_integer()) variable = value.get<std::int64_t>();
    if (value.is_string()) variable = value.get<std::string>();
  }
  return tokenizer.opening(messages, options);
}

/// Without a limit, a chat may fill the context, and a completion has 16 tokens.
std::int64_t max_tokens_in(const Body& body, bool is_chat, std::int64_t prompt,
                           std::int64_t context) {
  const char* name =
      member_of(body, "max_completion_tokens").is_null() ? "max_tokens" : "max_completion_tokens";
  const auto asked = number_in<std::int64_t>(body, name, 1, INT32_MAX, 0);
  const std::int64_t room = context - prompt;
  if (room < std::max<std::int64_t>(asked, 1)) {
    throw ApiError(
        400,
        fmt::format("This model's maximum context length is {} tokens, and the prompt has {}"
                    "{}. Shorten the prompt or the completion.",
                    context, prompt,
                    asked > 0 ? fmt::format(", with {} more asked for", asked) : ""),
        is_chat ? "messages" : "prompt", "context_length_exceeded");
  }
  return asked > 0 ? asked : is_chat ? room : std::min<std::int64_t>(room, 16);
}

}  // namespace

void ServedModel::require_name(const std::string& asked) const {
  if (asked == name) return;
  throw ApiError(404,
                 fmt::format("The model '{}' does not exist. This server has '{}'.",
                             asked.substr(0, 200), name),
                 "model", "model_not_found");
}

Order read_order(const std::string& text, bool is_chat, const ServedModel& model) {
  const Body body = parse_body(text);
  const Body& name = member_of(body, "model");
  if (!name.is_string())
    refuse_parameter("model", fmt::format("must be given, as '{}'", model.name));
  model.require_name(name);
  refuse_unimplemented(body);
  Order order;
  order.is_chat = is_chat;
  order.request.sampling = sampling_in(body);
  order.request.end_tokens = model.tokenizer.end_tokens();
  order.stops = stops_in(body);
  order.streams = flag_in(body, "stream");
  order.streams_usage = flag_in(member_of(body, "stream_options"), "include_usage");
  Tokens& prompt = order.request.prompt;
  try {
    prompt = (is_chat ? conversation_in : prompt_in)(body, model.tokenizer);
    if (prompt.empty()) throw systole::Error("the chat template makes nothing of these messages");
  } catch (const systole::Error& error) {
    throw ApiError(400, error.what(), is_chat ? "messages" : "prompt");
  }
  const auto unknown = std::ranges::max(prompt);
  if (unknown >= model.vocabulary)
    refuse_parameter("prompt", fmt::format("holds token {}, which the model lacks", unknown));
  order.request.max_tokens = max_tokens_in(body, is_chat, std::ssize(prompt), model.context);
  return order;
}

}  // namespace lm
