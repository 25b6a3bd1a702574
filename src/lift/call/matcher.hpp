// Matches what was given for a parameter of a lifted function with that parameter's fields.
#pragma once

#include "lift/call/boundary.hpp"
#include "systole/lifted.hpp"

namespace systole::detail::lift {

struct Given {
  Binding binding;
  /// One for each field, unless the binding is an integer.
  Arrays arrays;
  /// For a pointer, the axes that count its values.
  Shape leading;
};

class Matcher {
 public:
  Matcher(const Program& program, std::size_t position);

  Given match(const LiftedArgument& argument) const;

  /// Copies a tree's values into a C++ object of the parameter's type.
  void write(const Flat& tree, void* object, std::size_t size) const;

 private:
  void require_size(std::size_t size) const;
  Arrays from_object(const LiftedArgument& argument) const;
  /// The leaves, by their names if they have any, and otherwise as they come.
  Arrays in_order(const Flat& tree) const;

  const Argument& parameter_;
  /// How an error calls the function, and the parameter.
  std::string function_, name_;
};

}  // namespace systole::detail::lift
