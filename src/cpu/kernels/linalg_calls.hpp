// The kernels of linear algebra, and when they are used. Each takes f32, f64, c64 or c128, and any
// batch axes before those that are shown here.
#pragma once

#include "ir/attributes.hpp"
#include "primitives/layer.hpp"

namespace systole::detail::kernels {

/// (a [n, n], b [n, k]) -> (x [n, k]), with the settings (lower, unit diagonal, transpose)
constexpr const char* kTriangularSolve = "systole_triangular_solve";
/// As their `Layer`s.
constexpr const char* kCholesky = "systole_cholesky";
constexpr const char* kCholeskyGradient = "systole_cholesky_gradient";
constexpr const char* kLu = "systole_lu";

/// The kernel for one of the factorisations among the layers, if the matrices are large enough for
/// it to be faster than the definition. The first that needs LAPACK loads it.
std::optional<ir::Fusion> factorisation_kernel(ir::Layer layer, const ir::Type& matrices,
                                               const ir::Dims& settings);

}  // namespace systole::detail::kernels
