// What an Array points to. Reading order for this folder: this file, trace.hpp, apply.hpp,
// evaluate.hpp, then any of the files of functions.
//
// A cell is either traced, or concrete. A concrete one starts as a small literal on the host, a
// buffer on the device, or the result of a recorded node, and gets a buffer when one is needed.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "primitives/builder.hpp"
#include "systole/array.hpp"

namespace systole::detail {

namespace pjrt {
class Buffer;
using Buffers = std::vector<std::shared_ptr<const Buffer>>;
}  // namespace pjrt

using Cells = std::vector<std::shared_ptr<Cell>>;

/// A graph that has been applied to concrete arrays, and has not run yet.
struct Node {
  Node(ir::Region recorded, Cells inputs);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  ir::Region graph;
  Cells operands;
  std::vector<std::weak_ptr<Cell>> results;
  /// Its own instructions, and those on the longest path of unevaluated nodes that ends here.
  std::size_t size = 0, depth = 0;
  /// Where it will run, unless that is on one device.
  std::shared_ptr<const ir::Mesh> mesh;
};

/// Names a trace, and outlives it so that its values can say where they came from.
struct Origin {
  std::string transform;
};

/// Says that a traced array is rows of a table. A layer may then multiply the table, not the rows.
struct Lookup {
  Array table, indices;
};

struct Cell {
  explicit Cell(ir::Type of) : type(std::move(of)) {}

  // These are set before the cell is shared.
  ir::Type type;
  std::shared_ptr<const Origin> origin;  // Only if traced, like `value`.
  ir::Value value;
  std::optional<std::string> literal;
  std::shared_ptr<const Lookup> lookup;

  std::mutex mutex;  // Guards the next two.
  std::shared_ptr<const pjrt::Buffer> buffer;
  std::shared_ptr<Node> node;

  std::atomic<bool> donated = false;
  /// How many nodes still need the contents.
  std::atomic<int> readers = 0;

  std::shared_ptr<Node> pending() {
    const std::scoped_lock lock(mutex);
    return node;
  }
};

struct Access {
  static const std::shared_ptr<Cell>& cell(const Array& array) { return array.cell_; }
  static Array wrap(std::shared_ptr<Cell> cell) {
    Array array;
    array.cell_ = std::move(cell);
    return array;
  }

  /// Null if the operand is a number.
  static const Array* array(const Operand& operand) {
    return operand.is_number_ ? nullptr : &operand.array_;
  }
  struct Number {
    DType dtype;
    double real, imag;
    std::int64_t integer;
  };
  static Number number(const Operand& operand) {
    return {operand.dtype_, operand.real_, operand.imag_, operand.integer_};
  }

  /// Of an `Index`, and of `Indices`.
  static const auto& entry(const auto& index) { return index.entry_; }
  static const auto& list(const auto& indices) { return indices.list_; }
};

/// Throws if the array holds nothing.
const ir::Type& type_of(const Array& array);

/// Copies `type.bytes()` bytes.
Array from_bytes(const ir::Type& type, const void* bytes);
Array from_buffer(const ir::Type& type, std::shared_ptr<const pjrt::Buffer> buffer);

}  // namespace systole::detail
