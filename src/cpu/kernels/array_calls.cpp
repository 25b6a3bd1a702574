// The kernels that stand in for a single operation on arrays, other than a product.
#include <stdexcept>

#include "cpu/kernels/concatenate.hpp"
#include "cpu/kernels/elementary.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/fft.hpp"
#include "cpu/kernels/reduce_columns.hpp"
#include "cpu/kernels/reduce_rows.hpp"
#include "cpu/kernels/softmax.hpp"
#include "cpu/kernels/sort.hpp"
#include "cpu/kernels/transpose_all.hpp"
#include "cpu/kernels/update_rows.hpp"

namespace systole::detail::kernels {
namespace {

template <typename Float>
void run_elementary(FfiCall& call) {
  const auto function = static_cast<Elementary>(call.settings(1)[0]);
  const bool has_two = takes_two(function);
  if (call.argument_count() != (has_two ? 2 : 1))
    throw std::invalid_argument("needs an argument for each of the function's");
  const auto shape = call.argument(0).shape();
  elementary<Float>({function, call.argument(0).type().size(), call.argument(0).data<Float>(shape),
                     has_two ? call.argument(1).data<Float>(shape) : nullptr},
                    call.result(0).data<Float>(shape), call);
}

void run_any_elementary(FfiCall& call) {
  if (call.argument_count() == 0) throw std::invalid_argument("needs an argument");
  run_either<run_elementary<float>, run_elementary<double>>(call);
}

void run_reduce_rows(FfiCall& call) {
  for_element_of(call, [&]<typename Element>(Element* /*none*/) {
    const auto shape = call.argument(0).positive_shape(2);
    const auto argument = [&](Index i) { return elements_in<Element>(call.argument(i), shape); };
    reduce_rows<Element>({static_cast<Reducer>(call.settings(1)[0]), shape[0], shape[1],
                          argument(0), call.argument_count() > 1 ? argument(1) : nullptr},
                         call.result(0).data<SumOf<Element>>({shape[0]}), call);
  });
}

void run_reduce_columns(FfiCall& call) {
  for_element_of(call, [&]<typename Element>(Element* /*none*/) {
    const auto shape = call.argument(0).positive_shape(3);
    reduce_columns<Element>({static_cast<Reducer>(call.settings(1)[0]), shape[0], shape[1],
                             shape[2], elements_in<Element>(call.argument(0), shape)},
                            call.result(0).data<SumOf<Element>>({shape[0], shape[2]}), call);
  });
}

template <typename Float>
void run_softmax(FfiCall& call) {
  const auto shape = call.argument(0).shape();
  const Index size = call.argument(0).type().size();
  if (shape.size() < 2) throw std::invalid_argument("needs matrices");
  if (size == 0) return;
  const Index classes = shape[shape.size() - 2], width = shape.back();
  const SoftmaxSizes sizes{size / classes / width, classes, width, call.settings(1)[0] != 0};
  const auto argument = [&](Index i) { return call.argument(i).data<Float>(shape); };
  auto* result = call.result(0).data<Float>(shape);
  if (call.argument_count() == 1) return softmax<Float>(sizes, argument(0), result, call);
  softmax_gradient<Float>(sizes, argument(1), argument(2), result, call);
}

SortedRows read_rows(const FfiCall& call) {
  const FfiBuffer x = call.argument(0);
  const auto shape = x.positive_shape(2);
  return {x.type().dtype, shape[0], shape[1], x.bytes()};
}

std::int32_t* positions(const FfiCall& call, Index rows, Index count) {
  return static_cast<std::int32_t*>(call.result(0).elements({i32, {rows, count}}));
}

void run_sort(FfiCall& call) {
  const SortedRows x = read_rows(call);
  sort_rows(x, call.result(0).elements({x.dtype, {x.rows, x.columns}}), call);
}

void run_argsort(FfiCall& call) {
  const SortedRows x = read_rows(call);
  argsort_rows(x, positions(call, x.rows, x.columns), call);
}

void run_argtop(FfiCall& call) {
  const SortedRows x = read_rows(call);
  const Index k = std::min(call.result(0).positive_shape(2)[1], x.columns);
  argtop_rows(x, k, positions(call, x.rows, k), call);
}

void run_transpose(FfiCall& call) {
  const auto shape = call.argument(0).positive_shape(3);
  const DType dtype = call.argument(0).type().dtype;
  const Transposition sizes{shape[0], shape[1], shape[2]};
  const void* x = call.argument(0).bytes();
  void* result = call.result(0).elements({dtype, {sizes.batch, sizes.columns, sizes.rows}});
  const auto as = [&]<typename Bits>(Bits /*none*/) {
    transpose_all(sizes, static_cast<const Bits*>(x), static_cast<Bits*>(result), call);
  };
  if (itemsize(dtype) == sizeof(Bf16Bits)) return as(Bf16Bits());
  if (itemsize(dtype) == sizeof(float)) return as(float());
  if (itemsize(dtype) == sizeof(double)) return as(double());
  throw std::invalid_argument("needs elements of 2, 4 or 8 bytes");
}

void run_concatenate(FfiCall& call) {
  const auto bounds = call.settings(2 * call.argument_count());
  const DType dtype = call.result(0).type().dtype;
  const Index rows = call.result(0).positive_shape(2)[0], bytes = itemsize(dtype);
  std::vector<ByteColumns> parts;
  parts.reserve(call.argument_count());
  Index total = 0;
  for (Index i = 0; i < call.argument_count(); ++i) {
    const Index columns = call.argument(i).positive_shape(2)[1];
    const Range own{bounds[2 * i], bounds[2 * i + 1]};
    if (own.begin < 0 || own.size() < 0 || own.end > columns)
      throw std::invalid_argument("needs columns that its arguments have");
    const auto* data =
        static_cast<const char*>(call.argument(i).elements({dtype, {rows, columns}}));
    parts.push_back({{data + own.begin * bytes, columns * bytes}, own.size() * bytes});
    total += own.size();
  }
  auto* result = static_cast<char*>(call.result(0).elements({dtype, {rows, total}}));
  concatenate(parts, rows, {result, total * bytes}, call);
}

template <typename Float>
void run_fft(FfiCall& call) {
  const auto settings = call.settings(3);
  const ir::Fourier kind{settings[0], settings[1] != 0, settings[2] != 0};
  const auto shape = call.argument(0).positive_shape(3);
  if (!has_fft(kind.length) || (kind.real && shape[2] > 1))
    throw std::invalid_argument("needs a length with small factors, and real lines as rows");
  constexpr DType kReal = std::is_same_v<Float, float> ? f32 : f64;
  const ir::Type signal{kind.real ? kReal : ir::complex_of(kReal),
                        {shape[0], kind.length, shape[2]}};
  const ir::Type spectrum{ir::complex_of(kReal),
                          {shape[0], kind.real ? kind.length / 2 + 1 : kind.length, shape[2]}};
  fft<Float>(
      {kind, shape[0], shape[2],
       static_cast<const Float*>(call.argument(0).elements(kind.inverse ? spectrum : signal)),
       static_cast<Float*>(call.result(0).elements(kind.inverse ? signal : spectrum))},
      call);
}

void run_any_fft(FfiCall& call) {
  (ir::real_of(call.argument(0).type().dtype) == f64 ? run_fft<double> : run_fft<float>)(call);
}

template <typename Element>
void run_update_of(FfiCall& call) {
  const auto x = call.argument(0).shape(), ids = call.argument(1).shape();
  const auto values = call.argument(2).shape();
  const Index size = call.argument(0).type().size(), entries = call.argument(1).type().size();
  if (ids.empty() || entries == 0 || values.size() < ids.size() ||
      !std::ranges::equal(ids, values.first(ids.size())))
    throw std::invalid_argument("needs a list of ids, and values for each");
  const Index batch = entries / ids.back(), width = call.argument(2).type().size() / entries;
  if (width == 0 || size % (batch * width) != 0) throw std::invalid_argument("needs whole rows");
  const UpdateCall<Element> update{static_cast<ir::Change>(call.settings(1)[0]),
                                   batch,
                                   size / batch / width,
                                   ids.back(),
                                   width,
                                   elements_in<Element>(call.argument(0), x),
                                   static_cast<const std::int32_t*>(call.argument(1).elements(
                                       {i32, Shape(ids.begin(), ids.end())})),
                                   elements_in<Element>(call.argument(2), values)};
  auto* result = elements_in<Element>(call.result(0), x);
  if (call.result_count() == 1) return update_rows(update, result, call);
  update_rows_gradient<Element>(update, elements_in<Element>(call.argument(4), x), result,
                                elements_in<Element>(call.result(2), values), call);
}

void run_update(FfiCall& call) {
  // `vmap` may give it an empty batch.
  if (call.result(0).type().size() == 0) return;
  for_element_of(call, [&]<typename Element>(Element* /*none*/) { run_update_of<Element>(call); });
}

constexpr std::array kKernels{
    FfiKernel{kElementary, FfiKernel::kAnyNumber, 1, run_any_elementary},
    FfiKernel{kReduceRows, 1, 1, run_reduce_rows},
    FfiKernel{kRowProducts, 2, 1, run_reduce_rows},
    FfiKernel{kReduceColumns, 1, 1, run_reduce_columns},
    FfiKernel{kSoftmax, 1, 1, run_either<run_softmax<float>, run_softmax<double>>},
    FfiKernel{kSoftmaxGradient, 3, 1, run_either<run_softmax<float>, run_softmax<double>>},
    FfiKernel{kSort, 1, 1, run_sort},
    FfiKernel{kArgsort, 1, 1, run_argsort},
    FfiKernel{kArgtop, 1, 1, run_argtop},
    FfiKernel{kTranspose, 1, 1, run_transpose},
    FfiKernel{kConcatenate, FfiKernel::kAnyNumber, 1, run_concatenate},
    FfiKernel{kFft, 1, 1, run_any_fft},
    FfiKernel{kUpdate, 3, 1, run_update},
    FfiKernel{kUpdateGradient, 5, 3, run_update},
};

}  // namespace

std::vector<Handler> array_handlers() { return handlers_of<kKernels>(); }

}  // namespace systole::detail::kernels
