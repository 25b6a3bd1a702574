// Programs that are compiled ahead of time, also for hardware that is not here, and StableHLO from
// elsewhere.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "systole/detail/flat_call.hpp"

namespace systole {

struct ArrayType {
  DType dtype = f32;
  Shape shape;
  bool operator==(const ArrayType&) const = default;
};

/// The bytes that one run needs on its device, as the compiler counts them.
struct MemoryUse {
  std::int64_t arguments = 0, results = 0, temporary = 0, code = 0;
  /// Of the results, those that take over a donated argument's memory.
  std::int64_t reused = 0;

  std::int64_t total() const { return arguments + results + temporary + code - reused; }
};

struct CompileOptions {
  /// Such as "cpu", "cuda:h100" or "tpu:v5e:2x2". Only the platform's plugin must be installed.
  /// Empty is the device that programs run on.
  std::string target = {};
  /// As for `jit`. A StableHLO module says for itself what it donates.
  std::vector<int> donate = {};
};

namespace detail {
class Compilation;
}  // namespace detail

/// A compiled function from arrays to arrays. Copies are cheap, and many threads may call one.
class Executable {
 public:
  explicit Executable(std::shared_ptr<const detail::Compilation> compilation)
      : compilation_(std::move(compilation)) {}

  const std::string& target() const;
  const std::vector<ArrayType>& parameters() const;
  const std::vector<ArrayType>& results() const;
  MemoryUse memory() const;

  /// For `load_executable`. The file appears whole or not at all.
  void save(const std::filesystem::path& path) const;

  /// Queues a run on the leaves of these trees, and returns without waiting for it. Throws if the
  /// device is not the target. It cannot be called inside a transform.
  template <class... Args>
  std::vector<Array> operator()(const Args&... args) const {
    return call(detail::flatten(std::tuple<const Args&...>(args...)).leaves);
  }

 private:
  std::vector<Array> call(const std::vector<Array>& arguments) const;

  std::shared_ptr<const detail::Compilation> compilation_;
};

namespace detail {
Executable compile_function(const Flat& arguments, FlatFunction f, const CompileOptions& options);
}  // namespace detail

/// `f`, for arguments of such shapes and dtypes. The executable takes their leaves, and returns
/// those of the result. Arrays that `f` captures become part of it.
template <class F, class... Args>
Executable compile(const F& f, const CompileOptions& options, const Args&... args) {
  const detail::FlatCall call(f, args...);
  return detail::compile_function(call.arguments(), call, options);
}

/// The function `main` of a module, given as text or as portable bytecode.
Executable compile_stablehlo(std::string_view module, const CompileOptions& options = {});

/// Opens what `Executable::save` wrote, without compiling; or compiles a file of StableHLO.
Executable load_executable(const std::filesystem::path& path, const CompileOptions& options = {});

}  // namespace systole
