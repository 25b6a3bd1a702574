#include "ir/graph.hpp"

#include <cstring>

namespace systole::detail::ir {

std::optional<double> real_value(const Literal& literal) {
  const DType dtype = literal.type.dtype;
  if (literal.type.size() != 1 || is_complex(dtype)) return std::nullopt;
  const auto read = [&]<class T>(T number) {
    std::memcpy(&number, literal.bytes.data(), sizeof number);
    return number;
  };
  if (dtype == f16 || dtype == bf16) return decode_half(read(std::uint16_t{}), dtype);
  return with_element_type(dtype, [&](auto zero) { return static_cast<double>(read(zero)); });
}

Mask dependents(const Graph& graph, const Mask& parameters) {
  Mask depends(graph.types.size());
  Graph::write(depends, graph.parameters, parameters);
  for (const Instruction& instruction : graph.instructions) {
    const bool any = count(Graph::read(depends, instruction.operands)) > 0;
    for (const Id id : instruction.results) depends[id] = any;
  }
  return depends;
}

bool contains(const Operation& operation, FunctionRef<bool(const Operation&)> test) {
  return test(operation) ||
         std::any_of(operation.regions.begin(), operation.regions.end(),
                     [&](const Region& region) { return contains(*region, test); });
}

bool contains(const Graph& graph, FunctionRef<bool(const Operation&)> test) {
  return std::any_of(graph.instructions.begin(), graph.instructions.end(),
                     [&](const Instruction& each) { return contains(each.operation, test); });
}

std::size_t instruction_count(const Graph& graph) {
  std::size_t total = graph.instructions.size();
  for (const Instruction& instruction : graph.instructions) {
    for (const Region& region : instruction.operation.regions) total += instruction_count(*region);
  }
  return total;
}

}  // namespace systole::detail::ir
