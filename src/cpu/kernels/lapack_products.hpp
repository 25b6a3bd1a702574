// LAPACK does most of its arithmetic in two routines: `gemm`, and `larfb`, which applies a block of
// reflections. Our product kernel is faster than OpenBLAS's, and can use XLA's threads.
#pragma once

#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// Sends the library's own calls of those routines to ours. `library` is from `dlopen`.
void redirect_products(void* library);

/// For the calls that this thread makes from now on. Without any, they go back to the library.
void lend_threads(Threads* threads);

}  // namespace systole::detail::kernels
