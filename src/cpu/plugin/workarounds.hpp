// Compile options that keep the pinned CPU plugin from wrong results. They hold for every module,
// wherever it comes from. Some cost much speed, so Systole's own graphs are instead rewritten to
// avoid those faults: see passes/avoid_xla_faults.hpp.
//
// tests/cpu/plugin/workarounds_test.cpp shows each fault without its workaround. Once a new plugin
// fails such a test, the workaround can go.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "pjrt/request.hpp"
#include "systole/detail/function_ref.hpp"

namespace systole::detail::cpu {

/// Settings of XLA's CPU compiler that suit only some programs.
struct Tuning {
  /// Use AVX-512 where the processor has it.
  bool wide_vectors = false;
  /// The newer code generator can take minutes over thousands of fused operations. Without it,
  /// scatters become loops.
  bool older_generator = false;
  /// Optimisation barriers are not dropped before fusion, so their operands are stored.
  bool keeps_barriers = false;
  /// XLA's passes over loops copy each body, many times, to look for its counter. They gain little
  /// after our own, and take a quarter of the time for a long formula. So they are left out.
  bool skips_loop_passes = false;
  /// The module only moves and converts its bf16 arrays, so they need not be widened.
  bool keeps_bf16 = false;
};

enum class Workaround : std::uint8_t {
  /// XLA's algebraic simplifier treats floats as real numbers, and integers as if they never
  /// wrapped: (1 - p) + 1e-8 becomes 1 - p, and abs(b * b) becomes b * b. It also merges dynamic
  /// slices without clamping them. Its rules cannot be chosen one by one, so none runs.
  /// openxla/xla issues 42732 and 49121, and pull request 46628.
  no_simplifier,
  /// XLA miscounts the trips of a loop whose counter has a step above 1, and then runs it that
  /// often. openxla/xla pull request 48454.
  no_trip_counts,
  /// LLVM is always told to fuse a product with the sum that reads it, so c * c - c * c is not 0.
  /// No option forbids that (`CompilerTargetOptions` in XLA), so the code is made for an x86
  /// processor that lacks the instruction.
  no_fused_multiply_add,
  /// The newer code generator folds atan2(0, 0) to NaN, also inside complex functions.
  /// openxla/xla issue 44705.
  no_atan2_folding,
  /// XLA updates a reshaped array in place while the same loop still reads it.
  /// openxla/xla issue 49176.
  no_fusion,
  /// XLA folds the leading zeros of a negative constant to a negative count. Mended by
  /// openxla/xla commit 1f2fd546c4. Only other people's modules have that operation.
  no_constant_folding,
  /// XLA turns a scatter of one scalar into a transpose of no axes. Only the simplifier would
  /// remove
  /// that, and the newer code generator crashes on it. Only other people's modules have one.
  no_scalar_transposes,
  /// If one loop reads an array both directly and through a barrier, XLA considers only the direct
  /// reads when it lets that loop overwrite the array. So the barriers are dropped after all.
  no_barriers,
  /// A fusion that is in the module from the start has no layouts inside. If XLA later finds two of
  /// its results equal and drops one, the others lose their layouts too, and it aborts. So it does
  /// not look for equal values. Its newer code generator aborts on such a fusion anyway.
  own_fusions,
};
using Workarounds = std::set<Workaround>;

/// The first line of a module whose graph has been through the CPU's passes.
constexpr std::string_view kAvoidsFaults = "// This module avoids XLA's known faults.\n";

/// Those that a module needs from the start.
Workarounds workarounds_for(std::string_view module);

/// Those that it turns out to need, judging by the HloModuleProto that XLA made of it.
Workarounds further_workarounds(std::string_view module, FunctionRef<std::string()> optimised);

pjrt::Flags flags_for(const Workarounds& workarounds, Tuning tuning = {});

}  // namespace systole::detail::cpu
