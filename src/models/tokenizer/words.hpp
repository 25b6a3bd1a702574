#pragma once

#include <functional>

#include "models/settings_reader.hpp"
#include "models/tokenizer/pattern.hpp"

namespace systole::models {

/// The `pre_tokenizer` of a tokenizer.json, which cuts a text into words.
class WordCutter {
 public:
  explicit WordCutter(SettingsReader pre_tokenizer);

  using Visit = std::function<void(std::string_view)>;
  void for_each_word(std::string_view text, const Visit& visit, std::size_t stage = 0) const;

 private:
  /// Each match, and each text between two, goes on to the next stage by itself.
  struct Stage {
    std::optional<Pattern> pattern;
    /// A text first gains a space, unless it starts with one.
    bool adds_space = false;
  };

  std::vector<Stage> stages_;
};

/// The entries of a part that is a "Sequence", or else the part itself.
std::vector<SettingsReader> steps_of(SettingsReader part, const std::string& list);

}  // namespace systole::models
