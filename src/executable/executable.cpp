#include "systole/executable.hpp"

#include "array/evaluate.hpp"
#include "array/launch.hpp"
#include "array/structure.hpp"
#include "compile/lowered.hpp"
#include "compile/tuned_for_cpu.hpp"
#include "executable/compilation.hpp"
#include "executable/foreign.hpp"
#include "io/input_file.hpp"

namespace systole {
namespace detail {
namespace {

std::vector<std::string> failures_of(const passes::WatchLog& log) {
  if (log.watcher->failures.empty())
    fail(
        "compile: the function shows values to the host, which only jit can do; remove its "
        "debugging");
  return log.watcher->failures;
}

io::HostArray on_host(const Array& captured) {
  if (const auto why = why_unusable(captured))
    fail("compile: an array that the function captured {}", *why);
  io::HostArray copy{type_of(captured), io::Bytes(type_of(captured).bytes())};
  copy_to_host(captured, copy.bytes.data());
  return copy;
}

// A plugin may throw what is not an Error, such as for an array that is too large to count.
Executable compile_module(const std::string& module, const Destination& destination,
                          const std::vector<int>& donate) try {
  return Compilation::finish({.module = module}, destination, {}, &donate);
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
  const compiler::Backend& backend = compiler::backend_for(
      destination.client != nullptr ? destination.client->compiler() : destination.platform);
  // The CPU's kernels are those of this process, whereas a GPU's are part of the program.
  const bool has_kernels = destination.is_here || destination.platform == pjrt::Platform::cuda;
  const compiler::Backend& tracer = !has_kernels                    ? compiler::kPortable
                                    : any_on_mesh(arguments.leaves) ? compiler::on_mesh(backend)
                                                                    : backend;
  const Traced traced =
      trace("compile", types_of(arguments), f, {.bake_literals = true, .backend = &tracer});
  const ir::Mask donated = donated_inputs("compile", options.donate, arguments, traced);
  Contents contents{.parameters = types_of(arguments),
                    .results = traced.graph->result_types(),
                    .donated = ir::drop(donated, traced.captured.size()),
                    .captured = ir::map(traced.captured, on_host)};
  const auto lowered = [&](compiler::Reliance reliance) {
    return compiler::Lowered(traced.graph,
                             placements_of(ir::join(traced.captured, arguments.leaves)), backend,
                             {.reliance = reliance,
                              .is_stored = true,
                              .is_for_elsewhere = !destination.is_here,
                              .is_for_this_library = true,
                              .names = parameter_names(traced, arguments)});
  };

  // The file holds a module that any plugin can compile. Another plugin might place the results
  // otherwise than this one, so those that take over no input's place are replicated.
  compiler::Lowered plain = lowered(compiler::Reliance::nothing);
  contents.failures = ir::map(plain.logs(), failures_of);
  contents.module = plain.emit(donated);
  if (plain.partitioning()) {
    plain.replicate_open_results();
    contents.module = plain.emit(donated);
    contents.partitioning = plain.partitioning();
  }

  const bool is_for_cpu = destination.platform == pjrt::Platform::cpu;
  if (!has_kernels || (contents.partitioning && !is_for_cpu))
    return Compilation::finish(std::move(contents), destination, {}, nullptr);
  compiler::Lowered tuned = lowered(compiler::Reliance::kernels);
  if (contents.partitioning) tuned.place_results_as(*contents.partitioning);
  if (is_for_cpu) {
    contents.tuned = tuned_for_cpu(tuned.graph(), tuned.emit(donated));
  } else {
    contents.has_loop_kernels = ir::contains(tuned.graph(), ir::Op::fused);
  }
  return Compilation::finish(std::move(contents), destination,
                             destination.is_here ? Tuned{.made = tuned.compile(donated).executable}
                                                 : Tuned{.module = tuned.emit(donated)},
                             nullptr);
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
  const detail::Destination destination(options.target);
  return detail::compile_module(detail::module_in(module, destination.platform), destination,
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
