// Letting a program's results take over the memory of its arguments.
#pragma once

#include "array/partition.hpp"
#include "array/trace.hpp"

namespace systole::detail {

/// Which of `count` arguments are at these positions.
ir::Mask donated_arguments(std::string_view operation, const std::vector<int>& positions,
                           std::size_t count);

/// The same for each input of a traced function: what it captured, and its arguments' leaves.
ir::Mask donated_inputs(std::string_view operation, const std::vector<int>& positions,
                        const Flat& arguments, const Traced& traced);

/// Queues a run. The `donated` inputs throw from then on. If the module may alias others too, it
/// is `foreign`, and they are shielded.
pjrt::Buffers launch(const Runnable& runnable, const Arrays& inputs, const ir::Mask& donated,
                     bool foreign = false);

}  // namespace systole::detail
