#include <cstring>
#include <stdexcept>

#include "cpu/kernels/attention.hpp"
#include "cpu/kernels/cached_attention.hpp"
#include "cpu/kernels/families.hpp"

namespace systole::detail::kernels {
namespace {

Attention read_attention(const FfiCall& call) {
  const auto settings = call.settings(2);
  const auto q = call.argument(0).positive_shape(4), v = call.argument(2).positive_shape(4);
  return {.batch = q[0],
          .rows = q[1],
          .columns = v[1],
          .heads = q[2],
          .shared_heads = v[2],
          .depth = q[3],
          .value_depth = v[3],
          .causal = settings[0] != 0,
          .scale = float_in(settings[1]),
          .queries = call.argument(0).data(q),
          .keys = call.argument(1).data({q[0], v[1], v[2], q[3]}),
          .values = call.argument(2).data({q[0], v[1], v[2], v[3]})};
}

void run_attention(FfiCall& call) {
  const Attention a = read_attention(call);
  attention(a, call.result(0).data({a.batch, a.rows, a.heads, a.value_depth}), call);
}

void run_attention_gradient(FfiCall& call) {
  const Attention a = read_attention(call);
  const auto like = [&](Index i) { return call.result(i).data(call.argument(i).shape()); };
  attention_gradient(a, call.argument(4).data({a.batch, a.rows, a.heads, a.value_depth}),
                     {like(0), like(1), like(2)}, call);
}

void run_cached_attention(FfiCall& call) {
  const auto q = call.argument(0).positive_shape(4), cache = call.argument(3).positive_shape(4);
  const ir::Type stored = call.argument(3).type();
  if ((stored.dtype != f32 && stored.dtype != bf16) || cache[3] != q[3] || q[3] < kLine ||
      q[2] % cache[1] != 0)
    throw std::invalid_argument("needs a cache of f32 or bf16 whose heads suit the queries'");
  const auto in_place = [&](Index argument, Index result) {
    const void* from = call.argument(argument).elements(stored);
    void* to = call.result(result).elements(stored);
    if (to != from) std::memcpy(to, from, stored.bytes());
    return to;
  };
  const Index row_pages = call.argument(7).positive_shape(2)[1];
  cached_attention(
      {.batch = q[0],
       .steps = q[1],
       .heads = q[2],
       .shared_heads = cache[1],
       .depth = q[3],
       .page_count = cache[0],
       .page_size = cache[2],
       .row_pages = row_pages,
       .scale = float_in(call.settings(1)[0]),
       .queries = call.argument(0).data(q),
       .new_keys = call.argument(1).data({q[0], q[1], cache[1], q[3]}),
       .new_values = call.argument(2).data({q[0], q[1], cache[1], q[3]}),
       .coding = stored.dtype == f32 ? Coding::f32 : Coding::bf16,
       .keys = in_place(3, 1),
       .values = in_place(4, 2),
       .lengths = call.argument(5).indices(q[0]),
       .counts = call.argument(6).indices(q[0]),
       .pages = static_cast<std::int32_t*>(call.argument(7).elements({i32, {q[0], row_pages}}))},
      call.result(0).data(q), call);
}

constexpr std::array kKernels{
    FfiKernel{kAttention, 3, 1, run_attention},
    FfiKernel{kAttentionGradient, 5, 3, run_attention_gradient},
    FfiKernel{kCachedAttention, 8, 3, run_cached_attention},
};

}  // namespace

std::vector<Handler> attention_handlers() { return handlers_of<kKernels>(); }

}  // namespace systole::detail::kernels
