// Where values lie on a mesh: `shard` tells the partitioner, and `shard_map` does without it, by
// running its region on each device's blocks.
//
// A result of `shard_map` with copies along an axis counts as their mean. So each copy gets an
// equal share of the cotangent, and an operand's copies add theirs up.
#include "primitives/loop.hpp"
#include "primitives/shardy.hpp"

namespace systole::detail::ir {
namespace {

bool fits(const Mesh& mesh, const Split& split, const Type& type) {
  return split.size() == type.rank() &&
         whole_type(mesh, split, block_type(mesh, split, type)) == type;
}

Split stacked(const Split& split, const Dims& axes = {}) { return join(Split{axes}, split); }

template <class F>
Types each_type(const F& convert, const Mesh& mesh, const Splits& splits, Types types) {
  for (std::size_t i = 0; i < types.size(); ++i) types[i] = convert(mesh, splits.at(i), types[i]);
  return types;
}

Values make_map(Builder& builder, const Blocks& blocks, const Values& operands, Body body) {
  const Types types = each_type(block_type, blocks.mesh, blocks.operands, types_of(operands));
  return builder.apply({Op::shard_map, blocks, {make_region(types, body)}}, operands);
}

Types map_shape(const ShapeCall& call) {
  const auto& [mesh, operands, results] = call.operation.get<Blocks>();
  const Graph& body = *call.operation.regions.at(0);
  call.require(operands.size() == body.parameters.size() && results.size() == body.results.size() &&
               call.operands == each_type(whole_type, mesh, operands, body.parameter_types()));
  return each_type(whole_type, mesh, results, body.result_types());
}

/// The marked ones twice in a row, as for `interleave`.
Splits doubled(const Splits& splits, const Mask& marked) {
  Splits out;
  for (std::size_t i = 0; i < splits.size(); ++i)
    out.insert(out.end(), marked[i] ? 2 : 1, splits[i]);
  return out;
}

/// Each device's residuals stay where they are, as its row of an array with one for every device.
/// A residual that is just an operand is passed again.
Dual linearize_map(const JvpCall& call, const Marks& perturbed) {
  const Blocks& blocks = call.operation.get<Blocks>();
  const Linearization parts =
      linearize(*call.operation.regions[0], perturbed.parameters, perturbed.results);
  const Graph& primal = *parts.primal;
  const std::size_t visible = blocks.results.size();
  Mask made;
  Dims passed;
  Splits rows;
  for (const Id id : drop(primal.results, visible)) {
    const auto parameter = std::ranges::find(primal.parameters, id);
    made.push_back(parameter == primal.parameters.end());
    if (made.back()) {
      rows.push_back(stacked(Split(primal.types[id].rank()), blocks.mesh.all_axes()));
    } else {
      passed.push_back(parameter - primal.parameters.begin());
    }
  }
  const Values out = make_map(
      call.primal_builder, {blocks.mesh, blocks.operands, join(blocks.results, rows)}, call.primals,
      [&](Builder& inner, const Values& v) {
        const Values all = inner.inline_graph(primal, v);
        return join(take(all, visible),
                    map(pick(drop(all, visible), made), [](Value x) { return repeat(x, 1); }));
      });
  const Values tangents = make_map(
      call.tangent_builder,
      {blocks.mesh,
       join(rows, at(blocks.operands, passed), pick(blocks.operands, perturbed.parameters)),
       pick(blocks.results, perturbed.results)},
      join(drop(out, visible), at(call.primals, passed), pick(call.tangents, perturbed.parameters)),
      [&](Builder& inner, const Values& v) {
        const auto [own_rows, again, own_tangents] = cut(v, rows.size(), passed.size());
        const Values kept = map(own_rows, [](Value x) { return reshape(x, drop(x.shape(), 1)); });
        return inner.inline_graph(*parts.linear, join(merge(made, kept, again), own_tangents));
      });
  return {take(out, visible), spread(tangents, perturbed.results)};
}

Dual map_jvp(const JvpCall& call) {
  const Graph& body = *call.operation.regions[0];
  const Mask given = present(call.tangents);
  const Marks perturbed{given, perturbed_results(body, given)};
  if (call.split()) return linearize_map(call, perturbed);
  const auto& [mesh, operands, results] = call.operation.get<Blocks>();
  Builder& builder = call.primal_builder;
  return deinterleave(
      builder.apply({Op::shard_map,
                     Blocks{mesh, doubled(operands, given), doubled(results, perturbed.results)},
                     {jvp_region(body, perturbed)}},
                    interleave(builder, {call.primals, call.tangents}, given)),
      perturbed.results);
}

Values map_transpose(const TransposeCall& call) {
  const Blocks& blocks = call.operation.get<Blocks>();
  const Graph& body = *call.operation.regions[0];
  const Mesh& mesh = blocks.mesh;
  const Mask known = present(call.operands), unknown = invert(known);
  const Mask incoming = present(call.cotangents);
  const Splits from = pick(blocks.results, incoming), to = pick(blocks.operands, unknown);
  const Values out = make_map(
      call.builder, {mesh, join(pick(blocks.operands, known), from), to},
      join(pick(call.operands, known), pick(call.cotangents, incoming)),
      [&](Builder& inner, const Values& v) {
        Values shares = drop(v, count(known));
        for (std::size_t i = 0; i < shares.size(); ++i) {
          const auto copies = static_cast<double>(mesh.size(copied_axes(mesh, from[i])));
          if (copies > 1) shares[i] = shares[i] / full_like(shares[i], copies);
        }
        const Values all =
            transpose(body, spread(take(v, count(known)), known), spread(shares, incoming), inner);
        Values sums = or_zeros(inner, pick(all, unknown), pick(body.parameter_types(), unknown));
        for (std::size_t i = 0; i < sums.size(); ++i) {
          if (const Dims axes = copied_axes(mesh, to[i]); !axes.empty())
            sums[i] = append({Op::all_reduce, Collective{mesh, axes}}, {sums[i]})[0];
        }
        return sums;
      });
  return spread(out, unknown);
}

Batch map_batch(const BatchCall& call) {
  const Graph& body = *call.operation.regions[0];
  const Mask wanted = mapped_results(body, call.mapped);
  Blocks blocks = call.operation.get<Blocks>();
  const auto widen = [](Splits& splits, const Mask& mapped) {
    for (std::size_t i = 0; i < splits.size(); ++i)
      splits[i] = mapped[i] ? stacked(splits[i]) : splits[i];
  };
  widen(blocks.operands, call.mapped);
  widen(blocks.results, wanted);
  const Region batched = batch_region(body, call.mapped, wanted, call.size);
  return {call.builder.apply({Op::shard_map, blocks, {batched}}, call.operands), wanted};
}

Symbols lower_map(const LowerCall& call) {
  const auto& [mesh, operands, results] = call.operation.get<Blocks>();
  return call.emitter.emit(
      "sdy.manual_computation", call.operands, call.results,
      fmt::format("in_shardings = {}, out_shardings = {}, manual_axes = #sdy<manual_axes{{{}}}>",
                  shardy::shardings(operands), shardy::shardings(results),
                  shardy::axis_list(mesh.all_axes())),
      {{.graph = call.operation.regions[0], .terminator = "sdy.return", .is_isolated = true}});
}

}  // namespace

Primitive shard_primitive() {
  return {
      .kind = OpKind::movement,
      .cost = kIndexing,
      .shape =
          [](const ShapeCall& call) {
            const auto& [mesh, split] = call.operation.get<Constraint>().placement;
            call.require(call.operands.size() == 1 && fits(mesh, split, call.operands[0]));
            return call.operands;
          },
      .jvp = linear,
      .transpose =
          [](const TransposeCall& call) { return append(call.operation, call.cotangents); },
      .batch =
          [](const BatchCall& call) {
            Constraint wider = call.operation.get<Constraint>();
            wider.placement.split = stacked(wider.placement.split);
            ++wider.open;
            return mapped(append({Op::shard, wider}, call.operands)[0]);
          },
      .lower =
          [](const LowerCall& call) {
            const auto& [placement, open] = call.operation.get<Constraint>();
            return call.as("sdy.sharding_constraint",
                           "sharding = #sdy.sharding" + shardy::sharding(placement.split, open));
          },
  };
}

Primitive shard_map_primitive() {
  return {.kind = OpKind::control,
          .cost = kHeavy,
          .shape = map_shape,
          .jvp = map_jvp,
          .transpose = map_transpose,
          .batch = map_batch,
          .lower = lower_map};
}

}  // namespace systole::detail::ir
