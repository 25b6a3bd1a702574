// Writing text with continuous batching: requests join and leave between steps, and share one paged
// key-value cache.
#pragma once

#include "systole/models/sampler.hpp"
#include "systole/models/tokenizer.hpp"
#include "systole/models/transformer.hpp"

namespace systole::models {

struct Request {
  Tokens prompt;
  /// 0 is as many as the context has room for.
  std::int64_t max_tokens = 0;
  Sampling sampling = {};
  /// Usually the tokenizer's.
  Tokens end_tokens = {};
};

struct Generated {
  enum class Finish : std::uint8_t {
    no,
    /// The token is an end token.
    stop,
    length,
    /// The logits were not finite, and the token means nothing.
    failure
  };

  std::int64_t request;
  std::int32_t token;
  Finish finish;
};

struct GeneratorOptions {
  /// How many requests run at once. The others wait.
  std::int64_t batch = 1;
  /// The most tokens that a request may read. 0 is the model's context length, up to 8,192.
  std::int64_t context = 0;
  /// How many tokens the cache holds, for all requests together; at least a context. 0 is that, or
  /// 2,048 for each of the batch if those are more. When it is full, the latest request gives up
  /// its part, and reads its tokens again later.
  std::int64_t cache_tokens = 0;
  /// A prompt is read in chunks of these sizes, of which the last is padded.
  std::vector<std::int64_t> chunks = {32, 256};
};

/// For one thread at a time. What a request gets depends on the others only by rounding.
class Generator {
 public:
  /// Compiles all that it will ever run: a program for each size of chunk, and one for each power
  /// of two up to the batch.
  explicit Generator(const Transformer& model, const GeneratorOptions& options = {});
  Generator(Generator&&) noexcept;
  Generator& operator=(Generator&&) noexcept;
  ~Generator();

  std::int64_t context() const;

  /// Returns its number. Throws if the prompt is empty, has an unknown token, or leaves no room for
  /// `max_tokens`. The last of those is not read, so it needs none.
  std::int64_t add(Request request);
  /// Does nothing if it has finished.
  void cancel(std::int64_t request);
  /// Whether no request is running or waiting.
  bool empty() const;

  /// Reads a chunk of one prompt, and draws a token for each request that has read all of its own.
  std::vector<Generated> step();

  /// Runs one request to its end, and leaves out any end token. Throws unless it is `empty`.
  Tokens generate(Request request);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace systole::models
