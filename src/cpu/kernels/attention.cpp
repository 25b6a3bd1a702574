#include "cpu/kernels/attention.hpp"

#include <numeric>
#include <utility>

#include "cpu/kernels/product.hpp"
#include "cpu/kernels/score_softmax.hpp"
#include "cpu/kernels/transpose.hpp"

namespace systole::detail::kernels {
namespace {

/// The queries whose scores are held at once.
constexpr Index kQueries = 32;

/// The blocks of queries that one shared head serves.
Index blocks_per_head(const Attention& call) {
  return call.heads / call.shared_heads * divide_up(call.rows, kQueries);
}

/// One shared head of one member of the batch, with the heads that it serves.
class Head {
 public:
  Head(const Attention& call, Index index)
      : call_(call),
        member_(index / call.shared_heads),
        shared_(index % call.shared_heads),
        stride_(round_up(call.columns, 2 * kLine) + kLine) {
    const Index deeper = std::max(call.depth, call.value_depth);
    const Index matrix =
        std::max(Packed::size(deeper, call.columns), Packed::size(call.columns, deeper));
    float* room =
        thread_scratch(3 * matrix + Packed::size(kQueries, deeper) + 2 * kQueries * stride_);
    for (float*& each : packed_) each = std::exchange(room, room + matrix);
    scores_ = {room, stride_};
    d_scores_ = scores_.from(kQueries, 0);
    panel_ = d_scores_.row(kQueries);
  }

  void attend(Range blocks, float* out) const {
    const Packed keys = transposed(of_keys(call_.keys, call_.depth), call_.depth, packed_[0]);
    const Packed values =
        plain(of_keys(call_.values, call_.value_depth), call_.value_depth, packed_[1]);
    for_each_block(blocks, [&](Index head, Range rows) {
      const Scores shares = shares_of(head, rows, keys);
      times_visible(shares, shares.values, values, of_queries(out, head, rows, call_.value_depth));
    });
  }

  void pull_back(const float* d_out, const AttentionCotangents& d) const {
    const Index depth = call_.depth, value_depth = call_.value_depth;
    const Packed keys = transposed(of_keys(call_.keys, depth), depth, packed_[0]);
    const Packed values = transposed(of_keys(call_.values, value_depth), value_depth, packed_[1]);
    const Packed plain_keys = plain(of_keys(call_.keys, depth), depth, packed_[2]);
    const Output d_keys = of_keys(d.keys, depth), d_values = of_keys(d.values, value_depth);
    for (Index column = 0; column < call_.columns; ++column) {
      std::fill_n(d_keys.row(column), depth, 0.0F);
      std::fill_n(d_values.row(column), value_depth, 0.0F);
    }
    for_each_block({0, blocks_per_head(call_)}, [&](Index head, Range rows) {
      const Scores shares = shares_of(head, rows, keys);
      const Input incoming = of_queries(d_out, head, rows, value_depth);
      onto_visible(shares, incoming, values, d_scores_);
      pull_back_softmax(shares, d_scores_);
      times_visible(shares, d_scores_, plain_keys, of_queries(d.queries, head, rows, depth));
      add_by_key(shares, shares.values, incoming, value_depth, d_values);
      add_by_key(shares, d_scores_, of_queries(call_.queries, head, rows, depth), depth, d_keys);
    });
  }

 private:
  template <typename Float>
  Matrix<Float> of_keys(Float* array, Index depth) const {
    return Matrix<Float>{array, call_.shared_heads * depth}.from(member_ * call_.columns,
                                                                 shared_ * depth);
  }
  template <typename Float>
  Matrix<Float> of_queries(Float* array, Index head, Range rows, Index depth) const {
    return Matrix<Float>{array, call_.heads * depth}.from(member_ * call_.rows + rows.begin,
                                                          head * depth);
  }

  Packed plain(Input matrix, Index depth, float* room) const {
    const Packed packed = {room, call_.columns, depth};
    pack(matrix, packed);
    return packed;
  }
  Packed transposed(Input matrix, Index depth, float* room) const {
    const Packed packed = {room, depth, call_.columns};
    pack_transposed(matrix, packed);
    return packed;
  }

  template <typename Visit>
  void for_each_block(Range blocks, Visit visit) const {
    const Index served = call_.heads / call_.shared_heads, each = divide_up(call_.rows, kQueries);
    for (Index block = blocks.begin; block < blocks.end; ++block) {
      const Index row = block % each * kQueries;
      visit(shared_ * served + block / each, Range{row, std::min(call_.rows, row + kQueries)});
    }
  }

  Scores shares_of(Index head, Range rows, const Packed& keys) const {
    const Index first = call_.causal ? call_.columns - call_.rows + rows.begin + 1 : call_.columns;
    const Scores scores = {rows.size(), std::min(call_.columns, first + rows.size() - 1), first,
                           call_.scale, scores_};
    onto_visible(scores, of_queries(call_.queries, head, rows, call_.depth), keys, scores_);
    softmax_in_place(scores);
    return scores;
  }

  /// [queries, depth] * [depth, the keys that they see]
  static void onto_visible(const Scores& block, Input left, const Packed& right, Output result) {
    multiply({.rows = block.rows,
              .left = left,
              .right = right,
              .initial = {},
              .result = result,
              .used_columns = block.columns});
  }

  /// [queries, the keys that they see] * [those keys, depth]
  static void times_visible(const Scores& block, Input left, const Packed& right, Output result) {
    multiply({.rows = block.rows,
              .left = left,
              .right = right,
              .initial = {},
              .result = result,
              .used_depth = block.columns});
  }

  /// sums += transpose([queries, the keys that they see]) * [queries, depth]
  void add_by_key(const Scores& block, Input left, Input right, Index depth, Output sums) const {
    const Packed packed = {panel_, block.rows, depth};
    pack(right, packed);
    multiply({.rows = block.columns,
              .left = left,
              .right = packed,
              .initial = sums,
              .result = sums,
              .left_is_transposed = true});
  }

  const Attention& call_;
  Index member_, shared_, stride_;
  float* packed_[3] = {};
  Output scores_, d_scores_;
  float* panel_;
};

Index tasks_for(const Attention& call, const Threads& threads, Index limit) {
  return fine_task_count(
      threads, call.batch * call.heads * call.rows * call.columns * (call.depth + call.value_depth),
      limit);
}

}  // namespace

// There may be fewer shared heads than threads, so tasks share their blocks. Each packs the keys
// again, which only a few blocks repay.
void attention(const Attention& call, float* out, Threads& threads) {
  constexpr Index kFewestBlocks = 4;
  const Index heads = call.batch * call.shared_heads, each = blocks_per_head(call);
  const Index parts = std::clamp<Index>(threads.count() / std::gcd(heads, threads.count()), 1,
                                        divide_up(each, kFewestBlocks));
  const Index tasks = tasks_for(call, threads, heads * parts);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(heads * parts, task, tasks);
    for (Index head = own.begin / parts; head * parts < own.end; ++head) {
      const Index first = std::max<Index>(own.begin - head * parts, 0);
      const Index last = std::min(own.end - head * parts, parts) - 1;
      Head(call, head).attend({share(each, first, parts).begin, share(each, last, parts).end}, out);
    }
  });
}

void attention_gradient(const Attention& call, const float* d_out, const AttentionCotangents& d,
                        Threads& threads) {
  const Index heads = call.batch * call.shared_heads, tasks = tasks_for(call, threads, heads);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(heads, task, tasks);
    for (Index head = own.begin; head < own.end; ++head) Head(call, head).pull_back(d_out, d);
  });
}

}  // namespace systole::detail::kernels
