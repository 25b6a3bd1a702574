// The kernels that stand in for a single operation on arrays, other than a product.
#include <stdexcept>

#include "cpu/kernels/elementary.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/reduce_rows.hpp"
#include "cpu/kernels/sort.hpp"
#include "cpu/kernels/transpose_all.hpp"

namespace systole::detail::kernels {
namespace {

template <typename Float>
void run_elementary(FfiCall& call) {
  const auto function = static_cast<Elementary>(call.settings(1)[0]);
  const bool has_two = function == Elementary::atan2;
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

template <typename Float>
void run_reduce_rows(FfiCall& call) {
  const auto shape = call.argument(0).positive_shape(2);
  reduce_rows<Float>({static_cast<Reducer>(call.settings(1)[0]), shape[0], shape[1],
                      call.argument(0).data<Float>(shape)},
                     call.result(0).data<Float>({shape[0]}), call);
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
  if (itemsize(dtype) == sizeof(float))
    return transpose_all(sizes, static_cast<const float*>(x), static_cast<float*>(result), call);
  if (itemsize(dtype) != sizeof(double))
    throw std::invalid_argument("needs elements of 4 or 8 bytes");
  transpose_all(sizes, static_cast<const double*>(x), static_cast<double*>(result), call);
}

constexpr std::array kKernels{
    FfiKernel{kElementary, FfiKernel::kAnyNumber, 1, run_any_elementary},
    FfiKernel{kReduceRows, 1, 1, run_either<run_reduce_rows<float>, run_reduce_rows<double>>},
    FfiKernel{kSort, 1, 1, run_sort},
    FfiKernel{kArgsort, 1, 1, run_argsort},
    FfiKernel{kArgtop, 1, 1, run_argtop},
    FfiKernel{kTranspose, 1, 1, run_transpose},
};

}  // namespace

std::vector<Handler> array_handlers() { return handlers_of<kKernels>(); }

}  // namespace systole::detail::kernels
