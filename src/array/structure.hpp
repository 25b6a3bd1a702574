// Reading a tree's structure, mostly to name the place of a mistake.
#pragma once

#include <string>
#include <string_view>

#include "array/cell.hpp"
#include "systole/detail/flat.hpp"

namespace systole::detail {

/// The children of a sequence or a record.
std::vector<Flat> children(const Flat& flat);

/// The dotted path of each static value. For the choice of a variant at `a`, it is "a.index()".
std::vector<std::string> static_paths(const Flat& flat);

/// "the carry", or "the carry's field `state.hidden`" if there is a path.
std::string describe(std::string_view tree, std::string_view path);

/// Throws unless every leaf can be an operand. `tree` is what the message calls the whole.
void require_usable(std::string_view operation, std::string_view tree, const Flat& flat);

/// As `require_usable`, for each child of a sequence of arguments.
void require_usable_arguments(std::string_view operation, const Flat& arguments);

/// Throws unless every leaf has a value that the host could read.
void require_concrete(std::string_view operation, const Flat& flat);

/// The first place at which two trees differ, and what each has there, such as "f32[3]".
struct Difference {
  std::string path, first, second;
};
enum class Compare : std::uint8_t { paths, types, everything };
std::optional<Difference> difference(const Flat& first, const Flat& second, Compare compare);

inline ir::Types types_of(const Flat& flat) { return ir::map(flat.leaves, type_of); }

}  // namespace systole::detail
