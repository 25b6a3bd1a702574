#include "lm/interruption.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <ctime>
#include <tuple>

namespace lm::interruption {
namespace {

/// `timeout` and launchers send one signal twice, which is not a user who insists.
constexpr long kLeastMillisecondsApart = 500;

std::atomic<int> noted_signal = 0;
std::atomic<long> noted_at = 0;
std::atomic<bool> is_unsaved = false;
/// Never freed, since a signal may come while the process exits.
std::atomic<const char*> farewell_text = "";

void say(const char* text) {
  if (*farewell_text != 0) std::ignore = write(STDOUT_FILENO, text, std::strlen(text));
}

[[noreturn]] void leave(int signal) {
  say(farewell_text);
  _exit(128 + signal);
}

void on_signal(int signal) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const long now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  const bool is_first = noted_signal == 0;
  if (is_first) noted_at = now;
  const bool insists = signal == SIGINT && now - noted_at > kLeastMillisecondsApart;
  noted_signal = signal;
  if (!is_unsaved || insists) leave(signal);
  if (is_first) say("\nSaving; Ctrl-C again stops at once, at the last checkpoint\n");
}

}  // namespace

void begin(const std::string& farewell) {
  farewell_text = strdup(farewell.c_str());
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);
  if (std::signal(SIGHUP, on_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // As under nohup.
}

void mark_unsaved() { is_unsaved = true; }

void mark_saved() {
  is_unsaved = false;
  if (noted_signal != 0) leave(noted_signal);
}

int noted() { return noted_signal; }

}  // namespace lm::interruption
