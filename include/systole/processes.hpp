// One program on several hosts, started by mpirun or srun.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "systole/tree.hpp"

namespace systole {

namespace detail {
class Peers;
}  // namespace detail

struct ProcessGroupOptions {
  /// A process counts as lost if it sends no heartbeat for this long. A process that is merely busy
  /// still sends them. SYSTOLE_PROCESS_TIMEOUT, in seconds, overrides this.
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
  /// A device that is waiting for a lost process cannot be interrupted, so the program would hang.
  /// If the group still exists 5 seconds after a loss, this is called on another thread, with the
  /// cause. It should end the program.
  std::function<void(const std::string&)> on_loss = {};
};

/// The processes that a launcher started together, or this process alone if there was no launcher.
/// Create one group, before anything uses a device. `devices()` then includes the TPUs or GPUs of
/// all the processes, and a `Mesh` spans them. CPU devices are not shared, so on CPUs exchange
/// arrays with the functions below.
///
/// All processes must call those functions in the same order, from one thread each, outside any
/// transform, and with trees of the same shapes. They throw otherwise, and also if a process is
/// lost.
class ProcessGroup {
 public:
  explicit ProcessGroup(ProcessGroupOptions options = {});
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  /// Waits until the other processes destroy their groups. While an exception is unwinding the
  /// stack, it reports a failure to them instead.
  ~ProcessGroup();

  int index() const;
  int size() const;

  template <class Tree>
  Tree sum(const Tree& tree) const {
    return detail::refill(tree, add(detail::flatten(tree), false));
  }
  template <class Tree>
  Tree mean(const Tree& tree) const {
    return detail::refill(tree, add(detail::flatten(tree), true));
  }

  /// The tree that process `from` passed.
  template <class Tree>
  Tree broadcast(const Tree& tree, int from = 0) const {
    return detail::refill(tree, copy(detail::flatten(tree), from));
  }

  /// Each array gains a first axis, with a row from each process.
  template <class Tree>
  Tree gather(const Tree& tree) const {
    return detail::refill(tree, stack(detail::flatten(tree)));
  }

  /// Returns once all have called it.
  void barrier() const;

 private:
  detail::Arrays add(const detail::Flat& tree, bool mean) const;
  detail::Arrays copy(const detail::Flat& tree, int from) const;
  detail::Arrays stack(const detail::Flat& tree) const;

  /// Null for a process that is alone.
  std::shared_ptr<detail::Peers> peers_;
  int exceptions_;
};

}  // namespace systole
