// From a finished graph to a running program, for jit and for recorded operations alike.
#pragma once

#include "array/partition.hpp"
#include "compile/replay.hpp"

namespace systole::detail {

/// StableHLO, and how to compile it.
struct Module {
  std::string text;
  pjrt::Tuning tuning = {};
  /// The programs that its `spread` kernels run.
  std::vector<Module> parts = {};
};

/// How far a module for the CPU may lean on this library while it runs.
enum class Helpers : std::uint8_t {
  none,
  kernels,
  /// Also on programs that the process compiles for it, which a stored executable cannot do.
  kernels_and_parts
};

/// The two halves of the way from a graph to a module. Between them it has no effects. Without the
/// parameters' `names`, SYSTOLE_CHECK_NANS does not apply.
passes::Recorded run_passes(const ir::Region& graph, pjrt::Platform platform,
                            const std::vector<std::string>* names = nullptr,
                            const ir::Dims& log_rows = {});
Module tuned_module(const ir::Region& ready, const ir::Mask& donated, pjrt::Platform platform,
                    Helpers helpers);

/// For a graph from `run_passes`. Each result takes over the first donated input of its type that
/// is still free. On a mesh it then lies as that input does, and a result with another split takes
/// over none.
std::string emit_with_aliases(const ir::Graph& graph, const ir::Mask& donated,
                              ir::Partitioning* partitioning = nullptr);

/// Another version of the CPU plugin may not know the tuning, and then gets the `plain` module.
std::shared_ptr<const pjrt::Executable> compile_tuned(const Module& best,
                                                      FunctionRef<std::string()> plain);

class Program {
 public:
  /// Results may take over the memory of the `donated` parameters. `names` are what a report of a
  /// NaN calls the parameters. `log_rows` are as for `record_watches`.
  Program(const ir::Region& graph, const Placements& inputs, const ir::Mask& donated = {},
          const std::vector<std::string>& names = {}, bool tuned_kernels = true,
          const ir::Dims& log_rows = {});

  /// What the constructor compiles, and the same without its effects.
  static std::string text(const ir::Region& graph, const Placements& inputs,
                          const ir::Mask& donated, bool tuned_kernels);
  static std::string portable_text(const ir::Region& graph, const Placements& inputs);

  const Runnable& runnable() const { return runnable_; }

  /// The results of a run. If there are effects, it waits and calls their watchers, which may
  /// throw. Only `call` is for a program with donated parameters.
  Arrays run(const pjrt::Buffers& arguments) const;
  Arrays call(const Arrays& inputs) const;

 private:
  struct Regrowth;

  Arrays finish(const pjrt::Buffers& outputs) const;

  ir::Types results_;
  ir::Mask donated_;
  std::vector<passes::WatchLog> logs_;
  std::shared_ptr<Regrowth> regrowth_;
  Runnable runnable_;
};

}  // namespace systole::detail
