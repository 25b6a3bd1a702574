#include "array/trace.hpp"

#include <unordered_map>

#include "array/structure.hpp"
#include "compile/backend.hpp"
#include "primitives/ops.hpp"
#include "profile/span.hpp"

namespace systole::detail {
namespace {

struct Trace;
thread_local Trace* innermost = nullptr;

struct Trace {
  Trace(std::string_view transform, TraceOptions own)
      : origin(std::make_shared<const Origin>(Origin{std::string(transform)})),
        options{own.bake_literals || trace_options().bake_literals,
                own.backend != nullptr ? own.backend : trace_options().backend,
                own.derivatives + trace_options().derivatives,
                own.blocks_of != nullptr ? own.blocks_of : trace_options().blocks_of,
                own.iterations},
        outer(std::exchange(innermost, this)) {}
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace() { innermost = outer; }

  Arrays wrap(const ir::Values& values) const {
    return ir::map(values, [&](ir::Value value) {
      auto cell = std::make_shared<Cell>(value.type());
      cell->origin = origin;
      cell->value = value;
      return Access::wrap(std::move(cell));
    });
  }

  ir::Values unwrap(const Arrays& arrays) {
    return ir::map(arrays, [&](const Array& array) {
      const Cell& cell = *Access::cell(array);
      if (cell.origin == origin) return cell.value;
      if (cell.literal && options.bake_literals)
        return ir::constant(builder, {cell.type, *cell.literal});
      const auto [place, is_new] = capture_index.try_emplace(&cell, captured.size());
      if (is_new) {
        captured.push_back(array);
        capturing.push_back(builder.parameter(cell.type));
      }
      return capturing[place->second];
    });
  }

  std::shared_ptr<const Origin> origin;
  TraceOptions options;
  Trace* outer;
  ir::Builder builder;
  Arrays captured;
  ir::Values capturing;
  HostReads reads;
  std::unordered_map<const Cell*, std::size_t> capture_index;
};

}  // namespace

Traced trace(std::string_view transform, const ir::Types& parameters, FlatFunction f,
             TraceOptions options) {
  const profile::Span span(profile::Category::trace, transform);
  Trace open(transform, options);
  const ir::Values values = open.builder.parameters(parameters);
  Flat result = f(open.wrap(values));
  require_usable(transform, "the result", result);
  const ir::Values results = open.unwrap(result.leaves);
  // Fresh cells, so that the result keeps no captured array alive.
  result.leaves = open.wrap(results);
  return {open.builder.finish(ir::join(open.capturing, values), results), open.captured,
          std::move(result), open.reads};
}

std::vector<std::string> parameter_names(const Traced& traced, const Flat& arguments) {
  std::vector<std::string> names(traced.captured.size(), "a captured array");
  const std::vector<Flat> each = children(arguments);
  for (std::size_t i = 0; i < each.size(); ++i) {
    for (const std::string& path : paths(each[i]))
      names.push_back(describe(fmt::format("argument {}", i), path));
  }
  return names;
}

bool is_tracing() { return innermost != nullptr; }

bool is_from_outside(const Array& array) {
  return is_tracing() && Access::cell(array)->origin != innermost->origin;
}

TraceOptions trace_options() { return is_tracing() ? innermost->options : TraceOptions{}; }

const compiler::Backend& traced_backend() {
  const compiler::Backend* named = trace_options().backend;
  return named != nullptr ? *named : compiler::process_backend();
}

void note_host_reads(const HostReads& reads) {
  for (Trace* open = innermost; open != nullptr; open = open->outer) {
    for (const HostRead& read : reads) {
      if (std::ranges::find(open->reads, read) == open->reads.end()) open->reads.push_back(read);
    }
  }
}

Arrays append_to_trace(const Arrays& operands, ir::Body body) {
  return innermost->wrap(body(innermost->builder, innermost->unwrap(operands)));
}

std::optional<std::string> why_unusable(const Array& array) {
  const Cell* cell = Access::cell(array).get();
  if (cell == nullptr)
    return "holds nothing: it was default-constructed or moved from; assign to it first";
  if (cell->donated) {
    return fmt::format(
        "({}) was donated to an earlier jit call; use that call's result in its place, or do not "
        "donate it",
        cell->type);
  }
  if (!cell->origin) return std::nullopt;
  for (const Trace* open = innermost; open != nullptr; open = open->outer) {
    if (open->origin == cell->origin) return std::nullopt;
  }
  return fmt::format(
      "({0}) was traced inside {1} and has left that function or its thread; return it from the "
      "function that {1} calls, and do not store it elsewhere",
      cell->type, cell->origin->transform);
}

}  // namespace systole::detail
