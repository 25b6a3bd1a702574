// All that the layers below this one know of a platform. Reading order for this folder: this file,
// pipeline.cpp for the passes, lowered.hpp, then compiled_graph.hpp.
#pragma once

#include "compile/pipeline.hpp"
#include "pjrt/executable.hpp"
#include "primitives/layer.hpp"

namespace systole::detail::compiler {

struct Backend {
  /// Called once for the client that programs run on, before it gets any array.
  void (*prepare)(const pjrt::Client&);

  const Passes& (*passes)();
  /// The first line of its modules.
  std::string_view preamble;

  // Some choices are made while a function is traced, because its derivative depends on them.

  /// The kernels that may stand in for a layer with such operands, if there are any.
  std::optional<ir::Fusion> (*kernel_for)(ir::Layer, const ir::Types&, const ir::Dims& settings);
  /// How many elements of a batch of this size should run a graph with loops together.
  std::int64_t (*batch_tile)(const ir::Graph& graph, std::int64_t size);
  /// The graph with `batched` calls of the parts that each element of such a batch should run by
  /// itself; or null, to run the whole batch in step.
  ir::Region (*mark_loops)(const ir::Graph& graph, const ir::Mask& mapped, std::int64_t size);
  /// If it is not 0, a raised loop whose intermediates are far larger than its arrays runs in tiles
  /// of about so many elements, which stay in the cache.
  std::int64_t loop_tile;
  /// Whether the device gains more from its caches than from few launches, and its arithmetic costs
  /// more than its memory.
  bool is_bound_by_cache;

  /// `source` is the graph that the module was emitted from, or null if it comes from elsewhere.
  /// `partitions` is the size of its mesh, or 0.
  std::shared_ptr<const pjrt::Executable> (*compile)(const pjrt::Client&, const std::string& module,
                                                     const ir::Graph* source,
                                                     std::int64_t partitions);
  std::shared_ptr<const pjrt::Executable> (*load)(const pjrt::Client&, pjrt::Serialized code);
};

/// For no platform in particular. It has no kernels, and leaves batches whole.
extern const Backend kPortable;

const Backend& backend_for(pjrt::Platform compiler);

/// The one to trace with for a mesh. It cuts no batch into tiles, since a loop over them would need
/// the whole batch on every device.
const Backend& on_mesh(const Backend& backend);

/// The client that programs run on, and its backend, which has prepared it.
const pjrt::Client& client();
const Backend& process_backend();

/// Compiles StableHLO as it is, with no passes.
std::shared_ptr<const pjrt::Executable> compile_module(const std::string& module,
                                                       const pjrt::Client& on = client(),
                                                       std::int64_t partitions = 0);

}  // namespace systole::detail::compiler
