// An argument as the lifted code finds it: blocks of memory, and what lies where in them.
#pragma once

#include <map>
#include <optional>

#include "lift/program/program.hpp"

namespace systole::detail::lift {

struct Binding {
  struct Block {
    const Argument* element;
    std::int64_t count;
    /// If it holds the rows of a nested vector, which are all alike, how many.
    std::int64_t rows = 0;
  };
  /// An integer, or an address if it has a `target` block.
  struct Known {
    std::size_t block;
    std::int64_t offset;
    ScalarKind kind;
    std::int64_t value;
    std::optional<std::size_t> target = std::nullopt;
  };
  /// An operand of the graph. Its field has all the array's axes.
  struct Leaf {
    std::size_t block;
    Field field;
    /// Whether its elements are among the `known`, so that the operand is not read.
    bool is_known = false;
  };

  /// The first is the value itself, and the others are on the heap.
  std::vector<Block> blocks;
  std::vector<Known> known = {};
  std::vector<Leaf> leaves = {};
  /// By their paths: the members that are constants, as text.
  std::map<std::string, std::string> constants = {};
  /// By their paths: how many elements the buffers have, with an axis for each level of nesting.
  std::map<std::string, Shape> extents = {};
};
using Bindings = std::vector<Binding>;

/// For a type without buffers. `leading` counts the values behind a pointer.
Binding bind_plain(const Argument& argument, const Shape& leading = {});
Binding bind_integer(const Argument& argument, std::int64_t value);

/// For a type with buffers, from the shapes of its arrays by their paths. A path such as "layers=3"
/// gives a constant instead. Throws the end of a sentence if they do not fit the type.
Binding bind_buffers(const Program& program, const Argument& argument,
                     const std::map<std::string, Shape>& given);

/// Such shapes, with `length` elements in every buffer, and that value in every integer.
std::map<std::string, Shape> sample_shapes(const Program& program, const Argument& argument,
                                           std::int64_t length);

}  // namespace systole::detail::lift
