#pragma once

#include "lm/checkpoint.hpp"

namespace lm {

/// The processes of a run; usually there is one. All of them read the same files and take the same
/// turns, and only the leader writes or prints.
class Team {
 public:
  /// Makes as many CPU devices as `asked` has, unless SYSTOLE_CPU_DEVICES is set.
  explicit Team(const Layout& asked);

  bool leads() const { return group_.index() == 0; }
  void wait_for_all() const { group_.barrier(); }

  /// With the number of devices settled.
  const Layout& layout() const { return layout_; }
  /// As `Trainer` takes it.
  const sy::ProcessGroup* apart() const {
    return group_.size() > 1 && !shares_devices_ ? &group_ : nullptr;
  }

  /// Puts the run on the devices. Throws if it does not divide, or is not the same in all
  /// processes.
  void take_up(Checkpoint& run) const;

  /// Such as "on 8 cpu devices, each with 1.2 MB of weights and moments"; or nothing.
  std::string describe(const Training& training) const;

  /// For each number, the greatest that any process has.
  std::vector<std::int64_t> greatest(std::vector<std::int64_t> numbers) const;

  void save(const std::filesystem::path& folder, const Checkpoint& run) const;
  /// A part of `save`, for a run with LoRA.
  void export_adapters(const std::filesystem::path& folder, const Checkpoint& run) const;

 private:
  sy::ProcessGroup group_;
  Layout layout_;
  bool shares_devices_ = false;
};

}  // namespace lm
