#include "cpu/passes/convolution_kernels.hpp"

#include "cpu/kernels/winograd.hpp"
#include "cpu/passes/kernel_calls.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;

Replacement convolution_by_kernel(const ir::Values& v, const ir::Convolution& c,
                                  const Shape& shape) {
  constexpr std::int64_t kLeastPixels = 128;
  const ir::Dims unit{1, 1};
  if (c.stride != unit || c.input_dilation != unit || c.kernel_dilation != unit ||
      ir::take(v[1].shape(), 3) != Shape{1, 3, 3})
    return std::nullopt;
  const std::int64_t inputs = v[1].shape()[3], outputs = v[1].shape()[4];
  if (std::min(inputs, outputs) < kernels::kLine || shape[1] * shape[2] * shape[3] < kLeastPixels)
    return std::nullopt;
  const ir::Value result =
      call_kernel({.name = kernels::kWinograd,
                   .scratch = kernels::winograd_scratch(inputs, outputs),
                   .settings = c.low},
                  ir::map(v, [](ir::Value x) { return ir::reshape(x, ir::drop(x.shape(), 1)); }),
                  ir::drop(shape, 1));
  return ir::Values{ir::reshape(result, shape)};
}

Replacement replace_convolution(const Rewriting& now, const ir::Instruction& instruction) {
  const auto& [operation, operands, results] = instruction;
  if (operation.op != ir::Op::convolution || !has_float_operands(now, instruction) ||
      now.graph.types[results[0]].dtype != f32)
    return std::nullopt;
  return convolution_by_kernel(now.operands(instruction), operation.get<ir::Convolution>(),
                               now.graph.types[results[0]].shape);
}

}  // namespace

ir::Region use_convolution_kernels(const ir::Region& graph) {
  return with_kernels(graph, replace_convolution);
}

}  // namespace systole::detail::cpu
