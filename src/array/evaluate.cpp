#include "array/evaluate.hpp"

#include <unordered_map>
#include <unordered_set>

#include "array/nan_check.hpp"
#include "array/program.hpp"
#include "pjrt/blocks.hpp"
#include "profile/span.hpp"

namespace systole::detail {
namespace {

/// Held while nodes are turned into buffers, so that no node runs twice.
std::mutex evaluation;

using Nodes = std::vector<std::shared_ptr<Node>>;

/// The nodes that the arrays wait for, each after those that it waits for itself.
Nodes schedule(const Arrays& arrays) {
  Nodes order;
  std::unordered_set<const Node*> seen;
  std::vector<std::pair<std::shared_ptr<Node>, std::size_t>>
      stack;  // With the next operand to visit.
  const auto visit = [&](Cell& cell) {
    auto node = cell.pending();
    if (node && seen.insert(node.get()).second) stack.emplace_back(std::move(node), 0);
  };
  for (const Array& array : arrays) {
    visit(*Access::cell(array));
    while (!stack.empty()) {
      auto& [node, next] = stack.back();
      if (next < node->operands.size()) {
        visit(*node->operands[next++]);
      } else {
        order.push_back(std::move(node));
        stack.pop_back();
      }
    }
  }
  return order;
}

std::shared_ptr<const pjrt::Buffer> buffer_of(Cell& cell) {
  const std::scoped_lock lock(cell.mutex);
  if (!cell.buffer && cell.literal) {
    cell.buffer =
        std::make_shared<const pjrt::Buffer>(pjrt::client(), cell.type, cell.literal->data());
  }
  if (!cell.buffer)
    fail("an array ({}) was donated by another thread while this one used it", cell.type);
  return cell.buffer;
}

/// `is_last` unless other nodes are about to run.
void run(const Nodes& nodes, const Arrays& wanted, bool is_last) {
  profile::Span span(profile::Category::trace, "recorded operations");
  span.note("count", nodes.size());
  std::unordered_map<const Cell*, long> inner_uses;
  for (const auto& node : nodes) {
    for (const auto& operand : node->operands) ++inner_uses[operand.get()];
  }

  ir::Builder builder;
  std::unordered_map<const Cell*, ir::Value> values;
  ir::Values parameters;
  pjrt::Buffers arguments;
  ir::Values results;
  Cells outputs;
  for (const auto& node : nodes) {
    const ir::Values operands = ir::map(node->operands, [&](const std::shared_ptr<Cell>& cell) {
      ir::Value& value = values[cell.get()];
      if (!value) {
        value = parameters.emplace_back(builder.parameter(cell->type));
        arguments.push_back(buffer_of(*cell));
      }
      return value;
    });
    const ir::Values computed = builder.inline_graph(*node->graph, operands);
    for (std::size_t i = 0; i < computed.size(); ++i) {
      const auto cell = node->results[i].lock();
      if (!cell) continue;
      values[cell.get()] = computed[i];
      // Whatever someone else still holds is kept, or it would be computed again later. But a NaN
      // in it is no fault until it is read.
      const auto is_this = [&](const Array& array) { return Access::cell(array) == cell; };
      if (checks_all_nans() && is_last ? std::any_of(wanted.begin(), wanted.end(), is_this)
                                       : cell.use_count() > inner_uses[cell.get()] + 1) {
        outputs.push_back(cell);
        results.push_back(computed[i]);
      }
    }
  }

  const Placements placements = ir::map(arguments, [](const auto& buffer) {
    return buffer->spread() != nullptr ? &buffer->spread()->placement : nullptr;
  });
  const Arrays computed = Program(builder.finish(parameters, results), placements).run(arguments);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::scoped_lock lock(outputs[i]->mutex);
    outputs[i]->buffer = Access::cell(computed[i])->buffer;
    outputs[i]->node = nullptr;
  }
}

}  // namespace

void evaluate(const Arrays& arrays) {
  const auto is_pending = [](const Array& array) {
    return Access::cell(array)->pending() != nullptr;
  };
  if (std::none_of(arrays.begin(), arrays.end(), is_pending)) return;
  const std::scoped_lock lock(evaluation);
  // Those for one device come first, since they need none of the others. Then each mesh has its
  // turn.
  Nodes nodes = schedule(arrays);
  for (std::shared_ptr<const ir::Mesh> mesh; !nodes.empty();) {
    const auto rest = std::stable_partition(nodes.begin(), nodes.end(), [&](const auto& node) {
      return node->mesh == nullptr || (mesh != nullptr && *node->mesh == *mesh);
    });
    if (rest != nodes.begin()) run({nodes.begin(), rest}, arrays, rest == nodes.end());
    nodes.erase(nodes.begin(), rest);
    if (!nodes.empty()) mesh = nodes[0]->mesh;
  }
}

pjrt::Buffers buffers_of(const Arrays& arrays) {
  evaluate(arrays);
  return ir::map(arrays, [](const Array& array) { return buffer_of(*Access::cell(array)); });
}

void copy_to_host(const Array& array, void* bytes) {
  const Cell& cell = *Access::cell(array);
  if (cell.literal) {
    std::copy(cell.literal->begin(), cell.literal->end(), static_cast<char*>(bytes));
  } else if (const auto buffer = buffers_of({array})[0]; pjrt::has_all_blocks(*buffer)) {
    buffer->copy_to_host(cell.type, bytes);
  } else {
    copy_to_host(placed(array, {buffer->spread()->placement.mesh, ir::Split(cell.type.rank())}),
                 bytes);
  }
}

}  // namespace systole::detail
