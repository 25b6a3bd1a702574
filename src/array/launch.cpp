#include "array/launch.hpp"

#include <unordered_map>

#include "array/evaluate.hpp"
#include "array/structure.hpp"

namespace systole::detail {
namespace {

/// The inputs whose buffers must survive. A donated one does if a recorded operation has yet to
/// read it, or if this call reads it twice.
std::vector<std::int64_t> still_needed(const Arrays& inputs, const ir::Mask& donated,
                                       bool foreign) {
  std::vector<std::int64_t> kept;
  if (!foreign && ir::count(donated) == 0) return kept;
  std::unordered_map<const Cell*, int> uses;
  for (const Array& input : inputs) ++uses[Access::cell(input).get()];
  for (std::int64_t i = 0; i < std::ssize(inputs); ++i) {
    const Cell* cell = Access::cell(inputs[i]).get();
    if (donated[i] ? cell->readers > 0 || uses[cell] > 1 : foreign) kept.push_back(i);
  }
  return kept;
}

Arrays as_arrays(const ir::Types& types, const pjrt::Buffers& buffers) {
  return ir::map(ir::sequence(0, types.size()),
                 [&](std::int64_t i) { return from_buffer(types[i], buffers[i]); });
}

}  // namespace

ir::Mask donated_arguments(std::string_view operation, const std::vector<int>& positions,
                           std::size_t count) {
  ir::Mask chosen(count);
  for (const int position : positions) {
    if (position < 0 || std::cmp_greater_equal(position, count)) {
      fail("{}: cannot donate argument {} of a call with {}; positions count from 0", operation,
           position, count);
    }
    chosen[position] = true;
  }
  return chosen;
}

ir::Mask donated_inputs(std::string_view operation, const std::vector<int>& positions,
                        const Flat& arguments, const Traced& traced) {
  const std::vector<Flat> each = children(arguments);
  const ir::Mask chosen = donated_arguments(operation, positions, each.size());
  ir::Mask donated(traced.captured.size());
  for (std::size_t i = 0; i < each.size(); ++i)
    donated.resize(donated.size() + each[i].leaves.size(), chosen[i]);
  return donated;
}

pjrt::Buffers launch(const compiler::Runnable& runnable, const Arrays& inputs,
                     const ir::Mask& donated, bool foreign) {
  const pjrt::Buffers arguments = buffers_of(inputs);
  pjrt::Buffers outputs = runnable.run(arguments, still_needed(inputs, donated, foreign));
  for (const Array& input : ir::pick(inputs, donated)) {
    Cell& cell = *Access::cell(input);
    const std::scoped_lock lock(cell.mutex);
    cell.donated = true;
    if (cell.readers == 0) cell.buffer = nullptr;
  }
  return outputs;
}

Arrays run_compiled(const compiler::CompiledGraph& program, const Arrays& inputs) {
  return as_arrays(program.result_types(),
                   ir::count(program.donated()) == 0
                       ? program.run(buffers_of(inputs))
                       : program.finish(launch(program.runnable(), inputs, program.donated())));
}

Arrays run_graph(const ir::Region& graph, const pjrt::Buffers& arguments) {
  const compiler::CompiledGraph program(graph, compiler::placements_of(arguments));
  return as_arrays(program.result_types(), program.run(arguments));
}

}  // namespace systole::detail
