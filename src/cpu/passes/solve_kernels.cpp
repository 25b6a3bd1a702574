#include "cpu/passes/solve_kernels.hpp"

#include "cpu/kernels/linalg_calls.hpp"
#include "cpu/passes/kernel_calls.hpp"

namespace systole::detail::cpu {
namespace {

passes::Replacement solve_by_kernel(const passes::Rewriting& now, const ir::Instruction& each) {
  if (each.operation.op != ir::Op::triangular_solve) return std::nullopt;
  const ir::Values v = now.operands(each);
  // With fewer, it is faster to work on all the matrices of a batch at once.
  constexpr std::int64_t kFewestRows = 5, kFewestElements = 32;
  const std::int64_t rows = v[0].shape().back(), columns = v[1].shape().back();
  const DType part = ir::real_of(v[0].dtype());
  if (v[1].type().size() == 0 || (part != f32 && part != f64) ||
      (rows < kFewestRows && rows * columns < kFewestElements))
    return std::nullopt;
  const auto [lower, unit_diagonal, transpose] = each.operation.get<ir::Triangle>();
  return ir::Values{call_kernel(
      {.name = kernels::kTriangularSolve, .settings = {lower, unit_diagonal, transpose}}, v,
      v[1].shape())};
}

}  // namespace

ir::Region use_solve_kernels(const ir::Region& graph) {
  return with_kernels(graph, solve_by_kernel);
}

}  // namespace systole::detail::cpu
