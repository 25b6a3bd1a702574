#include "lift/execute/execute.hpp"
#include "lift/execute/rewrite.hpp"

namespace systole::detail::lift {
namespace {

constexpr std::size_t kMostSharedScalars = 64;
/// A cheaper function is not worth executing the program again for.
constexpr std::int64_t kLeastSharedCost = 200;

bool is_pointer(Symbolic x) { return !x.known->objects.empty(); }

/// The arguments, and then the contents of the objects.
SymbolicList scalars_of(const Path& path, const std::vector<ObjectId>& objects) {
  SymbolicList scalars = path.arguments;
  for (const ObjectId id : objects) scalars = ir::join(std::move(scalars), *path.memory.at(id));
  return scalars;
}

}  // namespace

class Executor::Sharing {
 public:
  Sharing(Executor& executor, Path& path, std::uint32_t index)
      : executor_(executor),
        context_(executor.context_),
        algebra_(executor.algebra_),
        terms_(algebra_.terms),
        path_(path),
        index_(index),
        key_{index} {}

  /// Whether the function can reach nothing but a few scalars, of which some are unknown.
  bool find_inputs() {
    inputs_ = path_.arguments;
    bool has_unknowns = false;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Symbolic x = inputs_[i] = path_.facts.refine(algebra_, inputs_[i]);
      if (x.term->float_bits || inputs_.size() > kMostSharedScalars) return false;
      has_unknowns = has_unknowns || (!x.is_constant() && x.term->form != TermForm::undefined);
      key_.push_back(x.kind().floating ? -x.kind().bits : x.kind().bits);
      if (is_pointer(x) && !follow_pointer(x)) return false;
    }
    // The body may read the tables that the path has filled.
    if (const ObjectId fills = executor_.memory_.passed_fills(); fills != 0) {
      for (const Symbolic passed : *path_.memory.at(fills)) {
        if (!passed.is_constant()) return false;
        key_.push_back(passed.integer());
      }
    }
    return has_unknowns;
  }

  void call() {
    executor_.known_calls_.note_effect();
    const CallSummary& summary = current_summary();
    const SharedBody& body = executor_.shared_bodies_[summary.body];
    executor_.cost_correction_ += summary.cost;
    TermList operands;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (summary.is_needed[i]) operands.push_back(inputs_[i].term);
    }
    const Term reached = all_of(terms_, path_.conditions);
    operands.push_back(reached);
    if (body.has_loops) wait_for_failures(operands, summary.body);
    const Term call = terms_.make({TermForm::call, kInt, operands, 0, summary.body});
    const auto outcome = [&](Term output) {
      const auto number = std::ranges::find(body.outputs, output) - body.outputs.begin();
      return terms_.make(
          {TermForm::outcome, output->kind, {call}, 0, static_cast<std::uint64_t>(number)});
    };
    if (const Term code = body.outputs.back(); !code->equals(0)) {
      const Term own = outcome(code), none = terms_.constant(kInt, 0);
      context_.failures.add(
          terms_, terms_.both(reached, terms_.opposite(terms_.binary(Opcode::equal, own, none))),
          terms_.binary(Opcode::add, own, terms_.constant(kInt, context_.adopt(summary.causes))),
          call);
    }
    scatter(
        ir::map(summary.values,
                [&](Symbolic value) {
                  const auto input = std::ranges::find(summary.inputs, value.term, &Symbolic::term);
                  if (input != summary.inputs.end() && (is_pointer(value) || !is_fixed(value)))
                    return inputs_[input - summary.inputs.begin()];
                  return is_fixed(value) ? value
                                         : algebra_.of(outcome(value.term), join(*value.known, {}));
                }),
        path_);
  }

 private:
  static bool is_fixed(Symbolic x) {
    return x.is_constant() || x.term->form == TermForm::undefined;
  }

  /// The last operand says whether the call is reached. Earlier calls of the same body are listed
  /// after it, since to wait for their results would keep them out of this one's loop.
  void wait_for_failures(TermList& operands, std::size_t body) {
    const std::size_t is_made = operands.size() - 1;
    for (const auto& [condition, code, call] :
         context_.failures.before(terms_, operands[is_made]).cases) {
      if (call != nullptr && call->number == body) {
        operands.push_back(call);
      } else {
        operands[is_made] = terms_.both(operands[is_made], terms_.opposite(condition));
      }
    }
  }

  /// Whether it is the same on all paths.
  bool is_static(ObjectId id) const {
    return executor_.memory_.is_function(id) ||
           (id < executor_.memory_.next_id() && executor_.memory_.object(id).global != nullptr);
  }

  bool follow_pointer(Symbolic x) {
    if (!x.is_constant()) return false;
    const ObjectId id = x.known->objects[0];
    key_.push_back(0);
    if (is_static(id)) {
      key_.push_back(x.integer());
      return true;
    }
    if (!path_.memory.contains(id)) return false;
    const Object& object = executor_.memory_.object(id);
    if (object.dense || object.site != nullptr) return false;
    const auto number = std::ranges::find(objects_, id) - objects_.begin();
    key_.insert(key_.end(), {number, x.integer() - address_of(id), size_of(object.layout)});
    if (number == std::ssize(objects_)) {
      objects_.push_back(id);
      inputs_ = ir::join(std::move(inputs_), *path_.memory.at(id));
    }
    return true;
  }

  const CallSummary& current_summary() {
    auto& [ranges, growths] = executor_.plan_.shared_inputs[key_];
    ranges.resize(inputs_.size());
    bool grew = false;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (is_pointer(inputs_[i]) || ranges[i].contains(inputs_[i].range())) continue;
      const ValueRange joined = join(ranges[i], inputs_[i].range());
      ranges[i] =
          growths > 2 && !ranges[i].empty() ? widen(ranges[i], joined, inputs_[i].kind()) : joined;
      grew = true;
    }
    const auto known = executor_.summaries_.find(key_);
    if (known != executor_.summaries_.end()) {
      if (!grew) return known->second;
      // The earlier calls have a body of their own, which the next execution will not need.
      executor_.plan_.changed = true;
    }
    growths += grew ? 1 : 0;
    CallSummary made = summarize(std::vector(ranges));
    return executor_.summaries_[key_] = std::move(made);
  }

  Term parameter(ScalarKind kind) {
    return terms_.make({TermForm::parameter, kind, {}, 0, terms_.next_id()});
  }

  CallSummary summarize(const std::vector<ValueRange>& ranges) {
    CallSummary summary;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const ScalarKind kind = inputs_[i].kind();
      summary.inputs.push_back(is_pointer(inputs_[i]) ? inputs_[i]
                               : ranges[i].empty()
                                   ? algebra_.undefined(kind)
                                   : algebra_.of(parameter(kind), Knowledge{ranges[i]}));
    }
    const Term is_made = parameter(kBool);
    Path inner{.conditions = {is_made}};
    for (const ObjectId id : objects_) inner.memory[id] = path_.memory.at(id);
    if (const ObjectId fills = executor_.memory_.passed_fills(); fills != 0)
      inner.memory[fills] = path_.memory.at(fills);
    scatter(summary.inputs, inner);

    const std::int64_t before = executor_.cost();
    Context::Record outer = context_.start_record();
    executor_.sharing_.push_back(index_);
    try {
      executor_.follow_call(inner, index_);
    } catch (const Error&) {
      // It may need to know more about one call. If not, it is refused again.
      executor_.stop_sharing();
    }
    if (inner.dead) executor_.stop_sharing();
    summary.values = ir::map(scalars_of(inner, objects_),
                             [&](Symbolic x) { return inner.facts.describe(algebra_, x); });
    SharedBody body;
    body.outputs = computed_values(summary);
    body.outputs.push_back(context_.failures.code(terms_));
    executor_.sharing_.pop_back();
    summary.causes = context_.swap_record(std::move(outer)).causes;
    summary.cost = executor_.cost() - before;
    executor_.cost_correction_ -= summary.cost;

    find_parameters(summary, body);
    body.parameters.push_back(is_made);
    summary.body = executor_.shared_bodies_.size();
    executor_.shared_bodies_.push_back(std::move(body));
    return summary;
  }

  /// Those that a caller cannot know without the call.
  TermList computed_values(const CallSummary& summary) const {
    TermList computed;
    for (const Symbolic value : summary.values) {
      const bool is_input = std::ranges::count(summary.inputs, value.term, &Symbolic::term) > 0;
      if (is_input || (is_fixed(value) && !is_pointer(value))) continue;
      const bool is_portable =
          is_pointer(value) && value.is_constant() && is_static(value.known->objects[0]);
      if (is_portable) continue;
      if (is_pointer(value) || value.term->float_bits) executor_.stop_sharing();
      computed.push_back(value.term);
    }
    return computed;
  }

  /// The inputs that the outputs read become the body's parameters.
  void find_parameters(CallSummary& summary, SharedBody& body) const {
    const TermList read = Needed(body.outputs).in(nullptr);
    body.has_loops = std::ranges::any_of(read, [&](Term term) {
      return term->form == TermForm::result ||
             (term->form == TermForm::call && executor_.shared_bodies_[term->number].has_loops);
    });
    for (const Symbolic input : summary.inputs) {
      summary.is_needed.push_back(input.term->form == TermForm::parameter &&
                                  std::ranges::binary_search(read, input.term, ById()));
      if (summary.is_needed.back()) body.parameters.push_back(input.term);
    }
  }

  /// The inverse of `scalars_of`.
  void scatter(const SymbolicList& scalars, Path& path) const {
    auto end = scalars.end();
    for (auto id = objects_.rbegin(); id != objects_.rend(); ++id) {
      SymbolicList& contents = path.own(*id);
      std::copy(end - std::ssize(contents), end, contents.begin());
      end -= std::ssize(contents);
    }
    path.arguments.assign(scalars.begin(), end);
  }

  Executor& executor_;
  Context& context_;
  Algebra& algebra_;
  Terms& terms_;
  Path& path_;
  std::uint32_t index_;
  /// The function, the kinds of its scalars, and where its pointers lead.
  std::vector<std::int64_t> key_;
  std::vector<ObjectId> objects_;
  SymbolicList inputs_;
};

void Executor::stop_sharing() {
  for (const std::uint32_t index : sharing_) plan_.shared[index] = false;
  throw StartAgain();
}

// In a rolled loop a call would keep that loop from being raised.
void Executor::share_or_follow(Path& path, std::uint32_t index) {
  Sharing sharing(*this, path, index);
  if (loop_ != nullptr || context_.initializers > 0 || !sharing.find_inputs())
    return follow_call(path, index);
  if (costly_.contains(index) && plan_.shared.try_emplace(index, true).second) plan_.changed = true;
  if (const auto choice = plan_.shared.find(index); choice != plan_.shared.end() && choice->second)
    return sharing.call();
  const std::int64_t before = cost();
  follow_call(path, index);
  if (cost() - before >= kLeastSharedCost) costly_.insert(index);
}

}  // namespace systole::detail::lift
