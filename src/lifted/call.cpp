// A call of a lifted function: the arrays that it was given are matched with its parameters'
// fields.
#include <fmt/format.h>

#include "array/apply.hpp"
#include "array/program.hpp"
#include "array/structure.hpp"
#include "lifted/registry.hpp"

namespace systole::detail {
namespace {

using lift::Argument;
using lift::Field;

/// What was given for one parameter.
struct Given {
  lift::Binding binding;
  /// One for each field, unless the binding is an integer.
  Arrays arrays;
  /// For a pointer, the axes that count its values.
  Shape leading;
};

int kind_of(DType dtype) { return ir::is_complex(dtype) ? 2 : ir::is_float(dtype) ? 1 : 0; }

class Matcher {
 public:
  Matcher(const lift::Program& program, std::size_t position)
      : parameter_(program.parameters[position]),
        prefix_(fmt::format(
            "lifted `{}`: parameter {}", program.name,
            parameter_.name.empty() ? std::to_string(position) : '`' + parameter_.name + '`')) {}

  Given match(const LiftedArgument& argument) const {
    if (argument.integer) return {{1, argument.integer}, {}, {}};
    Given given{
        {}, argument.object != nullptr ? from_object(argument) : in_order(argument.tree), {}};
    for (std::size_t i = 0; i < given.arrays.size(); ++i) {
      const Field& field = parameter_.fields[i];
      const ir::Type& type = type_of(given.arrays[i]);
      const std::string what =
          field.path.empty() ? prefix_ : fmt::format("{}, field `{}`,", prefix_, field.path);
      if (i == 0 && parameter_.pointer && type.rank() >= field.shape.size())
        given.leading = ir::take(type.shape, type.rank() - field.shape.size());
      const ir::Type needed{field.dtype, ir::join(given.leading, field.shape)};
      if (type.shape != needed.shape) {
        fail("{} needs {}, got {}{}", what, needed, type,
             type.rank() > needed.rank() ? "; use vmap to call it for many" : "");
      }
      if (kind_of(type.dtype) > kind_of(field.dtype))
        fail("{} needs {}, got {}; convert it with astype", what, needed, type);
    }
    given.binding.count = ir::Type{f32, given.leading}.size();
    return given;
  }

 private:
  Arrays from_object(const LiftedArgument& argument) const {
    if (std::cmp_not_equal(argument.size, parameter_.size)) {
      fail("{} takes {} bytes when it is lifted, and {} in this program; pass its fields as arrays",
           prefix_, parameter_.size, argument.size);
    }
    return ir::map(parameter_.fields, [&](const Field& field) {
      std::string bytes;
      for (const std::int64_t offset : lift::offsets_of(parameter_, field, {}))
        bytes.append(static_cast<const char*>(argument.object) + offset, itemsize(field.dtype));
      return from_bytes({field.dtype, field.shape}, bytes.data());
    });
  }

  /// The leaves, by their names if they have any, and otherwise as they come.
  Arrays in_order(const Flat& tree) const {
    require_usable("lifted", prefix_.substr(7), tree);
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
      fail("{} needs one array, got {}", prefix_, given.size());
    fail("{} needs an array for each of the fields {{{}}}, by name or in a tuple, got {{{}}}",
         prefix_, fmt::join(needed, ", "), fmt::join(given, ", "));
  }

  const Argument& parameter_;
  std::string prefix_;
};

ir::Watch thrower(std::shared_ptr<const lift::Specialization> code) {
  return std::make_shared<const ir::Watcher>(
      ir::Watcher{[code = std::move(code)](const Arrays& values) {
        throw Error(code->failures.at(values[0].item<std::int32_t>() - 1));
      }});
}

}  // namespace

LiftedResults call_lifted(LiftedFunction& function, const std::vector<LiftedArgument>& arguments,
                          bool flagged) {
  const lift::Program& program = function.program;
  invariant(arguments.size() == program.parameters.size(),
            "a lifted function has other parameters");
  lift::Bindings bindings;
  std::string key;
  Arrays operands;
  std::vector<std::pair<const Argument*, Shape>> outputs;
  if (program.result.size > 0) outputs.emplace_back(&program.result, Shape{});
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto [binding, arrays, leading] = Matcher(program, i).match(arguments[i]);
    bindings.push_back(binding);
    key +=
        binding.integer ? fmt::format("={}", *binding.integer) : fmt::format("*{}", binding.count);
    operands = ir::join(std::move(operands), arrays);
    if (program.parameters[i].writable) outputs.emplace_back(&program.parameters[i], leading);
  }
  const auto code = function.specializations.find_or_make(key, [&] {
    return std::make_shared<const lift::Specialization>(lift::specialize(program, bindings));
  });

  const Arrays leaves = apply_many("lifted", operands, [&](ir::Builder& builder, ir::Values v) {
    const ir::Types types = code->graph->parameter_types();
    for (std::size_t i = 0; i < v.size(); ++i)
      v[i] = ir::reshape(ir::convert(v[i], types[i].dtype), types[i].shape);
    ir::Values results = builder.inline_graph(*code->graph, v);
    auto next = results.begin();
    for (const auto& [argument, leading] : outputs) {
      for (const Field& field : argument->fields) {
        *next = ir::reshape(*next, ir::join(leading, field.shape));
        ++next;
      }
    }
    if (code->failures.empty()) {
      if (flagged) results.push_back(ir::zeros(builder, {boolean, {}}));
    } else if (flagged) {
      results.back() = ~ir::is_zero(results.back());
    } else {
      builder.apply({ir::Op::check, thrower(code)}, {results.back()});
      results.pop_back();
    }
    return results;
  });

  LiftedResults results;
  auto next = leaves.begin();
  for (const auto& [argument, leading] : outputs) {
    Fields& fields = results.outputs.emplace_back();
    for (const Field& field : argument->fields) fields.emplace(field.path, *next++);
  }
  if (flagged) results.failed = *next;
  return results;
}

Array only_array(const Fields& fields) {
  invariant(fields.size() == 1, "a lifted output is not one array");
  return fields.begin()->second;
}

}  // namespace systole::detail
