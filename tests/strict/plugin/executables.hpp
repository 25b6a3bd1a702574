// Compiling and running. The handles are the CPU plugin's own.
#pragma once

#include "ledger.hpp"

namespace strict {

void client_compile(PJRT_Client_Compile_Args& args);
void compile(PJRT_Compile_Args& args);
void serialize(PJRT_Executable_Serialize_Args& args);
void deserialize_and_load(PJRT_Executable_DeserializeAndLoad_Args& args);
void get_executable(PJRT_LoadedExecutable_GetExecutable_Args& args);
void executable_destroy(PJRT_Executable_Destroy_Args& args);
void loaded_executable_destroy(PJRT_LoadedExecutable_Destroy_Args& args);
void execute(PJRT_LoadedExecutable_Execute_Args& args);

}  // namespace strict
