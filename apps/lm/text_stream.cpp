#include "lm/text_stream.hpp"

#include <utf8.h>

#include <algorithm>
#include <bit>

namespace lm {
namespace {

/// Without a last character that more bytes could complete.
std::size_t size_of_whole(std::string_view bytes) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(bytes.size(), 3); ++back) {
    const std::size_t needed = std::countl_one(static_cast<unsigned char>(bytes.end()[-back]));
    if (needed != 1) return bytes.size() - (needed > back ? back : 0);
  }
  return bytes.size();
}

}  // namespace

std::string TextStream::add(std::string_view bytes, bool is_last) {
  if (has_stopped_) return "";
  bytes_ += bytes;
  const std::size_t whole = is_last ? bytes_.size() : size_of_whole(bytes_);
  // The space ends a cut-off last character, on which the library would throw.
  text_ += utf8::replace_invalid(bytes_.substr(0, whole) + ' ');
  text_.pop_back();
  bytes_.erase(0, whole);

  std::size_t end = text_.npos;
  for (const std::string& stop : stops_) end = std::min(end, text_.find(stop));
  has_stopped_ = end != text_.npos;
  if (!has_stopped_ && !is_last) {
    const auto may_stop_at = [&](std::size_t place) {
      return std::ranges::any_of(stops_, [&](const std::string& stop) {
        return stop.starts_with(std::string_view(text_).substr(place));
      });
    };
    for (end = 0; end < text_.size() && !may_stop_at(end);) ++end;
  }
  std::string ready = text_.substr(0, end);
  text_.erase(0, end);
  return ready;
}

}  // namespace lm
