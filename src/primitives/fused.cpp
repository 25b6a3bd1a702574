// An operation with float results that has one meaning, its region, and a kernel that computes it
// faster.
//
// The region returns the visible results, and then the `saved` ones. Reverse mode swaps in the
// adjoint's kernels. The forward one returns all the results, and the backward one maps
// (operands, all results, cotangents of the visible ones) to the operands' cotangents. Batching
// keeps a kernel that takes batches. Every other rule puts the meaning in place of the kernel.
#include "primitives/interpret.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::ir {
namespace {

const Graph& definition(const Operation& operation) { return *operation.regions.at(0); }

std::size_t visible(const Operation& operation) {
  return definition(operation).results.size() - operation.get<Fusion>().saved;
}

Region meaning(const Operation& operation) {
  const Graph& graph = definition(operation);
  return make_region(graph.parameter_types(), [&](Builder& builder, const Values& v) {
    return take(builder.inline_graph(graph, v), visible(operation));
  });
}

/// The cotangents of the `perturbed` operands.
Values call_backward_kernel(const Graph& graph, const Fusion& backward, const Dims& skippable,
                            const Mask& perturbed, const Values& operands, Builder& builder) {
  const std::size_t arity = perturbed.size();
  Mask computed(arity, true);
  for (const std::int64_t i : skippable) computed[i] = perturbed[i];
  const Region gradient = make_region(types_of(operands), [&](Builder& inner, const Values& v) {
    Values cotangents = drop(v, arity + graph.results.size());
    cotangents.resize(graph.results.size());
    const Values out = pull_back(graph, take(v, arity), computed, cotangents, inner);
    return or_zeros(inner, spread(out, computed), Types(arity, {f32, {0}}));
  });
  return pick(builder.apply({Op::fused, backward, {gradient}}, operands), perturbed);
}

Dual fused_jvp(const JvpCall& call) {
  const Operation& operation = call.operation;
  const auto& adjoint = operation.get<Fusion>().adjoint;
  const auto is_perturbed = [&](std::int64_t i) { return static_cast<bool>(call.tangents[i]); };
  if (!call.split() || !adjoint || std::ranges::any_of(adjoint->frozen, is_perturbed)) {
    return jvp(*meaning(operation), {call.primals, call.tangents}, call.primal_builder,
               call.tangent_builder);
  }
  const auto calling = [&](const Kernel& kernel) {
    return Fusion{.kernel = kernel, .takes_batches = operation.get<Fusion>().takes_batches};
  };
  const Values all = call.primal_builder.apply(
      {Op::fused, calling(adjoint->forward), operation.regions, operation.source}, call.primals);
  const Values results = take(all, visible(operation));
  const Mask perturbed = present(call.tangents);
  const auto backward = [&, &kernels = *adjoint](Builder& builder, const Values& v) {
    return call_backward_kernel(definition(operation), calling(kernels.backward), kernels.skippable,
                                perturbed, v, builder);
  };
  return {results, call.by_transpose(types_of(results), join(call.primals, all),
                                     pick(call.tangents, perturbed), backward)};
}

Batch fused_batch(const BatchCall& call) {
  Operation operation = call.operation;
  if (!operation.get<Fusion>().takes_batches)
    return batch(*meaning(operation), {call.operands, call.mapped}, call.size, call.builder);
  const Mask all(definition(operation).results.size(), true);
  operation.regions[0] =
      batch_region(definition(operation), Mask(call.operands.size(), true), all, call.size);
  return {call.builder.apply(operation, call.all_batched()), all};
}

/// Kernels take row-major buffers, whatever XLA would prefer.
std::string row_major_layouts(const Types& types) {
  std::string out;
  for (const Type& type : types) {
    Dims minor_to_major = sequence(0, type.rank());
    std::reverse(minor_to_major.begin(), minor_to_major.end());
    out += fmt::format("{}dense<{}> : tensor<{}xindex>", out.empty() ? "" : ", ",
                       type.rank() == 0 ? "" : to_string(minor_to_major), type.rank());
  }
  return out;
}

/// As MLIR writes a string.
std::string string_literal(std::string_view text) {
  std::string out = "\"";
  for (const char each : text) {
    const bool is_plain = each >= ' ' && each != '"' && each != '\\';
    out +=
        is_plain ? std::string(1, each) : fmt::format("\\{:02X}", static_cast<std::uint8_t>(each));
  }
  return out + '"';
}

std::string configuration(const Kernel& kernel) {
  if (const auto& launch = kernel.launch) {
    return fmt::format(
        R"(name = "{}", kernel_type = "ptx", kernel_data = {}, grid_x = {} : i32, grid_y = 1 : i32, )"
        "grid_z = 1 : i32, block_x = {} : i32, block_y = 1 : i32, block_z = 1 : i32, "
        "shared_mem_bytes = 0 : i32",
        kernel.name, string_literal(launch->ptx), launch->blocks, launch->block_threads);
  }
  std::vector<std::string> entries;
  if (!kernel.module.empty()) entries.push_back("module = " + string_literal(kernel.module));
  if (!kernel.settings.empty()) entries.push_back("settings = " + dense_array(kernel.settings));
  return fmt::format("{}", fmt::join(entries, ", "));
}

/// `results` are those that come before the scratch buffer.
Symbols lower_kernel(const LowerCall& call, const Kernel& kernel, Types results) {
  const Types operands = map(call.operands, [](const Symbol& operand) { return operand.type; });
  std::vector<std::pair<std::size_t, std::size_t>> shared;  // A result, and an operand.
  shared.reserve(kernel.updates.size() + 1);
  for (std::size_t i = 0; i < kernel.updates.size(); ++i)
    shared.emplace_back(results.size() - kernel.updates.size() + i, kernel.updates[i]);
  if (kernel.scratch > 0) results.push_back({f32, {kernel.scratch}});
  if (kernel.overwrites) {
    shared.emplace_back(results.size(), *kernel.overwrites);
    results.push_back(operands[*kernel.overwrites]);
  }
  const auto aliases = map(shared, [&](const auto& pair) {
    return fmt::format(
        "#stablehlo.output_operand_alias<output_tuple_indices = [{}], "
        "operand_index = {}, operand_tuple_indices = []>",
        results.size() == 1 ? "" : std::to_string(pair.first), pair.second);
  });
  // One that computes nothing is there to be called.
  const bool is_kept = results.size() == 1 && results[0].size() == 0;
  const std::string attributes = fmt::format(
      "call_target_name = \"{}\", api_version = 4 : i32, backend_config = {{{}}}, "
      "has_side_effect = {}, operand_layouts = [{}], result_layouts = [{}], output_operand_aliases "
      "= [{}]",
      kernel.launch ? "__gpu$xla.gpu.ptx" : kernel.name, configuration(kernel), is_kept,
      row_major_layouts(operands), row_major_layouts(results), fmt::join(aliases, ", "));
  return take(call.emitter.emit("stablehlo.custom_call", call.operands, results, attributes, {}),
              call.results.size());
}

}  // namespace

Primitive fused_primitive() {
  return {
      .kind = OpKind::routine,
      .cost = kHeavy,
      .shape =
          [](const ShapeCall& call) {
            call.require(call.operands == definition(call.operation).parameter_types());
            return take(definition(call.operation).result_types(), visible(call.operation));
          },
      .jvp = fused_jvp,
      .transpose = not_linear,
      .batch = fused_batch,
      .lower =
          [](const LowerCall& call) {
            return lower_kernel(call, call.operation.get<Fusion>().kernel, call.results);
          },
  };
}

Primitive kernel_primitive() {
  return untransformed(
      OpKind::routine, kHeavy,
      [](const ShapeCall& call) { return Types{call.operation.get<KernelCall>().result}; },
      [](const LowerCall& call) {
        const Kernel& kernel = call.operation.get<KernelCall>().kernel;
        return lower_kernel(call, kernel, kernel.overwrites ? Types() : call.results);
      });
}

}  // namespace systole::detail::ir
