// A *rolled* loop's body is executed on unknown values, again and again, until what is known about
// them going in also holds coming round.
#include "lift/execute/escapes.hpp"
#include "lift/execute/execute.hpp"
#include "lift/execute/known_loops.hpp"

namespace systole::detail::lift {
namespace {

/// Of pointers that take turns among several buffers.
constexpr int kLongestRotation = 4;
/// What a rolled loop adds to the cost of its body.
constexpr std::int64_t kCostOfLoop = 1000;

/// Where a carried value lives: in an object's contents, or among the header's parameters.
using Home = std::pair<ObjectId, std::size_t>;
constexpr ObjectId kParameters = ~ObjectId{0};

Symbolic at(const Path& path, Home home) {
  return home.first == kParameters ? path.arguments[home.second]
                                   : (*path.memory.at(home.first))[home.second];
}

Symbolic& slot_of(Path& path, Home home) {
  return home.first == kParameters ? path.arguments[home.second]
                                   : path.own(home.first)[home.second];
}

}  // namespace

class Executor::Rolling {
 public:
  Rolling(Executor& executor, Frame& frame, std::uint32_t header, Path entry)
      : executor_(executor),
        algebra_(executor.algebra_),
        terms_(algebra_.terms),
        frame_(frame),
        header_(header),
        entry_(std::move(entry)),
        first_local_(executor.memory_.next_id()),
        demands_(executor.heap_.demands.size()) {}

  Arrivals run() {
    const std::int64_t before = executor_.cost();
    const ObjectMemory::Footprint footprint = executor_.memory_.footprint();
    for (bool narrowed = false, is_first = true;; is_first = false) {
      executor_.cost_correction_ -= executor_.cost() - before;
      iterate();
      if (is_first) find_period();
      if (grow()) continue;
      if (std::exchange(narrowed, true) || !narrow()) break;
    }
    executor_.memory_.spread_bulk(footprint);
    executor_.cost_correction_ += kCostOfLoop;
    return finish();
  }

 private:
  struct Carried {
    Knowledge known;
    bool float_bits = false;
    int growths = 0;
    std::size_t slot = 0;
    /// What its drift proves, which one iteration alone would not show.
    std::optional<ValueRange> limit = std::nullopt;
  };

  Term slot_term(TermForm form, std::size_t slot, Term like, bool float_bits = false) {
    return terms_.make({.form = form,
                        .kind = like->kind,
                        .length = like->length,
                        .number = slot,
                        .loop = loop_,
                        .float_bits = float_bits});
  }
  Term zero() { return terms_.constant(kInt, 0); }
  Term is_zero(Term code) { return terms_.binary(Opcode::equal, code, zero()); }

  /// Executes the body once, with a fresh term for each carried value.
  void iterate() {
    loop_ = &terms_.new_loop(executor_.loop_);
    executor_.headers_[loop_] = &frame_.function.blocks[header_];
    start_ = entry_;
    start_.conditions.clear();
    std::size_t slot = kFixedSlots;
    for (auto& [home, carried] : carried_) {
      carried.slot = slot++;
      slot_of(start_, home) = algebra_.of(
          slot_term(TermForm::carried, carried.slot, at(entry_, home).term, carried.float_bits),
          carried.known);
    }
    Term active = terms_.make({.form = TermForm::active, .kind = kBool, .loop = loop_});
    Term iteration = active;
    if (can_fail_)
      active = terms_.both(active, is_zero(slot_term(TermForm::carried, kFailure, zero())));

    failures_ = {};
    executor_.heap_.demands.resize(demands_);
    const TermLoop* loop = loop_;
    const auto swap_in_or_out = [&] {
      std::swap(executor_.loop_, loop);
      std::swap(executor_.active_, active);
      std::swap(executor_.context_.iteration, iteration);
      std::swap(executor_.context_.failures, failures_);
    };
    swap_in_or_out();
    Arrivals left{{header_, {start_}}};
    for (int turn = 0; turn < period_ && left.contains(header_); ++turn) {
      Path path = executor_.join_paths(std::move(left.extract(header_).mapped()));
      for (auto& [block, paths] : executor_.run_blocks(
               frame_, header_, frame_.function.blocks[header_].loop_end, std::move(path)))
        std::ranges::move(paths, std::back_inserter(left[block]));
    }
    swap_in_or_out();
    ends_.clear();
    for (auto& [block, paths] : left) {
      Path& end = ends_[block] = executor_.join_paths(std::move(paths));
      const std::vector<ObjectId> blocks =
          settle_locals(algebra_, executor_.memory_, start_, end, first_local_);
      if (block == header_ && !blocks.empty()) plan_for_survivors(blocks);
    }
  }

  /// Blocks that this iteration made are still in use in the next.
  [[noreturn]] void plan_for_survivors(const std::vector<ObjectId>& blocks) {
    Plan& plan = executor_.plan_;
    const CodeBlock* header = &frame_.function.blocks[header_];
    const auto is_pool = [&](ObjectId id) { return executor_.memory_.object(id).slot > 0; };
    if (!plan.pools.contains(header) && std::ranges::none_of(blocks, is_pool) &&
        plan.peeled.insert(header).second)
      throw StartAgain();
    plan.peeled.erase(header);
    for (const ObjectId id : blocks) {
      HeapSite* site = executor_.memory_.object(id).site;
      site->make_pooled();
      std::vector<HeapSite*>& pools = plan.pools[header][executor_.context_.call_sites];
      if (std::ranges::find(pools, site) == pools.end()) pools.push_back(site);
    }
    throw StartAgain();
  }

  /// Whether the last iteration left a pointer to one bulk object pointing to another.
  bool rotates() const {
    const auto again = ends_.find(header_);
    if (again == ends_.end()) return false;
    const auto is_buffer = [&](Symbolic x) {
      const std::vector<ObjectId>& objects = x.known->objects;
      return objects.size() == 1 && objects[0] < first_local_ &&
             executor_.memory_.object(objects[0]).is_bulk;
    };
    const auto stays = [&](Symbolic x, Symbolic y) {
      return !is_buffer(x) || !is_buffer(y) || x.known->objects == y.known->objects;
    };
    return !std::ranges::equal(entry_.arguments, again->second.arguments, stays) ||
           std::ranges::any_of(again->second.memory, [&](const auto& object) {
             return !std::ranges::equal(*entry_.memory.at(object.first), *object.second, stays);
           });
  }

  /// Buffers that are swapped are back in place after a few iterations, which then count as one.
  void find_period() {
    while (rotates()) {
      period_ = period_ % kLongestRotation + 1;
      iterate();
      if (period_ == 1) return;
    }
  }

  Knowledge known_at(const Path& path, Home home) {
    Knowledge known = join(*path.facts.describe(algebra_, at(path, home)).known, {});
    std::erase_if(known.objects, [&](ObjectId id) { return id >= first_local_; });
    return known;
  }

  /// Takes in what the last iteration changed. Returns whether there was news.
  bool grow() {
    bool grew = failures_.any != nullptr && !std::exchange(can_fail_, true);
    const auto notice = [&](const Path& end, Home home) {
      if (at(end, home).term == at(start_, home).term || carried_.contains(home)) return;
      carried_[home] = {known_at(entry_, home), at(entry_, home).term->float_bits};
      grew = true;
    };
    for (const auto& [block, end] : ends_) {
      for (std::size_t i = 0; block == header_ && i < end.arguments.size(); ++i)
        notice(end, {kParameters, i});
      for (const auto& [id, contents] : end.memory) {
        if (id >= first_local_ || contents == start_.memory.at(id)) continue;
        for (std::size_t i = 0; i < contents->size(); ++i) notice(end, {id, i});
      }
    }
    const auto again = ends_.find(header_);
    if (again == ends_.end()) return grew;
    for (auto& [home, carried] : carried_) {
      const Term term = at(again->second, home).term;
      if (term->float_bits && !std::exchange(carried.float_bits, true)) grew = true;
      Knowledge known = known_at(again->second, home);
      if (carried.limit) known.range = meet(known.range, *carried.limit);
      // A pointer that could wrap round would lose its stride, and so its place in an element.
      const std::optional<ValueRange> reach = reach_of(join(carried.known, known));
      if (reach) known.range = meet(known.range, *reach);
      if (covers(carried.known, known)) continue;
      Knowledge joined = join(carried.known, known);
      // An induction variable would only go on growing.
      if (term->is(Opcode::add) && term->operands[0] == at(start_, home).term)
        carried.growths = std::max(carried.growths, 2);
      if (++carried.growths > 2 || term->kind.floating) {
        const ValueRange wide = widen(carried.known.range, joined.range, term->kind);
        joined.range = reach ? join(joined.range, meet(wide, *reach)) : wide;
      }
      carried.known = std::move(joined);
      grew = true;
    }
    return grew;
  }

  /// Gives back what widening took, such as the bound of a counter. Returns whether there was any.
  bool narrow() {
    const auto again = ends_.find(header_);
    if (again == ends_.end()) return false;
    bool shrank = false;
    for (auto& [home, carried] : carried_) {
      if (carried.growths <= 2 || at(entry_, home).kind().floating) continue;
      const ValueRange range =
          join(known_at(entry_, home).range, known_at(again->second, home).range);
      if (range.count() > carried.known.range.count() / 2) continue;
      carried.known.range = range;
      shrank = true;
    }
    const std::optional<ValueRange> iterations = iterations_on(start_);
    for (auto& [home, carried] : carried_) {
      const std::optional<ValueRange> drift =
          iterations ? drift_of(home, *iterations) : std::nullopt;
      if (!drift) continue;
      const ValueRange range = meet(carried.known.range, drifted(home, *drift));
      if (range.empty()) continue;
      shrank = shrank || range != carried.known.range;
      carried.limit = carried.known.range = range;
    }
    return shrank;
  }

  /// What one iteration that is not the last may add to a carried integer.
  std::optional<ValueRange> step_of(Home home) const {
    const Term term = at(start_, home).term;
    if (!ends_.contains(header_) || term->form != TermForm::carried || term->kind.floating ||
        term->length > 0 || term->kind == kBool)
      return std::nullopt;
    return executor_.drifts_.between(term, at(ends_.at(header_), home).term);
  }

  /// The numbers of the iterations that may take this path, if a counter tells.
  std::optional<ValueRange> iterations_on(const Path& path) {
    if (!executor_.may_allocate_) return std::nullopt;
    std::optional<ValueRange> found;
    for (const auto& [home, carried] : carried_) {
      const std::optional<ValueRange> step = step_of(home);
      if (!step || step->count() != 1) continue;
      const Symbolic counter =
          path.facts.describe(algebra_, {at(start_, home).term, &carried.known});
      const std::optional<ValueRange> own =
          iterations_of(counter.kind(), known_at(entry_, home).range, step->low(),
                        carried.known.range, counter.range());
      const std::optional<ValueRange> until =
          iterations_until_equal(terms_, all_of(terms_, ends_.at(header_).conditions), counter.term,
                                 at(entry_, home).term, step->low());
      for (const std::optional<ValueRange>& bound : {own, until}) {
        if (bound) found = found ? meet(*found, *bound) : bound;
      }
    }
    return found;
  }

  /// What a carried integer has gained when one of these iterations starts.
  std::optional<ValueRange> drift_of(Home home, const ValueRange& iterations) const {
    const std::optional<ValueRange> step = step_of(home);
    return step ? sums_of(iterations, *step) : std::nullopt;
  }

  ValueRange drifted(Home home, const ValueRange& drift) {
    const ScalarKind kind = at(entry_, home).kind();
    if (!ValueRange::all(kind).contains(drift)) return ValueRange::all(kind);
    return results_of(Opcode::add, kind, kind, known_at(entry_, home).range, drift);
  }

  /// A loop's `result`, which was `value` at the end of the last iteration, with its drift.
  Symbolic with_drift(Symbolic result, Symbolic value, const ValueRange& iterations) {
    for (const auto& [home, carried] : carried_) {
      const std::optional<ValueRange> before = drift_of(home, iterations);
      const std::optional<ValueRange> last =
          before ? executor_.drifts_.between(at(start_, home).term, value.term) : std::nullopt;
      if (!last) continue;
      const ValueRange drift = results_of(Opcode::add, kWord, kWord, *before, *last);
      const Symbolic first = entry_.facts.describe(algebra_, at(entry_, home));
      if (drift.count() == 1) return algebra_.binary(Opcode::add, first, drift.low());
      executor_.drifts_.note(result.term, first.term, drift);
      return algebra_.within(result, drifted(home, drift));
    }
    return result;
  }

  /// What each way out of the body leaves in the slots: a row of the same length for each.
  /// Returns, for each way out of the loop, the slot of each of its arguments, or 0 if it needs
  /// none.
  std::map<std::uint32_t, std::vector<std::size_t>> fill_slots(
      std::map<std::uint32_t, SymbolicList>& rows) {
    SymbolicList blank{algebra_.truth(false), algebra_.undefined(kInt), algebra_.undefined(kInt)};
    for (const auto& [home, carried] : carried_) {
      const Term term = at(entry_, home).term;
      blank.push_back(algebra_.of(terms_.undefined(term->kind, term->length)));
    }
    for (const auto& [block, end] : ends_) {
      SymbolicList& row = rows[block] = blank;
      if (block == header_) row[kRunning] = algebra_.truth(true);
      if (block != header_) row[kExit] = algebra_.constant(kInt, block);
      for (const auto& [home, carried] : carried_) {
        if (block == header_ || home.first != kParameters) row[carried.slot] = at(end, home);
      }
    }
    std::map<std::uint32_t, std::vector<std::size_t>> slots;
    for (const auto& [block, end] : ends_) {
      if (block == header_) continue;
      for (const Symbolic argument : carried_out(end))
        slots[block].push_back(argument.term->scope == loop_ ? slot_for(argument, block, rows) : 0);
    }
    return slots;
  }

  /// What leaves the loop beside the carried values: the arguments of the way out, and then the
  /// contents of the blocks that the last iteration made.
  SymbolicList carried_out(const Path& end) const {
    SymbolicList values = end.arguments;
    for (auto held = end.memory.lower_bound(first_local_); held != end.memory.end(); ++held)
      values = ir::join(std::move(values), *held->second);
    return values;
  }

  // Mostly it is what would have gone round, or what came round, and can take that one's place.
  std::size_t slot_for(Symbolic argument, std::uint32_t block,
                       std::map<std::uint32_t, SymbolicList>& rows) {
    SymbolicList& row = rows.at(block);
    for (std::size_t slot = kFixedSlots; slot < row.size(); ++slot) {
      const Term term = argument.term;
      const bool belongs = (term->form == TermForm::carried && term->number == slot) ||
                           std::ranges::any_of(rows, [&](const auto& other) {
                             return other.second[slot].term == term;
                           });
      if (!belongs || row[slot].term->length != term->length ||
          (row[slot].term != term && row[slot].term->form != TermForm::undefined))
        continue;
      row[slot] = argument;
      return slot;
    }
    for (auto& [other, values] : rows)
      values.push_back(algebra_.of(terms_.undefined(argument.kind(), argument.term->length)));
    row.back() = argument;
    return row.size() - 1;
  }

  /// That of the jump back, which is the line of the `for` or the `while`.
  std::uint32_t place_of_loop() const {
    const std::vector<CodeBlock>& blocks = frame_.function.blocks;
    std::uint32_t latch = blocks[header_].loop_end - 1;
    while (latch > header_ && std::ranges::count(blocks[latch].edges, header_, &Edge::block) == 0)
      --latch;
    return blocks[latch].place;
  }

  /// Whether it changes a pool's records, or an array of pointers or headers on the heap.
  bool keeps_books() const {
    return std::ranges::any_of(carried_, [&](const auto& each) {
      const auto& [home, carried] = each;
      if (home.first == kParameters) return false;
      const Object& object = executor_.memory_.object(home.first);
      if (object.slot > 0 &&
          home.second >= entry_.memory.at(home.first)->size() + Object::kFreedFlags)
        return true;
      return object.site != nullptr && object.dense &&
             (!carried.known.objects.empty() || object.holds_headers());
    });
  }

  void find_known_results() {
    const CodeBlock* header = &frame_.function.blocks[header_];
    std::set<const CodeBlock*>& too_long = executor_.plan_.too_long_for_host;
    const bool must = keeps_books();
    if ((must || loop_->parent == nullptr) && !too_long.contains(header)) {
      const auto results = run_on_host(algebra_, executor_.memory_.known_vectors(), *loop_, must);
      if (!results) too_long.insert(header);
      known_results_ = results.value_or(SymbolicList{});
    }
    known_results_.resize(loop_->next.size());
  }

  void close_loop(const std::map<std::uint32_t, SymbolicList>& rows) {
    Paths ways;
    for (const auto& [block, row] : rows)
      ways.push_back({.conditions = ends_.at(block).conditions, .arguments = row});
    if (ways.empty())
      ways.push_back(
          {.arguments = {algebra_.truth(false), algebra_.of(zero()), algebra_.of(zero())}});
    for (const Symbolic next : merge(algebra_, std::move(ways)).arguments) {
      loop_->initial.push_back(terms_.undefined(next.kind(), next.term->length));
      loop_->next.push_back(next.term);
      loop_->again.push_back(nullptr);
    }
    for (const auto& [home, carried] : carried_) {
      if (carried.slot >= loop_->initial.size()) continue;
      const Term first = loop_->initial[carried.slot] = at(entry_, home).term;
      if (first->length > 0) {
        loop_->names[carried.slot] = executor_.memory_.object(home.first).name;
      } else if (!first->kind.floating && rows.contains(header_)) {
        loop_->again[carried.slot] = rows.at(header_)[carried.slot].term;
        const auto is_flag = [](const ValueRange& range) {
          return ValueRange(0, 1).contains(range);
        };
        if (is_flag(carried.known.range) &&
            std::ranges::all_of(rows, [&, slot = carried.slot](const auto& row) {
              return is_flag(row.second[slot].range());
            }))
          loop_->bounds[carried.slot] = {0, 1};
      }
    }
    loop_->place = place_of_loop();
    loop_->goes_on =
        rows.contains(header_) ? all_of(terms_, ends_.at(header_).conditions) : terms_.truth(false);

    Failures& outer = executor_.context_.failures;
    const Term reached = loop_->reached = all_of(terms_, entry_.conditions);
    loop_->initial[kRunning] = terms_.both(executor_.active_, reached);
    // To wait for a call on another branch would keep later calls from sharing its loop.
    const Term failed =
        executor_.shared_bodies_.empty() ? outer.any : outer.before(terms_, reached).any;
    if (failed != nullptr)
      loop_->initial[kRunning] = terms_.both(loop_->initial[kRunning], terms_.opposite(failed));
    const Term earlier = slot_term(TermForm::carried, kFailure, zero());
    loop_->initial[kFailure] = zero();
    loop_->next[kFailure] = terms_.select(is_zero(earlier), failures_.code(terms_), earlier);
    find_known_results();
    const Term known_failure = known_results_[kFailure].term;
    if (failures_.any == nullptr) return;
    loop_->next[kRunning] = terms_.both(loop_->next[kRunning], terms_.opposite(failures_.any));
    if (known_failure != nullptr && known_failure->equals(0)) return;
    const Term code = slot_term(TermForm::result, kFailure, zero());
    outer.add(terms_, terms_.both(reached, terms_.opposite(is_zero(code))), code);
  }

  Arrivals finish() {
    std::map<std::uint32_t, SymbolicList> rows;
    auto slots = fill_slots(rows);
    close_loop(rows);
    // Where the host has seen it end, the other ways out are not taken.
    if (const Term exit = known_results_[kExit].term;
        exit != nullptr && ends_.contains(exit->number))
      std::erase_if(ends_, [&](const auto& each) {
        return each.first != header_ && each.first != exit->number;
      });
    const std::size_t ways_out = ends_.size() - ends_.count(header_);
    Arrivals exits;
    Path rest = entry_;
    for (const auto& each : ends_) {
      if (each.first == header_) continue;
      const Path& end = each.second;
      const std::optional<ValueRange> iterations = iterations_on(end);
      const auto after = [&](Symbolic value, std::size_t slot) {
        const Knowledge known = join(*end.facts.describe(algebra_, value).known, {});
        if (value.term->scope != loop_) return algebra_.of(value.term, known);
        if (known_results_[slot].term != nullptr) return known_results_[slot];
        const Symbolic result = algebra_.of(
            slot_term(TermForm::result, slot, value.term, value.term->float_bits), known);
        return iterations && !result.is_constant() ? with_drift(result, value, *iterations)
                                                   : result;
      };
      Path path = rest;
      if (exits.size() + 1 < ways_out) {
        const Symbolic taken = algebra_.binary(
            Opcode::equal, algebra_.of(slot_term(TermForm::result, kExit, zero())), each.first);
        path.narrow(algebra_, taken, true);
        rest.narrow(algebra_, taken, false);
      }
      auto slot = slots[each.first].begin();
      const auto all_after = [&](const SymbolicList& values) {
        return ir::map(values, [&](Symbolic value) { return after(value, *slot++); });
      };
      path.arguments = all_after(end.arguments);
      for (auto held = end.memory.lower_bound(first_local_); held != end.memory.end(); ++held)
        path.memory[held->first] = std::make_shared<SymbolicList>(all_after(*held->second));
      for (const auto& [home, carried] : carried_) {
        if (home.first != kParameters) slot_of(path, home) = after(at(end, home), carried.slot);
      }
      exits[each.first].push_back(std::move(path));
    }
    return exits;
  }

  Executor& executor_;
  Algebra& algebra_;
  Terms& terms_;
  Frame& frame_;
  std::uint32_t header_;
  Path entry_;
  ObjectId first_local_;
  /// How many the heap had before the loop.
  std::size_t demands_;
  std::map<Home, Carried> carried_;
  bool can_fail_ = false;
  /// How many of C++'s iterations make one of the rolled loop.
  int period_ = 1;

  // Of the last iteration: how it started, and how it ended on the way to each block.
  TermLoop* loop_ = nullptr;
  Path start_;
  std::map<std::uint32_t, Path> ends_;
  Failures failures_;
  /// By slot: the results that were worked out on the host.
  SymbolicList known_results_;
};

Executor::Arrivals Executor::roll(Frame& frame, std::uint32_t header, Path path) {
  return Rolling(*this, frame, header, std::move(path)).run();
}

}  // namespace systole::detail::lift
