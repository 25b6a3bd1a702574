// Tracing turns a function of arrays into a graph. While a trace is open, every operation on its
// thread goes into it, also one whose operands are concrete. An array from outside the innermost
// trace is captured: it becomes a parameter, which the transform then passes in.
#pragma once

#include <string_view>

#include "array/cell.hpp"
#include "array/host_reads.hpp"
#include "systole/detail/flat_call.hpp"

namespace systole::detail {

namespace compiler {
struct Backend;
extern const Backend kPortable;
}  // namespace compiler

/// The settings hold for the traces inside a trace, too.
struct TraceOptions {
  /// Whether literals become constants. Outside jit they are captured instead, so that a loop over
  /// different numbers runs one program.
  bool bake_literals = false;
  /// What the graph is for, if that is not what the enclosing trace is for.
  const compiler::Backend* backend = nullptr;
  /// How often the graph will be differentiated. A trace adds its own to those around it.
  int derivatives = 0;
  /// Inside `shard_map`, its mesh.
  const ir::Mesh* blocks_of = nullptr;
  /// For the body of a `scan`, its length. This alone does not hold for the traces inside.
  std::int64_t iterations = 0;
};

struct Traced {
  /// (captured, parameters) -> the result's leaves
  ir::Region graph;
  Arrays captured;
  /// Its leaves have types, but are of no other use.
  Flat result;
  HostReads reads = {};
};

Traced trace(std::string_view transform, const ir::Types& parameters, FlatFunction f,
             TraceOptions options = {});

/// What errors call the parameters of a traced function.
std::vector<std::string> parameter_names(const Traced& traced, const Flat& arguments);

bool is_tracing();

/// Whether the innermost trace would capture it, so that it is the same in each iteration.
bool is_from_outside(const Array& array);

/// The innermost trace's options, or the defaults.
TraceOptions trace_options();

/// What the innermost trace is for. If no trace has said, it is the device that programs run on.
const compiler::Backend& traced_backend();

/// Every open trace now depends on these.
void note_host_reads(const HostReads& reads);

/// Adds `body` to the innermost trace.
Arrays append_to_trace(const Arrays& operands, ir::Body body);

/// Why an array cannot be an operand here and now, as the end of a sentence; or nothing.
std::optional<std::string> why_unusable(const Array& array);

}  // namespace systole::detail
