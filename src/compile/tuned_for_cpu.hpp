// What an Executable keeps so that it has the CPU's kernels and threads wherever it is loaded.
#pragma once

#include "cpu/plugin/workarounds.hpp"
#include "ir/graph.hpp"
#include "pjrt/executable.hpp"

namespace systole::detail {

/// A module that calls this build's kernels. Another processor compiles it, in place of the
/// portable one.
struct TunedForCpu {
  /// A program that a kernel runs on several threads.
  struct Part {
    std::string module, code;
  };

  /// The identities of the plugin and of this library.
  std::string software;
  std::string module;
  cpu::Tuning tuning;
  std::vector<Part> parts;

  /// Null for other software.
  std::shared_ptr<const pjrt::Executable> compile(std::int64_t partitions) const;

  /// For the processor that they were compiled on. Kernels find them for as long as they live.
  std::vector<std::shared_ptr<const pjrt::Executable>> load_parts() const;
};

/// `module` is that of the graph, which has been through the CPU's passes.
TunedForCpu tuned_for_cpu(const ir::Graph& graph, std::string module);

}  // namespace systole::detail
