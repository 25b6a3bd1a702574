#include "lm/corpus.hpp"

#include <fmt/core.h>

#include <vector>

#include "lm/plays.hpp"
#include "lm/text.hpp"
#include "support/fetch.hpp"
#include "systole/error.hpp"

namespace lm {
namespace {

namespace fs = std::filesystem;

fs::path link_in(const fs::path& folder) { return folder / "training-text.link"; }

/// The release that recorded no encoding chose one of these. The text's hash tells which.
std::vector<std::string> possible_encodings(const TextRecord& own) {
  if (own.origin != TextRecord::Origin::unrecorded) return {own.encoding};
  return {"", "WINDOWS-1252", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE", "ISO-2022-JP"};
}

/// A pipe can be read only once, so it is taken for the run's text.
Corpus read_pipe(const fs::path& pipe, const TextRecord& own) try {
  Corpus corpus = Corpus::read({pipe, own.encoding});
  if (own.encoding.empty() || corpus.hash() == own.hash) return corpus;
  throw systole::Error(
      fmt::format("{} is not the run's own text; name its encoding with --encoding", quote(pipe)));
} catch (const systole::Error& error) {
  if (own.origin != TextRecord::Origin::unrecorded) throw;
  throw systole::Error(fmt::format(
      "{}. If this run was given none, pass --encoding WINDOWS-1252, or give the text as a file",
      error.what()));
}

/// Another text than the run's may have another encoding, so it is not read in the run's.
Corpus read_file_for_run(const fs::path& file, const std::string& encoding, const TextRecord& own) {
  if (!encoding.empty()) return Corpus::read({file, encoding});
  if (std::error_code ignored; is_other(file, ignored)) return read_pipe(file, own);
  for (const std::string& possible : possible_encodings(own)) {
    try {
      if (Corpus corpus = Corpus::read({file, possible}); corpus.hash() == own.hash) return corpus;
    } catch (const systole::Error&) {
      continue;
    }
  }
  return Corpus::read({file, ""});
}

}  // namespace

Corpus Corpus::read(const Source& source) {
  if (!source.file) return {Source(), read_plays(support::fetch("plays"))};
  return {source, read_text(*source.file, source.encoding)};
}

Corpus Corpus::read_for_run(const Source& source, const fs::path& folder, const TextRecord& own) {
  std::optional<fs::path> file = source.file;
  if (std::error_code ignored; !file) {
    // Copying or zipping a folder may put the text itself in the link's place.
    if (is_regular_file(link_in(folder), ignored)) file = link_in(folder);
    if (is_symlink(link_in(folder), ignored)) file = read_symlink(link_in(folder));
  }
  return file ? read_file_for_run(*file, source.encoding, own) : read(source);
}

// The link only saves typing, so a file system without links is no error.
void Corpus::remember_in(const fs::path& folder) const {
  const std::optional<fs::path>& file = source.file;
  std::error_code ignored;
  const fs::path target =
      file && is_regular_file(*file, ignored) ? canonical(*file, ignored) : fs::path();
  if (is_symlink(link_in(folder), ignored)) remove(link_in(folder), ignored);
  if (!target.empty()) create_symlink(target, link_in(folder), ignored);
}

std::string Corpus::name() const {
  if (!source.file) return "Shakespeare's plays";
  return quote(*source.file) +
         (source.encoding.empty() ? "" : fmt::format(" in {:?}", source.encoding));
}

TextRecord Corpus::record() const {
  return {hash(), source.file ? TextRecord::Origin::file : TextRecord::Origin::plays,
          source.encoding};
}

// 64-bit FNV-1a, taking a code point at a time.
std::string Corpus::hash() const {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char32_t character : text) hash = (hash ^ character) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

}  // namespace lm
