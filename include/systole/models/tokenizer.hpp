// Byte-level BPE tokenizers, as in the tokenizer.json of GPT-2, Llama 3, SmolLM2 and Qwen. All text
// is UTF-8.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace systole::models {

using Tokens = std::vector<std::int32_t>;

/// The names and the defaults are those of `transformers`.
struct EncodeOptions {
  /// Whether to add what the tokenizer puts around every text, such as Llama 3's first token.
  bool add_special_tokens = true;
  /// Whether a special token that is spelled out in the text stays text.
  bool split_special_tokens = false;
};

struct Message {
  std::string role, content;
};

struct ChatOptions {
  /// Whether to end with the start of the assistant's turn.
  bool add_generation_prompt = true;
  /// More for the template, such as Qwen 3's `enable_thinking`.
  std::map<std::string, std::variant<bool, std::int64_t, std::string>> variables = {};
};

/// Copies are cheap, and many threads may use one at once. See also `load_tokenizer`.
class Tokenizer {
 public:
  /// From the text of a tokenizer.json, or of `to_json`. A part of another kind is refused by name.
  static Tokenizer from_json(std::string json);
  /// A tokenizer.json, which also holds the chat template and the end tokens.
  const std::string& to_json() const;

  /// One more than the greatest token.
  std::int64_t size() const;

  Tokens encode(std::string_view text, const EncodeOptions& options = {}) const;
  /// Special tokens are spelled out. Bytes that make no character become U+FFFD.
  std::string decode(std::span<const std::int32_t> tokens) const;
  /// They may be a part of a character. A model may have tokens to spare, which have none.
  std::string_view bytes_of(std::int32_t token) const;
  /// The token that stands for exactly this text.
  std::optional<std::int32_t> find(std::string_view text) const;

  /// Those with which the model ends a text or its turn.
  const Tokens& end_tokens() const;

  bool has_chat_template() const;
  /// The prompt for a conversation. A special token that is spelled out in a message stays text, so
  /// a message cannot end its turn or forge another.
  Tokens encode_chat(const std::vector<Message>& messages, const ChatOptions& options = {}) const;

 private:
  struct Parts;
  explicit Tokenizer(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}

  std::shared_ptr<const Parts> parts_;
};

}  // namespace systole::models
