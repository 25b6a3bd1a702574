// What a primitive's StableHLO rule writes to. src/stablehlo turns it into text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "primitives/ops.hpp"

namespace systole::detail::ir {

/// A value in the emitted program.
struct Symbol {
  std::string name;
  Type type;
};
using Symbols = std::vector<Symbol>;

/// A region to emit. Its first parameters are `bound` to outer values; the rest are its arguments.
struct Block {
  Region graph;
  Symbols bound = {};
  std::string_view terminator = "stablehlo.return";
  /// Whether it may read no outer value.
  bool is_isolated = false;
};

class Emitter {
 public:
  virtual ~Emitter() = default;

  /// One operation. `attributes` is MLIR text without the braces.
  virtual Symbols emit(std::string_view name, const Symbols& operands, const Types& results,
                       std::string_view attributes, const std::vector<Block>& blocks) = 0;

  /// A graph's instructions, in line.
  virtual Symbols emit(const Graph& graph, const Symbols& arguments) = 0;

  /// A call of a graph, as a function of its own that takes one tuple. The first argument is the
  /// `unknown_zero` of u32.
  virtual Symbols call(const Graph& graph, const Symbols& arguments,
                       std::string_view attributes) = 0;

  virtual Symbol emit(const Literal& literal) = 0;

  /// A zero whose value the compiler cannot tell. A function makes it once, outside its loops.
  virtual Symbol unknown_zero(Unknown source, DType dtype) = 0;
};

struct LowerCall {
  const Operation& operation;
  const Symbols& operands;
  const Types& results;
  Emitter& emitter;

  /// As one operation with the same operands and results.
  Symbols as(std::string_view name, std::string_view attributes = "") const {
    return emitter.emit(name, operands, results, attributes, {});
  }

  /// As a composition of other primitives.
  Symbols expand(Body body) const {
    const Types types = map(operands, [](const Symbol& operand) { return operand.type; });
    return emitter.emit(*make_region(types, body), operands);
  }

  /// As zeros, for an operation that XLA refuses on empty arrays.
  Symbols zeros() const {
    return expand([&](Builder& builder, const Values&) {
      return or_zeros(builder, Values(results.size()), results);
    });
  }
};

/// By default, a product of f32 becomes one of bf16 on a TPU, and of tf32 on a GPU.
inline std::string precision(bool coarse) {
  return fmt::format("precision_config = [#stablehlo<precision {0}>, #stablehlo<precision {0}>]",
                     coarse ? "DEFAULT" : "HIGHEST");
}

/// "[1,2]" for the fields of structured attributes is `to_string`; this is "array<i64: 1,2>".
inline std::string dense_array(const Dims& dims) {
  const std::string list = to_string(dims);
  return dims.empty() ? "array<i64>" : "array<i64: " + list.substr(1, list.size() - 2) + '>';
}

}  // namespace systole::detail::ir
