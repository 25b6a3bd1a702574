#include "cpu/kernels/families.hpp"
#include "cpu/kernels/winograd.hpp"

namespace systole::detail::kernels {
namespace {

void run_winograd(FfiCall& call) {
  const auto low = call.settings(2);
  const auto in = call.argument(0).positive_shape(4), out = call.result(0).positive_shape(4);
  winograd({.batch = in[0],
            .in = {in[1], in[2], in[3]},
            .out = {out[1], out[2], out[3]},
            .top = low[0],
            .left = low[1],
            .images = call.argument(0).data(in),
            .weight = call.argument(1).data({3, 3, in[3], out[3]}),
            .scratch = call.result(1).scratch(winograd_scratch(in[3], out[3]))},
           call.result(0).data({in[0], out[1], out[2], out[3]}), call);
}

constexpr std::array kKernels{
    FfiKernel{kWinograd, 2, 2, run_winograd},
};

}  // namespace

std::vector<Handler> convolution_handlers() { return handlers_of<kKernels>(); }

}  // namespace systole::detail::kernels
