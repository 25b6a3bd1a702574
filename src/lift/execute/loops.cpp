// A loop is unrolled if it is seen to end before that costs too much. Otherwise rolling.cpp has it.
#include "lift/execute/execute.hpp"

namespace systole::detail::lift {
namespace {

/// What an unrolled loop may cost. One that walks over an array gets more for each access, since
/// each would become a choice among the elements.
constexpr std::int64_t kPlainBudget = 400, kBudgetOfAccess = 10, kLargestBudget = 8000;
/// Unrolled, a loop that the data may end does all its iterations.
constexpr std::int64_t kLargestBudgetWithExits = 2000;
/// Rolled, the loop of a recursion that repeats its calls would make every one of them.
constexpr std::int64_t kBudgetWithRepeats = 50'000;
constexpr std::int64_t kMostIterations = 64, kMostFreeIterations = 4096;
/// A longer loop that walks over a bulk object is rolled, so that it can be raised.
constexpr std::int64_t kMostBulkIterations = 7, kMostBulkAccesses = 24;

/// What the iterations so far show about how a loop goes through memory.
class LoopWalk {
 public:
  explicit LoopWalk(const ObjectMemory::Footprint& start) : start_(start), latest_(start) {}

  void end_iteration(const ObjectMemory::Footprint& now) {
    const std::uint64_t sum = now.sum - latest_.sum, in_bulk = now.in_bulk - latest_.in_bulk;
    ++iterations_;
    moves_ = moves_ || (iterations_ > 1 && sum != sum_);
    moves_in_bulk_ = moves_in_bulk_ || (iterations_ > 1 && in_bulk != in_bulk_);
    sum_ = sum;
    in_bulk_ = in_bulk;
    latest_ = now;
  }

  std::int64_t budget(bool has_exits) const {
    // One iteration cannot show whether it moves.
    const std::int64_t accesses = moves_ || iterations_ == 1 ? latest_.count - start_.count : 0;
    return std::min(kPlainBudget + kBudgetOfAccess * accesses,
                    has_exits ? kLargestBudgetWithExits : kLargestBudget);
  }

  bool is_long_in_bulk() const {
    // One that was unrolled by hand has fewer iterations, which do more.
    const bool is_busy = latest_.bulk_count - start_.bulk_count > kMostBulkAccesses;
    return moves_in_bulk_ &&
           iterations_ >= (is_busy ? (kMostBulkIterations + 1) / 2 : kMostBulkIterations);
  }

 private:
  ObjectMemory::Footprint start_, latest_;
  std::int64_t iterations_ = 0;
  /// What the last iteration added to the footprint.
  std::uint64_t sum_ = 0, in_bulk_ = 0;
  bool moves_ = false, moves_in_bulk_ = false;
};

}  // namespace

std::optional<Executor::Arrivals> Executor::unroll(Frame& frame, std::uint32_t header, Path path) {
  const CodeBlock* loop = &frame.function.blocks[header];
  const std::int64_t before = cost(), repeats_before = known_calls_.repeats();
  Arrivals exits;
  LoopWalk walk(memory_.footprint());
  for (std::int64_t iterations = 1, costly = 0;; ++iterations) {
    const std::int64_t cost_then = cost();
    Arrivals left = run_blocks(frame, header, loop->loop_end, std::move(path));
    auto again = left.extract(header);
    for (auto& [block, paths] : left) std::ranges::move(paths, std::back_inserter(exits[block]));
    if (again.empty()) return exits;
    path = join_paths(std::move(again.mapped()));
    walk.end_iteration(memory_.footprint());
    if (cost() > cost_then) ++costly;
    if (context_.initializers > 0) continue;
    if (const auto turns = plan_.turning.find(loop);
        turns != plan_.turning.end() && turns->second) {
      // A branch on the data may never let it end.
      turns->second = iterations <= kMostIterations;
      if (turns->second) continue;
    }
    const bool repeats_calls = frame.function.twin != 0 && known_calls_.repeats() > repeats_before;
    const std::int64_t budget =
        exits.empty() && repeats_calls ? kBudgetWithRepeats : walk.budget(!exits.empty());
    if (iterations > kMostFreeIterations || costly > kMostIterations || cost() - before > budget)
      return std::nullopt;
    if (walk.is_long_in_bulk() && !plan_.unrolled.contains(loop)) {
      walks_.insert(loop);
      return std::nullopt;
    }
  }
}

void Executor::unroll_if_it_picks_blocks(Symbolic address, Symbolic loaded) {
  const std::vector<ObjectId>& objects = loaded.known->objects;
  if (address.term->scope == nullptr || objects.size() < 2 || objects.back() >= memory_.next_id())
    return;
  const Object& first = memory_.object(objects[0]);
  bool are_rows = true, has_large = false;
  for (const ObjectId id : objects) {
    const Object& object = memory_.object(id);
    are_rows =
        are_rows && object.site == first.site && size_of(object.layout) == size_of(first.layout);
    has_large = has_large || (object.site != nullptr && object.dense && object.slot == 0);
  }
  if (!are_rows && has_large &&
      plan_.turning.try_emplace(headers_.at(address.term->scope), true).second)
    throw StartAgain();
}

Executor::Arrivals Executor::run_loop(Frame& frame, std::uint32_t header, Path path) {
  const CodeBlock* block = &frame.function.blocks[header];
  if (!plan_.peeled.contains(block)) return unroll_or_roll(frame, header, std::move(path));
  Arrivals exits = run_blocks(frame, header, block->loop_end, std::move(path));
  if (auto again = exits.extract(header); !again.empty()) {
    for (auto& [next, paths] : unroll_or_roll(frame, header, join_paths(std::move(again.mapped()))))
      std::ranges::move(paths, std::back_inserter(exits[next]));
  }
  return exits;
}

Executor::Arrivals Executor::unroll_or_roll(Frame& frame, std::uint32_t header, Path path) {
  const CodeBlock* block = &frame.function.blocks[header];
  if (context_.initializers > 0 || !rolled_.contains(block)) {
    const std::int64_t before = cost();
    const Failures failures = context_.failures;
    if (std::optional<Arrivals> exits = unroll(frame, header, path)) return std::move(*exits);
    rolled_.insert(block);
    context_.failures = failures;
    known_calls_.forget();
    cost_correction_ -= cost() - before;
  }
  if (const auto pools = plan_.pools.find(block); pools != plan_.pools.end()) {
    for (HeapSite* site : pools->second[context_.call_sites]) heap_.pool_of(path, *site);
  }
  try {
    return roll(frame, header, std::move(path));
  } catch (const Error&) {
    // It may need to know its counter, as for the length of a local array.
    plan_.infer_types();
    if (plan_.changed || walks_.empty()) throw;
    plan_.unrolled.merge(walks_);
    throw StartAgain();
  }
}

}  // namespace systole::detail::lift
