// Running what has been recorded. All arrays here are concrete.
#pragma once

#include "array/cell.hpp"

namespace systole::detail {

/// Queues one program for all the nodes that the arrays wait for, and one more for each mesh. Very
/// many nodes become several programs.
void evaluate(const Arrays& arrays);

/// The arrays' buffers, evaluated or copied to the device as needed.
pjrt::Buffers buffers_of(const Arrays& arrays);

/// Waits for the array, and copies its bytes.
void copy_to_host(const Array& array, void* bytes);

}  // namespace systole::detail
