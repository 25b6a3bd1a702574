#include "systole/control_flow.hpp"

#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "array/structure.hpp"
#include "array/trace.hpp"
#include "transforms/siblings.hpp"

namespace systole::detail {
namespace {

void require_same_carry(std::string_view operation, const Flat& in, const Flat& out) {
  if (const auto found = difference(in, out, Compare::everything)) {
    const auto extents = [](const std::string& type) {
      return type.substr(std::min(type.find('['), type.size()));
    };
    const bool is_dtype =
        found->first.ends_with(']') && extents(found->first) == extents(found->second);
    fail("{}: {} went in as {} and came out as {}{}", operation,
         found->path.empty() ? "the carry" : fmt::format("carry field `{}`", found->path),
         found->first, found->second, is_dtype ? "; convert the one or the other with astype" : "");
  }
}

void require_predicate(std::string_view operation, std::string_view what, const Array& predicate) {
  if (type_of(predicate) != ir::Type{boolean, {}}) {
    fail("{}: {} must be a bool scalar, got {}; compare it, or reduce it with any or all",
         operation, what, type_of(predicate));
  }
}

std::int64_t scan_length(const Flat& xs, std::optional<std::int64_t> length) {
  for (std::size_t i = 0; i < xs.leaves.size(); ++i) {
    const Array& leaf = xs.leaves[i];
    if (leaf.ndim() == 0)
      fail("scan: {} is {}, which has no rows", describe("the input", paths(xs)[i]), type_of(leaf));
    if (length && *length != leaf.shape(0)) {
      fail("scan: the length is {}, but {} is {}", *length, describe("the input", paths(xs)[i]),
           type_of(leaf));
    }
    length = leaf.shape(0);
  }
  if (!length) fail("scan: xs holds no array, so the length is needed; pass {{.length = n}}");
  if (*length < 0) fail("scan: the length cannot be negative, got {}", *length);
  return *length;
}

Arrays apply_while(std::string_view name, const Traced& test, const Traced& step,
                   const Arrays& carry) {
  const Siblings both({test, step});
  return apply_operation(name, {ir::Op::while_loop, ir::While{both.captured.size()}, both.regions},
                         ir::join(both.captured, carry));
}

Arrays apply_cond(std::string_view name, const Array& index, const std::vector<Traced>& branches,
                  const Flat& arguments) {
  const Siblings all(branches);
  return apply_operation(name, {ir::Op::cond, {}, all.regions},
                         ir::join(Arrays{astype(index, i32)}, all.captured, arguments.leaves));
}

void require_integer_scalar(std::string_view operation, std::string_view what, const Array& x) {
  if (x.ndim() != 0 || !ir::is_integer(x.dtype()))
    fail("{}: {} must be an integer scalar, got {}", operation, what, type_of(x));
}

}  // namespace

Arrays scan(const Flat& arguments, const ScanOptions& options, FlatFunction step) {
  const std::vector<Flat> parts = children(arguments);
  const Flat& carry = parts[0];
  const Flat& xs = parts[1];
  require_usable("scan", "the carry", carry);
  require_usable("scan", "the input", xs);
  const std::int64_t length = scan_length(xs, options.length);
  const Traced body = trace("scan", ir::join(types_of(carry), ir::map(types_of(xs), ir::unstacked)),
                            step, {.iterations = length});
  require_same_carry("scan", carry, children(body.result)[0]);
  const ir::Scan scan{length, body.captured.size(), carry.leaves.size(), options.reverse};
  return apply_operation("scan", {ir::Op::scan, scan, {body.graph}},
                         ir::join(body.captured, arguments.leaves));
}

Arrays while_loop(const Flat& carry, FlatFunction keep_going, FlatFunction body) {
  require_usable("while_loop", "the carry", carry);
  const Traced test = trace("while_loop", types_of(carry), keep_going);
  require_predicate("while_loop", "the test's result", test.result.leaves[0]);
  const Traced step = trace("while_loop", types_of(carry), body);
  require_same_carry("while_loop", carry, step.result);
  return apply_while("while_loop", test, step, carry.leaves);
}

Arrays fori_loop(const Operand& lower, const Operand& upper, const Flat& carry, FlatFunction body) {
  require_usable("fori_loop", "the carry", carry);
  const DType dtype = common_dtype({lower, upper});
  const Array first = astype(as_array("fori_loop", lower, dtype), dtype);
  const Array stop = astype(as_array("fori_loop", upper, dtype), dtype);
  for (const Array& bound : {first, stop}) require_integer_scalar("fori_loop", "each bound", bound);
  const bool is_counted = Access::array(lower) == nullptr && Access::array(upper) == nullptr;
  const std::int64_t length =
      is_counted ? stop.item<std::int64_t>() - first.item<std::int64_t>() : 0;
  // A body that never runs need not make sense for these shapes.
  if (is_counted && length <= 0) return carry.leaves;

  const Arrays state = ir::join(Arrays{first}, carry.leaves);
  const Traced step = trace("fori_loop", ir::map(state, type_of), [&](const Arrays& leaves) {
    const Flat next = body(leaves);
    require_usable("fori_loop", "the result", next);
    require_same_carry("fori_loop", carry, next);
    return flatten(ir::join(Arrays{leaves[0] + 1}, next.leaves));
  });
  if (!is_counted) {
    const Traced test = trace("fori_loop", ir::map(state, type_of),
                              [&](const Arrays& leaves) { return flatten(leaves[0] < stop); });
    return ir::drop(apply_while("fori_loop", test, step, state), 1);
  }
  return ir::drop(
      apply_operation(
          "fori_loop",
          {ir::Op::scan, ir::Scan{length, step.captured.size(), state.size()}, {step.graph}},
          ir::join(step.captured, state)),
      1);
}

Arrays cond(const Array& predicate, const Flat& arguments, FlatFunction if_true,
            FlatFunction if_false) {
  require_predicate("cond", "the predicate", predicate);
  require_usable_arguments("cond", arguments);
  const Traced yes = trace("cond", types_of(arguments), if_true);
  const Traced no = trace("cond", types_of(arguments), if_false);
  if (const auto found = difference(yes.result, no.result, Compare::everything)) {
    fail("cond: {} is {} in the true branch, and in the false one {}",
         describe("the result", found->path), found->first, found->second);
  }
  return apply_cond("cond", predicate, {no, yes}, arguments);
}

Arrays switch_case(const Array& index, std::size_t count, const Flat& arguments,
                   FunctionRef<Flat(std::size_t, const Arrays&)> branch) {
  require_integer_scalar("switch_case", "the index", index);
  require_usable_arguments("switch_case", arguments);
  if (count == 0) fail("switch_case: needs at least one branch");
  std::vector<Traced> branches;
  for (std::size_t k = 0; k < count; ++k) {
    branches.push_back(trace("switch_case", types_of(arguments),
                             [&](const Arrays& leaves) { return branch(k, leaves); }));
    if (const auto found =
            difference(branches[0].result, branches[k].result, Compare::everything)) {
      fail("switch_case: {} is {} in branch 0, and in branch {} {}",
           describe("the result", found->path), found->first, k, found->second);
    }
  }
  return apply_cond("switch_case", clip(astype(index, accumulator(index.dtype())), 0, count - 1),
                    branches, arguments);
}

}  // namespace systole::detail
