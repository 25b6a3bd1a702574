#include "executable/contents.hpp"

#include <cstring>
#include <nlohmann/json.hpp>

#include "io/input_file.hpp"
#include "pjrt/digest.hpp"

namespace systole::detail {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::uint32_t kVersion = 2;

struct Preamble {
  std::array<char, kExecutableMagic.size()> magic;
  std::uint32_t version, header_size;
  /// Of all that follows.
  std::array<char, pjrt::kDigestSize> digest;
};

Json to_json(const ir::Types& types) {
  Json list = Json::array();
  for (const ir::Type& type : types)
    list.push_back({{"dtype", to_string(type.dtype)}, {"shape", type.shape}});
  return list;
}

ir::Types types_in(const Json& list) {
  ir::Types types;
  for (const Json& item : list) {
    const auto name = item.at("dtype").get<std::string>();
    auto dtype = static_cast<int>(c128);
    while (to_string(static_cast<DType>(dtype)) != name) {
      if (dtype-- == 0) fail("it has the unknown dtype {}", io::shown(name));
    }
    types.push_back({static_cast<DType>(dtype), item.at("shape").get<Shape>()});
    ir::check_shape("its header", types.back().shape);
  }
  return types;
}

Json to_json(const std::optional<ir::Partitioning>& partitioning) {
  if (!partitioning) return nullptr;
  const auto& [mesh, parameters, results] = *partitioning;
  return {
      {"names", mesh.names},
      {"sizes", mesh.sizes},
      {"inputs", parameters},
      {"outputs", ir::map(results, [](const auto& split) { return split.value_or(ir::Split()); })}};
}

ir::Partitioning partitioning_in(const Json& entry, const Contents& contents) {
  const ir::Mesh mesh{entry.at("names"), entry.at("sizes")};
  ir::check_shape("its mesh", mesh.sizes);
  if (mesh.names.size() != mesh.sizes.size() || mesh.size() == 0) fail("its mesh is not valid");
  const auto splits = [&](const char* key, const ir::Types& types) {
    auto all = entry.at(key).get<ir::Splits>();
    bool valid = all.size() == types.size();
    for (std::size_t i = 0; valid && i < all.size(); ++i) {
      ir::Dims used;
      for (const ir::Dims& axes : all[i]) used = ir::join(used, axes);
      valid = all[i].size() == types[i].rank() && ir::are_axes(used, mesh.sizes.size());
    }
    if (!valid) fail("its {} do not agree with its mesh", key);
    return all;
  };
  const ir::Splits outputs = splits("outputs", contents.outputs());
  return {mesh, splits("inputs", contents.inputs()), {outputs.begin(), outputs.end()}};
}

Json to_json(const std::optional<TunedForCpu>& tuned) {
  if (!tuned) return nullptr;
  const auto [wide, older, barriers, skips, halves] = tuned->tuning;
  const auto sizes = [](const TunedForCpu::Part& part) {
    return std::pair(part.module.size(), part.code.size());
  };
  return {{"software", tuned->software},
          {"module_bytes", tuned->module.size()},
          {"settings", {wide, older, barriers, skips, halves}},
          {"parts", ir::map(tuned->parts, sizes)}};
}

/// `next` takes so many bytes from the file.
TunedForCpu tuned_in(const Json& entry, FunctionRef<std::string_view(std::uint64_t)> next) {
  // Only the build that wrote them uses them, and another may have fewer.
  auto settings = entry.at("settings").get<std::vector<bool>>();
  settings.resize(5);
  TunedForCpu tuned{entry.at("software"),
                    std::string(next(entry.at("module_bytes"))),
                    {settings[0], settings[1], settings[2], settings[3], settings[4]}};
  for (const Json& sizes : entry.at("parts"))
    tuned.parts.push_back({std::string(next(sizes.at(0))), std::string(next(sizes.at(1)))});
  return tuned;
}

std::string header_of(const Contents& contents, std::string_view code) {
  const MemoryUse& memory = contents.memory;
  return Json{{"target", contents.target},
              {"parameters", to_json(contents.parameters)},
              {"results", to_json(contents.results)},
              {"donated", contents.donated},
              {"captured", to_json(ir::map(contents.captured, [](auto& x) { return x.type; }))},
              {"failures", contents.failures},
              {"memory",
               {{"arguments", memory.arguments},
                {"results", memory.results},
                {"temporary", memory.temporary},
                {"code", memory.code},
                {"reused", memory.reused}}},
              {"mesh", to_json(contents.partitioning)},
              {"compiler", contents.compiler},
              {"module_bytes", contents.module.size()},
              {"code_bytes", code.size()},
              {"loop_kernels", contents.has_loop_kernels},
              {"tuned", to_json(contents.tuned)}}
      .dump(-1, ' ', false, Json::error_handler_t::replace);
}

Contents parse(std::string_view rest, std::size_t header_size) try {
  const auto next = [&](std::uint64_t size) {
    if (size > rest.size()) fail("it is shorter than its header says");
    return std::exchange(rest, rest.substr(size)).substr(0, size);
  };
  const Json header = Json::parse(next(header_size));
  const Json& memory = header.at("memory");
  Contents contents{.target = header.at("target"),
                    .parameters = types_in(header.at("parameters")),
                    .results = types_in(header.at("results")),
                    .donated = header.at("donated"),
                    .failures = header.at("failures"),
                    .memory = {memory.at("arguments"), memory.at("results"), memory.at("temporary"),
                               memory.at("code"), memory.at("reused")},
                    .module = std::string(next(header.at("module_bytes"))),
                    .code = std::string(next(header.at("code_bytes"))),
                    .compiler = header.at("compiler"),
                    .has_loop_kernels = header.value("loop_kernels", false)};
  for (const ir::Type& type : types_in(header.at("captured"))) {
    const auto bytes = std::as_bytes(std::span(next(type.bytes())));
    contents.captured.push_back({type, {bytes.begin(), bytes.end()}});
  }
  if (const Json tuned = header.value("tuned", Json()); !tuned.is_null())
    contents.tuned = tuned_in(tuned, next);
  if (const Json mesh = header.value("mesh", Json()); !mesh.is_null())
    contents.partitioning = partitioning_in(mesh, contents);
  if (contents.donated.size() != contents.parameters.size() || !rest.empty())
    fail("its header does not agree with its contents");
  return contents;
} catch (const Json::exception& error) {
  fail("its header is not valid: {}", error.what());
}

}  // namespace

ir::Types Contents::inputs() const {
  return ir::join(ir::map(captured, [](const io::HostArray& x) { return x.type; }), parameters);
}

ir::Types Contents::outputs() const {
  return ir::join(results, ir::Types(failures.size(), {i32, {1}}));
}

void write_contents(const std::filesystem::path& path, const Contents& contents,
                    std::string_view code) {
  const std::string header = header_of(contents, code);
  std::vector<std::string_view> parts{header, contents.module, code};
  for (const io::HostArray& array : contents.captured) parts.push_back(io::as_text(array.bytes));
  if (contents.tuned) {
    parts.emplace_back(contents.tuned->module);
    for (const auto& part : contents.tuned->parts)
      parts.insert(parts.end(), {part.module, part.code});
  }
  Preamble preamble{.version = kVersion, .header_size = static_cast<std::uint32_t>(header.size())};
  std::ranges::copy(kExecutableMagic, preamble.magic.begin());
  std::ranges::copy(pjrt::digest(parts), preamble.digest.begin());

  os::AtomicFile file(path);
  file.write(std::as_bytes(std::span(&preamble, 1)));
  for (const std::string_view part : parts) file.write(std::as_bytes(std::span(part)));
  file.commit();
}

Contents read_contents(std::string_view bytes) {
  Preamble preamble{};
  if (bytes.size() < sizeof preamble) fail("the file is cut short");
  std::memcpy(&preamble, bytes.data(), sizeof preamble);
  if (preamble.version == 0 || preamble.version > kVersion) {
    fail("its format has version {}, and this Systole reads up to version {}; use a newer Systole",
         preamble.version, kVersion);
  }
  bytes.remove_prefix(sizeof preamble);
  if (!std::ranges::equal(pjrt::digest({bytes}), preamble.digest))
    fail("the file is damaged or cut short; copy it again, or compile it again");
  return parse(bytes, preamble.header_size);
}

}  // namespace systole::detail
