#include "array/backlog.hpp"

#include <unordered_set>

#include "array/evaluate.hpp"
#include "compile/backend.hpp"

namespace systole::detail {
namespace {

/// How many bytes nodes alone may keep alive. It is checked whenever they have taken hold of as
/// many more.
constexpr std::size_t kMostHeldBytes = std::size_t{64} << 20;

std::atomic<std::size_t> newly_held = 0;

struct Backlog {
  std::mutex mutex;
  /// The oldest first, so each comes after those that it waits for.
  std::vector<std::weak_ptr<Node>> nodes;
};

Backlog& backlog() {
  static Backlog all;
  return all;
}

bool is_on_device(Cell& cell) {
  const std::scoped_lock lock(cell.mutex);
  return cell.buffer != nullptr;
}

bool has_other_processes() {
  return compiler::client().all_devices().size() > compiler::client().devices().size();
}

/// The results, oldest first, that someone holds and that wait for what only nodes hold. It gives
/// none while that is little.
std::vector<std::weak_ptr<Cell>> hoarders(const std::vector<std::weak_ptr<Node>>& nodes) {
  std::unordered_set<const Cell*> orphans, waiting;
  std::vector<std::weak_ptr<Cell>> results;
  std::size_t bytes = 0;
  for (const auto& each : nodes) {
    const auto node = each.lock();
    // Processes must run a shared program together, and their backlogs may differ.
    if (!node || (node->mesh != nullptr && has_other_processes())) continue;
    bool holds = false;
    for (const auto& operand : node->operands) {
      const bool is_orphan = operand.use_count() == operand->readers && is_on_device(*operand);
      if (is_orphan && orphans.insert(operand.get()).second) bytes += operand->type.bytes();
      holds = holds || is_orphan || waiting.contains(operand.get());
    }
    if (!holds) continue;
    for (const auto& result : node->results) {
      const auto cell = result.lock();
      if (!cell) continue;
      waiting.insert(cell.get());
      if (cell.use_count() > cell->readers + 1) results.push_back(result);
    }
  }
  if (bytes <= kMostHeldBytes) results.clear();
  return results;
}

}  // namespace

void add_to_backlog(const std::shared_ptr<Node>& node) {
  auto& [mutex, nodes] = backlog();
  const std::scoped_lock lock(mutex);
  if (nodes.size() == nodes.capacity()) {
    std::erase_if(nodes, [](const auto& each) { return each.expired(); });
    nodes.reserve(2 * nodes.size() + 64);
  }
  nodes.push_back(node);
}

void note_held(const ir::Type& type) { newly_held += type.bytes(); }

void bound_backlog() {
  if (newly_held < kMostHeldBytes) return;
  newly_held = 0;
  std::unique_lock lock(backlog().mutex);
  const std::vector<std::weak_ptr<Node>> nodes = backlog().nodes;
  lock.unlock();
  // One by one, so that equal work makes equal programs. The newest may bring older ones with it.
  const auto results = hoarders(nodes);
  for (auto result = results.rbegin(); result != results.rend(); ++result) {
    if (auto cell = result->lock()) evaluate({Access::wrap(std::move(cell))});
  }
}

}  // namespace systole::detail
