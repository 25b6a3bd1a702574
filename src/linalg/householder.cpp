#include "linalg/householder.hpp"
#include "array/places.hpp"

namespace systole::detail {
namespace {

Reflections untouched(const Array& a) {
  return {a, zeros(stack_shape(a, {1, a.shape(-1)}), a.dtype())};
}

/// Clears column `j` below row `k`.
Reflections reflect(const Reflections& state, const Array& j, const Array& k) {
  const Array& a = state.packed;
  const Array rows = row_numbers(a);
  const Array column = choose(rows >= k, window(a, -1, j, 1), 0);
  const Array head = window(column, -2, k, 1);
  const Array tail_size = max(choose(rows > k, rough_abs(column), 0), -2, true);
  const Array is_clear = (tail_size == 0) & (imag(head) == 0);
  const Array size = maximum(tail_size, rough_abs(head));
  const Array length = size * sqrt(sum(abs_squared(column / size), -2, true));
  const Array image = choose(is_clear, real(head), choose(real(head) < 0, length, -length));
  const Array tau = choose(is_clear, 0, (image - head) / image);
  const Array v = choose(rows == k, 1, column / choose(is_clear, 1, head - image));

  const Array is_own = column_numbers(a) == j;
  const Array reflected = a - v * (conj(tau) * matmul(adjoint(v), a));
  return {choose(column_numbers(a) > j, reflected,
                 choose(is_own & (rows >= k), choose(rows == k, image, v), a)),
          choose(is_own, tau, state.taus)};
}

Reflections triangularize_panel(const Array& panel, const Array& first, std::int64_t steps) {
  const auto step = [&](const Array& j, const Reflections& state) {
    return reflect(state, j, first + j);
  };
  return systole::fori_loop(0, steps, step, untouched(panel));
}

/// A panel's reflections together, as I - v t v^H (Schreiber and Van Loan).
struct Block {
  Block(const Reflections& panel, const Array& first) {
    const Array depth = row_numbers(panel.packed) - column_numbers(panel.packed) - first;
    v = choose(depth > 0, panel.packed, depth == 0);
    const Array overlaps = matrix_transpose(panel.taus) * matmul(adjoint(v), v);
    t = substitute(overlaps, choose(on_diagonal(overlaps), panel.taus, 0), {.unit_diagonal = true});
  }

  Array times(const Array& x) const { return x - matmul(v, matmul(t, matmul(adjoint(v), x))); }
  Array adjoint_times(const Array& x) const {
    return x - matmul(v, matmul(adjoint(t), matmul(adjoint(v), x)));
  }

  Array v, t;
};

Reflections with_columns(const Reflections& all, std::int64_t columns) {
  return {resized(all.packed, all.packed.shape(-2), columns), resized(all.taus, 1, columns)};
}

}  // namespace

Array Reflections::times(const Array& x) const {
  const Panels panels(shorter_side(packed));
  const Reflections all = with_columns(*this, panels.room(0));
  const auto step = [&](const Array& from_end, const Array& product) {
    const Array first = (panels.count - 1) * panels.width - from_end;
    const Reflections panel{window(all.packed, -1, first, panels.width),
                            window(all.taus, -1, first, panels.width)};
    return Block(panel, first).times(product);
  };
  return panels.fold(step, x);
}

Reflections triangularize(const Array& a) {
  const Panels panels(shorter_side(a));
  if (panels.count == 1) return triangularize_panel(a, array(0), panels.width);
  const auto step = [&](const Array& first, const Reflections& state) -> Reflections {
    const Reflections panel =
        triangularize_panel(window(state.packed, -1, first, panels.width), first, panels.width);
    const Array rest = choose(column_numbers(state.packed) >= first,
                              Block(panel, first).adjoint_times(state.packed), state.packed);
    return {with_window(rest, -1, first, panel.packed),
            with_window(state.taus, -1, first, panel.taus)};
  };
  return with_columns(panels.fold(step, with_columns(untouched(a), panels.room(a.shape(-1)))),
                      a.shape(-1));
}

std::pair<Reflections, Array> triangularize_with_pivots(const Array& a) {
  using State = std::pair<Reflections, Array>;
  const auto step = [&](const Array& k, const State& state) {
    const auto& [reflections, places] = state;
    const Array& x = reflections.packed;
    const Array columns = column_numbers(x);
    const Array sizes = max(choose(row_numbers(x) >= k, rough_abs(x), 0), -2, true);
    const Array best = argmax(choose(columns >= k, sizes, -1), -1, true);
    const Array swapped = choose(columns == k, take_clamped_along(x, best, -1),
                                 choose(columns == best, window(x, -1, k, 1), x));
    return State(reflect({swapped, reflections.taus}, k, k),
                 choose(places == k, best, choose(places == best, k, places)));
  };
  const Array in_place = broadcast_to(column_numbers(a), stack_shape(a, {1, a.shape(-1)}));
  const State last = systole::fori_loop(0, shorter_side(a), step, State(untouched(a), in_place));
  return {last.first, squeeze(last.second, -2)};
}

}  // namespace systole::detail
