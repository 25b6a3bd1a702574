#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pjrt/buffer.hpp"

namespace systole::detail::pjrt {

using Buffers = std::vector<std::shared_ptr<const Buffer>>;

/// Settings of XLA's CPU compiler that suit only some programs.
struct Tuning {
  /// Use AVX-512 where the processor has it.
  bool wide_vectors = false;
  /// The newer code generator can take minutes over thousands of fused operations. Without it,
  /// scatters become loops.
  bool older_generator = false;
};

/// A compiled StableHLO module. Many threads may run it at once.
class Executable {
 public:
  Executable(const Client& client, std::string text, std::size_t results, Tuning tuning = {});
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  /// Queues a run and returns its results at once; a failure shows when one of them is read. An
  /// argument that the module aliases to a result is used up, unless its index is in `kept`.
  Buffers run(const Buffers& arguments, const std::vector<std::int64_t>& kept = {}) const;

 private:
  const Client& client_;
  PJRT_LoadedExecutable* handle_ = nullptr;
  std::size_t results_;
};

/// Compiles for the process's client, or finds the same text among the latest programs.
std::shared_ptr<const Executable> compile(const std::string& text, std::size_t results,
                                          Tuning tuning = {});

/// How many programs this process has compiled.
std::size_t compile_count();

}  // namespace systole::detail::pjrt
