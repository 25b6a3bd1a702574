#include "pjrt/executable.hpp"

#include <atomic>
#include <protozero/pbf_writer.hpp>

#include "pjrt/lru_cache.hpp"

namespace systole::detail::pjrt {
namespace {

std::atomic<std::size_t> compiled{0};

/// A serialised CompileOptionsProto, for one replica on the client's choice of device.
std::string compile_options(Platform platform, Tuning tuning) {
  std::string bytes;
  protozero::pbf_writer options(bytes);
  {
    protozero::pbf_writer build(options, /*executable_build_options*/ 3);
    build.add_int64(/*device_ordinal*/ 1, -1);
    build.add_int64(/*num_replicas*/ 4, 1);
    build.add_int64(/*num_partitions*/ 5, 1);
  }
  constexpr int kBool = 2, kInteger = 3;
  const auto set_flag = [&](const char* name, int field, std::int64_t number) {
    protozero::pbf_writer entry(options, /*env_option_overrides*/ 7);
    entry.add_string(/*key*/ 1, name);
    protozero::pbf_writer value(entry, /*value*/ 2);
    value.add_int64(field, number);
  };
  // The fast min and max drop NaN.
  if (platform == Platform::cpu) set_flag("xla_cpu_enable_fast_min_max", kBool, 0);
  if (tuning.wide_vectors) set_flag("xla_cpu_prefer_vector_width", kInteger, 512);
  if (tuning.older_generator) set_flag("xla_cpu_use_fusion_emitters", kBool, 0);
  return bytes;
}

}  // namespace

Executable::Executable(const Client& client, std::string text, std::size_t results, Tuning tuning)
    : client_(client), results_(results) {
  constexpr std::string_view kFormat = "mlir";
  const Padded<PJRT_Program> program({.code = text.data(),
                                      .code_size = text.size(),
                                      .format = kFormat.data(),
                                      .format_size = kFormat.size()});
  const std::string options = compile_options(client.platform(), tuning);
  handle_ = client.plugin()
                .call("compiling a program", &PJRT_Api::PJRT_Client_Compile,
                      {.client = client.handle(),
                       .program = &program.args,
                       .compile_options = options.data(),
                       .compile_options_size = options.size()})
                .executable;
  ++compiled;
}

Executable::~Executable() {
  client_.plugin().release(&PJRT_Api::PJRT_LoadedExecutable_Destroy, {.executable = handle_});
}

Buffers Executable::run(const Buffers& arguments, const std::vector<std::int64_t>& kept) const {
  const auto inputs = ir::map(arguments, [](const auto& buffer) { return buffer->handle(); });
  std::vector<PJRT_Buffer*> outputs(results_);
  PJRT_Buffer* const* input_list = inputs.data();
  PJRT_Buffer** output_list = outputs.data();
  Padded<PJRT_ExecuteOptions> options(
      {.non_donatable_input_indices = kept.data(), .num_non_donatable_input_indices = kept.size()});
  client_.plugin().call("running a program", &PJRT_Api::PJRT_LoadedExecutable_Execute,
                        {.executable = handle_,
                         .options = &options.args,
                         .argument_lists = &input_list,
                         .num_devices = 1,
                         .num_args = inputs.size(),
                         .output_lists = &output_list});
  return ir::map(outputs, [&](PJRT_Buffer* handle) {
    return std::make_shared<const Buffer>(client_, handle);
  });
}

std::shared_ptr<const Executable> compile(const std::string& text, std::size_t results,
                                          Tuning tuning) {
  // Never destroyed: at exit the plugin may be gone before it.
  static auto* const cache = new LruCache<Executable>(256);
  return cache->find_or_make(
      fmt::format("{:d}{:d}{}", tuning.wide_vectors, tuning.older_generator, text),
      [&] { return std::make_shared<const Executable>(client(), text, results, tuning); });
}

std::size_t compile_count() { return compiled; }

}  // namespace systole::detail::pjrt
