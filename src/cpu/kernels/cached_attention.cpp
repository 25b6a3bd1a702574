// A row with many new positions goes to the kernel of attention.hpp. For one with few, reading the
// cache is all the work. So each query's keys are cut into spans, which tasks read as they lie, and
// the spans' softmaxes are joined afterwards. The cuts depend neither on the threads nor on the
// other rows.
#include "cpu/kernels/cached_attention.hpp"

#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "cpu/kernels/attention.hpp"
#include "cpu/kernels/score_softmax.hpp"
#include "cpu/kernels/thin_coded.hpp"

namespace systole::detail::kernels {
namespace {

constexpr Index kLongestSpan = 256, kFewestTiledSteps = 8;

class CacheRow {
 public:
  CacheRow(const CachedAttention& call, Index member)
      : call_(call),
        pages_(call.pages + member * call.row_pages),
        first_step_(member * call.steps),
        length_(call.lengths[member]),
        count_(call.counts[member]) {
    const bool fits = length_ >= 0 && count_ >= 0 && count_ <= call.steps &&
                      length_ + count_ <= call.row_pages * call.page_size;
    const auto is_page = [&](Index page) { return page >= 0 && page < call.page_count; };
    if (!fits || !std::all_of(pages_, pages_ + divide_up(end(), call.page_size), is_page))
      count_ = 0;
  }

  Index length() const { return length_; }
  Index count() const { return count_; }
  Index end() const { return length_ + count_; }
  /// Among the steps of the whole batch.
  Index first_step() const { return first_step_; }

  /// Calls `visit(position, lines)` for runs of the first `size` positions that are consecutive
  /// lines of the keys and values, taken as [lines, depth].
  template <typename Visit>
  void for_each_span(Index head, Index size, Visit visit) const {
    for (Index position = 0; position < size;) {
      const Index room = call_.page_size - position % call_.page_size;
      const Index first = line_of(head, position);
      const Index taken = std::min({kLongestSpan, room, size - position});
      visit(position, Range{first, first + taken});
      position += taken;
    }
  }

  void append(const float* fresh, void* stored) const {
    const Index depth = call_.depth;
    fresh += first_step_ * call_.shared_heads * depth;
    for (Index position = length_; position < end() && count_ > 0; ++position) {
      for (Index head = 0; head < call_.shared_heads; ++head, fresh += depth) {
        const Index offset = line_of(head, position) * depth;
        if (call_.coding == Coding::f32) {
          std::copy_n(fresh, depth, static_cast<float*>(stored) + offset);
        } else {
          write_bf16({fresh, 0}, 1, depth, {static_cast<Bf16Bits*>(stored) + offset, 0});
        }
      }
    }
  }

 private:
  Index line_of(Index head, Index position) const {
    const Index page = pages_[position / call_.page_size];
    return (page * call_.shared_heads + head) * call_.page_size + position % call_.page_size;
  }

  const CachedAttention& call_;
  const std::int32_t* pages_;
  Index first_step_, length_, count_;
};

void attend_in_tiles(const CachedAttention& call, const CacheRow& row, float* out,
                     Threads& threads) {
  const Index depth = call.depth, width = call.shared_heads * depth, size = row.end() * width;
  const auto wide = std::make_unique_for_overwrite<float[]>(2 * size);
  const Index parts = 2 * call.shared_heads;
  const Index tasks = task_count(threads, 2 * kCostOfReading * size, parts);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(parts, task, tasks);
    for (Index part = own.begin; part < own.end; ++part) {
      const Index which = part / call.shared_heads, head = part % call.shared_heads;
      const Coded stored{which == 0 ? call.keys : call.values, call.coding, depth};
      const Output to{wide.get() + which * size, width};
      row.for_each_span(head, row.end(), [&](Index position, Range lines) {
        read_words(stored, lines, {0, depth}, Words::floats, to.from(position, head * depth));
      });
    }
  });
  const Index offset = row.first_step() * call.heads * depth;
  attention({1, row.count(), row.end(), call.heads, call.shared_heads, depth, depth,
             /*causal=*/true, call.scale, call.queries + offset, wide.get(), wide.get() + size},
            out + offset, threads);
}

/// Some keys of one shared head, for the queries of one step that it serves.
struct KeySpan {
  /// Of those queries, and of their results.
  Index offset;
  Range lines;
};

/// Each row of `partial` gets a query's weighted mean of the span's values, and then its summary.
void attend_to_span(const CachedAttention& call, const KeySpan& span, Output partial) {
  const Index depth = call.depth, served = call.heads / call.shared_heads, size = span.lines.size();
  const Coded keys{call.keys, call.coding, depth}, values{call.values, call.coding, depth};
  alignas(64) float room[kThinCodedRows * kLongestSpan];
  const Output scores{room, kLongestSpan};
  for (Index first = 0; first < served; first += kThinCodedRows) {
    const Index rows = std::min(kThinCodedRows, served - first);
    const Input queries{call.queries + span.offset + first * depth, depth};
    thin_coded_product_by_transpose({rows, queries, keys, {0, depth}, span.lines, scores});
    softmax_in_place({rows, size, size, call.scale, scores, partial.from(first, depth)});
    thin_coded_product({rows, scores, values, span.lines, {0, depth}, partial.from(first, 0)});
  }
}

/// `partial` has a row for each span of one query.
void join_spans(Input partial, Index spans, Index depth, float* out) {
  float greatest = partial.row(0)[depth], total = 0;
  for (Index i = 1; i < spans; ++i) greatest = std::max(greatest, partial.row(i)[depth]);
  for (Index i = 0; i < spans; ++i) {
    const float* own = partial.row(i);
    const float weight = own[depth + 1] * std::exp(own[depth] - greatest);
    total += weight;
    for (Index k = 0; k < depth; ++k) out[k] += weight * own[k];
  }
  for (Index k = 0; k < depth; ++k) out[k] /= total;
}

/// The spans of the same queries are adjacent.
void attend_to_spans(const CachedAttention& call, std::span<const KeySpan> spans, float* out,
                     Threads& threads) {
  const Index depth = call.depth, served = call.heads / call.shared_heads,
              count = std::ssize(spans);
  const Index stride = round_up(depth + 2, kLine);
  const auto room = std::make_unique_for_overwrite<float[]>(kLine + count * served * stride);
  const Output partial{align_to_line(room.get()), stride};
  Index lines = 0;
  for (const KeySpan& span : spans) lines += span.lines.size();
  const Index tasks = task_count(threads, 4 * lines * depth * (served + kCostOfReading), count);
  sweep(threads, tasks, call.keys, count,
        [&](Index i) { attend_to_span(call, spans[i], partial.from(i * served, 0)); });
  for (Index first = 0, end = 0; first < count; first = end) {
    while (end < count && spans[end].offset == spans[first].offset) ++end;
    for (Index head = 0; head < served; ++head) {
      join_spans({partial.row(first * served + head), served * stride}, end - first, depth,
                 out + spans[first].offset + head * depth);
    }
  }
}

}  // namespace

void cached_attention(const CachedAttention& call, float* out, Threads& threads) {
  const Index width = call.heads * call.depth;
  std::vector<KeySpan> spans;
  for (Index member = 0; member < call.batch; ++member) {
    const CacheRow row(call, member);
    row.append(call.new_keys, call.keys);
    row.append(call.new_values, call.values);
    const Index tiled = row.count() >= kFewestTiledSteps ? row.count() : 0;
    std::fill_n(out + (row.first_step() + tiled) * width, (call.steps - tiled) * width, 0.0F);
    if (tiled > 0) attend_in_tiles(call, row, out, threads);
    for (Index step = tiled; step < row.count(); ++step) {
      for (Index head = 0; head < call.shared_heads; ++head) {
        const Index offset = (row.first_step() + step) * width + head * (width / call.shared_heads);
        row.for_each_span(head, row.length() + step + 1, [&](Index /*position*/, Range lines) {
          spans.push_back({offset, lines});
        });
      }
    }
  }
  if (!spans.empty()) attend_to_spans(call, spans, out, threads);
}

}  // namespace systole::detail::kernels
