// Writes a block step by step. It learns each value's type by running the reference on samples.
// The kinds of steps are in arithmetic.cpp, movement.cpp and nesting.cpp.
#pragma once

#include <fmt/format.h>

#include "differential/program.hpp"
#include "ir/lists.hpp"
#include "support/random.hpp"
#include "systole/systole.hpp"

namespace systole::testing::differential {

using detail::ir::map;
using reference::Binary;
using reference::convert;
using reference::Element;
using reference::is_float;
using reference::Position;
using reference::Tensor;

/// The number of a value.
using Id = std::size_t;

std::string describe(const Tensor& tensor);

class Writer {
 public:
  explicit Writer(Random& random) : random_(random) {}

  Tensor add_argument();
  /// It returns what no step reads.
  Block write(int count);

 private:
  /// A part of an axis.
  struct Stride {
    std::int64_t first, count, step;
  };
  using Strides = std::vector<Stride>;

  void add_any();
  Id add(const std::string& text, decltype(Step::on_device) on_device,
         decltype(Step::on_host) on_host);
  /// Most often a recent one, and a number of at least this rank.
  Id pick(int least_rank = 0);
  Id pick_float(int least_rank = 0);
  Tensor sample(Id x) const { return samples_[x]; }
  int any_axis(Id x) { return random_.integer(0, samples_[x].rank() - 1); }
  std::int64_t below(std::int64_t end) { return random_.integer(0, static_cast<int>(end) - 1); }
  DType any_dtype();
  Shape any_shape();
  Tensor any_tensor(DType dtype, const Shape& shape);

  Id constant(const Tensor& tensor);
  Id constant(DType dtype, const Shape& shape);
  Id converted(Id x, DType dtype);
  Id combined(Binary operation, Id x, Id y);
  /// A constant or a value that can stand beside `x`.
  Id partner(Id x);
  Id condition(Id x);
  Id add_unary();
  Id add_binary();
  Id add_chain();
  Id add_choice();
  Id add_reduction();
  Id add_product();

  /// Some elements of `x`, as a value of this type.
  Id fitted(Id x, DType dtype, const Shape& shape);
  Id reshaped(Id x, const Shape& shape);
  Id any_reshaped(Id x);
  Id moved(const std::string& text, Id x, const Shape& shape,
           const std::function<Array(const Array&)>& on_device,
           const std::function<Position(Position)>& source);
  Strides any_strides(const Shape& shape, const Shape& counts = {});
  Id sliced(Id x, const Strides& strides);
  Id joined(Id x, Id y, int axis);
  Id add_rearrangement();
  Id add_join();
  Id add_update();
  Id add_dynamic();
  Id add_lookup();

  /// A block with these parameters and one result, which has the type of `like` if that is given.
  Block nested(const Tensors& parameters, const Tensor* like, bool differentiated = false);
  Id add_while();
  Id add_scan();
  Id add_cond();
  Id add_vmap();
  Id add_derivative();

  Random& random_;
  Tensors samples_;
  std::vector<bool> is_read_;
  Block block_;
  int depth_ = 0;
  bool is_differentiated_ = false;
};

}  // namespace systole::testing::differential
