// A graph is a function in SSA form, pure but for `watch` and `check`: parameters, a list of
// instructions, and results. An instruction's regions are graphs too. They are closed: whatever a
// region needs from outside reaches it as an operand. Graphs are immutable, so they are shared
// freely, also between threads.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/attributes.hpp"
#include "ir/memo.hpp"
#include "ir/op.hpp"
#include "systole/detail/function_ref.hpp"

namespace systole::detail::ir {

/// A value's index in its graph's `types`.
using Id = std::uint32_t;
using Ids = std::vector<Id>;

struct Graph;
using Region = std::shared_ptr<const Graph>;

/// What an instruction was made for.
struct Source {
  /// The function that the user called. It points to a string literal.
  std::string_view function = {};
  /// Whether the instruction is part of that function's derivative.
  bool derivative = false;
};

/// What an instruction does, apart from the values that it does it to.
struct Operation {
  Op op;
  Attributes attributes = {};
  std::vector<Region> regions = {};
  Source source = {};

  template <class T>
  const T& get() const {
    return std::get<T>(attributes);
  }
};

struct Instruction {
  Operation operation;
  Ids operands, results;
};

struct Graph {
  Types types;
  Ids parameters;
  std::vector<Instruction> instructions;
  Ids results;
  /// From the parameters that have a tangent, or a batch axis, to the results that do.
  Memo perturbed = {}, mapped = {};

  Types types_of(const Ids& ids) const { return read(types, ids); }
  Types parameter_types() const { return types_of(parameters); }
  Types result_types() const { return types_of(results); }

  /// Access to a table with one entry per value, which is how a graph is interpreted.
  template <class T>
  static std::vector<T> read(const std::vector<T>& table, const Ids& ids) {
    return map(ids, [&](Id id) -> T { return table[id]; });
  }
  template <class T>
  static void write(std::vector<T>& table, const Ids& ids, const std::vector<T>& entries) {
    invariant(ids.size() == entries.size(), "wrong number of values");
    for (std::size_t i = 0; i < ids.size(); ++i) table[ids[i]] = entries[i];
  }
};

/// For each value, whether it depends on one of the marked parameters.
Mask dependents(const Graph& graph, const Mask& parameters);

/// Whether `test` holds for an operation, or for one anywhere in its regions.
bool contains(const Operation& operation, FunctionRef<bool(const Operation&)> test);
bool contains(const Graph& graph, FunctionRef<bool(const Operation&)> test);

template <class GraphOrOperation>
bool contains(const GraphOrOperation& code, Op op) {
  return contains(code, [op](const Operation& operation) { return operation.op == op; });
}

inline bool is_effect(const Operation& operation) {
  return operation.op == Op::watch || operation.op == Op::check;
}

inline bool is_loop(const Operation& operation) {
  return operation.op == Op::while_loop || operation.op == Op::scan;
}

inline bool has_loop(const Graph& graph) {
  return contains(graph, [](const Operation& operation) { return is_loop(operation); });
}

/// Whether it must run even if nobody needs its results.
template <class GraphOrOperation>
bool has_effects(const GraphOrOperation& code) {
  return contains(code, [](const Operation& operation) { return is_effect(operation); });
}

/// The instructions in a graph and in its regions.
std::size_t instruction_count(const Graph& graph);

/// Throws unless each value is defined once, before its uses, with the type that `infer` gives.
void verify(const Graph& graph, FunctionRef<Types(const Operation&, const Types&)> infer);

std::string to_string(const Graph& graph);

}  // namespace systole::detail::ir
