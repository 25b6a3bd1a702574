// Seeded random programs that combine operations. Each step can run on arrays and on the reference.
// writer.hpp makes them.
#pragma once

#include <string>

#include "differential/reference.hpp"

namespace systole::testing::differential {

using Arrays = std::vector<Array>;
using Tensors = std::vector<reference::Tensor>;

/// It reads the values so far, and makes the next.
struct Step {
  std::string text;
  std::function<Array(const Arrays&)> on_device;
  std::function<reference::Tensor(const Tensors&)> on_host;
};

/// Its values are numbered on from those around it, and from its parameters.
struct Block {
  std::vector<Step> steps;
  std::vector<std::size_t> results;

  Arrays operator()(Arrays values) const;
  Tensors operator()(Tensors values) const;
  std::string text() const;
};

struct Program {
  Tensors arguments;
  Block body;

  explicit Program(std::uint64_t seed);
  std::string text() const;
};

Array to_array(const reference::Tensor& tensor);

/// Empty, or the first element that the reference does not admit.
std::string disagreement(const Arrays& actual, const Tensors& expected);

}  // namespace systole::testing::differential
