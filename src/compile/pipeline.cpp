#include "compile/pipeline.hpp"

#include "cpu/passes/avoid_half_floats.hpp"
#include "cpu/passes/convolution_kernels.hpp"
#include "cpu/passes/elementary_kernels.hpp"
#include "cpu/passes/expand_polygamma.hpp"
#include "cpu/passes/fft_kernels.hpp"
#include "cpu/passes/finish_updates.hpp"
#include "cpu/passes/fix_starts.hpp"
#include "cpu/passes/flatten_rows.hpp"
#include "cpu/passes/group_elementwise.hpp"
#include "cpu/passes/inline_small_kernels.hpp"
#include "cpu/passes/isolate_checkpoints.hpp"
#include "cpu/passes/join_rectifiers.hpp"
#include "cpu/passes/keep_asynchronous.hpp"
#include "cpu/passes/movement_kernels.hpp"
#include "cpu/passes/outer_updates.hpp"
#include "cpu/passes/outline_loops.hpp"
#include "cpu/passes/place_kernels.hpp"
#include "cpu/passes/product_kernels.hpp"
#include "cpu/passes/reduction_kernels.hpp"
#include "cpu/passes/separate_updates.hpp"
#include "cpu/passes/share_values.hpp"
#include "cpu/passes/simplify_pools.hpp"
#include "cpu/passes/solve_kernels.hpp"
#include "cpu/passes/sort_kernels.hpp"
#include "cpu/passes/split_reductions.hpp"
#include "cpu/passes/spread_steps.hpp"
#include "cpu/passes/stencils.hpp"
#include "cpu/passes/store_activations.hpp"
#include "cpu/passes/tuning.hpp"
#include "cpu/passes/vector_division.hpp"
#include "cpu/passes/vector_sines.hpp"
#include "cpu/plugin/pinned.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/nvrtc.hpp"
#include "gpu/passes/fusible_means.hpp"
#include "gpu/passes/join_sums.hpp"
#include "gpu/passes/loop_kernels.hpp"
#include "gpu/passes/mark_loops.hpp"
#include "gpu/passes/sort_by_bits.hpp"
#include "gpu/passes/split_vector_products.hpp"
#include "passes/avoid_xla_faults.hpp"
#include "passes/batch_steps.hpp"
#include "passes/check_nans.hpp"
#include "passes/expand_outer_products.hpp"
#include "passes/fold_transposes.hpp"
#include "passes/guard_derivatives.hpp"
#include "passes/hoist_invariants.hpp"
#include "passes/inline_kernels.hpp"
#include "passes/inline_reversals.hpp"
#include "passes/join_pads.hpp"
#include "passes/keep_shapes.hpp"
#include "passes/loop_branches.hpp"
#include "passes/merge_duplicates.hpp"
#include "passes/order_updates.hpp"
#include "passes/tpu_gaps.hpp"
#include "passes/vectorise_batches.hpp"
#include "pjrt/client.hpp"
#include "pjrt/system.hpp"
#include "primitives/lineage.hpp"
#include "primitives/regions.hpp"
#include "stablehlo/emit.hpp"

namespace systole::detail::compiler {
namespace {

using namespace passes;
using ir::Graph;
using ir::Op;
using ir::Region;
using ir::Unknown;

// When a pass applies.

template <Op... kOps>
bool has(const Graph& graph, const Job& /*job*/) {
  return (contains(graph, kOps) || ...);
}

bool is_stored(const Graph& /*graph*/, const Job& job) { return job.is_stored; }

bool checks_nans(const Graph& /*graph*/, const Job& job) {
  return !job.is_stored && checks_all_nans();
}

// The check for NaNs blames the first one in the order of the user's code, so nothing may move.
bool has_loops(const Graph& graph, const Job& job) {
  return has_loop(graph) && !checks_nans(graph, job);
}

/// Without either, XLA does as well alone.
bool has_loops_or_products(const Graph& graph, const Job& job) {
  return (has_loop(graph) || contains(graph, Op::dot)) && !checks_nans(graph, job);
}

bool updates_in_loops(const Graph& graph, const Job& /*job*/) {
  return contains(graph, [](const ir::Operation& each) {
    return is_loop(each) && contains(each, &ir::writes_in_place);
  });
}

bool may_use_kernels(const Graph& /*graph*/, const Job& job) {
  return job.reliance >= Reliance::kernels && !job.mesh_inputs;
}

bool is_on_mesh(const Graph& /*graph*/, const Job& job) { return job.mesh_inputs.has_value(); }

bool may_place_kernels(const Graph& /*graph*/, const Job& job) {
  return job.reliance >= Reliance::kernels && job.mesh_inputs;
}

template <Op... kOps>
bool may_replace(const Graph& graph, const Job& job) {
  return may_use_kernels(graph, job) && has<kOps...>(graph, job);
}

constexpr auto may_reduce_by_kernels =
    may_replace<Op::reduce_sum, Op::reduce_max, Op::reduce_min, Op::cumulative>;

constexpr auto may_move_by_kernels = may_replace<Op::transpose, Op::concatenate>;

bool has_kernels_in_loops(const Graph& graph, const Job& /*job*/) {
  return has_loop(graph) && contains(graph, Op::kernel);
}

bool may_have_small_kernels(const Graph& graph, const Job& /*job*/) {
  return contains(graph, &cpu::may_be_too_small);
}

bool has_half_floats(const Graph& graph, const Job& job) {
  const auto is_half = [](const ir::Type& type) { return type.dtype == bf16 || type.dtype == f16; };
  return !job.mesh_inputs && std::ranges::any_of(graph.types, is_half);
}

bool may_update_by_kernels(const Graph& graph, const Job& job) {
  return may_use_kernels(graph, job) && updates_in_loops(graph, job);
}

bool must_lose_kernels(const Graph& graph, const Job& job) {
  return job.reliance < Reliance::kernels && contains(graph, Op::fused);
}

bool may_spread(const Graph& graph, const Job& job) {
  return may_use_kernels(graph, job) && has_loop(graph);
}

/// The first `kernels_run` compiles a program, so it is asked last.
bool may_launch_loops(const Graph& graph, const Job& job) {
  return may_use_kernels(graph, job) && has_loops(graph, job) &&
         (job.is_for_elsewhere ? gpu::has_nvrtc() : gpu::kernels_run());
}

bool must_vectorise(const Graph& graph, const Job& job) {
  return contains(graph, Op::batched) && !may_launch_loops(graph, job);
}

bool knows_plugin(const Job& job) {
  return job.reliance >= Reliance::plugin && !job.mesh_inputs &&
         cpu::is_pinned_build(pjrt::client().plugin());
}

/// Another compiler might turn such a division into a product, which is not exact.
bool may_divide_as_floats(const Graph& graph, const Job& job) {
  return has<Op::divide, Op::remainder>(graph, job) && knows_plugin(job);
}

bool may_outline(const Graph& graph, const Job& job) {
  return has_loop(graph) && knows_plugin(job);
}

bool has_kernels_and_knows_plugin(const Graph& graph, const Job& job) {
  return cpu::has_kernels(graph) && knows_plugin(job);
}

bool may_keep_barriers(const Graph& /*graph*/, const Job& job) { return knows_plugin(job); }

bool may_run_long_kernels(const Graph& graph, const Job& job) {
  return !job.mesh_inputs && cpu::may_block_caller(graph);
}

bool has_long_reductions(const Graph& graph, const Job& job) {
  return cpu::has_long_reductions(graph) && knows_plugin(job);
}

bool has_long_formulas(const Graph& graph, const Job& job) {
  return cpu::has_large_fusion(graph) && knows_plugin(job);
}

/// A padded window is vectorised only by XLA's newer code generator, and only with masked loads.
bool has_stencils(const Graph& graph, const Job& job) {
  return cpu::kHasMaskedLoads && cpu::has_wide_windows(graph) && knows_plugin(job) &&
         !cpu::tuning_for(graph).older_generator;
}

// How a pass is called.

/// For one that needs only the graph, and these fixed arguments.
template <auto kPass, auto... kArguments>
Region run(const Region& graph, Progress& /*progress*/) {
  if constexpr (std::is_invocable_v<decltype(kPass), const Graph&, decltype(kArguments)...>) {
    return kPass(*graph, kArguments...);
  } else {
    return kPass(graph, kArguments...);
  }
}

template <auto kPass>
Region run_in_outlined_loops(const Region& graph, Progress& progress) {
  return cpu::rewrite_outlined(*graph,
                               [&](const Region& loop) { return run<kPass>(loop, progress); });
}

Region run_inline_kernels(const Region& graph, Progress& progress) {
  return inline_kernels(*graph, progress.job.is_for_this_library && !progress.job.mesh_inputs);
}

Region run_check_nans(const Region& graph, Progress& progress) {
  return check_nans(*graph, "SYSTOLE_CHECK_NANS", progress.job.names);
}

Region run_require_fit_for_tpu(const Region& graph, Progress& progress) {
  require_fit_for_tpu(*graph, progress.job.names);
  return graph;
}

Region run_record_watches(const Region& graph, Progress& progress) {
  Recorded recorded = record_watches(graph, progress.job.log_rows);
  progress.logs = std::move(recorded.logs);
  return recorded.graph;
}

Region run_keep_failure_codes(const Region& graph, Progress& progress) {
  return keep_failure_codes(graph, progress.logs);
}

/// A subprogram goes through the rest of the list by itself.
Region run_spread_steps(const Region& graph, Progress& progress) {
  return cpu::spread_steps(graph, [&](const Region& steps) {
    Progress own{progress.job, progress.remaining};
    Dump dump;
    const Region ready = run_passes(steps, own, dump);
    const std::string module = std::string(cpu::kAvoidsFaults) + stablehlo::emit(*ready);
    dump.write_module(module);
    return cpu::Subprogram{module, cpu::tuning_for(*ready)};
  });
}

// The lists. They are never destroyed, so that arrays work while other statics are torn down.

Passes ieee_passes() {
  return {{"settle_format", run<settle_format, F64Format::ieee>, has<Op::by_format>}};
}

Passes general_passes() {
  return {
      {"inline_reversals", run<inline_reversals>, has<Op::reverse_loop>},
      {"inline_kernels", run_inline_kernels, must_lose_kernels},
      {"join_pads", run<join_pads>, has<Op::pad, Op::scatter>},
      {"merge_duplicates", run<merge_duplicates>, has_loops_or_products},
      {"fold_transposes", run<fold_transposes>, has_loops_or_products},
      {"hoist_invariants", run<hoist_invariants, kLoopBudget>, has_loops},
      {"batch_steps", run<batch_steps, kLoopBudget>, has_loops},
      {"merge_duplicates", run<merge_duplicates>, has_loops},
      {"fold_transposes", run<fold_transposes>, has_loops},
      {"expand_outer_products", run<expand_outer_products>, has_loops_or_products},
      {"guard_derivatives", run<guard_derivatives>},
  };
}

Passes effect_passes() {
  return {
      {"check_nans", run_check_nans, checks_nans},
      {"record_watches", run_record_watches},
      {"keep_failure_codes", run_keep_failure_codes, is_stored},
  };
}

Passes kernel_passes() {
  return {
      {"join_rectifiers", run<cpu::join_rectifiers>, may_replace<Op::fused>},
      {"use_sort_kernels", run<cpu::use_sort_kernels>, may_replace<Op::argsort, Op::argtop>},
      {"use_convolution_kernels", run<cpu::use_convolution_kernels>, may_replace<Op::convolution>},
      {"store_activations", run<cpu::store_activations>, has_kernels_and_knows_plugin},
      {"use_solve_kernels", run<cpu::use_solve_kernels>, may_replace<Op::triangular_solve>},
      {"use_product_kernels", run<cpu::use_product_kernels>, may_replace<Op::dot>},
      {"use_fft_kernels", run<cpu::use_fft_kernels>, may_replace<Op::fft>},
      {"avoid_half_floats", run<cpu::avoid_half_floats>, has_half_floats},
      // Here and below, since what one of these passes stores may let another apply.
      {"use_reduction_kernels", run<cpu::use_reduction_kernels>, may_reduce_by_kernels},
      {"flatten_rows", run<cpu::flatten_rows>, may_keep_barriers},
      {"use_elementary_kernels", run<cpu::use_elementary_kernels>, may_use_kernels},
      {"use_reduction_kernels", run<cpu::use_reduction_kernels>, may_reduce_by_kernels},
      {"use_movement_kernels", run<cpu::use_movement_kernels>, may_move_by_kernels},
  };
}

/// Nothing if the only instructions that named the mesh have turned out to be dead.
std::optional<ir::Partitioning> plan_of(const Graph& graph, const Job& job) {
  return plan_partitioning(graph, job.mesh_inputs.value_or(Placements()), job.names);
}

Region run_inline_uncut_kernels(const Region& graph, Progress& progress) {
  const auto plan = plan_of(*graph, progress.job);
  return plan ? cpu::inline_uncut_kernels(*graph, plan->mesh, plan->parameters) : graph;
}

Region run_place_kernels(const Region& graph, Progress& progress) {
  const auto& plan = progress.partitioning = plan_of(*graph, progress.job);
  if (!plan) return graph;
  return cpu::place_kernels(*graph, plan->mesh, plan->parameters, [&](Region block) {
    const Job alone{progress.job.reliance >= Reliance::kernels ? Reliance::kernels
                                                               : Reliance::nothing};
    Progress own{alone, {}};
    for (const Pass& pass : kernel_passes()) {
      if (pass.applies(*block, alone)) block = pass.run(block, own);
    }
    return block;
  });
}

Passes accelerator_workarounds() {
  return {
      {"keep_roundings", run<keep_roundings, Unknown::barrier>},
      {"hide_trip_counts", run<hide_trip_counts, Unknown::barrier>, has<Op::while_loop>},
      {"hide_angles", run<hide_angles, Unknown::barrier>},
      {"keep_grouping", run<keep_grouping, Unknown::barrier>},
  };
}

}  // namespace

const Passes& portable_passes() {
  static const auto* const list =
      new Passes(ir::join(Passes{{"drop_effects", run<ir::without_effects>}}, general_passes(),
                          Passes{{"avoid_tpu_gaps", run<avoid_tpu_gaps, F64Format::either>}}));
  return *list;
}

const Passes& generic_passes() {
  static const auto* const list = new Passes(
      ir::join(ieee_passes(), general_passes(), effect_passes(), accelerator_workarounds()));
  return *list;
}

const Passes& tpu_passes() {
  static const auto* const list = new Passes(
      ir::join(Passes{{"require_fit_for_tpu", run_require_fit_for_tpu}}, general_passes(),
               Passes{{"avoid_tpu_gaps", run<avoid_tpu_gaps, F64Format::paired>}}, effect_passes(),
               accelerator_workarounds()));
  return *list;
}

const Passes& gpu_passes() {
  static const auto* const list = new Passes(ir::join(
      ieee_passes(),
      Passes{
          {"vectorise_batches", run<vectorise_batches>, must_vectorise},
          {"keep_launchable", run<gpu::keep_launchable>, has<Op::batched>},
      },
      general_passes(), Passes{{"return_failures", run<gpu::return_failures>, has<Op::batched>}},
      effect_passes(),
      Passes{
          {"mark_each_loop", run<gpu::mark_each_loop, 1>, may_launch_loops},
          {"use_loop_kernels", run<gpu::use_loop_kernels>, has<Op::batched>},
      },
      accelerator_workarounds(),
      Passes{
          {"sort_by_bits", run<gpu::sort_by_bits>, has<Op::argsort>},
          {"make_means_fusible", run<gpu::make_means_fusible>, has<Op::reduce_sum>},
          {"split_vector_products", run<gpu::split_vector_products>, has<Op::dot>},
          {"join_sums", run<gpu::join_sums>, has<Op::reduce_sum>},
      }));
  return *list;
}

const Passes& cpu_passes() {
  static const auto* const list = new Passes(ir::join(
      Passes{
          {"inline_small_kernels", run<cpu::inline_small_kernels>, may_have_small_kernels},
          {"inline_uncut_kernels", run_inline_uncut_kernels, may_place_kernels},
      },
      ieee_passes(), general_passes(),
      Passes{{"isolate_checkpoints", run<cpu::isolate_checkpoints>, has<Op::checkpoint>}},
      effect_passes(),
      Passes{
          {"simplify_pools", run<cpu::simplify_pools>, may_replace<Op::fused>},
          {"keep_roundings", run<keep_roundings, Unknown::replica>},
          {"hide_trip_counts", run<hide_trip_counts, Unknown::replica>, has<Op::while_loop>},
          {"hide_angles", run<hide_angles, Unknown::replica>},
          {"keep_shapes", run<keep_shapes>, updates_in_loops},
          {"use_outer_kernels", run<cpu::use_outer_kernels>, may_update_by_kernels},
          {"order_updates", run<order_updates>, updates_in_loops},
          {"separate_updates", run<cpu::separate_updates>, has<Op::scatter>},
          {"spread_steps", run_spread_steps, may_spread},
          {"expand_polygamma", run<cpu::expand_polygamma>, has<Op::digamma, Op::polygamma>},
      },
      kernel_passes(),
      Passes{
          {"place_kernels", run_place_kernels, is_on_mesh},
          {"hoist_invariants", run<hoist_invariants, kLoopBudget>, has_kernels_in_loops},
          {"loop_branches", run<loop_branches>, updates_in_loops},
          {"split_reductions", run<cpu::split_reductions>, has_long_reductions},
          {"use_reduction_kernels", run<cpu::use_reduction_kernels>, may_replace<Op::barrier>},
          {"vector_division", run<cpu::vector_division>, may_divide_as_floats},
          {"outline_loops", run<cpu::outline_loops>, may_outline},
          {"vector_sines", run_in_outlined_loops<cpu::vector_sines>, has<Op::outline>},
          {"group_elementwise", run<cpu::group_elementwise>, has_long_formulas},
          {"share_values", run_in_outlined_loops<cpu::share_values>, has<Op::outline>},
          {"finish_updates", run<cpu::finish_updates>, updates_in_loops},
          {"fix_starts", run<cpu::fix_starts>, has_stencils},
          {"unroll_stencils", run<cpu::unroll_stencils>, has_stencils},
          {"widen_windows", run<cpu::widen_windows>, has_stencils},
          {"keep_asynchronous", run<cpu::keep_asynchronous>, may_run_long_kernels},
      }));
  return *list;
}

Region run_passes(Region graph, Progress& progress, Dump& dump) {
  dump.write_graph("input", *graph);
  while (!progress.remaining.empty()) {
    const Pass& pass = progress.remaining.front();
    progress.remaining = progress.remaining.subspan(1);
    if (pass.applies != nullptr && !pass.applies(*graph, progress.job)) continue;
    graph = pass.run(graph, progress);
    dump.write_graph(pass.name, *graph);
  }
  return graph;
}

bool checks_all_nans() {
  static const bool asked = [] {
    const std::string value = pjrt::variable("SYSTOLE_CHECK_NANS");
    if (!value.empty() && value != "0" && value != "1")
      fail("SYSTOLE_CHECK_NANS must be 0 or 1, got \"{}\"", value);
    return value == "1";
  }();
  return asked;
}

}  // namespace systole::detail::compiler
