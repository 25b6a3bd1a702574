#include "executables.hpp"

#include <array>
#include <map>
#include <mutex>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <span>

#include "buffers.hpp"

struct PJRT_SerializedExecutable {
  std::string bytes;
};

namespace strict {
namespace {

constexpr std::string_view kCpuOnly = "xla_cpu_";
constexpr std::string_view kSerialMark = "strict executable\n";
constexpr int kOverrides = 7, kKey = 1, kValue = 2, kString = 1, kBool = 2;

/// Of bytecode this sees nothing, but then the CPU plugin has no handlers either.
void check_program(const PJRT_Program& program) {
  check_size(program);
  const std::string_view text(program.code, program.code_size);
  if (text.find(kCpuOnly) != text.npos)
    refuse(PJRT_Error_Code_INVALID_ARGUMENT, "the program has an attribute that is for the CPU");
  // Every one of XLA's compilers knows these.
  constexpr std::array<std::string_view, 4> kPortable{"Qr", "Eigh", "Sharding",
                                                      "ProductOfElementaryHouseholderReflectors"};
  for (const std::string_view before : {"call_target_name = \"", "custom_call @"}) {
    for (std::size_t at = text.find(before); at != text.npos; at = text.find(before, at + 1)) {
      const std::string_view rest = text.substr(at + before.size());
      const std::string target(rest.substr(0, rest.find_first_of("\"(")));
      if (std::ranges::find(kPortable, target) == kPortable.end())
        refuse(PJRT_Error_Code_UNIMPLEMENTED, "the custom call " + target + " is not known");
    }
  }
}

std::string options_for_cpu(const char* given, std::size_t size) {
  if (size == 0) misuse("the compile options are empty");
  std::string options(given, size);
  for (protozero::pbf_reader reader(options); reader.next(kOverrides);) {
    protozero::pbf_reader entry = reader.get_message();
    const std::string name = entry.next(kKey) ? entry.get_string() : "";
    if (name.starts_with(kCpuOnly))
      refuse(PJRT_Error_Code_INVALID_ARGUMENT, "there is no compile option " + name);
  }
  const auto set = [&]<class T>(const char* name, T setting) {
    protozero::pbf_writer writer(options);
    protozero::pbf_writer entry(writer, kOverrides);
    entry.add_string(kKey, name);
    protozero::pbf_writer value(entry, kValue);
    if constexpr (std::is_same_v<T, bool>) {
      value.add_bool(kBool, setting);
    } else {
      value.add_string(kString, setting);
    }
  };
  // The first drops NaN, and the second can take minutes over one large fusion.
  set("xla_cpu_enable_fast_min_max", false);
  set("xla_cpu_use_fusion_emitters", false);
#ifdef __x86_64__
  // The CPU's compiler drops the barriers that keep an accelerator's from fusing a product with a
  // sum. AVX has no such instruction.
  set("xla_cpu_max_isa", "AVX");
#endif
  return options;
}

template <class Args>
void compile_with(PJRT_Error* (*PJRT_Api::*slot)(Args*), Args& args) {
  check_program(*args.program);
  const std::string options = options_for_cpu(args.compile_options, args.compile_options_size);
  Args copy = args;
  copy.compile_options = options.data();
  copy.compile_options_size = options.size();
  args.executable = wrapped::call(slot, copy).executable;
}

struct Needs {
  std::size_t results;
  std::int64_t result_bytes, working_bytes;
};

struct Loaded {
  std::mutex mutex;
  std::map<PJRT_LoadedExecutable*, Needs> needs;
};

Loaded& loaded() {
  static auto* const instance = new Loaded;
  return *instance;
}

void enter_loaded(PJRT_LoadedExecutable* handle) {
  PJRT_Executable* const program =
      wrapped::call(&PJRT_Api::PJRT_LoadedExecutable_GetExecutable, {.loaded_executable = handle})
          .executable;
  const auto memory =
      wrapped::call(&PJRT_Api::PJRT_Executable_GetCompiledMemoryStats, {.executable = program});
  const auto outputs =
      wrapped::call(&PJRT_Api::PJRT_Executable_NumOutputs, {.executable = program});
  wrapped::call(&PJRT_Api::PJRT_Executable_Destroy, {.executable = program});
  enter(&Live::executables, handle);
  const std::scoped_lock lock(loaded().mutex);
  loaded().needs[handle] = {outputs.num_outputs,
                            memory.output_size_in_bytes - memory.alias_size_in_bytes,
                            memory.temp_size_in_bytes};
}

Needs needs_of(PJRT_LoadedExecutable* handle) {
  check_live(&Live::executables, handle);
  const std::scoped_lock lock(loaded().mutex);
  return loaded().needs.at(handle);
}

/// Results get their memory at the launch, and a lack of working memory shows only in the run.
std::optional<PJRT_Error> late_failure(const Needs& needs) {
  if (failing_run.is_next()) return PJRT_Error{PJRT_Error_Code_INTERNAL, "the device halted"};
  try {
    Allocation::check_room(needs.result_bytes + needs.working_bytes);
    return std::nullopt;
  } catch (const PJRT_Error& error) {
    return error;
  }
}

}  // namespace

void client_compile(PJRT_Client_Compile_Args& args) {
  compile_with(&PJRT_Api::PJRT_Client_Compile, args);
  enter_loaded(args.executable);
}

void compile(PJRT_Compile_Args& args) {
  compile_with(&PJRT_Api::PJRT_Compile, args);
  enter(&Live::executables, args.executable);
}

void serialize(PJRT_Executable_Serialize_Args& args) {
  check_live(&Live::executables, args.executable);
  const auto theirs = wrapped::call(&PJRT_Api::PJRT_Executable_Serialize, args);
  args.serialized_executable = hand_out(
      &Live::others,
      PJRT_SerializedExecutable{
          std::string(kSerialMark).append(theirs.serialized_bytes, theirs.serialized_bytes_size)});
  theirs.serialized_executable_deleter(theirs.serialized_executable);
  args.serialized_bytes = args.serialized_executable->bytes.data();
  args.serialized_bytes_size = args.serialized_executable->bytes.size();
  args.serialized_executable_deleter = [](PJRT_SerializedExecutable* serialized) {
    take_back(&Live::others, serialized);
  };
}

void deserialize_and_load(PJRT_Executable_DeserializeAndLoad_Args& args) {
  if (!std::string_view(args.serialized_executable, args.serialized_executable_size)
           .starts_with(kSerialMark)) {
    refuse(PJRT_Error_Code_INVALID_ARGUMENT, "the executable is for another platform");
  }
  auto copy = args;
  copy.serialized_executable += kSerialMark.size();
  copy.serialized_executable_size -= kSerialMark.size();
  args.loaded_executable =
      wrapped::call(&PJRT_Api::PJRT_Executable_DeserializeAndLoad, copy).loaded_executable;
  enter_loaded(args.loaded_executable);
}

void get_executable(PJRT_LoadedExecutable_GetExecutable_Args& args) {
  check_live(&Live::executables, args.loaded_executable);
  args.executable = wrapped::call(&PJRT_Api::PJRT_LoadedExecutable_GetExecutable, args).executable;
  enter(&Live::executables, args.executable);
}

void executable_destroy(PJRT_Executable_Destroy_Args& args) {
  if (args.executable == nullptr) return;
  strike(&Live::executables, args.executable);
  wrapped::call(&PJRT_Api::PJRT_Executable_Destroy, args);
}

void loaded_executable_destroy(PJRT_LoadedExecutable_Destroy_Args& args) {
  if (args.executable == nullptr) return;
  strike(&Live::executables, args.executable);
  wrapped::call(&PJRT_Api::PJRT_LoadedExecutable_Destroy, args);
}

void execute(PJRT_LoadedExecutable_Execute_Args& args) {
  const Needs needs = needs_of(args.executable);
  if (args.options == nullptr || args.num_devices != 1)
    misuse("a run needs options and one device");
  check_size(*args.options);
  const std::span arguments(args.argument_lists[0], args.num_args);
  std::vector<PJRT_Buffer*> inputs, outputs(needs.results);
  std::vector<std::shared_ptr<Work>> awaited;
  for (PJRT_Buffer* argument : arguments) {
    inputs.push_back(unwrap(argument));
    awaited.push_back(argument->filling);
  }
  Allocation::check_room(needs.result_bytes);
  const std::optional<PJRT_Error> failure = late_failure(needs);

  PJRT_Buffer* const* const input_list = inputs.data();
  PJRT_Buffer** const output_list = outputs.data();
  PJRT_Event* computed = nullptr;
  auto copy = args;
  copy.argument_lists = &input_list;
  copy.output_lists = &output_list;
  copy.device_complete_events = &computed;
  wrapped::call(&PJRT_Api::PJRT_LoadedExecutable_Execute, copy);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (arguments[i]->contents &&
        wrapped::call(&PJRT_Api::PJRT_Buffer_IsDeleted, {.buffer = inputs[i]}).is_deleted) {
      use_up(arguments[i]);
    }
  }

  const auto run = submit([=] {
    wrapped::await(computed);
    for (const auto& input : awaited) wait_for(*input);
    if (failure) refuse(failure->code, failure->message);
  });
  for (std::size_t i = 0; i < outputs.size(); ++i) args.output_lists[0][i] = wrap(outputs[i], run);
  if (args.device_complete_events != nullptr) args.device_complete_events[0] = event_for(run);
}

}  // namespace strict
