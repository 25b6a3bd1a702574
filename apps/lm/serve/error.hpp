#pragma once

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "lm/serve/http.hpp"

namespace lm {

using Json = nlohmann::ordered_json;

/// An error may quote a request's bytes, which need not be UTF-8.
inline std::string text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

inline HttpResponse json_response(const Json& body, int status = 200) {
  return {status,
          {{"Content-Type", "application/json"}, {"X-Content-Type-Options", "nosniff"}},
          text_of(body) + '\n'};
}

/// As OpenAI's API reports one.
class ApiError : public std::runtime_error {
 public:
  ApiError(int status, const std::string& message, std::string parameter = "",
           std::string code = "")
      : std::runtime_error(message),
        status_(status),
        parameter_(std::move(parameter)),
        code_(std::move(code)) {}

  Json body() const {
    const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
    return {{"error",
             {{"message", what()},
              {"type", status_ >= 500   ? "server_error"
                       : status_ == 429 ? "rate_limit_error"
                                        : "invalid_request_error"},
              {"param", or_null(parameter_)},
              {"code", or_null(code_)}}}};
  }

  HttpResponse response() const {
    HttpResponse own = json_response(body(), status_);
    if (status_ == 401) own.headers["WWW-Authenticate"] = "Bearer";
    if (status_ == 429) own.headers["Retry-After"] = "1";
    if (status_ == 503) own.headers["Connection"] = "close";
    return own;
  }

 private:
  int status_;
  std::string parameter_, code_;
};

}  // namespace lm
