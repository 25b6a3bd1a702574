#include "models/tokenizer/chat.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include "systole/error.hpp"

namespace systole::models {
namespace {

jinja::Value given_value(std::string_view text) {
  require_utf8(text, "a message");
  return jinja::text_of(text, jinja::kFromMessage);
}
jinja::Value given_value(std::integral auto number) { return number; }

}  // namespace

void require_utf8(std::string_view text, std::string_view what) {
  if (const std::size_t offset = utf8::find_invalid(text); offset != text.npos)
    throw Error(fmt::format("Tokenizer: {} is not UTF-8 at byte {}", what, offset));
}

ChatTemplate::ChatTemplate(std::string_view source, std::map<std::string, std::string> names)
    : names_(std::move(names)) {
  try {
    template_ = jinja::parse_template(source);
  } catch (const Error& error) {
    template_ = [error](const jinja::Entries&) -> jinja::Text { throw Error(error); };
  }
}

ChatTemplate::Prompt ChatTemplate::render(const std::vector<Message>& messages,
                                          const ChatOptions& options) const {
  using namespace jinja;
  List turns;
  for (const auto& [role, content] : messages)
    turns.emplace_back(Entries{{U"role", given_value(role)}, {U"content", given_value(content)}});
  Entries variables{{U"add_generation_prompt", options.add_generation_prompt}};
  for (const auto& [name, value] : options.variables) {
    variables.emplace_back(given_value(name).text(),
                           std::visit([](const auto& own) { return given_value(own); }, value));
  }
  for (const auto& [name, token] : names_) variables.emplace_back(text_of(name), text_of(token));
  variables.insert(variables.end(),
                   {{U"messages", turns}, {U"tools", None()}, {U"documents", None()}});
  Prompt prompt;
  for (const char32_t character : template_(variables)) {
    utf8::append(unmarked(character), prompt.text);
    prompt.is_given.resize(prompt.text.size(), character != unmarked(character));
  }
  return prompt;
}

}  // namespace systole::models
