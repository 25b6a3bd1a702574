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
  if (module.starts_with(kAvoidsFaults)) return {Workaround::no_simplifier};
  Workarounds needed{Workaround::no_simplifier, Workaround::no_trip_counts,
                     Workaround::no_fused_multiply_add};
  if (module.find("count_leading_zeros") != module.npos)
    needed.insert(Workaround::no_constant_folding);
  return needed;
}

Workarounds further_workarounds(std::string_view module, FunctionRef<std::string()> optimised) {
  const bool is_own = module.starts_with(kAvoidsFaults);
  // XLA may find that two values are one, so even our own updates are checked.
  if (is_own && module.find("dynamic_update_slice") == module.npos &&
      module.find("scatter") == module.npos)
    return {};
  const std::string bytes = optimised();
  const std::vector<HloComputation> computations = read_hlo(bytes);
  Workarounds needed;
  if (std::ranges::any_of(computations, overwrites_what_it_reads))
    needed.insert(Workaround::no_fusion);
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

  // The fast min and max drop NaN.
  pjrt::Flags flags{{"xla_cpu_enable_fast_min_max", false}};
  if (!names.empty()) flags["xla_disable_hlo_passes"] = fmt::format("{}", fmt::join(names, ","));
  if (tuning.wide_vectors) flags["xla_cpu_prefer_vector_width"] = 512;
  if (tuning.older_generator || workarounds.contains(Workaround::no_atan2_folding))
    flags["xla_cpu_use_fusion_emitters"] = false;
#ifdef __x86_64__
  if (workarounds.contains(Workaround::no_fused_multiply_add)) flags["xla_cpu_max_isa"] = "AVX";
#endif
  return flags;
}

}  // namespace systole::detail::cpu
