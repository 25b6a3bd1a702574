#include "systole/executable.hpp"

#include "array/donation.hpp"
#include "array/evaluate.hpp"
#include "array/structure.hpp"
#include "compile/compiled_graph.hpp"
#include "executable/compilation.hpp"
#include "executable/foreign.hpp"
#include "io/input_file.hpp"
#include "passes/check_nans.hpp"
#include "passes/inline_kernels.hpp"

namespace systole {
namespace detail {
namespace {

/// The graph with only the codes of its checks after its own results.
ir::Region with_failure_codes(const passes::Recorded& recorded, Contents& contents) {
  if (recorded.logs.empty()) return recorded.graph;
  ir::Dims wanted = ir::sequence(0, contents.results.size());
  std::int64_t next = std::ssize(wanted);
  for (const passes::WatchLog& log : recorded.logs) {
    if (log.watcher->failures.empty())
      fail(
          "compile: the function shows values to the host, which only jit can do; remove its "
          "debugging");
    contents.failures.push_back(log.watcher->failures);
    next += std::ssize(log.types);
    wanted.push_back(next - 1);
  }
  return ir::make_region(recorded.graph->parameter_types(),
                         [&](ir::Builder& builder, const ir::Values& v) {
                           return ir::at(builder.inline_graph(*recorded.graph, v), wanted);
                         });
}

io::HostArray on_host(const Array& captured) {
  if (const auto why = why_unusable(captured))
    fail("compile: an array that the function captured {}", *why);
  io::HostArray copy{type_of(captured), io::Bytes(type_of(captured).bytes())};
  copy_to_host(captured, copy.bytes.data());
  return copy;
}

/// On a mesh, a result that has no split yet is copied to every device. Another compiler, where the
/// file is opened, could choose otherwise than this one.
std::string portable_module(const ir::Graph& graph, const ir::Mask& donated,
                            std::optional<ir::Partitioning>& partitioning) {
  if (!partitioning) return emit_with_aliases(graph, donated);
  emit_with_aliases(graph, donated, &*partitioning);
  for (std::size_t i = 0; i < graph.results.size(); ++i) {
    auto& split = partitioning->results[i];
    if (!split) split.emplace(graph.types[graph.results[i]].rank());
  }
  return emit_with_aliases(graph, donated, &*partitioning);
}

// A plugin may throw what is not an Error, such as for an array that is too large to count.
Executable compile_module(const std::string& module, const Destination& destination,
                          const std::vector<int>& donate) try {
  return Compilation::finish({.module = module}, destination, nullptr, &donate);
} catch (const std::bad_alloc&) {
  throw;
} catch (const std::exception& refusal) {
  if (const auto older = in_older_terms(module, refusal.what()))
    return compile_module(*older, destination, donate);
  throw Error(explain_refusal(refusal.what()));
}

}  // namespace

Executable compile_function(const Flat& arguments, FlatFunction f, const CompileOptions& options) {
  if (is_tracing()) fail("compile: it cannot be called inside jit or another transform");
  require_usable_arguments("compile", arguments);
  const Destination destination(options.target);
  const Traced traced =
      trace("compile", types_of(arguments), f,
            {.bake_literals = true,
             .tuned_kernels = destination.is_here && !any_on_mesh(arguments.leaves)});
  const ir::Mask donated = donated_inputs("compile", options.donate, arguments, traced);
  Contents contents{.parameters = types_of(arguments),
                    .results = traced.graph->result_types(),
                    .donated = ir::drop(donated, traced.captured.size()),
                    .captured = ir::map(traced.captured, on_host)};
  const ir::Region ready = with_failure_codes(
      run_passes(traced.graph, destination.client != nullptr ? destination.client->compiler()
                                                             : destination.platform),
      contents);
  contents.partitioning =
      plan_partitioning(*ready, placements_of(ir::join(traced.captured, arguments.leaves)),
                        parameter_names(traced, arguments));
  contents.module = portable_module(*passes::inline_kernels(ready), donated, contents.partitioning);

  std::shared_ptr<const pjrt::Executable> made;
  if (destination.is_here && !contents.partitioning) {
    made = compile_tuned(tuned_module(ready, donated, destination.platform, Helpers::kernels),
                         [&] { return contents.module; });
  }
  return Compilation::finish(std::move(contents), destination, made, nullptr);
}

}  // namespace detail

std::string to_string(const ArrayType& type) {
  return detail::ir::to_string(detail::ir::Type{type.dtype, type.shape});
}

bool Executable::donates() const { return detail::ir::count(compilation_->contents().donated) > 0; }
const std::string& Executable::target() const { return compilation_->contents().target; }
const std::vector<ArrayType>& Executable::parameters() const { return compilation_->parameters; }
const std::vector<ArrayType>& Executable::results() const { return compilation_->results; }
MemoryUse Executable::memory() const { return compilation_->contents().memory; }
void Executable::save(const std::filesystem::path& path) const { compilation_->save(path); }

std::vector<Array> Executable::call(const std::vector<Array>& arguments) const {
  return compilation_->call(arguments);
}

Executable compile_stablehlo(std::string_view module, const CompileOptions& options) {
  return detail::compile_module(detail::module_in(module), detail::Destination(options.target),
                                options.donate);
}

Executable load_executable(const std::filesystem::path& path, const CompileOptions& options) {
  namespace io = detail::io;
  const io::InputFile file(path);
  return io::naming("load", path, [&] {
    const io::Bytes bytes = file.read(0, file.size());
    const std::string_view text = io::as_text(bytes);
    if (!text.starts_with(detail::kExecutableMagic)) return compile_stablehlo(text, options);
    Executable saved(std::make_shared<const detail::Compilation>(detail::read_contents(text)));
    if (!options.donate.empty() || (!options.target.empty() && options.target != saved.target())) {
      detail::fail(
          "it is compiled already, for {}; to change its target or what it donates, compile its "
          "StableHLO",
          saved.target());
    }
    return saved;
  });
}

}  // namespace systole
