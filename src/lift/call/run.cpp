#include "lift/call/run.hpp"

#include "lift/execute/expand_calls.hpp"
#include "lift/execute/rewrite.hpp"
#include "lift/program/buffers.hpp"
#include "lift/raise/counting.hpp"
#include "lift/raise/promote.hpp"
#include "lift/raise/separate_arrays.hpp"

namespace systole::detail::lift {
namespace {

/// In bytes: where the real numbers of a field start, and the imaginary parts of a complex one.
ir::Dims shifts_of(DType dtype) {
  return ir::is_complex(dtype) ? ir::Dims{0, real_kind(dtype).bytes()} : ir::Dims{0};
}

ObjectId id_at(std::int64_t address) { return object_at(address).value_or(0); }

TermList ready_to_raise(Terms& terms, const TermList& outputs) {
  const TermList counted = count_loops(terms, outputs), apart = separate_arrays(terms, counted);
  return promote_scalars(terms, apart == counted ? counted : count_loops(terms, apart));
}

}  // namespace

std::unique_ptr<Run> Run::planned(const Program& program, const Bindings& bindings,
                                  const HostView& host, RehearsalKind rehearsal) {
  for (Plan plan{host.capacity};;) {
    plan.infer_types();
    plan.changed = false;
    try {
      auto run = std::make_unique<Run>(program, bindings, host, plan, rehearsal);
      if (plan.changed) continue;
      Terms& terms = run->terms_;
      if (rehearsal != RehearsalKind::none) return run;
      run->outputs = expand_calls(terms, run->executor_.shared_bodies(), run->outputs);
      if (!Needed(run->outputs).loops_in(nullptr).empty())
        run->outputs = ready_to_raise(terms, run->outputs);
      return run;
    } catch (const StartAgain&) {
      continue;
    } catch (const Error&) {
      // Memory of the wrong type may have been the cause.
      plan.infer_types();
      if (!plan.changed) throw;
    }
  }
}

Run::Run(const Program& program, const Bindings& bindings, const HostView& host, Plan& plan,
         RehearsalKind rehearsal)
    : context(program, host, rehearsal),
      plan_(plan),
      executor_(context, plan),
      memory_(executor_.memory()),
      algebra_(context.algebra),
      terms_(algebra_.terms) {
  const Binding result = bind_plain(program.result);
  std::vector<std::int64_t> addresses{allocate(result, 0)};
  if (std::ranges::any_of(program.parameters,
                          [](const Argument& each) { return !each.buffers.empty(); }))
    context.require_sizes();
  for (const Binding& binding : bindings) addresses.push_back(pass_in(binding));
  path_.arguments =
      ir::map(addresses, [&](std::int64_t address) { return algebra_.word(address); });
  executor_.printer().start(path_);
  memory_.start_fills(path_);
  executor_.call(path_, 0);
  plan.infer_types();
  if (!plan.changed) executor_.heap().settle();
  if (plan.changed || rehearsal != RehearsalKind::none) return;
  if (program.result.size > 0) pass_out(result, addresses[0]);
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    if (program.parameters[i].writable) pass_out(bindings[i], addresses[i + 1]);
  }
  if (const TermList log = executor_.printer().finish(path_); !log.empty()) {
    outputs = ir::join(std::move(outputs), log);
    actions = executor_.printer().actions;
  }
  outputs.push_back(context.failures.code(terms_));
}

std::int64_t Run::allocate(const Binding& binding, std::size_t block) {
  const auto& [element, count, rows] = binding.blocks[block];
  Layout layout = layout_of(*element);
  if (block == 0) {
    layout.count = count;
    return address_of(memory_.allocate(path_, layout, element, false, element->name));
  }
  Heap& heap = executor_.heap();
  HeapSite& site = heap.site({&binding.blocks[block]});
  site.element = filled(std::move(layout));
  site.granule = element->size;
  site.is_typed = true;
  const std::int64_t bytes = count * element->size;
  if (rows <= 1 || bytes == 0) return heap.allocate(path_, site, algebra_.word(bytes)).integer();
  site.is_pooled = site.is_settled = true;
  return address_of(heap.full_pool(path_, site, rows, bytes / rows));
}

std::int64_t Run::pass_in(const Binding& binding) {
  std::vector<std::int64_t> addresses(binding.blocks.size());
  for (std::size_t block = 0; block < addresses.size(); ++block)
    addresses[block] = allocate(binding, block);
  store_known(binding, addresses);
  for (const auto& [block, field, is_known] : binding.leaves) {
    if (ir::Type{field.dtype, field.shape}.size() == 0) continue;
    if (is_known) {
      ++inputs_;
      continue;
    }
    for (const std::int64_t shift : shifts_of(field.dtype))
      place(id_at(addresses[block]), field, shift);
  }
  return addresses[0];
}

void Run::store_known(const Binding& binding, const std::vector<std::int64_t>& addresses) {
  std::map<std::pair<ObjectId, ScalarKind>, KnownElements> tables;
  for (const auto& [block, offset, kind, value, target] : binding.known) {
    const Symbolic number = algebra_.constant(kind, value + (target ? addresses[*target] : 0));
    const ObjectId id = id_at(addresses[block]);
    const Object& object = memory_.object(id);
    // A block that grows has a size of its own, and so no table until that is settled.
    if (!object.dense || object.length_of(kind) > KnownVectors::kLongest) {
      memory_.store(path_, algebra_.word(addresses[block] + offset), number, algebra_.truth(true));
      continue;
    }
    KnownElements& table = tables[{id, kind}];
    table.resize(object.length_of(kind));
    table[offset / kind.bytes()] = number.term->number;
  }
  for (auto& [where, table] : tables) {
    const auto [id, kind] = where;
    path_.own(id)[memory_.object(id).vector_of(kind)] =
        memory_.known_vectors().table(kind, std::move(table));
  }
}

Term Run::spacing_of(const Field& field, std::int64_t shift) {
  const std::int64_t size = real_kind(field.dtype).bytes();
  ir::Dims numbers{(field.offset + shift) / size};
  for (std::size_t axis = 0; axis < field.shape.size(); ++axis) {
    const std::int64_t extent = field.shape[axis], stride = field.strides[axis];
    if (extent == 1) continue;
    if (stride % size != 0)
      context.refuse("takes a large array of packed structs; align their members");
    // Axes that follow on are one.
    if (numbers.size() > 1 && numbers.back() * size == extent * stride) {
      numbers.end()[-2] *= extent;
      numbers.back() = stride / size;
    } else {
      numbers.insert(numbers.end(), {extent, stride / size});
    }
  }
  return terms_.table(kWord, {numbers.begin(), numbers.end()});
}

void Run::place(ObjectId id, const Field& field, std::int64_t shift) {
  const Object& object = memory_.object(id);
  SymbolicList& contents = path_.own(id);
  const ScalarKind kind = real_kind(field.dtype);
  const std::int64_t count = ir::Type{field.dtype, field.shape}.size();
  const Term input = terms_.make({TermForm::input, kind, {}, count == 1 ? 0 : count, inputs_++});
  if (object.dense) {
    Symbolic& vector = contents[object.vector_of(kind)];
    const TermList operands{vector.term, spacing_of(field, shift), input};
    vector = algebra_.of(terms_.make({TermForm::placed, kind, operands, vector.term->length}),
                         {ValueRange::all(kind), vector.known->objects});
    return;
  }
  const ir::Dims offsets = offsets_of(field);
  for (std::int64_t i = 0; i < count; ++i) {
    const Symbolic scalar = algebra_.of(count == 1 ? input : terms_.element(input, terms_.word(i)));
    contents[pieces_at(object.layout, offsets[i] + shift, 1)[0].index] =
        field.dtype == boolean ? algebra_.within(scalar, {0, 1}) : scalar;
  }
}

void Run::pass_out(const Binding& binding, std::int64_t address) {
  const Argument& type = *binding.blocks[0].element;
  if (path_.dead && !type.buffers.empty() && !context.causes.empty())
    fail("{}", context.message_of(context.causes.back()));
  const auto known = [](Symbolic x) {
    return x.is_constant() ? std::optional(x.integer()) : std::nullopt;
  };
  const Surveyor surveyor{
      [&](std::int64_t at, ScalarKind kind) {
        return known(path_.facts.refine(
            algebra_, memory_.load(path_, algebra_.word(at), kind, algebra_.truth(true))));
      },
      [&](std::int64_t at) {
        const bool is_block = at == address_of(id_at(at)) && path_.memory.contains(id_at(at));
        return is_block ? known(memory_.room_in(path_, id_at(at))) : std::nullopt;
      },
      [&](const std::string& path) { return !path.empty() && binding.constants.contains(path); }};
  // The leaves of a pointer's values have their leading axes.
  const Shape leading =
      type.buffers.empty() && !binding.leaves.empty()
          ? ir::take(binding.leaves[0].field.shape,
                     binding.leaves[0].field.shape.size() - type.fields[0].shape.size())
          : Shape{};
  try {
    arrays.push_back(survey(context.program, type, address, leading, surveyor));
  } catch (const Error& error) {
    fail("cannot lift `{}`: at the end, its {} {}", context.program.name,
         &type == &context.program.result ? "result" : fmt::format("parameter `{}`", type.name),
         error.what());
  }
  for (const FoundArray& array : arrays.back()) {
    if (array.type().size() == 0) continue;
    for (const std::int64_t shift : shifts_of(array.row.dtype))
      outputs.push_back(read(array, shift));
  }
}

Term Run::read(const FoundArray& array, std::int64_t shift) {
  const ScalarKind kind = real_kind(array.row.dtype);
  const std::int64_t count = array.type().size();
  const auto length = [](std::int64_t elements) { return elements == 1 ? 0 : elements; };
  if (path_.dead) return terms_.undefined(kind, length(count));
  Field row = array.row;
  std::vector<std::int64_t> starts = array.starts;
  const std::int64_t gap = starts.size() > 1 ? starts[1] - starts[0] : 0;
  const auto is_uneven = [&](std::int64_t a, std::int64_t b) {
    return b - a != gap || id_at(a) != id_at(b);
  };
  if (gap > 0 && std::ranges::adjacent_find(starts, is_uneven) == starts.end()) {
    row = spread({}, row, {std::ssize(starts)}, gap);
    starts.resize(1);
  }
  TermList parts;
  for (const std::int64_t start : starts) {
    const auto load = [&](std::int64_t offset) {
      return memory_.load(path_, algebra_.word(start + offset + shift), kind, algebra_.truth(true))
          .term;
    };
    std::int64_t last = row.offset;
    for (std::size_t axis = 0; axis < row.shape.size(); ++axis)
      last += (row.shape[axis] - 1) * row.strides[axis];
    // This checks that the memory is still there.
    load(last);
    if (path_.dead) fail("{}", context.message_of(context.causes.back()));
    const ObjectId id = id_at(start);
    const Object& object = memory_.object(id);
    Field inside = row;
    inside.offset += start - address_of(id);
    if (object.site != nullptr) {
      object.site->note_use(ValueRange::only(inside.offset + shift), kind);
      plan_.infer_types();
      if (plan_.changed) throw StartAgain();
    }
    const auto is_aligned = [&](std::int64_t stride) { return stride % object.layout.stride == 0; };
    const auto holds_it = [&](std::int64_t offset) {
      const Piece piece = pieces_at(object.layout, offset + shift, 1)[0];
      return piece.offset == 0 && piece.kind == kind;
    };
    const bool is_whole = std::ranges::all_of(row.strides, is_aligned)
                              ? holds_it(inside.offset)
                              : std::ranges::all_of(offsets_of(inside), holds_it);
    if (object.dense && is_whole) {
      const TermList operands{(*path_.memory.at(id))[object.vector_of(kind)].term,
                              spacing_of(inside, shift)};
      parts.push_back(
          terms_.make({TermForm::strided, kind, operands, length(count / std::ssize(starts))}));
    } else {
      parts = ir::join(std::move(parts), ir::map(offsets_of(row), load));
    }
  }
  return parts.size() == 1 ? parts[0] : terms_.make({TermForm::concatenate, kind, parts, count});
}

}  // namespace systole::detail::lift
