// Where XLA's partitioner will probably put each value of a program on a mesh. It follows the
// parameters and the constraints forwards. A wrong guess costs time and memory, and changes no
// result.
#pragma once

#include "passes/factors.hpp"

namespace systole::detail::passes {

/// How an instruction's operands and results are cut.
struct Cuts {
  ir::Splits operands, results;
  /// Those of the mesh along which the work is cut.
  ir::Dims axes;
};

/// Cuts the factors as the operands are cut already, where their extents allow. An axis of the mesh
/// serves one factor, and rather one that needs no sum.
Cuts choose_cuts(const ir::Mesh& mesh, const Factors& factors, const ir::Types& types,
                 const ir::Splits& operands);

using FactorRule = FunctionRef<std::optional<Factors>(const ir::Graph&, const ir::Instruction&)>;

class SplitGuess {
 public:
  SplitGuess(const ir::Mesh& mesh, FactorRule rule) : mesh_(mesh), rule_(rule) {}

  /// For each value of the graph.
  ir::Splits of_values(const ir::Graph& graph, const ir::Splits& parameters) const;

  /// For the parameters of one of the operation's regions.
  ir::Splits of_parameters(const ir::Operation& operation, const ir::Graph& region,
                           const ir::Splits& operands) const;

 private:
  ir::Splits of_results(const ir::Graph& graph, const ir::Instruction& instruction,
                        const ir::Splits& operands) const;
  ir::Splits of_region(const ir::Graph& region, const ir::Splits& parameters) const;

  const ir::Mesh& mesh_;
  FactorRule rule_;
};

}  // namespace systole::detail::passes
