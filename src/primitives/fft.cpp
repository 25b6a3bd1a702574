#include "primitives/ops.hpp"
#include "primitives/primitive.hpp"

namespace systole::detail::ir {
namespace {

Types fft_shape(const ShapeCall& call) {
  call.require_arity(1);
  const auto& [length, inverse, real] = call.operation.get<Fourier>();
  const Type& x = call.operands[0];
  call.require(x.rank() > 0 && length > 0);
  Type spectrum{complex_of(x.dtype), x.shape};
  Type signal{real ? real_of(spectrum.dtype) : spectrum.dtype, x.shape};
  spectrum.shape.back() = real ? length / 2 + 1 : length;
  signal.shape.back() = length;
  call.require(x == (inverse ? spectrum : signal));
  return {inverse ? signal : spectrum};
}

/// For each frequency of a real signal, whether it has a mirror image. The constant has none, nor
/// has the highest of an even length.
Value mirrored_frequencies(Builder& builder, std::int64_t length) {
  const Value frequency = iota(builder, {i64, {length / 2 + 1}}, 0);
  return ~is_zero(frequency) & ~is_zero(static_cast<double>(length) - 2 * frequency);
}

// The complex transforms are symmetric matrices. The inverse real one counts a mirrored frequency
// twice.
Values fft_transpose(const TransposeCall& call) {
  const auto& [length, inverse, real] = call.operation.get<Fourier>();
  const Value cotangent = call.cotangents[0];
  if (!real) return append(call.operation, {cotangent});

  const auto n = static_cast<double>(length);
  const Value twice = mirrored_frequencies(call.builder, length);
  const Type& spectrum = inverse ? call.operand_types[0] : cotangent.type();
  const Value counts = convert(twice, real_of(spectrum.dtype)) + 1;
  const Value weights =
      broadcast_to(convert(inverse ? 1 / n * counts : n / counts, spectrum.dtype), spectrum.shape);
  return {inverse ? conjugate(fft(cotangent, {length, false, true})) * weights
                  : fft(conjugate(cotangent) * weights, {length, true, true})};
}

/// A real signal has no imaginary part at a frequency that is not mirrored, and platforms differ in
/// what they make of one.
Value as_real_signals(Value spectrum, std::int64_t length) {
  const Value is_mirrored = mirrored_frequencies(*spectrum.builder, length);
  return select(broadcast_to(is_mirrored, spectrum.shape()), spectrum,
                convert(unary(Op::real, spectrum), spectrum.dtype()));
}

Symbols lower_fft(const LowerCall& call) {
  if (call.results[0].size() == 0) return call.zeros();
  const Fourier& kind = call.operation.get<Fourier>();
  const auto cleaned = [&](Builder&, const Values& v) {
    return Values{as_real_signals(v[0], kind.length)};
  };
  return call.emitter.emit(
      "stablehlo.fft", kind.inverse && kind.real ? call.expand(cleaned) : call.operands,
      call.results,
      fmt::format("fft_type = #stablehlo<fft_type {}{}FFT>, fft_length = {}",
                  kind.inverse ? "I" : "", kind.real ? "R" : "", dense_array({kind.length})),
      {});
}

}  // namespace

Primitive fft_primitive() {
  return {
      .kind = OpKind::routine,
      .cost = kHeavy,
      .shape = fft_shape,
      .jvp = linear,
      .transpose = fft_transpose,
      .batch = batch_elementwise,
      .lower = lower_fft,
  };
}

}  // namespace systole::detail::ir
