#include <stdexcept>

#include "cpu/kernels/adapted_linear.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/matmul.hpp"
#include "cpu/kernels/small_matmul.hpp"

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

Coding coding_of(const FfiBuffer& buffer, Index least_size) {
  const ir::Type type = buffer.type();
  if (type.size() < least_size) throw std::invalid_argument("needs larger arguments");
  if (type.dtype == f32) return Coding::f32;
  if (type.dtype == bf16) return Coding::bf16;
  if (type.dtype == f16) return Coding::f16;
  if (type.dtype == i8) return Coding::i8;
  throw std::invalid_argument("needs arguments of f32, bf16, f16 or i8");
}

void run_coded_matmul(FfiCall& call) {
  const auto settings = call.settings(12);
  const Index batch = settings[0], rows = settings[1], depth = settings[2], columns = settings[3];
  const auto left = settings.subspan(4, 4), right = settings.subspan(8, 4);
  Index next_scales = 2;
  if (std::ranges::min(settings.first(4)) <= 0 ||
      call.argument_count() != next_scales + (left[2] > 0 ? 1 : 0) + (right[2] > 0 ? 1 : 0))
    throw std::invalid_argument("needs positive sizes, and two operands with their scales");
  const auto read = [&](Index argument, std::span<const Index> own, Index height, Index width) {
    if (own[0] != 0) std::swap(height, width);
    const FfiBuffer values = call.argument(argument);
    Coded matrix{values.bytes(), coding_of(values, batch * height * width), width};
    if (own[1] != 0 && matrix.coding == Coding::f32) matrix.coding = Coding::rounded;
    if (own[2] <= 0) return matrix;
    const FfiBuffer scales = call.argument(next_scales++);
    const Index count = own[3] != 0 ? divide_up(batch * height, own[2]) * width
                                    : divide_up(batch * height * width, own[2]);
    matrix.scales = {scales.bytes(), coding_of(scales, count), own[2], own[3] != 0};
    if (matrix.coding != Coding::i8 || matrix.scales.coding == Coding::i8)
      throw std::invalid_argument("needs float scales, and i8 to scale");
    return matrix;
  };
  const FfiBuffer result = call.result(0);
  if (result.type().size() != batch * rows * columns)
    throw std::invalid_argument("needs a result of the product's size");
  const CodedMatmul product{batch,
                            rows,
                            depth,
                            columns,
                            read(0, left, rows, depth),
                            left[0] != 0,
                            read(1, right, depth, columns),
                            right[0] != 0};
  if (result.type().dtype == bf16)
    return panel_matmul(product, {}, {result.bytes(), Coding::bf16}, call);
  coded_matmul(product, result.data(result.shape()), call);
}

/// `operands` is 5 if the weight has scales.
AdaptedLinear read_adapted_linear(const FfiCall& call, Index operands) {
  if (operands != 4 && operands != 5) throw std::invalid_argument("needs four or five operands");
  const FfiBuffer x = call.argument(0), weight = call.argument(3);
  const auto shape = weight.positive_shape(2);
  const Index inputs = shape[0], outputs = shape[1], rank = call.argument(1).positive_shape(2)[1];
  AdaptedLinear layer{x.type().size() / inputs,
                      inputs,
                      outputs,
                      rank,
                      float_in(call.settings(1)[0]),
                      {x.bytes(), coding_of(x, inputs), inputs},
                      call.argument(1).data({inputs, rank}),
                      call.argument(2).data({rank, outputs}),
                      {weight.bytes(), coding_of(weight, 0), outputs}};
  if ((layer.x.coding != Coding::f32 && layer.x.coding != Coding::bf16) ||
      (layer.weight.coding == Coding::i8) != (operands == 5))
    throw std::invalid_argument("needs an input of f32 or bf16, and scales just for i8");
  if (operands == 5) {
    const FfiBuffer scales = call.argument(4);
    const Index groups = scales.positive_shape(2)[0];
    layer.weight.scales = {scales.bytes(), coding_of(scales, groups * outputs),
                           divide_up(inputs, groups)};
  }
  return layer;
}

/// Of an array like the layer's result.
void* outputs_in(const FfiBuffer& buffer, const FfiCall& call, Index outputs) {
  ir::Type type = call.argument(0).type();
  type.shape.back() = outputs;
  return buffer.elements(type);
}

void run_adapted_linear(FfiCall& call) {
  const AdaptedLinear layer = read_adapted_linear(call, call.argument_count());
  if (call.result_count() == 0) throw std::invalid_argument("needs a result");
  const bool saves = call.result_count() > 1;
  std::vector<float> unsaved(saves ? 0 : layer.rank * layer.rows);
  adapted_linear(layer, outputs_in(call.result(0), call, layer.outputs),
                 saves ? call.result(1).data({layer.rank, layer.rows}) : unsaved.data(), call);
}

void run_adapted_linear_gradient(FfiCall& call) {
  const Index operands = call.result_count();
  if (call.argument_count() != operands + 3)
    throw std::invalid_argument("needs a result for each operand");
  const AdaptedLinear layer = read_adapted_linear(call, operands);
  const FfiBuffer d_x = call.result(0);
  adapted_linear_gradient(layer, call.argument(operands + 1).data({layer.rank, layer.rows}),
                          outputs_in(call.argument(operands + 2), call, layer.outputs),
                          d_x.type().size() == 0 ? nullptr : d_x.elements(call.argument(0).type()),
                          call.result(1).data({layer.inputs, layer.rank}),
                          call.result(2).data({layer.rank, layer.outputs}), call);
}

void run_small_matmul(FfiCall& call) {
  const auto settings = call.settings(2);
  const bool left_turns = settings[0] != 0, right_turns = settings[1] != 0;
  const auto out = call.result(0).positive_shape(3);
  const Index depth = call.argument(0).positive_shape(3)[left_turns ? 1 : 2];
  const DType dtype = call.result(0).type().dtype;
  if (!has_small_matmul(dtype) || (left_turns && right_turns))
    throw std::invalid_argument("needs real numbers of 32 or 64 bits, and one plain operand");
  const auto matrices = [&](Index argument, bool turns, Index height, Index width) {
    return call.argument(argument).elements(
        {dtype, {out[0], turns ? width : height, turns ? height : width}});
  };
  small_matmul({dtype, out[0], out[1], depth, out[2], matrices(0, left_turns, out[1], depth),
                left_turns, matrices(1, right_turns, depth, out[2]), right_turns},
               call.result(0).bytes(), call);
}

constexpr std::array kKernels{
    FfiKernel{kSmallMatmul, 2, 1, run_small_matmul},
    FfiKernel{kCodedMatmul, FfiKernel::kAnyNumber, 1, run_coded_matmul},
    FfiKernel{kAdaptedLinear, FfiKernel::kAnyNumber, FfiKernel::kAnyNumber, run_adapted_linear},
    FfiKernel{kAdaptedLinearGradient, FfiKernel::kAnyNumber, FfiKernel::kAnyNumber,
              run_adapted_linear_gradient},
    FfiKernel{kPack, 1, 1, run_either<run_pack<float>, run_pack<double>>},
    FfiKernel{kMatmul, 2, 1, run_either<run_matmul<float>, run_matmul<double>>},
};

}  // namespace

std::vector<Handler> product_handlers() { return handlers_of<kKernels>(); }

}  // namespace systole::detail::kernels
