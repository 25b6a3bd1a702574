#include "cpu/kernels/winograd.hpp"

#include "cpu/kernels/product.hpp"
#include "cpu/kernels/targets.hpp"
#include "cpu/kernels/thin_product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/winograd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/rows-inl.hpp"

// Each transform works down the columns of a small square, and then along its rows. The square's 16
// places are the rows of a matrix, whose columns are channels.

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

template <typename Tag, typename Vector>
HWY_INLINE void spread_taps(Tag tag, Vector a, Vector b, Vector c, Vector (&out)[4]) {
  const auto half = hn::Set(tag, 0.5F), ends = hn::Add(a, c);
  out[0] = a;
  out[1] = hn::Mul(half, hn::Add(ends, b));
  out[2] = hn::Mul(half, hn::Sub(ends, b));
  out[3] = c;
}

void transform_taps(Input taps, Index channels, Output places) {
  for_each_vector(channels, [&](auto tag, Index c) HWY_ATTR {
    const auto tap = [&](Index i) HWY_ATTR { return hn::LoadU(tag, taps.row(i) + c); };
    decltype(tap(0)) columns[3][4], row[4];
#pragma GCC unroll 3
    for (Index j = 0; j < 3; ++j) spread_taps(tag, tap(j), tap(3 + j), tap(6 + j), columns[j]);
#pragma GCC unroll 4
    for (Index i = 0; i < 4; ++i) {
      spread_taps(tag, columns[0][i], columns[1][i], columns[2][i], row);
#pragma GCC unroll 4
      for (Index j = 0; j < 4; ++j) hn::StoreU(row[j], tag, places.row(4 * i + j) + c);
    }
  });
}

template <typename Vector>
HWY_INLINE void mix_pixels(Vector a, Vector b, Vector c, Vector d, Vector (&out)[4]) {
  out[0] = hn::Sub(a, c);
  out[1] = hn::Add(b, c);
  out[2] = hn::Sub(c, b);
  out[3] = hn::Sub(b, d);
}

void transform_pixels(const float* const* pixels, Index channels, Output places) {
  for_each_vector(channels, [&](auto tag, Index c) HWY_ATTR {
    const auto pixel = [&](Index i) HWY_ATTR { return hn::LoadU(tag, pixels[i] + c); };
    decltype(pixel(0)) columns[4][4], row[4];
#pragma GCC unroll 4
    for (Index j = 0; j < 4; ++j)
      mix_pixels(pixel(j), pixel(4 + j), pixel(8 + j), pixel(12 + j), columns[j]);
#pragma GCC unroll 4
    for (Index i = 0; i < 4; ++i) {
      mix_pixels(columns[0][i], columns[1][i], columns[2][i], columns[3][i], row);
#pragma GCC unroll 4
      for (Index j = 0; j < 4; ++j) hn::StoreU(row[j], tag, places.row(4 * i + j) + c);
    }
  });
}

template <typename Vector>
HWY_INLINE void fold_products(Vector a, Vector b, Vector c, Vector d, Vector (&out)[2]) {
  out[0] = hn::Add(a, hn::Add(b, c));
  out[1] = hn::Sub(hn::Sub(b, c), d);
}

/// Returns whether all four results are finite.
bool transform_products(Input places, Index channels, float* const* pixels) {
  const float total = sum_over(channels, [&](auto tag, Index c) HWY_ATTR {
    const auto place = [&](Index i) HWY_ATTR { return hn::LoadU(tag, places.row(i) + c); };
    decltype(place(0)) columns[4][2], row[2];
    auto flaws = hn::Zero(tag);
#pragma GCC unroll 4
    for (Index j = 0; j < 4; ++j)
      fold_products(place(j), place(4 + j), place(8 + j), place(12 + j), columns[j]);
#pragma GCC unroll 2
    for (Index i = 0; i < 2; ++i) {
      fold_products(columns[0][i], columns[1][i], columns[2][i], columns[3][i], row);
      hn::StoreU(row[0], tag, pixels[2 * i] + c);
      hn::StoreU(row[1], tag, pixels[2 * i + 1] + c);
      flaws = hn::MulAdd(hn::Add(row[0], row[1]), hn::Zero(tag), flaws);
    }
    return flaws;
  });
  return total == 0;
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {
namespace {

HWY_EXPORT(transform_taps);
HWY_EXPORT(transform_pixels);
HWY_EXPORT(transform_products);

constexpr Index kPlaces = 16;

/// The floats from one place's matrix to the next: not a multiple of a page, which would put all 16
/// into one set of the cache.
Index staggered(Index size) { return round_up(size, 2 * kLine) + kLine; }

Packed weight_of(const Winograd& call, Index place) {
  const Index inputs = call.in.channels, outputs = call.out.channels;
  return {align_to_line(call.scratch) + place * staggered(Packed::size(inputs, outputs)), inputs,
          outputs};
}

/// Straight into the panels.
void transform_weight(const Winograd& call, Range inputs) {
  const Packed first = weight_of(call, 0);
  const Index width = tile_kernels().panel_width, stride = weight_of(call, 1).data - first.data;
  for (Index input = inputs.begin; input < inputs.end; ++input) {
    const Range block = first.block(input / Packed::kBlockDepth);
    for (Index column = 0; column < first.columns; column += width) {
      const Output places = {first.panel(block, column) + (input - block.begin) * width, stride};
      const Index used = std::min(width, first.columns - column);
      HWY_DYNAMIC_DISPATCH(transform_taps)(
          {call.weight + input * first.columns + column, first.depth * first.columns}, used,
          places);
      for (Index place = 0; used < width && place < kPlaces; ++place)
        std::fill(places.row(place) + used, places.row(place) + width, 0.0F);
    }
  }
}

/// Four neighbouring results.
class Square {
 public:
  Square(const Winograd& call, Index index) : call_(call) {
    const Index across = divide_up(call.out.width, 2), down = divide_up(call.out.height, 2);
    column_ = index % across * 2;
    row_ = index / across % down * 2;
    image_ = index / across / down;
  }

  /// A pixel by its place in the square, or `outside` if the image has none there.
  const float* input(Index row, Index column, const float* outside) const {
    return pixel(call_.images, call_.in, row_ + row - call_.top, column_ + column - call_.left,
                 outside);
  }
  float* output(float* result, Index place, float* outside) const {
    return pixel(result, call_.out, row_ + place / 2, column_ + place % 2, outside);
  }

  /// The transforms subtract an infinity from itself, where the plain sum keeps it.
  void compute_plainly(float* const* results, const float* zeros) const {
    const Index inputs = call_.in.channels, outputs = call_.out.channels;
    for (Index place = 0; place < 4; ++place) {
      const Output sums = {results[place], 0};
      for (Index tap = 0; tap < 9; ++tap) {
        thin_product({1,
                      inputs,
                      outputs,
                      {input(place / 2 + tap / 3, place % 2 + tap % 3, zeros), 0},
                      {call_.weight + tap * inputs * outputs, outputs},
                      tap == 0 ? Output() : sums,
                      sums});
      }
    }
  }

 private:
  template <typename Float>
  Float* pixel(Float* images, Winograd::Image size, Index row, Index column, Float* outside) const {
    if (row < 0 || row >= size.height || column < 0 || column >= size.width) return outside;
    return images + ((image_ * size.height + row) * size.width + column) * size.channels;
  }

  const Winograd& call_;
  Index image_, row_, column_;
};

void convolve_squares(const Winograd& call, Range squares, float* result) {
  const Index inputs = call.in.channels, outputs = call.out.channels, count = squares.size();
  const Index in_stride = staggered(inputs), out_stride = staggered(outputs);
  const Index in_size = staggered(count * in_stride), out_size = staggered(count * out_stride);
  const Output mixed = {thread_scratch(kPlaces * (in_size + out_size) + inputs + outputs), in_size};
  const Output products = {mixed.row(kPlaces), out_size};
  float* zeros = products.row(kPlaces);
  float* discarded = std::fill_n(zeros, inputs, 0.0F);

  for (Index i = 0; i < count; ++i) {
    const Square square(call, squares.begin + i);
    const float* pixels[kPlaces];
    for (Index place = 0; place < kPlaces; ++place)
      pixels[place] = square.input(place / 4, place % 4, zeros);
    HWY_DYNAMIC_DISPATCH(transform_pixels)(pixels, inputs, mixed.from(0, i * in_stride));
  }
  for (Index place = 0; place < kPlaces; ++place) {
    multiply({.rows = count,
              .left = {mixed.row(place), in_stride},
              .right = weight_of(call, place),
              .initial = {},
              .result = {products.row(place), out_stride}});
  }
  for (Index i = 0; i < count; ++i) {
    const Square square(call, squares.begin + i);
    float* pixels[4];
    for (Index place = 0; place < 4; ++place)
      pixels[place] = square.output(result, place, discarded);
    if (!HWY_DYNAMIC_DISPATCH(transform_products)(products.from(0, i * out_stride), outputs,
                                                  pixels))
      square.compute_plainly(pixels, zeros);
  }
}

}  // namespace

Index winograd_scratch(Index inputs, Index outputs) {
  return kLine + kPlaces * staggered(Packed::size(inputs, outputs));
}

void winograd(const Winograd& call, float* result, Threads& threads) {
  const Index inputs = call.in.channels, weights = kPlaces * inputs * call.out.channels;
  const Index packers = task_count(threads, kCostOfReading * weights, inputs);
  parallel_for(threads, packers,
               [&](Index task) { transform_weight(call, share(inputs, task, packers)); });

  // While the weights fit into the second cache, a few squares at a time do too. Larger weights
  // come from further away, and must then meet more squares on each visit.
  constexpr Index kNearWeights = 1 << 17;
  const Index at_once = (weights <= kNearWeights ? 4 : 16) * kTileRows;
  const Index squares = call.batch * divide_up(call.out.height, 2) * divide_up(call.out.width, 2);
  const Index tasks =
      fine_task_count(threads, squares * weights, divide_up(squares, 4 * kTileRows));
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(squares, task, tasks, kTileRows);
    const Index parts = divide_up(own.size(), at_once);
    for (Index part = 0; part < parts; ++part) {
      const Range some = share(own.size(), part, parts, kTileRows);
      convolve_squares(call, {own.begin + some.begin, own.begin + some.end}, result);
    }
  });
}

}  // namespace systole::detail::kernels
#endif
