// From a finished graph to a running program, for jit and for recorded operations alike.
#pragma once

#include <functional>

#include "array/cell.hpp"
#include "passes/record_watches.hpp"
#include "pjrt/executable.hpp"

namespace systole::detail {

struct ir::Watcher {
  std::function<void(const Arrays&)> show;
  /// Told how many runs found no room in the log, at the place where they belong. It may be empty.
  std::function<void(std::int64_t)> missed = {};
};

class Program {
 public:
  /// Results may take over the memory of the `donated` parameters. `names` are what a report of a
  /// NaN calls the parameters.
  explicit Program(const ir::Region& graph, const ir::Mask& donated = {},
                   const std::vector<std::string>& names = {});

  /// What the constructor compiles, and the same without its effects.
  static std::string text(const ir::Region& graph, const ir::Mask& donated);
  static std::string portable_text(const ir::Region& graph);

  /// Queues a run. The donated arguments are used up, but for those that are `kept`.
  pjrt::Buffers launch(const pjrt::Buffers& arguments,
                       const std::vector<std::int64_t>& kept = {}) const {
    return executable_->run(arguments, kept);
  }

  /// The results of a launch. If there are effects, it waits and calls their watchers, which may
  /// throw.
  Arrays finish(const pjrt::Buffers& outputs) const;

 private:
  ir::Types results_;
  std::vector<passes::WatchLog> logs_;
  std::shared_ptr<const pjrt::Executable> executable_;
};

}  // namespace systole::detail
