#include "cpu/passes/inline_small_kernels.hpp"

#include "cpu/kernels/linalg_calls.hpp"
#include "cpu/kernels/softmax.hpp"
#include "cpu/kernels/update_rows.hpp"
#include "cpu/passes/kernel_calls.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;

bool calls_one_of(const ir::Operation& operation, std::initializer_list<const char*> names) {
  return std::ranges::any_of(names, [&](const char* name) { return is_call_of(operation, name); });
}

bool eliminates(const ir::Operation& operation) {
  return calls_one_of(operation, {kernels::kCholesky, kernels::kCholeskyGradient, kernels::kLu});
}

bool is_too_small(const ir::Operation& operation, const ir::Type& x, bool is_in_loop) {
  constexpr std::int64_t kManyRows = 9, kManyElements = 256, kFewestShares = 1 << 12;
  if (!is_in_loop)
    return calls_one_of(operation, {kernels::kSoftmax, kernels::kSoftmaxGradient}) &&
           x.size() < kFewestShares;
  if (!eliminates(operation)) return x.size() <= kMostOutlinedElements;
  return x.size() < kManyElements && std::ranges::min(ir::drop(x.shape, x.rank() - 2)) < kManyRows;
}

ir::Region with_definitions(const ir::Region& graph, bool is_in_loop) {
  if (!contains(*graph, &may_be_too_small)) return graph;
  return rewrite_graph(*graph,
                       [&](const Rewriting& now, const ir::Instruction& each) -> Replacement {
                         const auto& [operation, operands, results] = each;
                         if (!may_be_too_small(operation) ||
                             !is_too_small(operation, now.graph.types[operands[0]], is_in_loop))
                           return std::nullopt;
                         return now.builder.inline_graph(*operation.regions[0], now.operands(each));
                       });
}

}  // namespace

bool is_light_kernel(const ir::Operation& operation) {
  using namespace kernels;
  return calls_one_of(operation, {kSoftmax, kSoftmaxGradient, kUpdate, kUpdateGradient});
}

bool may_be_too_small(const ir::Operation& operation) {
  return is_light_kernel(operation) || eliminates(operation);
}

ir::Region inline_small_kernels(const ir::Region& graph) {
  return rewrite_in_loops(with_definitions(graph, false),
                          [](const ir::Region& body) { return with_definitions(body, true); });
}

}  // namespace systole::detail::cpu
