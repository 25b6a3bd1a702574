// `serve`. Reading order: serve.cpp, then access.hpp, api.hpp and scheduler.hpp, which a request
// passes in turn. http.hpp is what they need of libmicrohttpd.
#pragma once

#include "lm/trained.hpp"

namespace lm {

struct ServeOptions {
  std::string host = "127.0.0.1";
  std::int64_t port = 8000;
  std::optional<std::filesystem::path> key_file;
  /// By default, the model's on the hub, or its folder's.
  std::string name;
  sy::models::GeneratorOptions generator{.batch = 8};
  /// How many requests may wait for a place in the batch.
  std::int64_t queue = 64;
};

/// Returns after SIGTERM or SIGINT, once the requests that it has taken have ended.
void run_serve(const ModelSource& from, const ServeOptions& options);

}  // namespace lm
