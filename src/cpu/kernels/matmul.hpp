// Matrix products of any size, which stand in for the graph's own.
#pragma once

#include "cpu/kernels/pack.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

// Each of these takes f32 or f64.

/// (left, right) -> (result [batch, rows, columns]), with the settings (whether left is transposed,
/// the right's `Form`)
constexpr const char* kMatmul = "systole_matmul";
/// (matrix) -> (its `Packed` floats), with the setting (whether it is transposed)
constexpr const char* kPack = "systole_pack";

/// With no more rows than this, a product reads its right operand as it lies.
constexpr Index kThinRows = 8;

/// [depth, columns], [columns, depth], or `Packed`.
enum class Form : std::uint8_t { plain, transposed, packed };

template <typename Float>
struct MatmulOf {
  Index batch, rows, depth, columns;
  const Float* left;  // [batch, rows, depth], or [batch, depth, rows]
  bool left_is_transposed = false;
  const Float* right = nullptr;
  Form form = Form::plain;
};
using Matmul = MatmulOf<float>;

template <typename Float = float>
void matmul(const MatmulOf<Float>& call, std::type_identity_t<Float>* result, Threads& threads);

template <typename Float = float>
void pack_whole(InputOf<Float> matrix, bool is_transposed, const PackedOf<Float>& packed,
                Threads& threads);

}  // namespace systole::detail::kernels
