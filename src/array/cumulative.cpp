#include "systole/cumulative.hpp"

#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "array/structure.hpp"
#include "primitives/cumulative.hpp"
#include "systole/creation.hpp"
#include "systole/indexing.hpp"
#include "systole/manipulation.hpp"

namespace systole {
namespace {

using namespace detail;

/// Blelloch's scan: twice the work of a loop, at a depth of 2 log n.
class Scanner {
 public:
  Scanner(const Flat& elements, std::int64_t axis, FlatFunction combine)
      : like_(elements), axis_(axis), combine_(combine) {}

  Arrays totals(const Arrays& x) const {
    const std::int64_t size = x[0].shape()[axis_];
    if (size < 2) return x;
    const Arrays odd = totals(combined(cut(x, 0, size - 1, 2), cut(x, 1, size, 2)));
    const Arrays first = cut(x, 0, 1, 1);
    const Arrays later =
        size == 2 ? cut(x, 0, 0, 1) : combined(cut(odd, 0, (size - 1) / 2, 1), cut(x, 2, size, 2));
    return ir::map(ir::sequence(0, x.size()), [&](std::int64_t i) {
      return apply("associative_scan", {first[i], later[i], odd[i]}, [&](const ir::Values& v) {
        return ir::interleaved(ir::concatenate({v[0], v[1]}, axis_), v[2], axis_);
      });
    });
  }

 private:
  Arrays cut(const Arrays& x, std::int64_t start, std::int64_t stop, std::int64_t step) const {
    return apply_many("associative_scan", x, [&](ir::Builder&, const ir::Values& v) {
      return ir::map(
          v, [&](ir::Value each) { return ir::slice_axis(each, axis_, start, stop, step); });
    });
  }

  Arrays combined(const Arrays& early, const Arrays& late) const {
    Flat result = combine_(ir::join(early, late));
    require_usable("associative_scan", "the result", result);
    if (const auto found = difference({early, like_.structure}, result, Compare::types)) {
      fail("associative_scan: {} went in as {} and came out as {}",
           describe("the element", found->path), found->first, found->second);
    }
    return std::move(result.leaves);
  }

  const Flat& like_;
  std::int64_t axis_;
  FlatFunction combine_;
};

Array running(std::string_view name, ir::Op combine, const Array& x, std::optional<int> axis) {
  if (!axis) return running(name, combine, ravel(x), 0);
  const std::int64_t along = resolve_axis(name, *axis, x);
  return apply(name, {x}, [&](const ir::Values& v) {
    const bool is_extreme = combine == ir::Op::maximum || combine == ir::Op::minimum;
    return is_extreme ? ir::running_extreme(combine, v[0], along)
                      : ir::cumulative(combine, v[0], along);
  });
}

Array with_initial(const Array& totals, int axis, int initial) {
  Shape shape = totals.shape();
  shape[resolve_axis("", axis, totals)] = 1;
  return concat({full(shape, initial, totals.dtype()), totals}, axis);
}

}  // namespace

Arrays detail::associative_scan(const Flat& elements, int axis, FlatFunction combine) {
  require_usable("associative_scan", "the input", elements);
  if (elements.leaves.empty()) return {};
  const Array& first = elements.leaves[0];
  const std::int64_t along = resolve_axis("associative_scan", axis, first);
  for (std::size_t i = 0; i < elements.leaves.size(); ++i) {
    const Array& leaf = elements.leaves[i];
    if (leaf.ndim() <= along || leaf.shape()[along] != first.shape()[along]) {
      fail("associative_scan: axis {} has {} entries, but {} is {}", along, first.shape()[along],
           describe("the input", paths(elements)[i]), type_of(leaf));
    }
  }
  return Scanner(elements, along, combine).totals(elements.leaves);
}

Array cumulative_sum(const Array& x, std::optional<int> axis, bool include_initial) {
  const Array sums =
      astype(running("cumulative_sum", ir::Op::add, as_terms(x), axis), total_dtype(x));
  return include_initial ? with_initial(sums, axis.value_or(0), 0) : sums;
}

Array cumulative_prod(const Array& x, std::optional<int> axis, bool include_initial) {
  const Array products =
      astype(running("cumulative_prod", ir::Op::multiply, as_terms(x), axis), total_dtype(x));
  return include_initial ? with_initial(products, axis.value_or(0), 1) : products;
}

Array cumulative_max(const Array& x, std::optional<int> axis) {
  require_real("cumulative_max", x.dtype());
  return running("cumulative_max", ir::Op::maximum, x, axis);
}

Array cumulative_min(const Array& x, std::optional<int> axis) {
  require_real("cumulative_min", x.dtype());
  return running("cumulative_min", ir::Op::minimum, x, axis);
}

Array diff(const Array& x, int n, int axis) {
  const std::int64_t extent = x.shape()[resolve_axis("diff", axis, x)];
  if (n < 0) fail("diff: n cannot be negative, got {}", n);
  Array out = x;
  for (std::int64_t i = 0; i < std::min<std::int64_t>(n, extent); ++i) {
    const Array later = slice_in_dim(out, 1, extent, axis);
    const Array earlier = slice_in_dim(out, 0, -1, axis);
    out = x.dtype() == boolean ? later != earlier : later - earlier;
  }
  return out;
}

}  // namespace systole
