#include "profile/span.hpp"

#include <unistd.h>

#include "profile/recorder.hpp"

namespace systole::detail::profile {
namespace {

std::string details_of(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
    return "";
  } catch (const std::exception& error) {
    return R"("error":)" + quote(error.what());
  }
}

}  // namespace

struct Span::Open : Slice {};

void Span::begin(Category category, std::string_view name) {
  if (!is_running()) return;
  open_ = new Open{
      {.category = category, .name = std::string(name), .track = gettid(), .start = now()}};
}

void Span::end() noexcept {
  open_->end = now();
  record(*open_);
  delete open_;
}

void Span::add_json(std::string_view key, std::string_view json) {
  open_->details += fmt::format("{}{}:{}", open_->details.empty() ? "" : ",", quote(key), json);
}

void Span::add_text(std::string_view key, std::string_view text) { add_json(key, quote(text)); }

std::function<void(std::exception_ptr)> Span::launched(std::string_view name) {
  // A viewer draws an arrow only forwards in time.
  open_->flow = begin_run(name, open_->start + std::chrono::nanoseconds(1));
  return [number = open_->flow](const std::exception_ptr& failure) {
    end_run(number, details_of(failure));
  };
}

}  // namespace systole::detail::profile
