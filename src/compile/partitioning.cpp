#include "compile/partitioning.hpp"

#include "pjrt/blocks.hpp"

namespace systole::detail::compiler {
namespace {

/// Where an instruction wants an operand, or puts a result, if it says.
std::optional<ir::Split> stated_split(const ir::Operation& operation, bool of_result,
                                      std::size_t index) {
  if (const auto* blocks = std::get_if<ir::Blocks>(&operation.attributes))
    return (of_result ? blocks->results : blocks->operands)[index];
  const auto* constraint = std::get_if<ir::Constraint>(&operation.attributes);
  if (constraint == nullptr || constraint->open > 0) return std::nullopt;
  return constraint->placement.split;
}

}  // namespace

Placements placements_of(const pjrt::Buffers& buffers) {
  return ir::map(buffers, [](const auto& buffer) {
    return buffer->spread() != nullptr ? &buffer->spread()->placement : nullptr;
  });
}

void require_same_mesh(const ir::Mesh& mesh, const ir::Mesh& other, std::string_view what) {
  if (mesh == other) return;
  fail("a program runs on one mesh, here {}, but {} is on {}; shard it onto the first, outside jit",
       to_string(mesh), what, to_string(other));
}

const ir::Mesh* mesh_in(const ir::Graph& graph) {
  const ir::Mesh* found = nullptr;
  ir::contains(graph, [&](const ir::Operation& operation) {
    const auto* blocks = std::get_if<ir::Blocks>(&operation.attributes);
    const auto* constraint = std::get_if<ir::Constraint>(&operation.attributes);
    if (blocks == nullptr && constraint == nullptr) return false;
    const ir::Mesh& mesh = blocks != nullptr ? blocks->mesh : constraint->placement.mesh;
    if (found != nullptr) require_same_mesh(*found, mesh, "one of its values");
    found = &mesh;
    return false;
  });
  return found;
}

std::optional<ir::Partitioning> plan_partitioning(const ir::Graph& graph, const Placements& inputs,
                                                  const std::vector<std::string>& names) {
  const ir::Mesh* mesh = mesh_in(graph);
  std::vector<std::optional<ir::Split>> known(graph.types.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == nullptr) continue;
    if (mesh == nullptr) mesh = &inputs[i]->mesh;
    require_same_mesh(*mesh, inputs[i]->mesh, i < names.size() ? names[i] : "an input");
    known[graph.parameters[i]] = inputs[i]->split;
  }
  if (mesh == nullptr) return std::nullopt;

  ir::Mask is_parameter(graph.types.size());
  for (const ir::Id id : graph.parameters) is_parameter[id] = true;
  for (const auto& [operation, operands, results] : graph.instructions) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (is_parameter[operands[i]] && !known[operands[i]])
        known[operands[i]] = stated_split(operation, false, i);
    }
    for (std::size_t i = 0; i < results.size(); ++i)
      known[results[i]] = stated_split(operation, true, i);
  }
  const ir::Splits parameters = ir::map(graph.parameters, [&](ir::Id id) {
    return known[id].value_or(ir::Split(graph.types[id].rank()));
  });
  return ir::Partitioning{*mesh, parameters, ir::Graph::read(known, graph.results)};
}

pjrt::Buffers Runnable::run(const pjrt::Buffers& arguments,
                            const std::vector<std::int64_t>& kept) const {
  const auto is_spread = [](const auto& buffer) { return buffer->spread() != nullptr; };
  if (!partitioning) {
    if (std::ranges::none_of(arguments, is_spread)) return executable->run(arguments, kept);
    const auto gathered = [&](const std::shared_ptr<const pjrt::Buffer>& buffer) {
      return is_spread(buffer) ? pjrt::moved(buffer, buffer->spread()->type, nullptr) : buffer;
    };
    return executable->run(ir::map(arguments, gathered), kept);
  }
  const ir::Mesh& mesh = partitioning->mesh;
  pjrt::Buffers in_place;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const ir::Placement wanted{mesh, partitioning->parameters[i]};
    in_place.push_back(pjrt::moved(arguments[i], parameters[i], &wanted));
  }
  std::vector<pjrt::Buffers> blocks = executable->run_on_blocks(in_place, mesh.size(), kept);
  return ir::map(ir::sequence(0, results.size()), [&](std::int64_t i) {
    const ir::Placement placement{mesh, partitioning->results[i].value_or(ir::Split())};
    return std::make_shared<const pjrt::Buffer>(
        pjrt::client(), pjrt::Spread{results[i], placement, std::move(blocks[i])});
  });
}

}  // namespace systole::detail::compiler
