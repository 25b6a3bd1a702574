#include "lift/raise/schedule.hpp"

namespace systole::detail::lift {
namespace {

using Members = std::vector<std::size_t>;
using Dependences = std::vector<Dependence>;

/// After so many, the outermost loop that will do is taken without a look at the others.
constexpr int kMostDrafts = 60;

/// An assignment's time, and the counter that the time takes the place of. Its factor is 1.
struct StepTime {
  AffineForm form;
  Term replaces;
};
using Times = std::map<std::size_t, StepTime>;

/// One assignment if it has no times, else a loop.
struct Draft {
  Members members;
  Times times = {};
  std::vector<Draft> body = {};
  std::optional<Dependence> cause = std::nullopt;
  /// How many assignments it runs one after another.
  double steps = 1;

  bool is_flat() const {
    return std::ranges::all_of(body, [](const Draft& each) { return each.times.empty(); });
  }
};

class Scheduler {
 public:
  explicit Scheduler(Nest& nest)
      : nest_(nest),
        free_(ir::map(nest.assignments, [](const NestAssignment& each) { return each.counters; })) {
  }

  SequentialLoops run() {
    Members all(nest_.assignments.size());
    std::iota(all.begin(), all.end(), 0);
    const std::optional<std::vector<Draft>> drafts = split(all, find_dependences(nest_));
    if (!drafts) throw CannotRaise("its dependences are too hard to decide");
    for (NestAssignment& each : nest_.assignments) {
      each.is_injective = is_injective(nest_, each);
      for (const Term counter : std::exchange(each.counters, {})) {
        each.loops.push_back(nest_.about(counter).loop);
        each.box.emplace_back(counter, nest_.values(counter));
      }
    }
    nest_.stages = adopt(*drafts);
    return std::move(sequential_);
  }

 private:
  /// The cycles, in an order that keeps the dependences, and otherwise that of the source.
  std::vector<Members> cycles(const Members& members, const Dependences& dependences) const {
    const std::size_t count = members.size();
    const auto place = [&](std::size_t member) {
      return std::ranges::find(members, member) - members.begin();
    };
    std::vector<ir::Mask> leads(count, ir::Mask(count));
    for (const Dependence& each : dependences) leads[place(each.earlier)][place(each.later)] = true;
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j < count; ++j) {
        // A loop without a count cannot be split.
        const Term open = open_loop(members[i]);
        if (i == j || (open != nullptr && contains(free_[members[j]], open))) leads[i][j] = true;
      }
    }
    for (std::size_t via = 0; via < count; ++via) {
      for (std::size_t i = 0; i < count; ++i) {
        if (leads[i][via]) leads[i] = ir::either(leads[i], leads[via]);
      }
    }
    std::vector<Members> found;
    for (ir::Mask left(count, true); ir::count(left) > 0;) {
      const auto waits = [&](std::size_t i) {
        for (std::size_t j = 0; j < count; ++j) {
          if (left[j] && leads[j][i] && !leads[i][j]) return true;
        }
        return false;
      };
      std::size_t first = 0;
      while (!left[first] || waits(first)) ++first;
      found.emplace_back();
      for (std::size_t j = 0; j < count; ++j) {
        if (!leads[first][j] || !leads[j][first]) continue;
        found.back().push_back(members[j]);
        left[j] = false;
      }
    }
    return found;
  }

  /// The outermost loop without a count that the assignment is still to be put in.
  Term open_loop(std::size_t member) const {
    for (const Term counter : free_[member]) {
      if (nest_.about(counter).running) return counter;
    }
    return nullptr;
  }

  std::optional<std::vector<Draft>> split(const Members& members, const Dependences& dependences) {
    std::vector<Draft> drafts;
    for (const Members& cycle : cycles(members, dependences)) {
      Dependences inside = dependences;
      std::erase_if(inside, [&](const Dependence& each) {
        return std::ranges::count(cycle, each.earlier) == 0 ||
               std::ranges::count(cycle, each.later) == 0;
      });
      if (cycle.size() == 1 && open_loop(cycle[0]) == nullptr &&
          std::ranges::all_of(inside, &Dependence::is_kept)) {
        drafts.push_back({cycle});
        continue;
      }
      std::optional<Draft> loop = best_loop(cycle, inside);
      if (!loop) return std::nullopt;
      drafts.push_back(std::move(*loop));
    }
    return drafts;
  }

  /// Those that every member still has.
  TermList shared_counters(const Members& members) const {
    TermList shared = free_[members[0]];
    std::erase_if(shared, [&](Term counter) {
      return std::ranges::any_of(members,
                                 [&](std::size_t x) { return !contains(free_[x], counter); });
    });
    return shared;
  }

  static Times for_all(const Members& members, const StepTime& time) {
    Times times;
    for (const std::size_t member : members) times.emplace(member, time);
    return times;
  }

  std::optional<Draft> best_loop(const Members& members, const Dependences& dependences) {
    std::optional<Draft> best;
    const auto consider = [&](const Times& times, bool must_be_flat) {
      std::optional<Draft> loop = draft_loop(members, dependences, times, must_be_flat);
      if (loop && (!best || loop->steps < best->steps)) best = std::move(loop);
      return best && best->is_flat();
    };
    const TermList shared = shared_counters(members);
    for (const Term counter : shared) {
      if (consider(for_all(members, {AffineForm::of(counter), counter}), false)) return best;
      if (nest_.about(counter).running || (best && drafts_ > kMostDrafts)) return best;
    }
    if (!best ||
        std::ranges::any_of(members, [&](std::size_t x) { return open_loop(x) != nullptr; }))
      return best;
    // As in a factorisation, where some assignments go by the row and others by the column.
    Times times;
    constexpr int kMostTrials = 400;
    int trials = kMostTrials;
    if (members.size() > 1 &&
        search(members, dependences, times, trials, [&] { return consider(times, true); }))
      return best;
    // A wavefront.
    for (std::size_t i = 0; i + 1 < shared.size(); ++i) {
      for (const std::int64_t slope : {1, 2, 3}) {
        const StepTime time{slope * AffineForm::of(shared[i]) + AffineForm::of(shared[i + 1]),
                            shared[i + 1]};
        if (consider(for_all(members, time), true)) return best;
      }
    }
    return best;
  }

  /// Gives each member one of its own counters as its time, until `accept` is content.
  bool search(const Members& members, const Dependences& dependences, Times& times, int& trials,
              FunctionRef<bool()> accept) {
    if (times.size() == members.size()) return accept();
    const std::size_t member = members[times.size()];
    // A sum is best left whole, so the counters of the target come first.
    TermList counters = free_[member];
    const TermUses& kept = nest_.uses(nest_.assignments[member].target());
    std::ranges::stable_partition(counters, [&](Term x) { return kept.counters.contains(x); });
    for (const Term counter : counters) {
      times.insert_or_assign(member, StepTime{AffineForm::of(counter), counter});
      const auto is_broken = [&](const Dependence& each) {
        return (each.earlier == member || each.later == member) && times.contains(each.earlier) &&
               times.contains(each.later) && goes_back(each, times);
      };
      --trials;
      if (trials > 0 && std::ranges::none_of(dependences, is_broken) &&
          search(members, dependences, times, trials, accept))
        return true;
    }
    times.erase(member);
    return false;
  }

  bool goes_back(const Dependence& dependence, const Times& times) {
    const AffineForm &earlier = times.at(dependence.earlier).form,
                     &later = times.at(dependence.later).form;
    return !(dependence.iterations & nest_.space.nonnegative(earlier - 1, -later))
                .is_surely_empty();
  }

  Interval span_of(const Times& times) const {
    Interval span{kLargestCount, -kLargestCount};
    for (const auto& [member, time] : times) {
      Interval own{0, 0};
      for (const auto& [counter, factor] : time.form.factors)
        own = {own.low + factor * nest_.values(counter).low,
               own.high + factor * nest_.values(counter).high};
      span = {std::min(span.low, own.low), std::max(span.high, own.high)};
    }
    return span;
  }

  /// The same for the iterations that the guards allow.
  Interval tight_span_of(const Times& times) {
    Interval span{kLargestCount, -kLargestCount};
    for (const auto& [member, time] : times) {
      const Interval own = nest_.domain_of(nest_.assignments[member]).bounds(time.form);
      if (!own.empty()) span = {std::min(span.low, own.low), std::max(span.high, own.high)};
    }
    return span.empty() ? span_of(times) : span;
  }

  std::optional<Draft> draft_loop(const Members& members, const Dependences& dependences,
                                  const Times& times, bool must_be_flat) {
    if (std::ranges::any_of(dependences, [&](const Dependence& x) { return goes_back(x, times); }))
      return std::nullopt;
    ++drafts_;
    Draft loop{members, times};
    Dependences left;
    for (Dependence each : dependences) {
      const AffineForm &earlier = times.at(each.earlier).form, &later = times.at(each.later).form;
      const auto weight = [](const Dependence& x) {
        return x.is_kept ? 0 : x.kind == Dependence::Kind::read_after_write ? 2 : 1;
      };
      if ((!loop.cause || weight(each) > weight(*loop.cause)) &&
          !(each.iterations & nest_.space.nonnegative(-earlier - 1, later)).is_surely_empty())
        loop.cause = each;
      each.iterations = each.iterations & nest_.space.zero(earlier, -later);
      if (!each.iterations.is_surely_empty()) left.push_back(each);
    }
    if (!loop.cause && !nest_.about(times.begin()->second.replaces).running) return std::nullopt;
    const std::vector<TermList> free = free_;
    for (const auto& [member, time] : times) std::erase(free_[member], time.replaces);
    std::optional<std::vector<Draft>> body;
    if (!must_be_flat || (cycles(members, left).size() == members.size() &&
                          std::ranges::all_of(left, [](const Dependence& x) {
                            return x.earlier != x.later || x.is_kept;
                          })))
      body = split(members, left);
    free_ = free;
    if (!body) return std::nullopt;
    loop.body = std::move(*body);
    loop.steps = 0;
    for (const Draft& each : loop.body)
      loop.steps += static_cast<double>(span_of(times).extent()) * each.steps;
    return loop;
  }

  std::vector<NestStage> adopt(const std::vector<Draft>& drafts) {
    return ir::map(drafts, [&](const Draft& draft) {
      if (draft.times.empty()) return NestStage{draft.members[0]};
      const StepTime& first = draft.times.begin()->second;
      const bool is_plain = std::ranges::all_of(draft.times, [&](const auto& each) {
        return each.second.form == AffineForm::of(first.replaces);
      });
      const Term counter =
          is_plain ? first.replaces : nest_.new_counter({tight_span_of(draft.times)});
      for (const auto& [member, time] : draft.times) {
        sequential_.emplace(nest_.about(time.replaces).loop, draft.cause);
        move_into(nest_.assignments[member], counter, time);
      }
      return NestStage{0, counter, adopt(draft.body)};
    });
  }

  void move_into(NestAssignment& assignment, Term counter, const StepTime& time) {
    assignment.counters.push_back(counter);
    std::erase_if(assignment.box, [&](const auto& axis) { return axis.first == time.replaces; });
    if (counter == time.replaces) return;
    fix_counter(nest_, assignment, time.replaces, nest_.values(time.replaces),
                AffineForm::of(counter) - time.form.without(time.replaces));
  }

  Nest& nest_;
  /// For each assignment, the counters that no loop of the present draft has taken.
  std::vector<TermList> free_;
  SequentialLoops sequential_;
  int drafts_ = 0;
};

}  // namespace

SequentialLoops schedule(Nest& nest) { return Scheduler(nest).run(); }

}  // namespace systole::detail::lift
