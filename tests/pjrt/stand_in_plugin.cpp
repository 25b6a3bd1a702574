// Stands in for a vendor's plugin in tests of loading. It is the CPU plugin under the name
// "abacus", with 16 GiB of memory, and it prints the variables and options that it was started
// with.
#include <dlfcn.h>
#include <pjrt_c_api.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

const PJRT_Api* cpu() {
  static const PJRT_Api* const api = reinterpret_cast<const PJRT_Api* (*)()>(
      dlsym(dlopen(SYSTOLE_CPU_PLUGIN_DIR "/xla_cpu_pjrt.so", RTLD_NOW), "GetPjrtApi"))();
  return api;
}

PJRT_Error* initialize(PJRT_Plugin_Initialize_Args* args) {
  for (const char* name : {"TPU_SKIP_MDS_QUERY", "ALLOW_MULTIPLE_LIBTPU_LOAD"}) {
    if (const char* value = std::getenv(name)) std::fprintf(stderr, "%s=%s\n", name, value);
  }
  return cpu()->PJRT_Plugin_Initialize(args);
}

PJRT_Error* create_client(PJRT_Client_Create_Args* args) {
  std::fprintf(stderr, "%zu options\n", args->num_options);
  args->num_options = 0;
  return cpu()->PJRT_Client_Create(args);
}

PJRT_Error* platform_name(PJRT_Client_PlatformName_Args* args) {
  constexpr std::string_view kName = "abacus";
  args->platform_name = kName.data();
  args->platform_name_size = kName.size();
  return nullptr;
}

PJRT_Error* memory_stats(PJRT_Device_MemoryStats_Args* args) {
  args->bytes_in_use = 1536;
  args->bytes_limit = 16LL << 30;
  args->bytes_limit_is_set = true;
  return nullptr;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): PJRT's name
extern "C" const PJRT_Api* GetPjrtApi() {
  static PJRT_Api api = *cpu();
  api.PJRT_Plugin_Initialize = initialize;
  api.PJRT_Client_Create = create_client;
  api.PJRT_Client_PlatformName = platform_name;
  api.PJRT_Device_MemoryStats = memory_stats;
  return &api;
}
