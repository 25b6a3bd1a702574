// OpenAI's API.
#pragma once

#include "lm/serve/order.hpp"
#include "lm/serve/scheduler.hpp"

namespace lm {

/// Many threads may use it at once.
class Api {
 public:
  Api(ServedModel model, Scheduler& scheduler) : model_(std::move(model)), scheduler_(scheduler) {}

  /// Throws an `ApiError` for a request that it refuses.
  HttpResponse answer(const HttpRequest& request) const;

 private:
  HttpResponse complete(const HttpRequest& request, bool is_chat) const;

  ServedModel model_;
  Scheduler& scheduler_;
  std::time_t started_ = std::time(nullptr);
};

}  // namespace lm
