#include "executable/compilation.hpp"

#include "array/launch.hpp"
#include "compile/backend.hpp"
#include "pjrt/identity.hpp"
#include "pjrt/loader.hpp"
#include "pjrt/target.hpp"
#include "systole/devices.hpp"

namespace systole::detail {
namespace {

using pjrt::Platform;

/// Code for the CPU uses all that the processor can do, and may call this library's kernels.
std::string compiler_identity(Platform platform) {
  std::string plugin = pjrt::library_identity(pjrt::plugin_for(platform).address());
  if (platform == Platform::tpu || platform == Platform::cuda) return plugin;
  return fmt::format("{} {} {}", plugin, pjrt::processor_identity(),
                     pjrt::library_identity(reinterpret_cast<const void*>(&compiler_identity)));
}

std::vector<ArrayType> public_types(const ir::Types& types) {
  return ir::map(types, [](const ir::Type& type) { return ArrayType{type.dtype, type.shape}; });
}

std::string listed(const ir::Types& types) {
  constexpr std::size_t kMostShown = 8;
  std::string text;
  for (const ir::Type& type : ir::take(types, std::min(types.size(), kMostShown)))
    text += fmt::format("{}{}", text.empty() ? "" : ", ", type);
  return fmt::format("{} ({}{})", types.size(), text, types.size() > kMostShown ? ", ..." : "");
}

}  // namespace

Destination::Destination(const std::string& wanted) {
  if (wanted.empty()) {
    platform = compiler::client().platform();
    is_here = true;
  } else {
    const pjrt::Target named = pjrt::parse_target(wanted);
    target = to_string(named);
    platform = named.platform;
    if (platform != Platform::cpu) return;
    is_here = pjrt::choose_platform() == Platform::cpu;
  }
  if (is_here) {
    client = &compiler::client();
  } else {
    static const auto* const beside = new pjrt::Client(platform, pjrt::plugin_for(platform));
    client = beside;
  }
  target = pjrt::target_of(*client);
}

Compilation::Compilation(Contents contents)
    : parameters(public_types(contents.parameters)),
      results(public_types(contents.results)),
      contents_(std::move(contents)) {}

Executable Compilation::finish(Contents contents, const Destination& destination, Tuned tuned,
                               const std::vector<int>* donate) {
  std::shared_ptr<const pjrt::Executable> made = std::move(tuned.made);
  const std::string& module = tuned.module.empty() ? contents.module : tuned.module;
  if (made == nullptr && destination.client != nullptr)
    made = compiler::compile_module(module, *destination.client, contents.partitions());
  const pjrt::Code code = made != nullptr
                              ? made->code()
                              : pjrt::compile_offline(pjrt::parse_target(destination.target),
                                                      module, contents.partitions());
  if (donate != nullptr) {
    pjrt::Signature signature = code.signature();
    contents.parameters = std::move(signature.parameters);
    contents.results = std::move(signature.results);
    contents.donated = donated_arguments("compile", *donate, contents.parameters.size());
  }
  contents.target = destination.target;
  contents.memory = code.memory();
  contents.compiler = compiler_identity(destination.platform);
  if (!destination.is_here) contents.code = made != nullptr ? made->serialize() : code.serialize();
  const auto compilation = std::make_shared<Compilation>(std::move(contents));
  if (destination.is_here) compilation->compiled_here_ = std::move(made);
  return Executable(compilation);
}

void Compilation::save(const std::filesystem::path& path) const {
  const std::string fresh = compiled_here_ != nullptr ? compiled_here_->serialize() : "";
  write_contents(path, contents_, compiled_here_ != nullptr ? fresh : contents_.code);
}

const Compilation::Loaded& Compilation::loaded() const {
  const std::scoped_lock lock(mutex_);
  if (loaded_) return *loaded_;
  const pjrt::Client& client = compiler::client();
  const std::string here = pjrt::target_of(client);
  if (!pjrt::same_device(contents_.target, here)) {
    fail("the executable was compiled for {}, but programs run on {} here; compile it for that",
         contents_.target, here);
  }
  if (contents_.partitioning) client.own_places(contents_.partitions());
  std::shared_ptr<const pjrt::Executable> executable = compiled_here_;
  std::vector<std::shared_ptr<const pjrt::Executable>> parts;
  const auto& tuned = contents_.tuned;
  if (executable == nullptr && contents_.compiler == compiler_identity(client.platform()) &&
      (!contents_.has_loop_kernels || plugin_info().loop_kernels)) {
    try {
      if (tuned) parts = tuned->load_parts();
      executable = compiler::process_backend().load(client, pjrt::Serialized{contents_.code});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it may be another model of the chip.
    }
  }
  if (executable == nullptr && tuned) executable = tuned->compile(contents_.partitions());
  if (executable == nullptr)
    executable = compiler::compile_module(contents_.module, client, contents_.partitions());
  const auto& partitioning = contents_.partitioning;
  Arrays captured;
  for (const io::HostArray& stored : contents_.captured) {
    const Array x = from_bytes(stored.type, stored.bytes.data());
    captured.push_back(
        partitioning ? placed(x, {partitioning->mesh, partitioning->parameters[captured.size()]})
                     : x);
  }
  return loaded_.emplace(
      Loaded{compiler::Runnable{executable, partitioning, contents_.inputs(), contents_.outputs()},
             captured, parts});
}

void Compilation::check_arguments(const Arrays& arguments) const {
  if (is_tracing()) {
    fail("an executable cannot be called inside jit or another transform; call it outside");
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (const auto why = why_unusable(arguments[i]))
      fail("the executable's argument {} {}", i, *why);
  }
  const ir::Types given = ir::map(arguments, type_of);
  const ir::Types& wanted = contents_.parameters;
  if (given.size() != wanted.size())
    fail("the executable's arguments must be {}, got {}", listed(wanted), listed(given));
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i] != wanted[i])
      fail("the executable's argument {} must be {}, got {}", i, wanted[i], given[i]);
  }
}

Arrays Compilation::call(const Arrays& arguments) const {
  const auto& [runnable, captured, parts] = loaded();
  check_arguments(arguments);
  const pjrt::Buffers outputs =
      launch(runnable, ir::join(captured, arguments),
             ir::join(ir::Mask(captured.size()), contents_.donated), /*foreign=*/true);
  const std::size_t count = contents_.results.size();
  invariant(outputs.size() == count + contents_.failures.size(), "an executable has other results");
  for (std::size_t i = 0; i < contents_.failures.size(); ++i) {
    std::int32_t code = 0;
    outputs[count + i]->copy_to_host({i32, {1}}, &code);
    if (code != 0) throw Error(contents_.failures[i].at(code - 1));
  }
  return ir::map(ir::sequence(0, count),
                 [&](std::int64_t i) { return from_buffer(contents_.results[i], outputs[i]); });
}

}  // namespace systole::detail
