#include "cpu/passes/solve_kernels.hpp"

#include "cpu/kernels/linalg_calls.hpp"
#include "cpu/passes/kernel_calls.hpp"

namespace systole::detail::cpu {
namespace {

/// The definition works on all the systems of a batch at once, and lets a loop over one small
/// system be outlined.
bool repays_solve(const ir::Type& right_side, bool is_in_region) {
  constexpr std::int64_t kManyRows = 9, kFewestRows = 5, kFewestEach = 32, kFewestInAll = 64;
  const std::int64_t rows = right_side.shape[right_side.rank() - 2];
  if (rows >= (is_in_region ? kManyRows : kFewestRows)) return right_side.size() > 0;
  return right_side.size() >= kFewestInAll &&
         (rows >= kFewestRows || rows * right_side.shape.back() >= kFewestEach);
}

passes::Replacement solve_by_kernel(const ir::Graph& program, const passes::Rewriting& now,
                                    const ir::Instruction& each) {
  if (each.operation.op != ir::Op::triangular_solve) return std::nullopt;
  const ir::Values v = now.operands(each);
  const DType part = ir::real_of(v[0].dtype());
  if ((part != f32 && part != f64) || !repays_solve(v[1].type(), &now.graph != &program))
    return std::nullopt;
  const auto [lower, unit_diagonal, transpose] = each.operation.get<ir::Triangle>();
  return ir::Values{call_kernel(
      {.name = kernels::kTriangularSolve, .settings = {lower, unit_diagonal, transpose}}, v,
      v[1].shape())};
}

}  // namespace

ir::Region use_solve_kernels(const ir::Region& graph) {
  return with_kernels(graph, [&](const passes::Rewriting& now, const ir::Instruction& each) {
    return solve_by_kernel(*graph, now, each);
  });
}

}  // namespace systole::detail::cpu
