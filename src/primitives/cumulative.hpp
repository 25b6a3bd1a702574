// Running totals along an axis.
#pragma once

#include "primitives/builder.hpp"

namespace systole::detail::ir {

/// Element i along `axis` combines the elements of `x` up to and including i. `combine` is add,
/// multiply, maximum or minimum.
Value cumulative(Op combine, Value x, std::int64_t axis);

/// The entries of `even` and `odd` in turn along `axis`. There may be one more of `even`.
Value interleaved(Value even, Value odd, std::int64_t axis);

/// Whether that gives the definition and not the primitive. XLA can fuse the definition with its
/// neighbours, and compile it into a loop's own code.
bool scans_in_pairs(const Type& type, std::int64_t axis);

/// `cumulative` with `maximum` or `minimum`, whose derivative at a tie does not depend on the size.
Value running_extreme(Op combine, Value x, std::int64_t axis);

}  // namespace systole::detail::ir
