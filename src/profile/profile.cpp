#include "systole/profile.hpp"

#include "profile/recorder.hpp"

namespace systole {

using namespace detail::profile;

Profile::Profile(const std::filesystem::path& path) {
  Started started = start(path);
  number_ = started.number;
  path_ = std::move(started.path);
}

Profile::~Profile() { finish_or_report(number_); }

void Profile::finish() { detail::profile::finish(number_); }

ProfileSpan::ProfileSpan(std::string_view name) {
  if (may_be_running.load(std::memory_order_relaxed))
    span_ = std::make_unique<Span>(Category::user, name);
}

ProfileSpan::~ProfileSpan() = default;

}  // namespace systole
