// From a finished graph to a running program, for jit and for recorded operations alike.
#pragma once

#include "compile/partitioning.hpp"
#include "compile/pipeline.hpp"

namespace systole::detail::compiler {

class CompiledGraph {
 public:
  /// Results may take over the memory of the `donated` parameters.
  CompiledGraph(const ir::Region& graph, const Placements& inputs, const ir::Mask& donated = {},
                const Job& job = {});

  /// What the constructor compiles.
  static std::string module(const ir::Region& graph, const Placements& inputs,
                            const ir::Mask& donated, const Job& job);

  const Runnable& runnable() const { return runnable_; }
  const ir::Types& result_types() const { return results_; }
  /// Those that a run does use up. It has none if it may have to run twice.
  const ir::Mask& donated() const { return donated_; }

  /// For a program that uses up no parameter: `finish` of a run.
  pjrt::Buffers run(const pjrt::Buffers& arguments) const;

  /// The results among the runnable's outputs. If there are effects, it waits and calls their
  /// watchers, which may throw.
  pjrt::Buffers finish(pjrt::Buffers outputs) const;

 private:
  struct Regrowth;

  ir::Types results_;
  ir::Mask donated_;
  std::vector<passes::WatchLog> logs_;
  std::shared_ptr<Regrowth> regrowth_;
  Runnable runnable_;
};

}  // namespace systole::detail::compiler
