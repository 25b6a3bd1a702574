// What an Executable is, as plain data, and its file. docs/files.md has the format.
#pragma once

#include <filesystem>
#include <string>

#include "compile/tuned_for_cpu.hpp"
#include "io/elements.hpp"
#include "ir/mesh.hpp"
#include "systole/memory_use.hpp"

namespace systole::detail {

/// The module maps (captured, parameters) to (results, one i32 for each list of failures). Such a
/// code is 0, or counts from 1 to the message that the call throws.
struct Contents {
  std::string target;
  ir::Types parameters, results;
  /// For each parameter.
  ir::Mask donated;
  std::vector<io::HostArray> captured;
  std::vector<std::vector<std::string>> failures;
  MemoryUse memory;
  /// Of a module for a mesh, with a split for every one of its results.
  std::optional<ir::Partitioning> partitioning;

  /// Portable StableHLO, which is compiled again where `code` cannot be used.
  std::string module;
  /// What the plugin made, and the identity of all that it depends on.
  std::string code, compiler;
  /// Whether that code launches kernels of ours on a GPU.
  bool has_loop_kernels = false;
  std::optional<TunedForCpu> tuned;

  /// The module's own.
  ir::Types inputs() const;
  ir::Types outputs() const;
  std::int64_t partitions() const { return partitioning ? partitioning->mesh.size() : 0; }
};

constexpr std::string_view kExecutableMagic = "\x89SYSTOLE";

/// `code` stands in for that of the contents.
void write_contents(const std::filesystem::path& path, const Contents& contents,
                    std::string_view code);

/// From the bytes of a file that begins with the magic.
Contents read_contents(std::string_view bytes);

}  // namespace systole::detail
