#pragma once

#include <mutex>

#include "array/partition.hpp"
#include "executable/contents.hpp"
#include "pjrt/executable.hpp"
#include "systole/executable.hpp"

namespace systole::detail {

/// Where `CompileOptions::target` says to compile.
struct Destination {
  explicit Destination(const std::string& wanted);

  std::string target;
  pjrt::Platform platform;
  /// Null for a TPU or a GPU that need not be there.
  const pjrt::Client* client = nullptr;
  /// Whether that is the client that programs run on.
  bool is_here = false;
};

/// A program with kernels, to run in place of the portable module: compiled for the client that
/// programs run on, or as text for another device. It may be neither.
struct Tuned {
  std::shared_ptr<const pjrt::Executable> made = nullptr;
  std::string module = {};
};

class Compilation {
 public:
  /// From a file.
  explicit Compilation(Contents contents);

  /// Fills in what only a compiler knows, from `tuned` or else from the portable module. For a
  /// module of unknown signature, `donate` has the positions of the donated parameters.
  static Executable finish(Contents contents, const Destination& destination, Tuned tuned,
                           const std::vector<int>* donate);

  const Contents& contents() const { return contents_; }
  const std::vector<ArrayType> parameters, results;

  void save(const std::filesystem::path& path) const;
  Arrays call(const Arrays& arguments) const;

 private:
  struct Loaded {
    compiler::Runnable runnable;
    Arrays captured;
    /// Kept for the kernels that run them.
    std::vector<std::shared_ptr<const pjrt::Executable>> parts;
  };
  const Loaded& loaded() const;
  void check_arguments(const Arrays& arguments) const;

  Contents contents_;
  /// If it was compiled for the client that programs run on. Its code is then fetched on demand.
  std::shared_ptr<const pjrt::Executable> compiled_here_;
  mutable std::mutex mutex_;
  mutable std::optional<Loaded> loaded_;
};

}  // namespace systole::detail
