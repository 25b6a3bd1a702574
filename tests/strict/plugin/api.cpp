// The table of functions: which are our own, which are the CPU plugin's, and which are refused.
// The slots that are left over are null.
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "buffers.hpp"
#include "executables.hpp"

namespace strict {
namespace {

constexpr std::string_view kName = "strict";

/// A newer version has more functions.
struct Table {
  PJRT_Api known;
  std::array<void (*)(), 32> newer;
};

template <auto body, class Args>
PJRT_Error* entry(Args* args) {
  try {
    check_size(*args);
    body(*args);
    return nullptr;
  } catch (const PJRT_Error& error) {
    return hand_out(&Live::errors, error);
  } catch (const std::exception& error) {
    return hand_out(&Live::errors, PJRT_Error{PJRT_Error_Code_INTERNAL, error.what()});
  }
}

/// For the two functions that cannot report a misuse.
template <auto body, class Args>
void silent_entry(Args* args) {
  take_back(&Live::errors, entry<body>(args));
}

template <auto body, class Args>
void own(PJRT_Error* (*&slot)(Args*)) {
  slot = entry<body, Args>;
}

template <auto slot, class Args>
void pass_on(Args& args) {
  wrapped::check((wrapped::api().*slot)(&args));
}

template <auto slot, class Args>
void forward_one(PJRT_Error* (*&ours)(Args*)) {
  own<pass_on<slot, Args>>(ours);
}

template <auto... slots>
void forward(PJRT_Api& api) {
  (forward_one<slots>(api.*slots), ...);
}

template <class Args>
void refuse_host_access(Args& /*args*/) {
  refuse(PJRT_Error_Code_UNIMPLEMENTED, "the host and the device share no memory");
}

template <class... Args>
void forbid(PJRT_Error* (*&... slots)(Args*)) {
  (own<refuse_host_access<Args>>(slots), ...);
}

void error_destroy(PJRT_Error_Destroy_Args& args) { take_back(&Live::errors, args.error); }

void error_message(PJRT_Error_Message_Args& args) {
  check_live(&Live::errors, args.error);
  args.message = args.error->message.data();
  args.message_size = args.error->message.size();
}

void error_code(PJRT_Error_GetCode_Args& args) {
  check_live(&Live::errors, args.error);
  args.code = args.error->code;
}

void initialise(PJRT_Plugin_Initialize_Args& args) {
  wrapped::call(&PJRT_Api::PJRT_Plugin_Initialize, args);
  [[maybe_unused]] static const int once = [] {
    if (const char* bytes = std::getenv("STRICT_MEMORY_LIMIT")) limit_memory(std::stoll(bytes));
    if (const char* n = std::getenv("STRICT_FAIL_RUN")) failing_run.set(std::stoll(n));
    static const pid_t process = getpid();
    return std::atexit([] {
      if (getpid() == process) audit();
    });
  }();
}

void client_create(PJRT_Client_Create_Args& args) {
  if (args.num_options > 0) {
    refuse(PJRT_Error_Code_INVALID_ARGUMENT,
           "there is no client option " +
               std::string(args.create_options[0].name, args.create_options[0].name_size));
  }
  constexpr std::string_view kCount = "cpu_device_count";
  PJRT_NamedValue one{.struct_size = sizeof one,
                      .name = kCount.data(),
                      .name_size = kCount.size(),
                      .type = PJRT_NamedValue_kInt64,
                      .value_size = 1};
  one.int64_value = 1;
  args.client =
      wrapped::call(&PJRT_Api::PJRT_Client_Create, {.create_options = &one, .num_options = 1})
          .client;
}

template <class Args>
void platform_name(Args& args) {
  args.platform_name = kName.data();
  args.platform_name_size = kName.size();
}

void device_kind(PJRT_DeviceDescription_Kind_Args& args) {
  args.device_kind = kName.data();
  args.device_kind_size = kName.size();
}

void optimised_program(PJRT_Executable_OptimizedProgram_Args& args) {
  check_size(*args.program);
  wrapped::call(&PJRT_Api::PJRT_Executable_OptimizedProgram, args);
}

void add_own(PJRT_Api& api) {
  api.PJRT_Error_Destroy = silent_entry<error_destroy>;
  api.PJRT_Error_Message = silent_entry<error_message>;
  own<error_code>(api.PJRT_Error_GetCode);
  own<initialise>(api.PJRT_Plugin_Initialize);
  own<client_create>(api.PJRT_Client_Create);
  own<platform_name<PJRT_Client_PlatformName_Args>>(api.PJRT_Client_PlatformName);
  own<platform_name<PJRT_TopologyDescription_PlatformName_Args>>(
      api.PJRT_TopologyDescription_PlatformName);
  own<device_kind>(api.PJRT_DeviceDescription_Kind);
  own<memory_stats>(api.PJRT_Device_MemoryStats);

  own<event_destroy>(api.PJRT_Event_Destroy);
  own<event_is_ready>(api.PJRT_Event_IsReady);
  own<event_error>(api.PJRT_Event_Error);
  own<event_await>(api.PJRT_Event_Await);
  own<event_on_ready>(api.PJRT_Event_OnReady);

  own<buffer_from_host>(api.PJRT_Client_BufferFromHostBuffer);
  own<buffer_to_host>(api.PJRT_Buffer_ToHostBuffer);
  own<buffer_destroy>(api.PJRT_Buffer_Destroy);
  own<buffer_delete>(api.PJRT_Buffer_Delete);
  own<buffer_is_deleted>(api.PJRT_Buffer_IsDeleted);
  own<buffer_ready_event>(api.PJRT_Buffer_ReadyEvent);
  own<buffer_element_type>(api.PJRT_Buffer_ElementType);
  own<buffer_dimensions>(api.PJRT_Buffer_Dimensions);
  own<buffer_layout>(api.PJRT_Buffer_GetMemoryLayout);
  own<buffer_size>(api.PJRT_Buffer_OnDeviceSizeInBytes);
  own<buffer_device>(api.PJRT_Buffer_Device);
  own<buffer_is_on_cpu>(api.PJRT_Buffer_IsOnCpu);
  forbid(api.PJRT_Buffer_UnsafePointer, api.PJRT_Buffer_OpaqueDeviceMemoryDataPointer,
         api.PJRT_Buffer_IncreaseExternalReferenceCount,
         api.PJRT_Buffer_DecreaseExternalReferenceCount, api.PJRT_Client_CreateViewOfDeviceBuffer);

  own<client_compile>(api.PJRT_Client_Compile);
  own<compile>(api.PJRT_Compile);
  own<serialize>(api.PJRT_Executable_Serialize);
  own<deserialize_and_load>(api.PJRT_Executable_DeserializeAndLoad);
  own<optimised_program>(api.PJRT_Executable_OptimizedProgram);
  own<get_executable>(api.PJRT_LoadedExecutable_GetExecutable);
  own<executable_destroy>(api.PJRT_Executable_Destroy);
  own<loaded_executable_destroy>(api.PJRT_LoadedExecutable_Destroy);
  own<execute>(api.PJRT_LoadedExecutable_Execute);
}

void add_forwarded(PJRT_Api& api) {
  using A = PJRT_Api;
  forward<&A::PJRT_Plugin_Attributes, &A::PJRT_Client_Destroy, &A::PJRT_Client_ProcessIndex,
          &A::PJRT_Client_PlatformVersion, &A::PJRT_Client_Devices,
          &A::PJRT_Client_AddressableDevices, &A::PJRT_Client_LookupDevice,
          &A::PJRT_Client_LookupAddressableDevice, &A::PJRT_Client_AddressableMemories,
          &A::PJRT_Client_DefaultDeviceAssignment, &A::PJRT_Client_TopologyDescription>(api);
  forward<&A::PJRT_DeviceDescription_Id, &A::PJRT_DeviceDescription_ProcessIndex,
          &A::PJRT_DeviceDescription_Attributes, &A::PJRT_DeviceDescription_DebugString,
          &A::PJRT_DeviceDescription_ToString, &A::PJRT_Device_GetDescription,
          &A::PJRT_Device_IsAddressable, &A::PJRT_Device_LocalHardwareId,
          &A::PJRT_Device_AddressableMemories, &A::PJRT_Device_DefaultMemory, &A::PJRT_Memory_Id,
          &A::PJRT_Memory_Kind, &A::PJRT_Memory_Kind_Id, &A::PJRT_Memory_DebugString,
          &A::PJRT_Memory_ToString, &A::PJRT_Memory_AddressableByDevices>(api);
  forward<&A::PJRT_Executable_Name, &A::PJRT_Executable_NumReplicas,
          &A::PJRT_Executable_NumPartitions, &A::PJRT_Executable_NumOutputs,
          &A::PJRT_Executable_SizeOfGeneratedCodeInBytes, &A::PJRT_Executable_GetCostAnalysis,
          &A::PJRT_Executable_OutputMemoryKinds, &A::PJRT_Executable_OutputElementTypes,
          &A::PJRT_Executable_OutputDimensions, &A::PJRT_Executable_Fingerprint,
          &A::PJRT_Executable_GetCompiledMemoryStats, &A::PJRT_LoadedExecutable_AddressableDevices,
          &A::PJRT_LoadedExecutable_Delete, &A::PJRT_LoadedExecutable_IsDeleted,
          &A::PJRT_LoadedExecutable_Fingerprint, &A::PJRT_LoadedExecutable_GetDeviceAssignment>(
      api);
  forward<&A::PJRT_TopologyDescription_Create, &A::PJRT_TopologyDescription_Destroy,
          &A::PJRT_TopologyDescription_PlatformVersion,
          &A::PJRT_TopologyDescription_GetDeviceDescriptions,
          &A::PJRT_TopologyDescription_Serialize, &A::PJRT_TopologyDescription_Deserialize,
          &A::PJRT_TopologyDescription_Attributes>(api);
}

Table make_table() {
  Table table{{.struct_size = sizeof(Table),
               .pjrt_api_version = {.struct_size = sizeof(PJRT_Api_Version),
                                    .major_version = PJRT_API_MAJOR,
                                    .minor_version = PJRT_API_MINOR + 100}}};
  add_own(table.known);
  add_forwarded(table.known);
  table.newer.fill(std::abort);
  return table;
}

}  // namespace
}  // namespace strict

extern "C" [[gnu::visibility("default")]] const PJRT_Api* GetPjrtApi() {
  static const strict::Table table = strict::make_table();
  return &table.known;
}

extern "C" [[gnu::visibility("default")]] constexpr strict::Controls strict_controls{
    .live = strict::live,
    .take_misuses = strict::take_misuses,
    .limit_memory = strict::limit_memory,
    .fail_run = [](std::int64_t n) { strict::failing_run.set(n); },
    .fail_upload = [](std::int64_t n) { strict::failing_upload.set(n); },
    .pause = strict::pause,
    .drain = strict::drain};
