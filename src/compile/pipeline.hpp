// The passes that a graph goes through, in order, for each platform.
#pragma once

#include <span>

#include "compile/dump.hpp"
#include "compile/partitioning.hpp"
#include "passes/record_watches.hpp"

namespace systole::detail::compiler {

/// What a module may rely on. Each level includes those before it.
enum class Reliance : std::uint8_t {
  /// Any plugin of its platform can compile it.
  nothing,
  /// The internals of this process's plugin.
  plugin,
  /// This library's kernels.
  kernels,
};

/// What the passes are told, besides the graph.
struct Job {
  Reliance reliance = Reliance::kernels;
  /// Whether it is to be an `Executable`. That has no logs, but returns the code of each `check`.
  bool is_stored = false;
  /// Whether it is for a device that this process does not have, and so cannot try.
  bool is_for_elsewhere = false;
  /// Whether only Systole will run it, so that a kernel which has no definition may stay.
  bool is_for_this_library = false;
  /// What errors call the parameters.
  std::vector<std::string> names = {};
  /// As for `record_watches`.
  ir::Dims log_rows = {};
  /// Set for a program on a mesh. There it relies on nothing outside `shard_map`.
  std::optional<Placements> mesh_inputs = std::nullopt;
};

struct Pass;
using Passes = std::vector<Pass>;

/// A job under way.
struct Progress {
  const Job& job;
  /// The passes that have not had their turn.
  std::span<const Pass> remaining;
  /// Set by `record_watches`.
  std::vector<passes::WatchLog> logs = {};
  /// Set by `place_kernels`, whose own `shard_map`s must not decide where inputs and results lie.
  std::optional<ir::Partitioning> partitioning = std::nullopt;
};

struct Pass {
  std::string_view name;
  ir::Region (*run)(const ir::Region&, Progress&);
  /// Whether to run it, given the graph as it is by then. Null means always.
  bool (*applies)(const ir::Graph&, const Job&) = nullptr;
};

const Passes& portable_passes();
/// For a plugin of which nothing is known.
const Passes& generic_passes();
const Passes& tpu_passes();
const Passes& gpu_passes();
const Passes& cpu_passes();

/// Runs the remaining passes.
ir::Region run_passes(ir::Region graph, Progress& progress, Dump& dump);

/// Whether SYSTOLE_CHECK_NANS asks for the check in every program.
bool checks_all_nans();

}  // namespace systole::detail::compiler
