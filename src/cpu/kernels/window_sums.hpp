// The inner loops of convolutions. They find their operands through lists of offsets, so one loop
// serves every geometry, and the weight's gradient too: there taps are rows, and pixels are terms.
#pragma once

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/patches.hpp"

namespace systole::detail::kernels {

/// For each row r, `result[result_rows[r] + column]` gets the sum over the terms of
/// `left[left_rows[r] + term's left] * right[term's right * right_pitch + column]`.
template <typename Factor, typename Result>
struct WindowSums {
  Index rows, columns;
  std::span<const TermRun> terms;
  const Factor* left;
  const Index* left_rows;
  Index left_step;
  const Factor* right;
  Index right_pitch, right_step;
  Result* result;
  const Index* result_rows;
  /// Whether the sums are added to the result.
  bool adds;
};

/// Rows to be copied into a panel: those that `terms` has on its right.
template <typename Element>
struct PanelSource {
  const Element* data;
  std::span<const TermRun> terms;
  Index pitch, step, columns;
  /// For bf16, how far each element's partner is from it.
  Index partner;
};

/// The inner loops for one instruction set.
template <typename Element>
struct WindowKernels {
  using Sum = SumOf<Element>;
  /// What a lane multiplies at once. Two bf16 terms of one sum lie in the bits of a float.
  using Word = Sum;
  static constexpr Index kInWord = std::is_same_v<Element, Bf16Bits> ? 2 : 1;

  Index lanes, panel_vectors;
  /// The columns are whole vectors, and at most a panel.
  void (*dense)(const WindowSums<Word, Sum>&);
  /// These add the column to the place in `left` too, and take any number of columns.
  void (*depthwise)(const WindowSums<Element, Element>&);
  void (*depthwise_unrounded)(const WindowSums<Element, Sum>&);
  /// The panel's rows are filled up to whole vectors with zeros.
  void (*pack)(const PanelSource<Element>&, Word* panel);
  /// Row r of `sums` goes to `result + result_rows[r]`.
  void (*store)(InputOf<Sum> sums, Index rows, Index columns, Element* result,
                const Index* result_rows);
  /// The sums of the columns of `parts`.
  void (*add_up)(InputOf<Sum> parts, Index rows, Index columns, Element* result);
};

/// Those for the best instruction set that this machine has.
template <typename Element>
const WindowKernels<Element>& window_kernels();

}  // namespace systole::detail::kernels
