// Runs the independent steps of a loop on several processors. XLA cannot: it gives all loops of one
// program the same temporaries, and a device runs one program at a time. So the steps are a program
// of their own, for a second client that has a device for each processor.
#pragma once

#include <memory>

#include "cpu/kernels/ffi.hpp"
#include "pjrt/executable.hpp"

namespace systole::detail::kernels {

/// (constants, xs) -> (ys), with the settings of a `Spread`, and a module that does the same for
/// `steps` rows of the xs and the ys.
constexpr const char* kSpread = "systole_spread";

struct Spread {
  std::int64_t constants, steps;
  pjrt::Tuning tuning;

  ir::Dims settings() const;
};

/// It is kept among the process's latest programs, where each run of the kernel finds it.
std::shared_ptr<const pjrt::Executable> compile_part(const std::string& module,
                                                     pjrt::Tuning tuning);

void run_spread(FfiCall& call);

}  // namespace systole::detail::kernels
