#include "optim/problem.hpp"

#include "array/structure.hpp"
#include "optim/implicit.hpp"
#include "systole/autodiff.hpp"
#include "systole/custom.hpp"
#include "systole/indexing.hpp"
#include "systole/manipulation.hpp"

namespace systole {

std::string_view optim::to_string(Status status) {
  switch (status) {
    case Status::converged:
      return "converged";
    case Status::out_of_iterations:
      return "out of iterations";
    case Status::stalled:
      return "stalled";
    case Status::not_finite:
      return "not finite";
  }
  return "unknown";
}

namespace detail {
namespace {

using optim::Status;

/// Up to this many unknowns, a Hessian is cheap to store and to factorise.
constexpr std::int64_t kLargestDense = 256;

void require_floats(std::string_view operation, std::string_view tree, const Flat& flat) {
  require_usable(operation, tree, flat);
  std::int64_t size = 0;
  for (std::size_t i = 0; i < flat.leaves.size(); ++i) {
    size += flat.leaves[i].size();
    if (ir::is_float(flat.leaves[i].dtype())) continue;
    fail("{}: {} must be of a real float dtype, got {}; use astype, or real and imag", operation,
         describe(tree, paths(flat)[i]), type_of(flat.leaves[i]));
  }
  if (size == 0)
    fail("{}: {} must hold an array with at least one element, and has none", operation, tree);
}

}  // namespace

Array first_status(const std::vector<std::pair<Array, Status>>& cases) {
  Array status = array(kRunning);
  for (const auto& [holds, outcome] : cases)
    status = choose(holds & (status == kRunning), code(outcome), status);
  return status;
}

void require_valid_options(std::string_view operation, int max_iterations,
                           std::string_view tolerance_name, std::optional<double> tolerance) {
  if (max_iterations < 0)
    fail("{}: max_iterations cannot be negative, got {}", operation, max_iterations);
  if (tolerance && !(*tolerance >= 0))
    fail("{}: {} must be 0 or more, got {}", operation, tolerance_name, *tolerance);
}

Problem::Problem(std::string_view operation, Goal goal, const Flat& start, FlatFunction f)
    : operation_(operation), goal_(goal) {
  require_floats(operation, "the start", start);
  leaves_ = types_of(start);
  const auto checked = [&](const Arrays& leaves) {
    Flat result = f(leaves);
    require_floats(operation, "the result", result);
    if (goal == Goal::scalar && result.leaves[0].ndim() != 0) {
      fail("{}: the function must return a scalar, got {}; reduce it with sum or mean", operation,
           type_of(result.leaves[0]));
    }
    return result;
  };
  // Each derivative of the solution takes one more of the function.
  traced_ = trace(operation, leaves_, checked, {.derivatives = 1});
  for (const ir::Type& type : ir::join(leaves_, traced_.graph->result_types())) {
    dtype_ = result_type(dtype_, type.dtype);
    eps_ = std::max(eps_, finfo(type.dtype).eps);
  }
  start_ = stop_gradient(pack(start.leaves));
}

std::int64_t Problem::result_size() const {
  std::int64_t size = 0;
  for (const ir::Type& type : traced_.graph->result_types()) size += type.size();
  return size;
}

Array Problem::pack(const Arrays& leaves) const {
  return concat(ir::map(leaves, [&](const Array& leaf) { return ravel(astype(leaf, dtype_)); }));
}

Arrays Problem::unpack(const Array& x) const {
  std::int64_t end = 0;
  return ir::map(leaves_, [&](const ir::Type& type) {
    end += type.size();
    return astype(reshape(slice_in_dim(x, end - type.size(), end), type.shape), type.dtype);
  });
}

Array Problem::call(const ir::Graph& graph, const Arrays& captured, const Array& x) const {
  return pack(apply_many(
      operation_, ir::join(captured, unpack(x)),
      [&](ir::Builder& builder, const ir::Values& v) { return builder.inline_graph(graph, v); }));
}

Array Problem::operator()(const Array& x) const {
  return call(*traced_.graph, ir::map(traced_.captured, stop_gradient), x);
}

Arrays Problem::minimum(const Array& x, const Array& value, const Progress& progress) const {
  const ir::Mask varies = ir::map(traced_.captured, [](const Array& array) {
    return Access::cell(array)->origin && ir::is_inexact(array.dtype());
  });
  const Arrays parameters = ir::pick(traced_.captured, varies);
  if (parameters.empty() || trace_options().derivatives == 0)
    return ir::join(unpack(x), Arrays{value}, tree::leaves(progress));

  const Arrays constants = ir::pick(traced_.captured, ir::invert(varies));
  const ir::Region graph = ir::without_effects(*traced_.graph);
  const auto objective = [&](const Array& at, const Arrays& given) {
    const Array result = call(*graph, ir::merge(varies, given, constants), at);
    return goal_ == Goal::scalar ? sum(result) : inner_product(result, result) / 2;
  };
  const bool dense = goal_ == Goal::squares || x.size() <= kLargestDense;
  const Array solution = implicit_root(grad(objective), x, parameters,
                                       dense ? LinearSolver::dense : LinearSolver::iterative);

  // The value is stationary in x, so its first derivative needs no linear solve.
  const auto unchanged = [](const Array& found, const Array&, const Arrays&) { return found; };
  const auto tangent = [&](const Array&, const Array& at, const Arrays& given, const Array&,
                           const Array&, const Array&, const Arrays& tangents) {
    return systole::jvp([&](const Arrays& moved) { return objective(at, moved); }, given, tangents)
        .second;
  };
  return ir::join(unpack(solution),
                  Arrays{systole::custom_jvp(unchanged, tangent)(value, solution, parameters)},
                  tree::leaves(progress));
}

}  // namespace detail
}  // namespace systole
