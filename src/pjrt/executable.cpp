#include "pjrt/executable.hpp"

#include <atomic>

#include "profile/span.hpp"

namespace systole::detail::pjrt {
namespace {

std::atomic<std::size_t> last_number{0};

PJRT_LoadedExecutable* compiled(const Client& client, const Request& request) {
  profile::Span span(profile::Category::compile, "compile");
  span.note("bytes", request.program.args.code_size);
  return client.plugin()
      .call("compiling a program", &PJRT_Api::PJRT_Client_Compile,
            {.client = client.handle(),
             .program = &request.program.args,
             .compile_options = request.options.data(),
             .compile_options_size = request.options.size()})
      .executable;
}

PJRT_LoadedExecutable* loaded(const Client& client, std::string_view bytes) {
  profile::Span span(profile::Category::compile, "load compiled code");
  span.note("bytes", bytes.size());
  return client.plugin()
      .call("loading a compiled program", &PJRT_Api::PJRT_Executable_DeserializeAndLoad,
            {.client = client.handle(),
             .serialized_executable = bytes.data(),
             .serialized_executable_size = bytes.size()})
      .loaded_executable;
}

}  // namespace

Executable::Executable(const Client& client, PJRT_LoadedExecutable* handle)
    : client_(client),
      handle_(handle, {&client.plugin()}),
      results_(code().result_count()),
      name_(fmt::format("program {}", ++last_number)) {}

Executable::Executable(const Client& client, const Request& request)
    : Executable(client, compiled(client, request)) {}

Executable::Executable(const Client& client, Serialized code)
    : Executable(client, loaded(client, code.bytes)) {
  stored_ = code.bytes;
}

void Executable::Destroy::operator()(PJRT_LoadedExecutable* handle) const {
  plugin->release(&PJRT_Api::PJRT_LoadedExecutable_Destroy, {.executable = handle});
}

Code Executable::code() const {
  const Plugin& plugin = client_.plugin();
  return {plugin,
          plugin
              .call("inspecting a compiled program", &PJRT_Api::PJRT_LoadedExecutable_GetExecutable,
                    {.loaded_executable = handle_.get()})
              .executable};
}

Buffers Executable::run(const Buffers& arguments, const std::vector<std::int64_t>& kept) const {
  profile::Span span(profile::Category::launch, "launch");
  PJRT_Event* ended = nullptr;
  const auto inputs = ir::map(arguments, [](const auto& buffer) { return buffer->handle(); });
  std::vector<PJRT_Buffer*> outputs(results_);
  PJRT_Buffer* const* input_list = inputs.data();
  PJRT_Buffer** output_list = outputs.data();
  Padded<PJRT_ExecuteOptions> options(
      {.non_donatable_input_indices = kept.data(), .num_non_donatable_input_indices = kept.size()});
  client_.plugin().call("running a program", &PJRT_Api::PJRT_LoadedExecutable_Execute,
                        {.executable = handle_.get(),
                         .options = &options.args,
                         .argument_lists = &input_list,
                         .num_devices = 1,
                         .num_args = inputs.size(),
                         .output_lists = &output_list,
                         .device_complete_events = span ? &ended : nullptr});
  Buffers results = ir::map(outputs, [&](PJRT_Buffer* handle) {
    return std::make_shared<const Buffer>(client_, handle);
  });
  if (ended != nullptr) Event(client_.plugin(), "running a program", ended).record_run(span, name_);
  return results;
}

}  // namespace systole::detail::pjrt
