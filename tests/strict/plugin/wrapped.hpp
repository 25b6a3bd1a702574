// XLA's CPU plugin, which does the work.
#pragma once

#include "ledger.hpp"

namespace strict::wrapped {

const PJRT_Api& api();

/// Throws our own copy of the CPU plugin's error, if there is one.
void check(PJRT_Error* error);

template <class Args>
Args call(PJRT_Error* (*PJRT_Api::*slot)(Args*), Args args) {
  args.struct_size = sizeof args;
  check((api().*slot)(&args));
  return args;
}

/// Consumes the event.
void await(PJRT_Event* event);

}  // namespace strict::wrapped
