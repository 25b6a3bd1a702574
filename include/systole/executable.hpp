// Ahead-of-time compilation, even for hardware that this machine lacks, and StableHLO from other
// sources.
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
  /// Such as "cpu", "cuda:h100" or "tpu:v5e:2x2". The platform's plugin must be installed, but its
  /// hardware need not be. If empty, it is the device that programs run on here.
  std::string target = {};
  /// The arguments to donate, as for `jit`. For a StableHLO module these are indices of parameters,
  /// and donating one saves memory only if the module itself marks it as a donor.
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
  /// Whether a call donates any of its arguments.
  bool donates() const;

  /// Writes a file for `load_executable`, atomically.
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

/// Compiles `f` for the shapes and dtypes of these arguments. The executable takes their leaves,
/// and returns the leaves of the result. Arrays that `f` captures become part of it.
template <class F, class... Args>
Executable compile(const F& f, const CompileOptions& options, const Args&... args) {
  const detail::FlatCall call(f, args...);
  return detail::compile_function(call.arguments(), call, options);
}

/// Compiles the function `main` of a module, given as text, as portable bytecode, or as the output
/// of JAX's `Exported.serialize`.
Executable compile_stablehlo(std::string_view module, const CompileOptions& options = {});

/// Opens a file that `Executable::save` wrote, without compiling, or compiles a file of StableHLO
/// with these options. The file contains code that will run, so it must come from someone you
/// trust.
Executable load_executable(const std::filesystem::path& path, const CompileOptions& options = {});

}  // namespace systole
