#include "lift/call/export.hpp"

#include "compile/lowered.hpp"
#include "lift/call/boundary.hpp"
#include "lift/call/run.hpp"
#include "lift/program/buffers.hpp"
#include "systole/lifted.hpp"

namespace systole::detail::lift {
namespace {

std::string describe_array(std::string_view role, std::string_view name, std::string_view path,
                           const ir::Type& type) {
  return fmt::format("// {} {}: {}\n", role, joined_path(name, path), type);
}

/// With a `length`, every integer and every buffer's length has that value.
Bindings sample_bindings(const Program& program, std::optional<std::int64_t> length) {
  constexpr std::int64_t kBytesBehindPointer = 1 << 20;
  return ir::map(program.parameters, [&](const Argument& parameter) {
    if (!parameter.buffers.empty())
      return bind_buffers(program, parameter,
                          sample_shapes(program, parameter, length.value_or(1)));
    if (parameter.pointer)
      return bind_plain(parameter,
                        {kBytesBehindPointer / std::max<std::int64_t>(parameter.size, 1) + 1});
    const bool is_size = parameter.fields.size() == 1 && parameter.fields[0].path.empty() &&
                         may_be_constant(parameter.fields[0]) &&
                         parameter.fields[0].dtype != boolean;
    return length && is_size ? bind_integer(parameter, *length) : bind_plain(parameter);
  });
}

std::string as_comment(std::string_view text) {
  std::string comment = "// ";
  for (const char c : text) comment += c == '\n' || c == '\r' ? "\n// " : std::string(1, c);
  return comment + '\n';
}

}  // namespace

void require_liftable(const Program& program) {
  constexpr std::int64_t kSampleLength = 2;
  const HostView host{kDefaultLiftedCapacity};
  try {
    Run::planned(program, sample_bindings(program, std::nullopt), host,
                 RehearsalKind::with_unknown_sizes);
  } catch (const NeedsSizes&) {
    Run::planned(program, sample_bindings(program, kSampleLength), host,
                 RehearsalKind::with_small_sizes);
  }
}

std::string to_stablehlo(const Program& program,
                         const std::map<std::string, std::int64_t>& lengths) {
  for (const auto& [name, length] : lengths) {
    const auto named = std::ranges::find(program.parameters, name, &Argument::name);
    if (named == program.parameters.end() || !(named->pointer || !named->buffers.empty()))
      fail("`{}` has no parameter `{}` that is a pointer", program.name, name);
    if (length < 0) fail("the length of `{}` must not be negative, got {}", name, length);
  }
  const Bindings bindings = ir::map(program.parameters, [&](const Argument& parameter) {
    if (!parameter.pointer && parameter.buffers.empty()) return bind_plain(parameter);
    if (!lengths.contains(parameter.name)) {
      fail("`{0}` takes a pointer, `{1}`; say how many values it points to with --length {1}=N",
           program.name, parameter.name);
    }
    const std::int64_t length = lengths.at(parameter.name);
    if (parameter.buffers.empty()) return bind_plain(parameter, {length});
    if (parameter.buffers.size() > 1 || !parameter.fields.empty() ||
        !program.elements[parameter.buffers[0].element].buffers.empty()) {
      fail(
          "`{}` takes `{}`, whose sizes one length cannot give; export it from C++, with "
          "to_stablehlo",
          program.name, parameter.name);
    }
    return bind_buffers(program, parameter, sample_shapes(program, parameter, length));
  });
  const auto [graph, paths, failures, report, reads] =
      specialize(program, bindings, {kDefaultLiftedCapacity});

  std::string inputs;
  std::vector<std::string> names(program.result.size > 0 ? 1 : 0, "return");
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    const Argument& parameter = program.parameters[i];
    for (const auto& [block, field, is_known] : bindings[i].leaves)
      inputs += describe_array("argument", parameter.name, field.path, {field.dtype, field.shape});
    if (parameter.writable) names.push_back(parameter.name);
  }
  std::string outputs;
  const ir::Types types = graph->result_types();
  auto type = types.begin();
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (const std::string& path : paths[i])
      outputs += describe_array("result", names[i], path, *type++);
  }
  if (!failures.empty()) outputs += "// result failure: i32[], which is 0 or one of these:\n";
  for (std::size_t i = 0; i < failures.size(); ++i)
    outputs += as_comment(fmt::format("{}: {}", i + 1, failures[i]));
  if (!report.empty()) outputs += as_comment(std::string_view(report).substr(0, report.size() - 1));
  return as_comment(program.name) + inputs + outputs + compiler::portable_module(graph);
}

}  // namespace systole::detail::lift
