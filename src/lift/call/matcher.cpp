#include "lift/call/matcher.hpp"

#include <fmt/format.h>

#include <cstring>

#include "array/structure.hpp"

namespace systole::detail::lift {
namespace {

int kind_of(DType dtype) { return ir::is_complex(dtype) ? 2 : ir::is_float(dtype) ? 1 : 0; }

void write_field(const Array& array, DType dtype, const ir::Dims& offsets, char* object) {
  const auto write = [&]<class T>(T) {
    const std::vector<T> elements = array.to_vector<T>();
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      const T element = elements[i];
      std::memcpy(object + offsets[i], &element, sizeof element);
    }
  };
  if (dtype == c64) return write(std::complex<float>());
  if (dtype == c128) return write(std::complex<double>());
  ir::with_element_type(dtype, write);
}

}  // namespace

Matcher::Matcher(const Program& program, std::size_t position)
    : parameter_(program.parameters[position]),
      function_(fmt::format("lifted `{}`", program.name)),
      name_(parameter_.name.empty() ? fmt::format("parameter {}", position)
                                    : fmt::format("parameter `{}`", parameter_.name)) {}

Given Matcher::match(const LiftedArgument& argument) const {
  if (argument.integer) return {Binding{1, argument.integer}, {}, {}};
  Given given{
      Binding{}, argument.object != nullptr ? from_object(argument) : in_order(argument.tree), {}};
  for (std::size_t i = 0; i < given.arrays.size(); ++i) {
    const Field& field = parameter_.fields[i];
    const ir::Type& type = type_of(given.arrays[i]);
    if (i == 0 && parameter_.pointer && type.rank() >= field.shape.size())
      given.leading = ir::take(type.shape, type.rank() - field.shape.size());
    const ir::Type needed{field.dtype, ir::join(given.leading, field.shape)};
    const bool converts = kind_of(type.dtype) <= kind_of(field.dtype);
    if (type.shape == needed.shape && converts) continue;
    fail("{}: {} needs {}, got {}{}", function_, describe(name_, field.path), needed, type,
         !converts                     ? "; convert it with astype"
         : type.rank() > needed.rank() ? "; use vmap to call it for many"
                                       : "");
  }
  given.binding.count = ir::Type{f32, given.leading}.size();
  return given;
}

void Matcher::write(const Flat& tree, void* object, std::size_t size) const {
  require_size(size);
  const Given given = match({.tree = tree});
  if (given.binding.count != 1)
    fail("{}: from_arrays makes one value for {}, got {}", function_, name_, given.binding.count);
  for (std::size_t i = 0; i < given.arrays.size(); ++i) {
    const Field& field = parameter_.fields[i];
    write_field(given.arrays[i], field.dtype, offsets_of(parameter_, field, {}),
                static_cast<char*>(object));
  }
}

void Matcher::require_size(std::size_t size) const {
  if (std::cmp_equal(size, parameter_.size)) return;
  fail(
      "{}: {} takes {} bytes when it is lifted, and {} in this program; use an array for each of "
      "its "
      "fields",
      function_, name_, parameter_.size, size);
}

Arrays Matcher::from_object(const LiftedArgument& argument) const {
  require_size(argument.size);
  return ir::map(parameter_.fields, [&](const Field& field) {
    std::string bytes;
    for (const std::int64_t offset : offsets_of(parameter_, field, {}))
      bytes.append(static_cast<const char*>(argument.object) + offset, itemsize(field.dtype));
    return from_bytes({field.dtype, field.shape}, bytes.data());
  });
}

Arrays Matcher::in_order(const Flat& tree) const {
  require_usable(function_, name_, tree);
  const std::vector<std::string> given = paths(tree);
  const std::vector<std::string> needed =
      ir::map(parameter_.fields, [](const Field& field) { return field.path; });
  if (std::ranges::is_permutation(given, needed)) {
    return ir::map(needed, [&](const std::string& path) {
      return tree.leaves[std::ranges::find(given, path) - given.begin()];
    });
  }
  const auto is_unnamed = [](const std::string& path) {
    return path.find_first_not_of("0123456789.") == std::string::npos;
  };
  if (given.size() == needed.size() && std::ranges::all_of(given, is_unnamed)) return tree.leaves;
  if (needed == std::vector<std::string>{""})
    fail("{}: {} needs one array, got {}", function_, name_, given.size());
  fail("{}: {} needs an array for each of the fields {{{}}}, by name or in a tuple, got {{{}}}",
       function_, name_, fmt::join(needed, ", "), fmt::join(given, ", "));
}

}  // namespace systole::detail::lift
