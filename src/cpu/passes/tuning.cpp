#include "cpu/passes/tuning.hpp"

#include <numeric>

#include "cpu/passes/avoid_half_floats.hpp"
#include "primitives/kind.hpp"

namespace systole::detail::cpu {
namespace {

using namespace ir;

bool is_fusible(Op op) { return is_elementwise(op) || kind_of(op) == OpKind::movement; }

/// The most operations that XLA could fuse into one: those that are connected by values which need
/// never be stored. Constants and broadcasts connect nothing, since each reader gets its own.
/// Nor do slices in a graph with barriers, which are there to keep the readers of slices apart.
std::size_t largest_fusion(const Graph& graph) {
  const bool has_barriers = std::ranges::any_of(
      graph.instructions, [](const Instruction& each) { return each.operation.op == Op::barrier; });
  Mask is_stored(graph.types.size());
  for (const auto& [operation, operands, results] : graph.instructions) {
    for (const Id id : operands) is_stored[id] = is_stored[id] || !is_fusible(operation.op);
  }
  // Each value points to a later one of its group, or to itself. Only the last has the size.
  Ids later(graph.types.size());
  std::iota(later.begin(), later.end(), 0);
  std::vector<std::size_t> sizes(graph.types.size());
  std::size_t largest = 0;
  for (const auto& [operation, operands, results] : graph.instructions) {
    if (kind_of(operation.op) == OpKind::control) {
      for (const Region& region : operation.regions)
        largest = std::max(largest, largest_fusion(*region));
    }
    if (!is_fusible(operation.op) || operation.op == Op::broadcast ||
        (has_barriers && operation.op == Op::slice))
      continue;
    const Id own = results[0];
    sizes[own] = 1;
    for (Id id : operands) {
      if (is_stored[id] || (later[id] == id && sizes[id] == 0)) continue;
      while (id != own) {
        sizes[own] += std::exchange(sizes[id], 0);
        const Id next = std::exchange(later[id], own);
        id = next == id ? own : next;
      }
    }
    largest = std::max(largest, sizes[own]);
  }
  return largest;
}

/// The most windows of any scatter that has a list of them, in outlined loops and elsewhere.
struct ScatterWindows {
  std::int64_t outlined = 0, elsewhere = 0;
};

ScatterWindows most_windows(const Graph& graph) {
  ScatterWindows most;
  for (const auto& [operation, operands, results] : graph.instructions) {
    if (operation.op == Op::scatter && graph.types[operands[1]].rank() > 1) {
      const Shape& starts = graph.types[operands[1]].shape;
      const std::int64_t windows = Type{i32, take(starts, starts.size() - 1)}.size();
      most.elsewhere = std::max({most.elsewhere, windows, std::int64_t{1}});
    }
    if (kind_of(operation.op) != OpKind::control) continue;
    for (const Region& region : operation.regions) {
      const ScatterWindows inner = most_windows(*region);
      std::int64_t& own = operation.op == Op::outline ? most.outlined : most.elsewhere;
      own = std::max(own, inner.elsewhere);
      most.outlined = std::max(most.outlined, inner.outlined);
    }
  }
  return most;
}

}  // namespace

bool has_kernels(const Graph& graph) {
  return contains(graph, Op::fused) || contains(graph, Op::kernel);
}

// The newer generator takes under a second for a fusion of 2,000 operations, and over 15 for 5,000.
bool has_large_fusion(const Graph& graph) { return largest_fusion(graph) > 1000; }

bool has_large_scatter(const Graph& graph) { return most_windows(graph).elsewhere > 1024; }

Tuning tuning_for(const Graph& graph) {
  const bool has_barriers = contains(graph, Op::barrier), has_groups = contains(graph, Op::group);
  // The widest vectors may lower the clock rate, which only kernels, loops and long arrays repay.
  const bool has_long_arrays =
      std::ranges::any_of(graph.types, [](const Type& type) { return type.size() >= 1 << 14; });
  return {
      .wide_vectors =
          has_kernels(graph) || contains(graph, Op::outline) || has_long_arrays || has_barriers,
      .older_generator = has_groups || has_large_fusion(graph) || most_windows(graph).outlined > 0,
      .keeps_barriers = has_barriers,
      .skips_loop_passes = has_groups,
      .keeps_bf16 = only_moves_bf16(graph)};
}

}  // namespace systole::detail::cpu
