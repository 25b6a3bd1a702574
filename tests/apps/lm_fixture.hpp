// systole-lm, run as a user runs it.
#pragma once

#include <nlohmann/json.hpp>
#include <random>

#include "lm/text.hpp"
#include "support/arrays.hpp"
#include "support/process.hpp"

namespace systole::testing {

using Words = std::vector<std::string>;

/// Lines of three words, each drawn from four. A line is 12 characters, and holds 3 ln 4 nats.
inline std::u32string lines(int count) {
  const std::array<std::u32string, 4> words{U"cat", U"пёс", U"猫と犬", U"🐈🐕!"};
  std::minstd_rand random(1);
  std::u32string text;
  for (int i = 1; i <= 3 * count; ++i)
    text += words.at(random() / 7 % 4) + (i % 3 == 0 ? U'\n' : U' ');
  return text;
}

class Lm : public ::testing::Test {
 protected:
  Lm() { setenv("XDG_STATE_HOME", at("state").c_str(), 1); }

  std::string at(const std::string& name) const { return folder_.path() / name; }
  std::string weights(const std::string& run) const {
    return read_file(at(run + "/checkpoint.safetensors"));
  }

  Words training(const std::string& run, std::map<std::string, std::string> flags = {},
                 const Words& more = {}) const {
    flags.merge(std::map<std::string, std::string>{{"--data", text_},
                                                   {"--out", at(run)},
                                                   {"--steps", "3"},
                                                   {"--layers", "1"},
                                                   {"--hidden", "24"},
                                                   {"--batch", "8"},
                                                   {"--context", "12"}});
    Words words{"systole-lm", "train"};
    for (const auto& [flag, value] : flags) words.insert(words.end(), {flag, value});
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }
  Outcome train(const std::string& run, const std::map<std::string, std::string>& flags = {},
                const Words& more = {}) const {
    return Process(training(run, flags, more)).finish();
  }
  Outcome resume(const std::string& run) const {
    return Process({"systole-lm", "train", "--out", at(run), "--resume"}).finish();
  }
  Outcome use(const std::string& command, const std::string& run, Words flags = {}) const {
    flags.insert(flags.begin(), {"systole-lm", command, at(run)});
    return Process(flags).finish();
  }

  TemporaryFolder folder_;
  std::string text_ = folder_.write("text.txt", lm::to_utf8(lines(1000)));
};

}  // namespace systole::testing
