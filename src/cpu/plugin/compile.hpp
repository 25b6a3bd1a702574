#pragma once

#include "cpu/plugin/workarounds.hpp"
#include "pjrt/executable.hpp"

namespace systole::detail::cpu {

/// `pjrt::compile`, with the workarounds that the module needs. Only the pinned build is tuned.
std::shared_ptr<const pjrt::Executable> compile_module(const std::string& module,
                                                       const pjrt::Client& client,
                                                       std::int64_t partitions = 0,
                                                       Tuning tuning = {});

}  // namespace systole::detail::cpu
