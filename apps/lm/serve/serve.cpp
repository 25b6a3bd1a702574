#include "lm/serve/serve.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "lm/serve/access.hpp"
#include "lm/serve/api.hpp"

namespace lm {
namespace {

sem_t stop_asked;
std::atomic<bool> is_stopping = false;

/// SIGTERM may come twice from one launcher. A second Ctrl-C is a user who insists.
void on_stop_signal(int signal) {
  if (is_stopping.exchange(true) && signal == SIGINT) _exit(128 + signal);
  sem_post(&stop_asked);
}

std::string served_name(const ModelSource& from) {
  const std::filesystem::path given = from.folder.value_or(from.pretrained.value_or(""));
  std::error_code ignored;
  return exists(given, ignored) ? canonical(given).filename() : given;
}

void announce(const std::string& line) {
  std::fputs((line + '\n').c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace

void run_serve(const ModelSource& from, const ServeOptions& options) {
  // What can be wrong with the flags shows before the model is loaded.
  const Address address(options.host, static_cast<int>(options.port));
  const Access access(address, options.key_file);
  HttpServer server(address);

  const Trained trained = open_model(from);
  Scheduler scheduler(trained.model, options.generator, options.queue);
  const std::string name = options.name.empty() ? served_name(from) : options.name;
  const auto* transformer = std::get_if<Transformer>(&trained.model);
  const Api api(
      {name, trained.tokenizer, scheduler.context(),
       transformer != nullptr ? transformer->embedding.weight.shape(0) : trained.tokenizer.size()},
      scheduler);

  std::signal(SIGPIPE, SIG_IGN);
  sem_init(&stop_asked, 0, 0);
  for (const int signal : {SIGTERM, SIGINT}) std::signal(signal, on_stop_signal);
  const HttpServer::Running running = server.start([&](const HttpRequest& request) {
    try {
      access.require_allowed(request);
      return api.answer(request);
    } catch (const ApiError& error) {
      return error.response();
    }
  });
  announce(fmt::format("Serving {:?} at {}/v1", name, server.url()));
  while (sem_wait(&stop_asked) != 0) continue;
  announce("Stopping once the running requests end; Ctrl-C stops at once");
}

}  // namespace lm
