// What the build-time tool (src/lift/clang) makes of a C or C++ function, and what a user's program
// embeds: scalar SSA code over a flat memory, with nothing of LLVM left in it. It becomes a graph
// only when it is traced, because only then are the lengths of its arrays known. execute.hpp says
// how.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/type.hpp"

namespace systole::detail::lift {

/// A scalar's type: an integer of 1 to 64 bits, which has no sign of its own, or a float of 32 or
/// 64. An address is an integer of 64.
struct ScalarKind {
  std::uint8_t bits = 0;
  bool floating = false;

  constexpr std::int64_t bytes() const { return (bits + 7) / 8; }
  auto operator<=>(const ScalarKind&) const = default;
};
inline constexpr ScalarKind kBool{1}, kByte{8}, kInt{32}, kWord{64}, kFloat{32, true},
    kDouble{64, true};

/// A line of source. Entry 0 of a program's `places` stands for none.
struct Place {
  std::string file;
  std::uint32_t line = 0;
  /// Qualified, without its parameters and template arguments.
  std::string function;
  /// The call that this function was inlined at.
  std::uint32_t caller = 0;
};

/// How a piece of memory is declared: `count` elements of `stride` bytes, with these scalars in
/// each. They ascend, do not overlap, have 8, 16, 32 or 64 bits, and may leave gaps.
struct Layout {
  struct Scalar {
    std::int64_t offset = 0;
    ScalarKind kind;
    bool operator==(const Scalar&) const = default;
  };
  std::vector<Scalar> scalars;
  std::int64_t stride = 0, count = 1;
};

/// An entry of a function's table of values.
struct Register {
  enum class Origin : std::uint8_t {
    /// A block's parameter, or an instruction's result.
    computed,
    /// `bits`, zero-extended. For a float, its IEEE pattern.
    constant,
    undefined,
    /// The address of global `symbol`, plus `bits`.
    global,
    /// The address of function `symbol`.
    function,
  };
  ScalarKind kind;
  Origin origin = Origin::computed;
  std::uint64_t bits = 0;
  std::uint32_t symbol = 0;
};
using Registers = std::vector<std::uint32_t>;

// clang-format off
#define SYSTOLE_LIFTED_CODES(X)                                                                    \
  /* Of integers, which wrap, or of floats. `divide` and `remainder` take integers as signed. */   \
  X(add) X(subtract) X(multiply) X(divide) X(remainder) X(negate)                                  \
  X(unsigned_divide) X(unsigned_remainder)                                                         \
  X(shift_left) X(shift_right) X(unsigned_shift_right) X(bit_and) X(bit_or) X(bit_xor)             \
  /* These give one bit, which is clear if an operand is NaN. */                                   \
  X(equal) X(less) X(less_equal) X(unsigned_less) X(unsigned_less_equal)                           \
  /* To the result's kind. `convert` takes any integer, given or made, as signed. */               \
  X(convert) X(unsigned_convert) X(bitcast)                                                        \
  /* (condition, if set, if clear) */                                                              \
  X(select)                                                                                        \
  /* (address, signed 64-bit index, constant size of an element) */                                \
  X(index)                                                                                         \
  /* (how many times over) -> address. `detail` is the index of a layout. */                       \
  X(allocate)                                                                                      \
  /* (address) -> value, and (address, value) */                                                   \
  X(load) X(store)                                                                                 \
  /* (address of a function, arguments...) -> results... */                                        \
  X(call)                                                                                          \
  /* It is an error to reach this. `detail` is the index of a text: the cause, and the remedy. */  \
  X(refuse)
// clang-format on

enum class Opcode : std::uint8_t {
#define SYSTOLE_ENUMERATOR(name) name,
  SYSTOLE_LIFTED_CODES(SYSTOLE_ENUMERATOR)
#undef SYSTOLE_ENUMERATOR
};

struct Statement {
  Opcode code;
  Registers operands, results;
  std::uint32_t place = 0, detail = 0;
};

struct Edge {
  std::uint32_t block = 0;
  Registers arguments;
};

struct CodeBlock {
  enum class End : std::uint8_t {
    /// Along `edges[0]`.
    jump,
    /// Along `edges[0]` if `operands[0]` is set, else along `edges[1]`.
    branch,
    /// Returns the `operands`.
    leave,
    /// The C++ code throws, asserts or aborts. `detail` is the index of a text, such as
    /// "throws std::domain_error: no root". The block has no instructions.
    fail,
  };
  Registers parameters;
  std::vector<Statement> instructions;
  End end = End::leave;
  Registers operands;
  std::vector<Edge> edges;
  std::uint32_t place = 0, detail = 0;
  /// Not 0 in the header of a loop, whose blocks are this one and those before block `loop_end`.
  std::uint32_t loop_end = 0;
};

/// The first block's parameters are the function's, and no edge leads to it. An edge leads to a
/// later block, or back to the header of a loop that it is in. A loop is entered at its header
/// only, and a value that is computed in it leaves it only as the argument of an edge.
struct Routine {
  /// For people. It is as in a `Place`.
  std::string name;
  /// For a function with no blocks: its linker symbol, or an intrinsic's name without the types,
  /// such as "llvm.memcpy". Any other has a symbol only if its address is taken.
  std::string symbol;
  std::vector<Register> registers;
  std::vector<CodeBlock> blocks;
  /// Not 0 if it is recursive, and that function does the same with a loop and a stack.
  std::uint32_t twin = 0;
};

/// A member that points to any number of elements. buffers.hpp says how it counts them.
struct HeldBuffer {
  enum class Kind : std::uint8_t { pointer, span, vector, string, matrix };
  std::string path;
  Kind kind = Kind::pointer;
  std::int64_t offset = 0;
  /// Among the program's `elements`. For a global's, it is among the `layouts`.
  std::uint32_t element = 0;
  /// Those that its type fixes, or -1. A span has only rows.
  std::int64_t rows = -1, columns = -1;
  bool by_rows = false;
  /// That of a vector's elements. For a matrix, it is 0 if Eigen is told not to align it.
  std::int64_t alignment = 0;
};

/// A function with no blocks whose symbol starts so calls the function that it is given first, as a
/// *fill*. execute/fills.cpp says what that is.
inline constexpr std::string_view kFillSymbol = "__systole_fill";

struct Global {
  enum class Access : std::uint8_t {
    /// It holds its `values` for ever.
    constant,
    /// It is const, and the function `initializer`, which has no parameters, fills it.
    initialized,
    /// It is a const static of a function, which fills it between `__cxa_guard_acquire` and
    /// `__cxa_guard_release`.
    guarded,
    /// The flag that says whether an initializer has run.
    guard,
    /// The host may change it, and its value cannot be known.
    variable,
    /// No source defines it.
    missing,
    /// The host may change it, and its value is read at its `symbol` when the function is traced.
    shared,
    /// Likewise, but the linker cannot name it, so it is looked up in the program's symbol table.
    hidden,
    /// Only the function `initializer` writes it, which is a fill.
    lazy,
    /// It stands for the message of an exception that was not built, and can only be printed.
    withheld,
  };

  /// It is empty for memory that a global points to.
  std::string name = {};
  Access access = Access::constant;
  std::uint32_t layout = 0, initializer = 0;
  /// One for each scalar of each element, none of them computed. If there are none, all are zero.
  std::vector<Register> values = {};
  std::string symbol = {};
  /// If it is not negative, the symbol is that of a constant, which points to this one at that
  /// offset.
  std::int64_t via = -1;
  /// The offsets of the pointers in one that is shared or hidden.
  ir::Dims pointers = {};
  /// For a variable, it goes after "which", and ends with the remedy.
  std::string why = {};
  /// Of one that is static, and hidden or constant: its source file, without the folders.
  std::string file = {};
  /// Those of its pointers that lead to plain numbers, and so can be followed.
  std::vector<HeldBuffer> buffers = {};
  /// If it is not 0, that function makes one that is lazy before its fill first uses it.
  std::uint32_t constructor = 0;

  bool is_hosts() const { return access == Access::shared || access == Access::hidden; }
};

/// The numbers of a C++ value that one `Array` holds. The imaginary part of a complex one follows
/// its real part.
struct Field {
  /// Dotted, such as "body.position". It is empty if the whole value is one array.
  std::string path;
  DType dtype = f64;
  Shape shape;
  /// In bytes.
  std::int64_t offset = 0;
  ir::Dims strides;
};

/// A parameter, the return value, or the type of a buffer's elements.
struct Argument {
  std::string name;
  /// Of the value, or of what it refers or points to.
  std::int64_t size = 0;
  std::vector<Field> fields;
  /// Whether it points to any number of such values.
  bool pointer = false;
  /// Whether it is a reference or a pointer to what is not const.
  bool writable = false;
  std::vector<HeldBuffer> buffers = {};
};

struct Program {
  /// The user's function: its qualified name, and its linker symbol.
  std::string name, symbol;
  /// `result` has no fields if the function returns nothing.
  Argument result;
  std::vector<Argument> parameters;
  /// The first is the way in. It takes the address of the result and that of each parameter's
  /// value, and returns nothing.
  std::vector<Routine> functions;
  std::vector<Global> globals;
  std::vector<Layout> layouts;
  std::vector<Place> places;
  std::vector<std::string> texts;
  std::vector<Argument> elements = {};
};

}  // namespace systole::detail::lift
