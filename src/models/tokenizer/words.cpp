#include "models/tokenizer/words.hpp"

namespace systole::models {
namespace {

/// An English ending; a run of letters, of digits or of other marks, with one space before it; or
/// white space.
constexpr std::string_view kGpt2Word =
    R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

Pattern pattern_of_split(SettingsReader& step) {
  step.allow("behavior", {"Isolated"});
  step.allow("invert", {false});
  const nlohmann::json& pattern = step["pattern"];
  return Pattern(pattern.contains("Regex")
                     ? pattern["Regex"].get<std::string>()
                     : Pattern::escaped(pattern.at("String").get<std::string>()));
}

}  // namespace

std::vector<SettingsReader> steps_of(SettingsReader part, const std::string& list) {
  if (part["type"] == "Sequence") return part.each_inner(list);
  return {part};
}

WordCutter::WordCutter(SettingsReader pre_tokenizer) {
  constexpr std::size_t kMostStages = 64;
  std::vector<SettingsReader> steps = steps_of(pre_tokenizer, "pretokenizers");
  if (steps.empty() || steps.size() > kMostStages || steps.back()["type"] != "ByteLevel")
    (steps.empty() ? pre_tokenizer : steps.back())
        .refuse("type", "needs ByteLevel, or a Sequence that ends with it");
  for (SettingsReader& step : std::span(steps).first(steps.size() - 1)) {
    step.allow("type", {"Split", "Digits"});
    stages_.push_back({step["type"] == "Split"          ? pattern_of_split(step)
                       : step.flag("individual_digits") ? Pattern(R"(\p{N})")
                                                        : Pattern(R"(\p{N}+)")});
  }
  stages_.push_back({.adds_space = steps.back().flag("add_prefix_space")});
  if (steps.back().flag("use_regex", true)) stages_.push_back({Pattern(kGpt2Word)});
}

void WordCutter::for_each_word(std::string_view text, const Visit& visit, std::size_t stage) const {
  if (text.empty()) return;
  if (stage == stages_.size()) return visit(text);
  const auto& [pattern, adds_space] = stages_[stage];
  if (adds_space && text[0] != ' ') return for_each_word(' ' + std::string(text), visit, stage + 1);
  std::size_t done = 0;
  while (const auto match = pattern ? pattern->find(text, done) : std::nullopt) {
    for_each_word(text.substr(done, match->begin - done), visit, stage + 1);
    for_each_word(text.substr(match->begin, match->end - match->begin), visit, stage + 1);
    done = match->end;
  }
  for_each_word(text.substr(done), visit, stage + 1);
}

}  // namespace systole::models
