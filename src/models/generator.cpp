// A sequence is a prompt with the tokens drawn so far, of which the cache holds the first `read`.
// Those with one token left to read are decoded together, and the others are read in chunks. So one
// that loses its pages only has `read` set back to 0.
#include "systole/models/generator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <list>
#include <numeric>

#include "systole/systole.hpp"

namespace systole::models {
namespace {

struct Sequence {
  std::int64_t id;
  Tokens tokens;
  /// The size of `tokens` at which it ends.
  std::int64_t limit;
  Tokens end_tokens;
  Sampler sampler;
  std::int64_t read = 0;
  /// It is running if it has any.
  std::vector<std::int32_t> pages = {};

  std::int64_t unread() const { return std::ssize(tokens) - read; }
};

std::int64_t units_for(std::int64_t count, std::int64_t unit) { return (count + unit - 1) / unit; }

GeneratorOptions settled(GeneratorOptions options, const Transformer& model) {
  constexpr std::int64_t kUsualContext = 8192, kUsualShare = 2048, kMostTokens = 1 << 30;
  if (options.context == 0) options.context = std::min(model.context_length, kUsualContext);
  if (options.context < 1 || options.context > model.context_length) {
    throw Error(fmt::format("Generator: the context must be from 1 to the model's {}, got {}",
                            model.context_length, options.context));
  }
  if (options.batch < 1 || options.batch > kMostTokens / kUsualShare || options.chunks.empty() ||
      std::ranges::min(options.chunks) < 1)
    throw Error("Generator: needs a positive batch, and positive sizes of chunks");
  if (options.cache_tokens == 0) {
    options.cache_tokens =
        std::max(options.context, options.batch * std::min(options.context, kUsualShare));
  }
  if (options.cache_tokens < options.context || options.cache_tokens > kMostTokens) {
    throw Error(
        fmt::format("Generator: the cache must hold from a context of {} to {} tokens, got {}",
                    options.context, kMostTokens, options.cache_tokens));
  }
  for (std::int64_t& chunk : options.chunks) chunk = std::min(chunk, options.context);
  return options;
}

}  // namespace

class Generator::State {
 public:
  State(const Transformer& model, const GeneratorOptions& asked)
      : options(settled(asked, model)),
        vocabulary(model.embedding.weight.shape(0)),
        page_size_(std::min<std::int64_t>(options.context, 128)),
        free_pages_(pages_for(options.cache_tokens)) {
    std::iota(free_pages_.rbegin(), free_pages_.rend(), 0);
    const Transformer::Cache empty = model.empty_cache(std::ssize(free_pages_), page_size_);
    pool_ = {empty.keys, empty.values};
    block_until_ready(pool_);
    program_ = jit(
        [model](const Pool& pool, const Array& tokens, const Array& lengths, const Array& counts,
                const Array& pages) {
          const auto [cache, logits] =
              model.read({pool.first, pool.second, lengths, pages}, tokens, counts);
          return std::pair(Pool(cache.keys, cache.values), astype(logits, f32));
        },
        {.donate = {0}});
    for (const std::int64_t chunk : options.chunks) run({}, 1, chunk);
    for (std::int64_t rows = 1; rows < 2 * options.batch; rows *= 2) run({}, rows_for(rows), 1);
  }

  std::vector<Generated> step() {
    share_pages();
    std::vector<Generated> drawn;
    std::vector<Sequence*> decoding;
    Sequence* reading = nullptr;
    for (Sequence& each : sequences) {
      if (each.pages.empty()) break;
      if (each.unread() == 1) decoding.push_back(&each);
      if (each.unread() > 1 && reading == nullptr) reading = &each;
    }
    if (reading != nullptr) advance({reading}, 1, chunk_for(reading->unread()), drawn);
    if (!decoding.empty()) advance(decoding, rows_for(std::ssize(decoding)), 1, drawn);
    for (const Generated& each : drawn) {
      if (each.finish != Generated::Finish::no) remove(each.request);
    }
    return drawn;
  }

  void remove(std::int64_t id) {
    const auto found = std::ranges::find(sequences, id, &Sequence::id);
    if (found == sequences.end()) return;
    release(*found);
    sequences.erase(found);
  }

  const GeneratorOptions options;
  const std::int64_t vocabulary;
  /// In the order of their arrival, so the running ones come first.
  std::list<Sequence> sequences;
  std::int64_t next_id = 0;

 private:
  using Pool = std::pair<std::vector<Array>, std::vector<Array>>;

  std::int64_t pages_for(std::int64_t tokens) const { return units_for(tokens, page_size_); }
  std::int64_t rows_for(std::int64_t count) const {
    return std::min<std::int64_t>(options.batch, std::bit_ceil<std::uint32_t>(count));
  }

  std::int64_t chunk_for(std::int64_t tokens) const {
    // Reading the weights costs about as much as multiplying them by so many rows.
    constexpr std::int64_t kRowsPerLaunch = 32;
    return std::ranges::min(options.chunks, {}, [&](std::int64_t chunk) {
      return units_for(tokens, chunk) * (chunk + kRowsPerLaunch);
    });
  }

  void release(Sequence& sequence) {
    free_pages_.insert(free_pages_.end(), sequence.pages.rbegin(), sequence.pages.rend());
    sequence.pages.clear();
    sequence.read = 0;
  }

  /// Gives each running sequence room for all its tokens, at the cost of the latest if need be.
  /// Then waiting ones start, while there is room. The first always fits, so it gets on.
  void share_pages() {
    std::int64_t running = 0;
    for (auto each = sequences.begin(); each != sequences.end() && running < options.batch;
         ++each, ++running) {
      const std::int64_t needed = pages_for(std::ssize(each->tokens)) - std::ssize(each->pages);
      for (auto latest = sequences.end(); needed > std::ssize(free_pages_);) {
        release(*--latest);
        if (latest == each) return;
      }
      each->pages.insert(each->pages.end(), free_pages_.rbegin(), free_pages_.rbegin() + needed);
      free_pages_.resize(free_pages_.size() - needed);
    }
  }

  /// Reads up to `steps` tokens of each sequence, in a program for so many rows.
  Array run(const std::vector<Sequence*>& batch, std::int64_t rows, std::int64_t steps) {
    const std::int64_t row_pages = pages_for(options.context);
    Tokens tokens(rows * steps), lengths(rows), counts(rows), pages(rows * row_pages);
    for (std::int64_t row = 0; row < std::ssize(batch); ++row) {
      const Sequence& each = *batch[row];
      lengths[row] = static_cast<std::int32_t>(each.read);
      counts[row] = static_cast<std::int32_t>(std::min(steps, each.unread()));
      std::copy_n(each.tokens.begin() + each.read, counts[row], tokens.begin() + row * steps);
      std::ranges::copy(each.pages, pages.begin() + row * row_pages);
    }
    Array logits;
    std::tie(pool_, logits) = program_(pool_, array(tokens, {rows, steps}), array(lengths),
                                       array(counts), array(pages, {rows, row_pages}));
    for (std::size_t row = 0; row < batch.size(); ++row) batch[row]->read += counts[row];
    return logits;
  }

  void advance(const std::vector<Sequence*>& batch, std::int64_t rows, std::int64_t steps,
               std::vector<Generated>& drawn) {
    using Finish = Generated::Finish;
    const std::vector<float> logits = run(batch, rows, steps).to_vector<float>();
    const std::size_t width = logits.size() / rows;
    for (std::size_t row = 0; row < batch.size(); ++row) {
      Sequence& each = *batch[row];
      if (each.unread() > 0) continue;
      const auto token = each.sampler(std::span(logits).subspan(row * width, width));
      each.tokens.push_back(token.value_or(0));
      drawn.push_back({each.id, each.tokens.back(),
                       !token                                            ? Finish::failure
                       : std::ranges::count(each.end_tokens, *token) > 0 ? Finish::stop
                       : std::ssize(each.tokens) == each.limit           ? Finish::length
                                                                         : Finish::no});
    }
  }

  std::int64_t page_size_;
  std::vector<std::int32_t> free_pages_;
  Pool pool_;
  std::function<std::pair<Pool, Array>(const Pool&, const Array&, const Array&, const Array&,
                                       const Array&)>
      program_;
};

Generator::Generator(const Transformer& model, const GeneratorOptions& options)
    : state_(std::make_unique<State>(model, options)) {}
Generator::Generator(Generator&&) noexcept = default;
Generator& Generator::operator=(Generator&&) noexcept = default;
Generator::~Generator() = default;

std::int64_t Generator::context() const { return state_->options.context; }

std::int64_t Generator::add(Request request) {
  const std::int64_t size = std::ssize(request.prompt), room = context() + 1 - size;
  if (size == 0) throw Error("Generator: the prompt is empty; start it with a token");
  if (room < 1 || request.max_tokens < 0 || request.max_tokens > room) {
    throw Error(fmt::format(
        "Generator: a prompt of {} tokens and max_tokens of {} do not fit into a context of {}",
        size, request.max_tokens, context()));
  }
  for (const std::int32_t token : request.prompt) {
    if (token < 0 || token >= state_->vocabulary) {
      throw Error(fmt::format("Generator: the prompt holds token {}, and the model has {}", token,
                              state_->vocabulary));
    }
  }
  state_->sequences.push_back({state_->next_id, std::move(request.prompt),
                               size + (request.max_tokens > 0 ? request.max_tokens : room),
                               std::move(request.end_tokens), Sampler(request.sampling)});
  return state_->next_id++;
}

void Generator::cancel(std::int64_t request) { state_->remove(request); }
bool Generator::empty() const { return state_->sequences.empty(); }
std::vector<Generated> Generator::step() { return state_->step(); }

Tokens Generator::generate(Request request) {
  if (!empty()) throw Error("Generator: `generate` would lose the tokens of other requests");
  add(std::move(request));
  Tokens tokens;
  while (!empty()) {
    for (const Generated& each : step()) {
      if (each.finish == Generated::Finish::failure)
        throw Error("Generator: the logits are not finite; the weights are damaged, or overflow");
      if (each.finish != Generated::Finish::stop) tokens.push_back(each.token);
    }
  }
  return tokens;
}

}  // namespace systole::models
