#include "systole/jit.hpp"

#include <limits>
#include "array/apply.hpp"
#include "array/launch.hpp"
#include "array/structure.hpp"
#include "array/trace.hpp"
#include "compile/lowered.hpp"
#include "passes/coarsen_products.hpp"
#include "pjrt/lru_cache.hpp"

namespace systole::detail {
namespace {

using compiler::CompiledGraph;
using compiler::Placements;

/// A function, traced for one kind of arguments. Its inputs are (captured, the arguments' leaves).
struct Specialised {
  Traced traced;
  std::shared_ptr<const void> prototype;
};

struct Compiled {
  std::shared_ptr<const Specialised> source;
  CompiledGraph program;
  /// The captured arrays, where the program needs them.
  Arrays in_place;
};

std::string cache_key(const void* signature, const Flat& arguments, const Placements& placements) {
  std::string key = arguments.structure;
  const auto append = [&](const auto* items, std::size_t count) {
    key.append(reinterpret_cast<const char*>(items), count * sizeof *items);
  };
  const auto address = reinterpret_cast<std::uintptr_t>(signature);
  append(&address, 1);
  for (const Array& leaf : arguments.leaves) {
    const ir::Type& type = type_of(leaf);
    const std::size_t rank = type.rank();
    append(&type.dtype, 1);
    append(&rank, 1);
    append(type.shape.data(), rank);
  }
  for (std::size_t i = 0; i < placements.size(); ++i) {
    if (placements[i] == nullptr) continue;
    const auto& [mesh, split] = *placements[i];
    key += fmt::format("{}{}{}", i, to_string(mesh), to_string(mesh, split));
  }
  return key;
}

Placements input_placements(const Traced& traced, const Flat& arguments) {
  return placements_of(ir::join(traced.captured, arguments.leaves));
}

/// Captured arrays go to a mesh once, and not in every call.
Arrays captured_in_place(const CompiledGraph& program, Arrays captured) {
  const auto& partitioning = program.runnable().partitioning;
  for (std::size_t i = 0; partitioning && i < captured.size(); ++i) {
    if (mesh_of(captured[i]) == nullptr)
      captured[i] = placed(captured[i], {partitioning->mesh, partitioning->parameters[i]});
  }
  return captured;
}

Arrays run(const Compiled& compiled, const Arrays& leaves) {
  for (const Array& captured : compiled.source->traced.captured) {
    if (const auto why = why_unusable(captured))
      fail("jit: an array that the function captured {}", *why);
  }
  return run_compiled(compiled.program, ir::join(compiled.in_place, leaves));
}

}  // namespace

class JitCache {
 public:
  explicit JitCache(JitOptions chosen) : options(std::move(chosen)) {}

  /// Inside another transform, it is for that one to say whether literals are constants.
  Traced trace(const Flat& arguments, FlatFunction f) const {
    const compiler::Backend* backend = !options.tuned_kernels ? &compiler::kPortable
                                       : any_on_mesh(arguments.leaves)
                                           ? &compiler::on_mesh(traced_backend())
                                           : nullptr;
    Traced traced = detail::trace("jit", types_of(arguments), f,
                                  {.bake_literals = !is_tracing(), .backend = backend});
    if (options.coarse_products) traced.graph = passes::coarsen_products(traced.graph);
    return traced;
  }

  compiler::Job job(const Traced& traced, const Flat& arguments) const {
    return {.reliance =
                options.tuned_kernels ? compiler::Reliance::kernels : compiler::Reliance::plugin,
            .names = parameter_names(traced, arguments)};
  }

  JitOptions options;
  /// No trace is forgotten, since another could find other values in what the function captured.
  pjrt::LruCache<Specialised> traces{std::numeric_limits<std::size_t>::max()};
  pjrt::LruCache<Compiled> programs{64};
};

std::shared_ptr<JitCache> make_jit_cache(JitOptions options) {
  return std::make_shared<JitCache>(std::move(options));
}

JitResult call_jitted(JitCache& cache, const void* signature, const Flat& arguments, FlatFunction f,
                      FunctionRef<std::shared_ptr<const void>(const Arrays&)> prototype) {
  require_usable_arguments("jit", arguments);
  if (is_tracing()) {
    const Traced traced = cache.trace(arguments, f);
    return {apply_many("jit", ir::join(traced.captured, arguments.leaves),
                       [&](ir::Builder& builder, const ir::Values& v) {
                         return builder.inline_graph(*traced.graph, v);
                       }),
            prototype(traced.result.leaves)};
  }
  const auto compile = [&](const std::string& key) {
    const auto source = cache.traces.find_or_make(key, [&] {
      const Traced traced = cache.trace(arguments, f);
      return std::make_shared<const Specialised>(traced, prototype(traced.result.leaves));
    });
    const Traced& traced = source->traced;
    const ir::Mask donated = donated_inputs("jit", cache.options.donate, arguments, traced);
    CompiledGraph program(traced.graph, input_placements(traced, arguments), donated,
                          cache.job(traced, arguments));
    const Arrays in_place = captured_in_place(program, traced.captured);
    return std::make_shared<const Compiled>(source, std::move(program), in_place);
  };
  const auto compiled = find_current(
      cache_key(signature, arguments, placements_of(arguments.leaves)),
      [&](const std::string& key) {
        return cache.programs.find_or_make(key, [&] { return compile(key); });
      },
      [](const Compiled& found) -> const HostReads& { return found.source->traced.reads; });
  return {run(*compiled, arguments.leaves), compiled->source->prototype};
}

std::string jitted_stablehlo(const JitCache& cache, const Flat& arguments, FlatFunction f) {
  const Traced traced = cache.trace(arguments, f);
  return CompiledGraph::module(traced.graph, input_placements(traced, arguments),
                               donated_inputs("jit", cache.options.donate, arguments, traced),
                               cache.job(traced, arguments));
}

std::string portable_stablehlo(const Flat& arguments, FlatFunction f) {
  const Traced traced = JitCache({.tuned_kernels = false}).trace(arguments, f);
  return compiler::portable_module(traced.graph, input_placements(traced, arguments));
}

}  // namespace systole::detail
