#pragma once

#include "models/jinja/template.hpp"
#include "systole/models/tokenizer.hpp"

namespace systole::models {

class ChatTemplate {
 public:
  /// `names` are such as `bos_token`. A template that cannot be read throws only when it is used.
  ChatTemplate(std::string_view source, std::map<std::string, std::string> names);

  struct Prompt {
    std::string text;
    /// For each byte, whether it comes from a message or a variable.
    std::vector<bool> is_given;
  };
  Prompt render(const std::vector<Message>& messages, const ChatOptions& options) const;

 private:
  jinja::Template template_;
  std::map<std::string, std::string> names_;
};

/// Throws unless it is, calling it `what`.
void require_utf8(std::string_view text, std::string_view what);

}  // namespace systole::models
