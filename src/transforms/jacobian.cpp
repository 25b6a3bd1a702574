// Forward mode pushes every unit vector of the argument through at once, and reverse mode pulls
// back every one of the result. Either way the primal is computed once.
#include "systole/jacobian.hpp"

#include "array/apply.hpp"
#include "array/structure.hpp"
#include "primitives/interpret.hpp"
#include "primitives/ops.hpp"
#include "transforms/derivative.hpp"

namespace systole::detail {
namespace {

using ir::Types;
using ir::Value;
using ir::Values;

std::int64_t total_size(const Types& types) {
  std::int64_t total = 0;
  for (const ir::Type& type : types) total += type.size();
  return total;
}

bool any_complex(const Types& types, bool complex) {
  return std::any_of(types.begin(), types.end(),
                     [&](const ir::Type& type) { return ir::is_complex(type.dtype) == complex; });
}

/// `linear` maps (known, seeds) to some values. For each seed array and each value, this gives the
/// value's response to every element of the seed: [seed's shape..., value's shape...].
std::vector<Values> responses(ir::Builder& builder, const Values& known, const Types& seeds,
                              ir::Body linear) {
  const std::int64_t total = total_size(seeds);
  std::int64_t offset = 0;
  const Values units = ir::map(seeds, [&](const ir::Type& type) {
    const ir::Type table{i64, {total, type.size()}};
    const Value own = ir::iota(builder, table, 1) +
                      static_cast<double>(std::exchange(offset, offset + type.size()));
    const Value unit = ir::convert(ir::equal(ir::iota(builder, table, 0), own), type.dtype);
    return ir::as_seed(ir::reshape(unit, ir::stacked(type, total).shape));
  });
  const ir::Region graph = ir::make_region(ir::join(ir::types_of(known), seeds), linear);
  const ir::Batch batch = ir::batch(
      *graph,
      {ir::join(known, units), ir::join(ir::Mask(known.size()), ir::Mask(seeds.size(), true))},
      total, builder);
  const Values all = ir::with_batch_axes(batch, ir::Mask(batch.values.size(), true), total);

  offset = 0;
  return ir::map(seeds, [&](const ir::Type& type) {
    const std::int64_t first = std::exchange(offset, offset + type.size());
    return ir::map(all, [&](Value rows) {
      return ir::reshape(ir::slice_axis(rows, 0, first, offset),
                         ir::join(type.shape, ir::drop(rows.shape(), 1)));
    });
  });
}

// These return the blocks row by row.

Values by_forward_mode(const Traced& traced, ir::Builder& builder, const Values& operands) {
  const Types inputs = ir::drop(ir::types_of(operands), traced.captured.size());
  const Types outputs = traced.graph->result_types();
  const auto columns =
      responses(builder, operands, inputs, [&](ir::Builder& inner, const Values& v) {
        const ir::Dual in{ir::take(v, operands.size()),
                          ir::spread(ir::drop(v, operands.size()), own_parameters(traced))};
        return ir::or_zeros(inner, ir::jvp(*traced.graph, in, inner, inner).tangents, outputs);
      });
  Values blocks;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    for (std::size_t j = 0; j < inputs.size(); ++j) {
      const std::size_t rank = inputs[j].rank();
      blocks.push_back(ir::transpose(
          columns[j][i], ir::join(ir::sequence(rank, outputs[i].rank()), ir::sequence(0, rank))));
    }
  }
  return blocks;
}

Values by_reverse_mode(const Traced& traced, ir::Builder& builder, const Values& operands) {
  const Types inputs = ir::drop(ir::types_of(operands), traced.captured.size());
  const Types outputs = traced.graph->result_types();
  const ir::Linearization parts =
      ir::linearize(*traced.graph, own_parameters(traced), ir::Mask(outputs.size(), true));
  const Values residuals = ir::drop(builder.inline_graph(*parts.primal, operands), outputs.size());
  const std::size_t known = residuals.size();
  Values blocks;
  for (const Values& row :
       responses(builder, residuals, outputs, [&](ir::Builder& inner, const Values& v) {
         const Values out =
             ir::transpose(*parts.linear, ir::join(ir::take(v, known), Values(inputs.size())),
                           ir::drop(v, known), inner);
         return ir::or_zeros(inner, ir::drop(out, known), inputs);
       })) {
    blocks = ir::join(std::move(blocks), row);
  }
  return blocks;
}

/// Unit vectors are real, so a mode sees only half of a complex side that faces a real one.
bool goes_forward(Mode mode, const Types& inputs, const Types& outputs) {
  const bool needs_forward = any_complex(inputs, false) && any_complex(outputs, true);
  const bool needs_reverse = any_complex(inputs, true) && any_complex(outputs, false);
  if (needs_forward && (needs_reverse || mode == Mode::reverse)) {
    fail(
        "jacobian: from real arguments to complex results only forward mode works; use jacfwd, or "
        "split them with real and imag");
  }
  if (needs_reverse && mode == Mode::forward) {
    fail(
        "jacobian: from complex arguments to real results only reverse mode works; use jacrev, or "
        "split them with real and imag");
  }
  if (needs_forward || needs_reverse) return needs_forward;
  return mode == Mode::cheaper ? total_size(inputs) <= total_size(outputs) : mode == Mode::forward;
}

}  // namespace

Blocks jacobian(const Flat& x, std::size_t position, Mode mode, FlatFunction f) {
  require_inexact("jacobian", fmt::format("argument {}", position), x);
  const Traced traced = trace_to_differentiate("jacobian", x, f);
  const std::vector<std::string> names = paths(traced.result);
  const Types outputs = traced.graph->result_types();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (ir::is_inexact(outputs[i].dtype)) continue;
    fail(
        "jacobian: {} is {}, and only floats have derivatives; leave it out, or convert it with "
        "astype",
        describe("the result", names[i]), outputs[i]);
  }
  const auto by_mode = goes_forward(mode, types_of(x), outputs) ? by_forward_mode : by_reverse_mode;
  const Arrays all = apply_many(
      "jacobian", ir::join(traced.captured, x.leaves),
      [&](ir::Builder& builder, const Values& v) { return by_mode(traced, builder, v); });
  Blocks blocks;
  for (auto row = all.begin(); row != all.end(); row += std::ssize(x.leaves)) {
    blocks.emplace_back(names[blocks.size()], Arrays(row, row + std::ssize(x.leaves)));
  }
  return blocks;
}

}  // namespace systole::detail
