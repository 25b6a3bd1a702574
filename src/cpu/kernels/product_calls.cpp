#include "cpu/kernels/families.hpp"
#include "cpu/kernels/matmul.hpp"

namespace systole::detail::kernels {
namespace {

template <typename Float>
void run_pack(FfiCall& call) {
  const bool is_transposed = call.settings(1)[0] != 0;
  const auto shape = call.argument(0).positive_shape(2);
  const Index depth = shape[is_transposed ? 1 : 0], columns = shape[is_transposed ? 0 : 1];
  pack_whole<Float>(
      {call.argument(0).data<Float>(shape), shape[1]}, is_transposed,
      {call.result(0).aligned<Float>({PackedOf<Float>::size(depth, columns)}), depth, columns},
      call);
}

template <typename Float>
void run_matmul(FfiCall& call) {
  const auto settings = call.settings(2);
  const auto left = call.argument(0).positive_shape(3), out = call.result(0).positive_shape(3);
  MatmulOf<Float> product{.batch = left[0],
                          .rows = left[settings[0] != 0 ? 2 : 1],
                          .depth = left[settings[0] != 0 ? 1 : 2],
                          .columns = out[2],
                          .left = call.argument(0).data<Float>(left),
                          .left_is_transposed = settings[0] != 0,
                          .form = static_cast<Form>(settings[1])};
  const Index batch = product.batch, depth = product.depth, columns = product.columns;
  const FfiBuffer right = call.argument(1);
  product.right = product.form == Form::packed
                      ? right.aligned<Float>({batch * PackedOf<Float>::size(depth, columns)})
                  : product.form == Form::plain ? right.data<Float>({batch, depth, columns})
                                                : right.data<Float>({batch, columns, depth});
  matmul(product, call.result(0).data<Float>({batch, product.rows, columns}), call);
}

constexpr std::array kKernels{
    FfiKernel{kPack, 1, 1, run_either<run_pack<float>, run_pack<double>>},
    FfiKernel{kMatmul, 2, 1, run_either<run_matmul<float>, run_matmul<double>>},
};

}  // namespace

std::vector<Handler> product_handlers() { return handlers_of<kKernels>(); }

}  // namespace systole::detail::kernels
