#include "processes/peers.hpp"

#include <list>

namespace systole::detail {
namespace {

using namespace std::chrono_literals;

/// How long the program has to notice a loss by itself.
constexpr auto kGrace = 5s;
constexpr auto kPoll = 5ms;

/// MPI may still write to the memory of an exchange that never ended.
void abandon(std::shared_ptr<void> memory) {
  static auto* const abandoned = new std::list<std::shared_ptr<void>>;
  abandoned->push_back(std::move(memory));
}

}  // namespace

Peers::Peers(std::unique_ptr<Link> link, ProcessGroupOptions options)
    : link_(std::move(link)), options_(std::move(options)), thread_([this] { watch(); }) {}

void Peers::tell_all(Kind kind, const std::string& text) {
  for (int other = 0; other < link_->size; ++other) {
    if (other != link_->index) link_->send(other, static_cast<char>(kind) + text);
  }
}

void Peers::note_loss(std::string cause) {
  const std::scoped_lock lock(mutex_);
  if (!loss_.empty()) return;
  loss_ = std::move(cause);
  lost_at_ = Clock::now();
  changed_.notify_all();
}

void Peers::hear(const Link::Message& message) {
  if ((message.from + 1) % link_->size == link_->index) heard_at_ = Clock::now();
  const auto kind = static_cast<Kind>(message.bytes.at(0));
  const std::string text = message.bytes.substr(1);
  if (kind == Kind::lost) return note_loss(text);
  const std::scoped_lock lock(mutex_);
  if (kind == Kind::left) left_after_[message.from] = std::stoll(text);
  if (kind == Kind::entry) {
    const std::size_t key = text.find(' ') + 1, size = std::stoull(text);
    entries_[text.substr(key, size)] = text.substr(key + size);
  }
  changed_.notify_all();
}

void Peers::keep_in_touch() {
  while (const auto message = link_->receive()) hear(*message);
  const auto now = Clock::now();
  if (now - sent_at_ > options_.timeout / 10) {
    link_->send((link_->index + 1) % link_->size, {static_cast<char>(Kind::alive)});
    sent_at_ = now;
  }
  if (now - heard_at_ > options_.timeout) {
    const std::string cause = fmt::format("process {} has given no sign of life for {:g} s",
                                          (link_->index + link_->size - 1) % link_->size,
                                          std::chrono::duration<double>(options_.timeout).count());
    tell_all(Kind::lost, cause);
    note_loss(cause);
  }
}

void Peers::watch() {
  for (auto last = Clock::now(); !stopping_; std::this_thread::sleep_for(kPoll)) {
    // If this process was itself suspended, as with all of a job, the silence says nothing.
    if (Clock::now() - last > options_.timeout / 2) heard_at_ = Clock::now();
    last = Clock::now();
    std::unique_lock lock(mutex_);
    const auto lost_at = lost_at_;
    lock.unlock();
    try {
      if (!lost_at) {
        keep_in_touch();
      } else if (last - *lost_at > kGrace) {
        if (options_.on_loss) options_.on_loss(loss_);
        return;
      }
    } catch (const std::exception& error) {
      if (lost_at) return;
      note_loss(error.what());
    }
  }
}

void Peers::exchange(std::string_view operation, const std::function<Link::Begun()>& begin,
                     const std::shared_ptr<void>& memory, bool prompt) {
  const auto require_everyone = [&] {
    const std::scoped_lock lock(mutex_);
    if (!loss_.empty()) fail("{}: {}", operation, loss_);
    for (const auto& [process, exchanges] : left_after_) {
      if (exchanges <= exchanges_) fail("{}: process {} ended without it", operation, process);
    }
  };
  require_everyone();
  const Link::Begun begun = begin();
  try {
    for (const auto start = Clock::now(); !begun->has_ended(); std::this_thread::yield()) {
      require_everyone();
      if (!prompt && Clock::now() - start > 1ms) std::this_thread::sleep_for(100us);
    }
  } catch (const Error&) {
    abandon(memory);
    throw;
  }
  const std::scoped_lock lock(mutex_);
  ++exchanges_;
}

void Peers::put(const std::string& key, const std::string& value) {
  if (stopping_) fail("the ProcessGroup has ended");
  tell_all(Kind::entry, fmt::format("{} {}{}", key.size(), key, value));
  const std::scoped_lock lock(mutex_);
  entries_[key] = value;
  changed_.notify_all();
}

std::optional<std::string> Peers::get(const std::string& key, std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience,
                    [&] { return entries_.contains(key) || !loss_.empty() || stopping_; });
  if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
  if (!loss_.empty()) throw Error(loss_);
  return std::nullopt;
}

void Peers::leave(bool failed) {
  if (!thread_.joinable()) return;
  try {
    std::unique_lock lock(mutex_);
    if (failed && loss_.empty()) {
      tell_all(Kind::lost, fmt::format("process {} stopped with an error", link_->index));
    } else if (loss_.empty()) {
      tell_all(Kind::left, std::to_string(exchanges_));
      changed_.wait(lock,
                    [&] { return std::ssize(left_after_) + 1 == link_->size || !loss_.empty(); });
    }
    failed = failed || !loss_.empty();
  } catch (const std::exception&) {
    failed = true;
  }
  stopping_ = true;
  thread_.join();
  changed_.notify_all();
  // That would wait for the process that is lost.
  if (!failed) link_->finish();
}

}  // namespace systole::detail
