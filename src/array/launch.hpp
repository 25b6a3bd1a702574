// Running a compiled program on arrays, whose memory its results may take over.
#pragma once

#include "array/partition.hpp"
#include "array/trace.hpp"
#include "compile/compiled_graph.hpp"

namespace systole::detail {

/// Which of `count` arguments are at these positions.
ir::Mask donated_arguments(std::string_view operation, const std::vector<int>& positions,
                           std::size_t count);

/// The same for each input of a traced function: what it captured, and its arguments' leaves.
ir::Mask donated_inputs(std::string_view operation, const std::vector<int>& positions,
                        const Flat& arguments, const Traced& traced);

/// Queues a run. The `donated` inputs throw from then on. If the module may alias others too, it
/// is `foreign`, and they are shielded.
pjrt::Buffers launch(const compiler::Runnable& runnable, const Arrays& inputs,
                     const ir::Mask& donated, bool foreign = false);

/// Runs a program, and calls the watchers of its effects.
Arrays run_compiled(const compiler::CompiledGraph& program, const Arrays& inputs);

/// The same for a graph, which it compiles.
Arrays run_graph(const ir::Region& graph, const pjrt::Buffers& arguments);

}  // namespace systole::detail
