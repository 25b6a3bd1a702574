#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// XLA's CPU code calls libm for the sine or cosine of each f64. This computes those of an array
/// with polynomials, which vectorise, and to within an ulp. A branch leaves huge angles to libm, so
/// it is for graphs in which branches are cheap.
ir::Region vector_sines(const ir::Region& graph);

}  // namespace systole::detail::cpu
