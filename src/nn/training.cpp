#include "systole/training.hpp"

#include "array/structure.hpp"
#include "nn/operands.hpp"
#include "systole/creation.hpp"
#include "systole/reduction.hpp"

namespace systole::detail {

Arrays cast_floats(const Arrays& leaves, DType to, std::optional<DType> from) {
  if (!ir::is_float(to)) fail("mixed_precision: needs a float dtype, got {}", to);
  return ir::map(leaves, [&](const Array& x) {
    return ir::is_float(x.dtype()) && from.value_or(x.dtype()) == x.dtype() ? astype(x, to) : x;
  });
}

Arrays microbatches(const Flat& batch, std::int64_t parts) {
  if (parts < 1) fail("accumulate_gradients: needs at least one part, got {}", parts);
  if (batch.leaves.empty()) fail("accumulate_gradients: the batch holds no array");
  require_usable("accumulate_gradients", "the batch", batch);
  Arrays out;
  for (const Array& x : batch.leaves) {
    if (x.ndim() == 0 || x.shape(0) != batch.leaves[0].shape(0) || x.shape(0) % parts != 0) {
      fail(
          "accumulate_gradients: the batch's arrays need the same number of rows, which divides "
          "into {} parts; {} is {}",
          parts, describe("the batch", paths(batch)[out.size()]), type_of(x));
    }
    const Shape shape = ir::join(Shape{x.shape(0) / parts, parts}, ir::drop(x.shape(), 1));
    out.push_back(swapaxes(reshape(x, shape), 0, 1));
  }
  return out;
}

Arrays empty_sums(const Arrays& like) {
  return ir::map(like, [](const Array& x) { return widened(zeros_like(x)); });
}

Arrays add_to_sums(const Arrays& sums, const Arrays& terms) {
  return ir::map(ir::sequence(0, sums.size()), [&](std::int64_t i) { return sums[i] + terms[i]; });
}

Arrays means_of_sums(const Arrays& sums, std::int64_t count, const Arrays& like) {
  return ir::map(ir::sequence(0, sums.size()),
                 [&](std::int64_t i) { return astype(sums[i] / count, like[i].dtype()); });
}

Array mean_of_parts(const Array& losses) { return mean(losses); }

}  // namespace systole::detail
