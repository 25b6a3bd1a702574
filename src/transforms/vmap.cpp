#include "systole/vmap.hpp"

#include "array/apply.hpp"
#include "array/structure.hpp"
#include "array/trace.hpp"
#include "systole/manipulation.hpp"
#include "transforms/tiles.hpp"

namespace systole::detail {

Arrays vmap(const Flat& arguments, const std::vector<std::optional<int>>& axes, int out_axis,
            FlatFunction f) {
  require_usable_arguments("vmap", arguments);
  const std::vector<Flat> each = children(arguments);
  if (!axes.empty() && axes.size() != each.size()) {
    fail("vmap: in_axes needs one entry for each of the {} arguments, got {}", each.size(),
         axes.size());
  }

  Arrays inputs;  // With the batch in front.
  ir::Mask mapped;
  ir::Types members;
  std::optional<std::int64_t> size;
  for (std::size_t i = 0; i < each.size(); ++i) {
    const std::optional<int> axis = axes.empty() ? 0 : axes[i];
    for (std::size_t k = 0; k < each[i].leaves.size(); ++k) {
      const Array& leaf = each[i].leaves[k];
      const auto name = [&] { return describe(fmt::format("argument {}", i), paths(each[i])[k]); };
      if (axis) {
        if (*axis < -leaf.ndim() || *axis >= leaf.ndim()) {
          fail("vmap: {} is {}, which has no axis {}; to share it, put std::nullopt in in_axes",
               name(), type_of(leaf), *axis);
        }
        if (size && *size != leaf.shape(*axis)) {
          fail("vmap: the batch has {} members, but {} is {}, with {} along axis {}", *size, name(),
               type_of(leaf), leaf.shape(*axis), *axis);
        }
        size = leaf.shape(*axis);
      }
      inputs.push_back(axis.value_or(0) == 0 ? leaf : moveaxis(leaf, axis.value_or(0), 0));
      mapped.push_back(axis.has_value());
      members.push_back(axis ? ir::unstacked(type_of(inputs.back())) : type_of(leaf));
    }
  }
  if (!size) fail("vmap: no argument holds an array to map over");

  const Traced traced = trace("vmap", members, f);
  Arrays results = apply_many("vmap", ir::join(traced.captured, inputs),
                              [&, extent = *size](ir::Builder& builder, const ir::Values& v) {
                                const ir::Mask all =
                                    ir::join(ir::Mask(traced.captured.size()), mapped);
                                return batch_in_tiles(*traced.graph, {v, all}, extent, builder);
                              });
  for (std::size_t i = 0; i < results.size() && out_axis != 0; ++i) {
    if (out_axis < -results[i].ndim() || out_axis >= results[i].ndim()) {
      fail("vmap: {} is {}, so the batch cannot become its axis {}",
           describe("the result", paths(traced.result)[i]), type_of(traced.result.leaves[i]),
           out_axis);
    }
    results[i] = moveaxis(results[i], 0, out_axis);
  }
  return results;
}

}  // namespace systole::detail
