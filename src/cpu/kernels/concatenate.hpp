// Joining parts of arrays. XLA would first copy each part.
#pragma once

#include <span>

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (matrices with the same number of rows) -> (some columns of each, side by side), in any dtype,
/// with the settings (the first column and the end, for each argument)
constexpr const char* kConcatenate = "systole_concatenate";

struct ByteColumns {
  Matrix<const char> first;
  Index width;
};

void concatenate(std::span<const ByteColumns> parts, Index rows, Matrix<char> result,
                 Threads& threads);

}  // namespace systole::detail::kernels
