#include "lm/serve/api.hpp"

#include <strings.h>

#include "lm/serve/reply.hpp"

namespace lm {
namespace {

void require_method(const HttpRequest& request, std::string_view method) {
  if (request.method != method) throw ApiError(405, fmt::format("This URL takes only {}.", method));
}

}  // namespace

HttpResponse Api::answer(const HttpRequest& request) const {
  if (request.is_late) throw ApiError(503, "The server is stopping.");
  if (request.is_too_large)
    throw ApiError(413, fmt::format("The body may have up to {} bytes.", kLargestBody));
  const std::string &path = request.path, models = "/v1/models";
  if (path == "/v1/completions" || path == "/v1/chat/completions")
    return complete(request, path != "/v1/completions");
  if (path != models && !path.starts_with(models + '/')) {
    throw ApiError(404, "This server has /v1/models, /v1/completions and /v1/chat/completions.", "",
                   "unknown_url");
  }
  require_method(request, "GET");
  const Json own{{"id", model_.name},
                 {"object", "model"},
                 {"created", started_},
                 {"owned_by", "systole"},
                 {"max_model_len", model_.context}};
  if (path == models) return json_response({{"object", "list"}, {"data", Json::array({own})}});
  model_.require_name(path.substr(models.size() + 1));
  return json_response(own);
}

HttpResponse Api::complete(const HttpRequest& request, bool is_chat) const {
  require_method(request, "POST");
  // A web page's form can send anything but this type.
  constexpr std::string_view kType = "application/json";
  if (strncasecmp(request.header("content-type").c_str(), kType.data(), kType.size()) != 0)
    throw ApiError(415, "Send the body with Content-Type: application/json.");
  const Order order = read_order(request.body, is_chat, model_);
  auto ticket = scheduler_.submit(order.request);
  if (!ticket)
    throw ApiError(429, "The queue is full. Try again in a moment.", "", "rate_limit_exceeded");
  const auto reply = std::make_shared<Reply>(model_, order, std::move(ticket), request.has_left);
  if (!order.streams) return json_response(reply->whole());
  return {200, {{"Content-Type", "text/event-stream"}, {"Cache-Control", "no-store"}}, "", [reply] {
            return reply->next_events();
          }};
}

}  // namespace lm
