#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace lm {

/// Where a text comes from, as the flags say.
struct Source {
  std::optional<std::filesystem::path> file;
  std::string encoding;
};

/// All that a checkpoint says of its text. It holds no path, so that it can be shared.
struct TextRecord {
  /// Checkpoints before version 3 give neither the origin nor the encoding.
  enum class Origin : std::uint8_t { file, plays, unrecorded };

  std::string hash;
  Origin origin = Origin::unrecorded;
  std::string encoding = {};
};

/// A text, of which the first 90% is for training and the rest is held out.
struct Corpus {
  /// The source's file, or else Shakespeare's plays.
  static Corpus read(const Source& source);

  /// The same for the run in `folder`. Its own text is read in the encoding that it had, and is the
  /// default.
  static Corpus read_for_run(const Source& source, const std::filesystem::path& folder,
                             const TextRecord& own);

  /// Lets `read_for_run` find the file again, and leaves no trace of it in the run's folder.
  void remember_for(const std::filesystem::path& folder) const;

  std::size_t first_held_out() const { return text.size() * 9 / 10; }
  /// For messages.
  std::string name() const;
  std::string hash() const;
  TextRecord record() const;

  Source source;
  std::u32string text;
};

}  // namespace lm
