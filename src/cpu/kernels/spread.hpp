// Runs the independent steps of a loop on several processors. XLA cannot: it gives all loops of one
// program the same temporaries, and a device runs one program at a time. So the steps are a program
// of their own, for a second client that has a device for each processor.
#pragma once

#include <map>

#include "cpu/kernels/ffi.hpp"
#include "cpu/plugin/workarounds.hpp"
#include "ir/graph.hpp"
#include "pjrt/executable.hpp"

namespace systole::detail::kernels {

/// (constants, xs) -> (ys), with the settings of a `Spread`, and a module that does the same for
/// `steps` rows of the xs and the ys.
constexpr const char* kSpread = "systole_spread";

struct Spread {
  std::int64_t constants, steps;
  cpu::Tuning tuning;

  ir::Dims settings() const;
};

using Subprograms = std::map<std::string, std::shared_ptr<const pjrt::Executable>>;

/// Compiles the module of each such kernel in the graph. It is kept among the process's latest
/// programs, where the kernel finds it.
Subprograms compile_subprograms(const ir::Graph& graph);

/// From what one of those was serialised to. The kernel finds it for as long as it lives.
std::shared_ptr<const pjrt::Executable> load_subprogram(const std::string& module,
                                                        pjrt::Serialized code);

void run_spread(FfiCall& call);

}  // namespace systole::detail::kernels
