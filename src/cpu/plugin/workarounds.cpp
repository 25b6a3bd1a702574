#include "cpu/plugin/workarounds.hpp"

#include <fmt/format.h>

#include <array>

#include "cpu/plugin/hlo.hpp"

namespace systole::detail::cpu {
namespace {

/// What a value in a fusion holds of the array that the fusion updates in place.
enum class Reads : std::uint8_t { nothing, same_elements, other_elements };

bool moves_elements(std::string_view opcode) {
  constexpr std::array<std::string_view, 13> kMoving{
      "broadcast", "concatenate", "copy",   "dot",     "dynamic-slice", "dynamic-update-slice",
      "gather",    "pad",         "reduce", "reshape", "reverse",       "slice",
      "transpose"};
  return std::ranges::count(kMoving, opcode) > 0;
}

/// XLA checks for this before it fuses, but does not look through a bitcast of the updated array.
bool overwrites_what_it_reads(const HloComputation& fusion) {
  const auto& all = fusion.instructions;
  const HloInstruction& update = all[fusion.root];
  if (!fusion.is_fusion || update.opcode != "dynamic-update-slice") return false;
  const std::size_t target = update.operands[0], values = update.operands[1];
  std::size_t buffer = target;
  while (all[buffer].opcode == "bitcast") buffer = all[buffer].operands[0];
  if (buffer == target || all[buffer].opcode != "parameter") return false;

  const auto starts = ir::drop(update.operands, 2);
  std::vector<Reads> reads(all.size());
  reads[buffer] = Reads::other_elements;
  for (std::size_t i = buffer + 1; i < all.size(); ++i) {
    const auto& [opcode, is_complex, elements, operands] = all[i];
    for (const std::size_t operand : operands) reads[i] = std::max(reads[i], reads[operand]);
    if (reads[i] == Reads::nothing || !moves_elements(opcode)) continue;
    const bool is_same_window = opcode == "dynamic-slice" && elements == all[values].elements &&
                                operands == ir::join(std::vector{target}, starts);
    reads[i] = is_same_window ? Reads::same_elements : Reads::other_elements;
  }
  return (reads[values] == Reads::other_elements && all[values].elements > 1) ||
         std::ranges::any_of(starts, [&](std::size_t i) { return reads[i] != Reads::nothing; });
}

/// Whether a fusion gets one array as two operands, of which one has passed a barrier.
bool reads_around_barrier(const HloComputation& computation) {
  const auto& all = computation.instructions;
  std::vector<std::size_t> buffers(all.size());
  ir::Mask has_passed(all.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::vector<std::size_t>& operands = all[i].operands;
    const bool is_barrier = all[i].opcode == "opt-barrier";
    const bool is_alias = is_barrier || all[i].opcode == "bitcast";
    buffers[i] = is_alias ? buffers[operands[0]] : i;
    has_passed[i] = is_barrier || (is_alias && has_passed[operands[0]]);
    if (all[i].opcode != "fusion") continue;
    for (const std::size_t one : operands) {
      const auto is_same = [&](std::size_t other) {
        return other != one && buffers[other] == buffers[one];
      };
      if (has_passed[one] && std::ranges::any_of(operands, is_same)) return true;
    }
  }
  return false;
}

bool may_call_atan2(const HloComputation& computation) {
  return std::ranges::any_of(computation.instructions, [](const HloInstruction& each) {
    constexpr std::array<std::string_view, 5> kByAngle{"log", "log-plus-one", "power", "sqrt",
                                                       "rsqrt"};
    return each.opcode == "atan2" ||
           (each.is_complex && std::ranges::count(kByAngle, each.opcode) > 0);
  });
}

}  // namespace

Workarounds workarounds_for(std::string_view module) {
  if (module.starts_with(kAvoidsFaults)) {
    if (module.find("\"mhlo.fusion\"") == module.npos) return {Workaround::no_simplifier};
    return {Workaround::no_simplifier, Workaround::own_fusions};
  }
  Workarounds needed{Workaround::no_simplifier, Workaround::no_trip_counts,
                     Workaround::no_fused_multiply_add};
  if (module.find("count_leading_zeros") != module.npos)
    needed.insert(Workaround::no_constant_folding);
  if (module.find("scatter") != module.npos) needed.insert(Workaround::no_scalar_transposes);
  return needed;
}

Workarounds further_workarounds(std::string_view module, FunctionRef<std::string()> optimised) {
  const bool is_own = module.starts_with(kAvoidsFaults);
  // XLA may find that two values are one, so even our own updates are checked.
  if (is_own && module.find("dynamic_update_slice") == module.npos &&
      module.find("scatter") == module.npos && module.find("optimization_barrier") == module.npos)
    return {};
  const std::string bytes = optimised();
  const std::vector<HloComputation> computations = read_hlo(bytes);
  Workarounds needed;
  if (std::ranges::any_of(computations, overwrites_what_it_reads))
    needed.insert(Workaround::no_fusion);
  if (std::ranges::any_of(computations, reads_around_barrier))
    needed.insert(Workaround::no_barriers);
  if (!is_own && std::ranges::any_of(computations, may_call_atan2))
    needed.insert(Workaround::no_atan2_folding);
  return needed;
}

pjrt::Flags flags_for(const Workarounds& workarounds, Tuning tuning) {
  std::vector<std::string_view> names;
  if (workarounds.contains(Workaround::no_simplifier)) names.emplace_back("algsimp");
  if (workarounds.contains(Workaround::no_trip_counts))
    names.emplace_back("simplify-while-loops,while-loop-trip-count-annotator");
  if (workarounds.contains(Workaround::no_fusion)) names.emplace_back("fusion");
  if (workarounds.contains(Workaround::no_constant_folding)) names.emplace_back("constant_folding");
  if (workarounds.contains(Workaround::own_fusions)) names.emplace_back("cse");
  if (tuning.skips_loop_passes)
    names.emplace_back("while-loop-invariant-code-motion,simplify-while-loops");
  if (tuning.keeps_bf16) names.emplace_back("float-normalization-bf16");
  if (tuning.keeps_barriers && !workarounds.contains(Workaround::no_barriers))
    names.emplace_back("cse_barrier_expander");

  // The fast min and max drop NaN.
  pjrt::Flags flags{{"xla_cpu_enable_fast_min_max", false}};
  if (!names.empty()) flags["xla_disable_hlo_passes"] = fmt::format("{}", fmt::join(names, ","));
  if (tuning.wide_vectors) flags["xla_cpu_prefer_vector_width"] = 512;
  if (tuning.older_generator || workarounds.contains(Workaround::no_atan2_folding) ||
      workarounds.contains(Workaround::no_scalar_transposes) ||
      workarounds.contains(Workaround::own_fusions))
    flags["xla_cpu_use_fusion_emitters"] = false;
#ifdef __x86_64__
  if (workarounds.contains(Workaround::no_fused_multiply_add)) flags["xla_cpu_max_isa"] = "AVX";
#endif
  return flags;
}

}  // namespace systole::detail::cpu
