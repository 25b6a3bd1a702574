// The functions that allocate and free. clang/library/heap.c builds the others on them.
#include "lift/execute/heap.hpp"

namespace systole::detail::lift {
namespace {

/// What clang/adapt_containers.cpp calls before a vector may grow: (start, end of storage, the
/// bytes that it needs, those of an element) -> the new end of storage, or null if the vector is to
/// go on as it would.
Symbolic make_room(const SymbolicList& arguments, Path& path, Algebra& algebra, Heap& heap) {
  const Symbolic start = arguments.at(0), bytes = arguments.at(2);
  const Symbolic room = algebra.binary(Opcode::subtract, arguments.at(1), start);
  const Symbolic outgrows = algebra.binary(Opcode::unsigned_less, room, bytes);
  const bool must = !bytes.is_constant() || !outgrows.is_constant() ||
                    (outgrows.term->equals(1) && heap.is_uncertain(path, start));
  heap.note_element_size(path, start, arguments.at(3).integer());
  const std::optional<Symbolic> capacity = heap.grow(path, start, bytes, must);
  if (!capacity) return algebra.word(0);
  // One that was moved from has no block.
  return choose(algebra, algebra.binary(Opcode::equal, start, 0), start,
                algebra.binary(Opcode::add, start, *capacity));
}

}  // namespace

bool allocates(std::string_view symbol) {
  return symbol == "malloc" || symbol == "_Znwm" || symbol == "_Znam" ||
         symbol.starts_with("_ZnwmSt") || symbol.starts_with("_ZnamSt") ||
         symbol.starts_with("_ZnwmRKSt") || symbol.starts_with("_ZnamRKSt");
}

std::optional<SymbolicList> call_heap_builtin(std::string_view symbol,
                                              const SymbolicList& arguments, Path& path,
                                              Context& context, Heap& heap) {
  if (arguments.empty() || arguments[0].kind() != kWord) return std::nullopt;
  Algebra& algebra = context.algebra;
  if (allocates(symbol))
    return SymbolicList{heap.allocate(path, heap.site(context.call_sites), arguments[0])};
  if (symbol == "free" || symbol.starts_with("_ZdlPv") || symbol.starts_with("_ZdaPv")) {
    heap.release(path, arguments[0]);
    return SymbolicList{};
  }
  if (symbol == "__systole_vector_room")
    return SymbolicList{make_room(arguments, path, algebra, heap)};
  if (symbol == "__systole_is_known")
    return SymbolicList{algebra.constant(kInt, arguments[0].is_constant() ? 1 : 0)};
  if (symbol == "__systole_require_known_node") {
    if (!arguments[0].is_constant()) {
      context.refuse(
          "fills a std::map or a std::set in a loop that is too long to unroll, which would take "
          "XLA many minutes to compile; use a sorted std::vector, or an array indexed by the key");
    }
    return SymbolicList{};
  }
  if (symbol == "__systole_block_size") return SymbolicList{heap.size_at(path, arguments[0])};
  if (symbol == "__systole_grow_block") {
    const bool must = !arguments.at(1).is_constant() || heap.is_uncertain(path, arguments[0]);
    const bool grew = heap.grow(path, arguments[0], arguments[1], must).has_value();
    return SymbolicList{algebra.constant(kInt, grew ? 1 : 0)};
  }
  return std::nullopt;
}

}  // namespace systole::detail::lift
