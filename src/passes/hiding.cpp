#include "passes/hiding.hpp"

#include <cstring>

namespace systole::detail::passes {

using namespace ir;

bool passes_elements_on(const Graph& graph, const Instruction& instruction) {
  const auto& [operation, operands, results] = instruction;
  if (operation.op == Op::convert)
    return real_of(graph.types[operands[0]].dtype) == real_of(graph.types[results[0]].dtype);
  return is_one_of(
      operation.op,
      {Op::broadcast,   Op::reshape,    Op::transpose,     Op::reverse, Op::slice,   Op::pad,
       Op::concatenate, Op::gather,     Op::scatter,       Op::select,  Op::maximum, Op::minimum,
       Op::reduce_max,  Op::reduce_min, Op::negate,        Op::abs,     Op::real,    Op::imag,
       Op::complex,     Op::bitcast,    Op::stop_gradient, Op::shard});
}

std::optional<double> uniform_value(const Uses& uses, Id id) {
  if (const Instruction* repeat = uses.producer(id, Op::broadcast))
    return uniform_value(uses, repeat->operands[0]);
  const Instruction* maker = uses.producer(id, Op::constant);
  if (maker == nullptr) return std::nullopt;
  const Literal& literal = maker->operation.get<Literal>();
  const DType dtype = literal.type.dtype;
  if (literal.type.size() != 1 || is_complex(dtype)) return std::nullopt;
  const auto read = [&]<class T>(T number) {
    std::memcpy(&number, literal.bytes.data(), sizeof number);
    return number;
  };
  if (dtype == f16 || dtype == bf16) return decode_half(read(std::uint16_t{}), dtype);
  return with_element_type(dtype, [&](auto zero) { return static_cast<double>(read(zero)); });
}

}  // namespace systole::detail::passes
