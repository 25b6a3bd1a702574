#pragma once

#include <string>
#include <vector>

namespace lm {

/// Turns the bytes of tokens into text that can be shown at once. It holds back a part of a
/// character, and what may be the start of a stop string.
class TextStream {
 public:
  explicit TextStream(std::vector<std::string> stops = {}) : stops_(std::move(stops)) {}

  /// Bytes that make no character become U+FFFD. With `is_last`, nothing is held back.
  std::string add(std::string_view bytes, bool is_last = false);
  /// Whether a stop string has come. The text ends before it.
  bool has_stopped() const { return has_stopped_; }

 private:
  std::vector<std::string> stops_;
  std::string bytes_, text_;
  bool has_stopped_ = false;
};

}  // namespace lm
