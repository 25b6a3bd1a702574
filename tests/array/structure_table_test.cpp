// The functions that make, move and index elements.
#include "support/function_table.hpp"

namespace systole::testing {
namespace {

using X = const Array&;

/// Squared, so that a linear function has second derivatives to get wrong.
Arrays curved(V results) {
  return tree::map([](X x) { return x * x; }, results);
}

/// Without the NaN of an index out of range.
Array finite(const Array& x) { return where(isnan(x), 0, x); }

/// In range, repeated, negative and out of range.
Array unruly(X indices) { return 3 * indices - 4; }

Arrays every_update(const At& at, X values) {
  return curved({at.set(values), at.add(values), at.subtract(values), at.multiply(values),
                 at.divide(values), at.min(values), at.max(values)});
}

constexpr const char* kNoAxisInAScalar = "is out of range for f64[]";
constexpr const char* kTooMany = "too many for f64[]";

// clang-format off
SYSTOLE_FUNCTION_TABLE(Creation, {
  {"filled", [](V v) { return curved({full_like(v[0], v[1]), zeros_like(v[0]), ones_like(v[0]), empty_like(v[0])}); },
   {{{2, 3}}, {{3}}}},
  {"linspace", [](V v) { return curved({linspace(v[0], v[1], 4), linspace(v[0], 2, 3, f64, false)}); }, {{{2}}, {{}}}},
  {"diag", [](V v) { return curved({diag(v[0], -1), diag(v[1], 1)}); }, {{{3}}, {{3, 4}}},
   nullptr, "diag: needs a vector or a matrix, got f64[]"},
  {"triangles", [](V v) { return curved({tril(v[0]), triu(v[0], 1)}); }, {{{2, 3, 4}}},
   nullptr, "tril: needs at least two axes"},
  {"meshgrid", [](V v) { return curved(meshgrid(v)); }, {{{2}}, {{3}}}, nullptr, "meshgrid: needs vectors"},
});

SYSTOLE_FUNCTION_TABLE(Manipulation, {
  {"any_rank", [](V v) {
     return curved({ravel(v[0]), reshape(v[0], {1, v[0].size()}), transpose(v[0]), squeeze(v[0]), expand_dims(v[0], -1),
                    flip(v[0]), tile(v[0], {2, 1, 1, 2}), roll(v[0], -4), repeat(v[0], 2)});
   }, {{{2, 1, 3}}}},
  {"axes", [](V v) {
     return curved({permute_dims(v[0], {2, 0, 1}), swapaxes(v[0], 0, 1), moveaxis(v[0], 0, -1), matrix_transpose(v[0])});
   }, {{{2, 3, 4}}}, nullptr, kNoAxisInAScalar},
  {"broadcast", [](V v) { return curved({broadcast_arrays(v)[0], broadcast_to(v[1], (v[0] * v[1]).shape())}); },
   {{{2, 1, 3}}, {{4, 1}}}},
  {"join", [](V v) { return curved({concat({v[0], v[1], v[0]}, 1), stack({v[0], v[1]}, -1)}); },
   {{{2, 3}}, {{2, 3}}}, nullptr, kNoAxisInAScalar},
  {"part", [](V v) { return std::tuple(curved(split(v[0], 2, 1)), split_at(v[0], {1, 3}, 1), unstack(v[0])); },
   {{{2, 4}}}, nullptr, kNoAxisInAScalar},
  {"roll", [](V v) { return square(roll(v[0], unruly(v[1]), 1)); }, {{{2, 5}}, {{}, i32}}, nullptr, kNoAxisInAScalar},
  {"repeat", [](V v) { return square(repeat(v[0], array({2, 0, 1}), 1)); }, {{{2, 3}}},
   "repeat: needs one count, or one for each entry", kNoAxisInAScalar},
  {"pad", [](V v) { return curved({pad(v[0], 1), pad(v[0], {{2, 0}}, v[1])}); }, {{{2, 3}}, {{}}}},
  {"pad_modes", [](V v) {
     return curved({pad(v[0], 4, PadMode::edge), pad(v[0], 4, PadMode::reflect), pad(v[0], 4, PadMode::symmetric),
                    pad(v[0], 4, PadMode::wrap)});
   }, {{{3}}}, "has nothing to repeat"},
});

SYSTOLE_FUNCTION_TABLE(Indexing, {
  {"slices", [](V v) {
     return curved({v[0][{slice({}, {}, -2), newaxis, slice(1, 3)}], v[0][{ellipsis, slice(-1, 0, -1)}], slice_in_dim(v[0], 1, 9, 1)});
   }, {{{5, 4}}}, nullptr, kTooMany},
  {"arrays", [](V v) {
     return curved({finite(v[0][unruly(v[1])]), finite(v[0][{v[1], slice({}, {}, 2), v[2]}]),
                    finite(v[0][{slice(1, 3), v[2], -1}]), finite(take(v[0], v[1], 2))});
   }, {{{3, 4, 4}}, {{2, 3}, i32}, {{}, u8}}, "index -1 is out of range", kTooMany},
  {"mask", [](V v) { return square(v[0][{slice(), array({true, false, true})}]); }, {{{2, 3}}},
   "a mask must have the shape", kTooMany},
  {"take_along_axis", [](V v) { return square(finite(take_along_axis(v[0], unruly(v[1]), 0))); }, {{{4, 3}}, {{2, 3}, i32}},
   nullptr, kNoAxisInAScalar},
  {"blocks", [](V v) {
     return curved({dynamic_slice(v[0], {v[2], 1}, v[1].shape()), dynamic_update_slice(v[0], v[1], {-2, v[2]})});
   }, {{{4, 5}}, {{2, 3}}, {{}, i32}}, nullptr, "needs a start and a size for each axis"},
  {"update_one", [](V v) { return every_update(v[0].at({unruly(v[2]), slice(1, {})}), v[1]); }, {{{3, 3}}, {{2}}, {{}, i32}},
   nullptr, kTooMany},
  {"update_many", [](V v) { return every_update(v[0].at(unruly(v[2])), v[1]); }, {{{3}}, {{4}}, {{4}, i32}},
   nullptr, kTooMany},
  {"update_steps", [](V v) { return square(v[0].at({slice({}, {}, -2), v[2]}).set(v[1])); }, {{{5, 3}}, {{3, 2}}, {{2}, i32}},
   nullptr, kTooMany},
  {"update_mask", [](V v) { return square(v[0].at(v[0] > 0.5).multiply(v[1])); }, {{{2, 3}}, {{}}}},
  {"segments", [](V v) { return Arrays{square(segment_sum(v[0], v[1] - 1, 2)), bincount(v[1], 3)}; }, {{{5, 2}}, {{5}, i32}},
   nullptr, "needs one id for each row"},
});
// clang-format on

}  // namespace
}  // namespace systole::testing
