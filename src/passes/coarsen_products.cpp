#include "passes/coarsen_products.hpp"

namespace systole::detail::passes {

using namespace ir;

Region coarsen_products(const Region& graph) {
  Graph changed = *graph;
  for (Instruction& instruction : changed.instructions) {
    Operation& operation = instruction.operation;
    for (Region& region : operation.regions) region = coarsen_products(region);
    if (auto* dot = std::get_if<Contraction>(&operation.attributes)) dot->coarse = true;
    if (auto* window = std::get_if<Convolution>(&operation.attributes)) window->coarse = true;
  }
  return std::make_shared<const Graph>(std::move(changed));
}

}  // namespace systole::detail::passes
