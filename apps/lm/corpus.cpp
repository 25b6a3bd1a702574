#include "lm/corpus.hpp"

#include <fmt/core.h>

#include <vector>

#include "lm/plays.hpp"
#include "lm/text.hpp"
#include "lm/text_places.hpp"
#include "support/fetch.hpp"
#include "systole/error.hpp"

namespace lm {
namespace {

namespace fs = std::filesystem;

/// Release 0.1 left this link to the text, which `zip -r` follows.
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
  if (source.file) return read_file_for_run(*source.file, source.encoding, own);
  if (own.origin == TextRecord::Origin::plays) return read(source);
  std::vector<fs::path> files = remembered_places(own.hash);
  std::error_code ignored;
  // Copying or zipping a folder may have put the text itself in the link's place.
  const fs::path link = link_in(folder);
  const bool has_link = exists(symlink_status(link, ignored));
  if (has_link) files.push_back(is_symlink(link, ignored) ? folder / read_symlink(link) : link);
  std::string cause;
  for (const fs::path& file : files) {
    try {
      Corpus corpus = read_file_for_run(file, source.encoding, own);
      if (corpus.hash() == own.hash) return corpus;
      cause = fmt::format(" ({} is another now)", corpus.name());
    } catch (const systole::Error& error) {
      cause = fmt::format(" ({})", error.what());
    }
  }
  if (own.origin == TextRecord::Origin::unrecorded && !has_link) return read(source);
  throw systole::Error(fmt::format("cannot find the text of the run in {}{}; name it with --data",
                                   quote(folder), cause));
}

void Corpus::remember_for(const fs::path& folder) const {
  std::error_code ignored;
  // The old link stays if it is all that records where this text is.
  if (source.file && !remember_place(hash(), *source.file) &&
      equivalent(link_in(folder), *source.file, ignored))
    return;
  if (is_symlink(link_in(folder), ignored)) remove(link_in(folder), ignored);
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
