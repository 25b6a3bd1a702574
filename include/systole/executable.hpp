// Programs that are compiled ahead of time, also for hardware that is not here, and StableHLO from
// elsewhere.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "systole/detail/flat_call.hpp"
#include "systole/memory_use.hpp"

namespace systole {

struct ArrayType {
  DType dtype = f32;
  Shape shape;
  bool operator==(const ArrayType&) const = default;
};

/// Such as "f32[64,128]".
std::string to_string(const ArrayType& type);

struct CompileOptions {
  /// Such as "cpu", "cuda:h100" or "tpu:v5e:2x2". Only the platform's plugin must be installed.
  /// Empty is the device that programs run on.
  std::string target = {};
  /// As for `jit`. For StableHLO these are positions of parameters, and only those that the module
  /// itself marks as donors save memory.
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
  /// Whether a call uses up any of its arguments.
  bool donates() const;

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

/// The function `main` of a module: text, portable bytecode, or what JAX's `Exported.serialize`
/// returns.
Executable compile_stablehlo(std::string_view module, const CompileOptions& options = {});

/// Opens what `Executable::save` wrote, without compiling; or compiles a file of StableHLO, with
/// these options. Like any program, a file must come from someone you trust.
Executable load_executable(const std::filesystem::path& path, const CompileOptions& options = {});

}  // namespace systole
