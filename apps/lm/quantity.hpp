// Values that a user or a file gives us, with their names and their limits.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "systole/error.hpp"

namespace lm {

namespace sy = systole;

template <class T>
struct Quantity {
  const char* name;
  T least, greatest;
  const char* help;

  /// Accepts plain decimal notation only. `prefix` goes before the name in an error.
  T parse(std::string_view text, std::string_view prefix) const {
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size() ||
        !(value >= least && value <= greatest)) {
      throw systole::Error(fmt::format("{}{} must be a {} from {} to {}, got \"{}\"", prefix, name,
                                       std::is_integral_v<T> ? "whole number" : "number", least,
                                       greatest, text));
    }
    return value;
  }

  std::string show(T value) const { return fmt::to_string(value); }
  std::string placeholder() const { return std::is_integral_v<T> ? "N" : "X"; }
};

using Count = Quantity<std::int64_t>;
using Number = Quantity<double>;

/// The same for an enum, with a word for each of its values.
template <class Enum>
struct Choice {
  const char* name;
  std::vector<std::string_view> words;
  const char* help;

  Enum parse(std::string_view text, std::string_view prefix) const {
    const auto found = std::ranges::find(words, text);
    if (found != words.end()) return static_cast<Enum>(found - words.begin());
    throw systole::Error(fmt::format("{}{} must be one of {}, got {:?}", prefix, name,
                                     fmt::join(words, ", "), text));
  }

  std::string show(Enum value) const { return std::string(words[static_cast<std::size_t>(value)]); }
  std::string placeholder() const { return fmt::format("{}", fmt::join(words, "|")); }
};

inline constexpr Quantity<std::uint64_t> kSeed{"seed", 0, std::numeric_limits<std::uint64_t>::max(),
                                               "Seed of the random numbers"};

}  // namespace lm
