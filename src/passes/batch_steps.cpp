#include "passes/batch_steps.hpp"

#include "passes/rewrite.hpp"
#include "primitives/interpret.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

/// A scan, and what is known of the values in its body.
struct Recurrence {
  Recurrence(const Scan& of, Region region)
      : scan(of),
        body(std::move(region)),
        uses(*body),
        constants(take(body->parameters, scan.constants)),
        carry(take(drop(body->parameters, scan.constants), scan.carried)),
        xs(drop(body->parameters, scan.constants + scan.carried)),
        varies(dependents(*body,
                          join(Mask(constants.size()), Mask(carry.size() + xs.size(), true)))) {}

  /// The product that makes a value, but for the order or the grouping of its axes.
  const Instruction* product_behind(Id id) const {
    const Instruction* maker = uses.producer(id);
    if (maker == nullptr || uses.readers(id) != 1 || !varies[id]) return nullptr;
    const Op op = maker->operation.op;
    if (op == Op::transpose || op == Op::reshape) return product_behind(maker->operands[0]);
    return op == Op::dot ? maker : nullptr;
  }

  /// What a value is the sum of, as far as nothing else reads the partial sums.
  Ids terms_of(Id sum) const {
    Ids terms;
    for (Ids open{sum}; !open.empty();) {
      const Id id = open.back();
      open.pop_back();
      const Instruction* add = uses.readers(id) == 1 ? uses.producer(id, Op::add) : nullptr;
      if (add == nullptr) terms.push_back(id);
      if (add != nullptr) open.insert(open.end(), add->operands.rbegin(), add->operands.rend());
    }
    return terms;
  }

  /// Whether each step only adds to this part of the carry.
  bool is_total(std::size_t i) const {
    const Ids terms = terms_of(body->results[i]);
    return uses.readers(carry[i]) == 1 && std::ranges::count(terms, carry[i]) == 1;
  }

  /// Whether some step has a product that needs the last step, and that the next one needs.
  bool waits_for_products() const {
    Mask carried(body->parameters.size()), awaited(body->types.size());
    for (std::size_t i = 0; i < carry.size(); ++i) {
      if (!is_total(i)) carried[constants.size() + i] = awaited[body->results[i]] = true;
    }
    carried = dependents(*body, carried);
    awaited = with_ancestors(*body, awaited);
    return std::ranges::any_of(body->instructions, [&](const Instruction& each) {
      return each.operation.op == Op::dot && carried[each.results[0]] && awaited[each.results[0]];
    });
  }

  bool is_by_constant(const Instruction& product) const {
    return varies[product.operands[0]] != varies[product.operands[1]];
  }

  /// Takes the room for all the steps of some values out of `budget`, if it is there.
  bool afford(const Ids& ids, std::size_t& budget) const {
    double bytes = 0;
    for (const Id id : ids) bytes += static_cast<double>(body->types[id].bytes());
    bytes *= static_cast<double>(scan.length);
    if (bytes > static_cast<double>(budget)) return false;
    budget -= static_cast<std::size_t>(bytes);
    return true;
  }

  /// Values for all steps at once, from the constants and the rows of the `given` values.
  Batch for_all_steps(Builder& builder, const Values& fixed, const Ids& given, const Values& rows,
                      const Ids& wanted) const {
    return batch(*excerpt(*body, join(constants, given), wanted),
                 {join(fixed, rows), join(Mask(fixed.size()), Mask(rows.size(), true))},
                 scan.length, builder);
  }

  Scan scan;
  Region body;
  Uses uses;
  Ids constants, carry, xs;
  Mask varies;
};

/// Those that batching handles well, and that cost little to compute a second time.
bool is_light(Op op) { return cost_of(op) <= kCheap || kind_of(op) == OpKind::movement; }

/// Which values follow from the constants and the xs by light work and the `chosen` products.
Mask known_beforehand(const Recurrence& loop, FunctionRef<bool(const Instruction&)> chosen) {
  Mask known(loop.body->types.size());
  for (const Id id : join(loop.constants, loop.xs)) known[id] = true;
  for (const Instruction& each : loop.body->instructions) {
    if (count(Graph::read(known, each.operands)) < each.operands.size()) continue;
    if (is_light(each.operation.op) || (each.operation.op == Op::dot && chosen(each)))
      known[each.results[0]] = true;
  }
  return known;
}

/// The same scan, with the products that need only its xs as further xs.
Recurrence with_products_before(const Recurrence& loop, Values& operands, Builder& builder,
                                std::size_t& budget) {
  Ids products;
  known_beforehand(loop, [&](const Instruction& product) {
    Ids large = join(product.operands, product.results);
    std::erase_if(large, [&](Id id) { return !loop.varies[id] || !loop.uses.producer(id); });
    const bool pays = loop.is_by_constant(product) && loop.afford(large, budget);
    if (pays) products.push_back(product.results[0]);
    return pays;
  });
  const auto [constants, carry, xs] = cut(operands, loop.scan.constants, loop.scan.carried);
  operands = join(operands, loop.for_all_steps(builder, constants, loop.xs, xs, products).values);
  return {loop.scan,
          excerpt(*loop.body, join(loop.body->parameters, products), loop.body->results)};
}

/// The terms of a scan's results that are computed after it.
class Sequel {
 public:
  Sequel(const Recurrence& loop, std::size_t& budget)
      : loop_(loop),
        known_(known_beforehand(loop, [](const Instruction&) { return false; })),
        late_(loop.body->results.size()) {
    // Sums come first, since they gain the most.
    for_each_term([&](Id term, bool is_sum) {
      const Instruction* product = loop.product_behind(term);
      return product != nullptr && loop.is_by_constant(*product) != is_sum &&
             store(product->operands, budget);
    });
    // A bias's gradient comes free if a weight's has stored the same cotangents.
    for_each_term([&](Id term, bool is_sum) {
      const Instruction* sum = loop.uses.producer(term, Op::reduce_sum);
      return is_sum && sum != nullptr && loop.uses.readers(term) == 1 &&
             std::ranges::count(stored_, sum->operands[0]) > 0;
    });
  }

  Values run(Builder& builder, const Values& operands) const {
    const Graph& body = *loop_.body;
    const Values early = builder.apply({Op::scan, loop_.scan, {shortened_body()}}, operands);
    const auto [constants, carry, xs] = cut(operands, loop_.scan.constants, loop_.scan.carried);
    const Values rows = join(xs, drop(early, body.results.size()));
    const auto all_steps = [&](Id id) {
      const Batch steps =
          loop_.for_all_steps(builder, constants, join(loop_.xs, stored_), rows, {id});
      return with_batch_axes(steps, {true}, loop_.scan.length)[0];
    };
    Values results = take(early, body.results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      const bool is_sum = i < loop_.carry.size();
      if (!is_sum && early_terms(i).empty()) results[i] = {};
      for (const Id term : late_[i])
        results[i] = accumulate(results[i], is_sum ? total(term, all_steps) : all_steps(term));
    }
    return results;
  }

 private:
  void for_each_term(FunctionRef<bool(Id term, bool is_sum)> is_late) {
    for (std::size_t i = 0; i < late_.size(); ++i) {
      const bool is_sum = i < loop_.carry.size();
      if (is_sum && !loop_.is_total(i)) continue;
      for (const Id term : loop_.terms_of(loop_.body->results[i])) {
        if (is_late(term, is_sum)) late_[i].push_back(term);
      }
    }
  }

  bool store(Ids ids, std::size_t& budget) {
    const auto is_fixed = [&](Id id) { return !loop_.varies[id]; };
    std::erase_if(ids, [&](Id id) {
      return std::ranges::count(stored_, id) > 0 ||
             (known_[id] && (is_fixed(id) || !loop_.uses.producer(id)));
    });
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    if (std::ranges::any_of(ids, is_fixed) || !loop_.afford(ids, budget)) return false;
    // These take room too, but are computed again after the scan.
    std::erase_if(ids, [&](Id id) { return known_[id]; });
    stored_ = join(stored_, ids);
    return true;
  }

  Ids early_terms(std::size_t i) const {
    Ids terms = loop_.terms_of(loop_.body->results[i]);
    std::erase_if(terms, [&](Id id) { return std::ranges::count(late_[i], id) > 0; });
    return terms;
  }

  /// Without the late terms, and with what they need as further ys. XLA drops a y that is unused.
  Region shortened_body() const {
    const Graph& body = *loop_.body;
    return make_region(body.parameter_types(), [&](Builder& builder, const Values& v) {
      Values table(body.types.size());
      Graph::write(table, body.parameters, v);
      for (const auto& [operation, operands, results] : body.instructions)
        Graph::write(table, results, builder.apply(operation, Graph::read(table, operands)));
      Values results = Graph::read(table, body.results);
      for (std::size_t i = 0; i < results.size(); ++i) {
        if (late_[i].empty()) continue;
        results[i] = {};
        for (const Id id : early_terms(i)) results[i] = accumulate(results[i], table[id]);
        if (!results[i]) results[i] = zeros(builder, {f32, {}});
      }
      return join(results, Graph::read(table, stored_));
    });
  }

  /// The sum of a term over the steps, which become one more axis to contract.
  Value total(Id term, FunctionRef<Value(Id)> all_steps) const {
    const auto& [operation, operands, results] = *loop_.uses.producer(term);
    const Attribution attribution(operation.source);
    if (operation.op == Op::reduce_sum)
      return sum(all_steps(operands[0]), join(Dims{0}, shifted(operation.get<Dims>())));
    if (operation.op != Op::dot) return append(operation, {total(operands[0], all_steps)})[0];
    const auto& c = operation.get<Contraction>();
    const Value x = all_steps(operands[0]);
    return dot(x, all_steps(operands[1]),
               {join(Dims{0}, shifted(c.lhs_contracted)), join(Dims{0}, shifted(c.rhs_contracted)),
                shifted(c.lhs_batch), shifted(c.rhs_batch), c.coarse});
  }

  const Recurrence& loop_;
  Mask known_;
  std::vector<Ids> late_;
  Ids stored_;
};

Replacement batch_scan(const Rewriting& now, const Instruction& instruction, std::size_t budget) {
  const Operation& operation = instruction.operation;
  if (operation.op != Op::scan || operation.get<Scan>().length < 2 || has_effects(operation) ||
      !contains(operation, Op::dot))
    return std::nullopt;
  const Recurrence whole(operation.get<Scan>(), operation.regions[0]);
  if (!whole.waits_for_products()) return std::nullopt;
  Values operands = now.operands(instruction);
  const Recurrence rest = with_products_before(whole, operands, now.builder, budget);
  return Sequel(rest, budget).run(now.builder, operands);
}

}  // namespace

Region batch_steps(const Graph& graph, std::size_t budget) {
  return rewrite_graph(graph, [&](const Rewriting& now, const Instruction& instruction) {
    return batch_scan(now, instruction, budget);
  });
}

}  // namespace systole::detail::passes
