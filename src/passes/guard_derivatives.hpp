// A derivative has two kinds of zero. An exact zero would be zero for nearby inputs too: that of a
// branch that was not taken, of an element that indexing dropped, or of a product with a constant
// 0. Times infinity or NaN it is still zero. Any other zero is a slope that happens to vanish, as
// in cos(sqrt(x)) at 0, and its product with infinity could be anything, so that stays NaN.
//
// Reading order: this file; live_elements.hpp, which follows exact zeros through one operation;
// plan_masks.hpp, which finds where that is worth doing.
#pragma once

#include "ir/graph.hpp"

namespace systole::detail::passes {

/// Makes the products and quotients of a derivative zero wherever a factor is an exact zero.
///
/// Matrix products, convolutions and kernels are guarded only in a graph that has a user's `where`
/// or a mapped `cond`. They run as before, and only if a result holds a NaN does a careful form
/// run.
ir::Region guard_derivatives(const ir::Region& graph);

}  // namespace systole::detail::passes
