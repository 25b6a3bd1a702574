#include "wrapped.hpp"

#include <dlfcn.h>

#include "cpu/plugin/redirect.hpp"

namespace strict::wrapped {

const PJRT_Api& api() {
  static const PJRT_Api* const table = [] {
    void* library = dlopen(STRICT_WRAPPED_PLUGIN, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) refuse(PJRT_Error_Code_NOT_FOUND, dlerror());
    void* entry = dlsym(library, "GetPjrtApi");
    // Systole cannot see the wrapped plugin, so this does for it what `cpu::patch_plugin` would:
    // its static variables must outlive a run that is in flight at exit.
    systole::detail::cpu::keep_statics_of(entry);
    return reinterpret_cast<const PJRT_Api* (*)()>(entry)();
  }();
  return *table;
}

void check(PJRT_Error* error) {
  if (error == nullptr) return;
  PJRT_Error_Message_Args text{.struct_size = sizeof text, .error = error};
  api().PJRT_Error_Message(&text);
  const std::string message(text.message, text.message_size);
  const PJRT_Error_Code code = call(&PJRT_Api::PJRT_Error_GetCode, {.error = error}).code;
  PJRT_Error_Destroy_Args destroyed{.struct_size = sizeof destroyed, .error = error};
  api().PJRT_Error_Destroy(&destroyed);
  refuse(code, message);
}

void await(PJRT_Event* event) {
  PJRT_Event_Await_Args args{.struct_size = sizeof args, .event = event};
  PJRT_Error* error = api().PJRT_Event_Await(&args);
  call(&PJRT_Api::PJRT_Event_Destroy, {.event = event});
  check(error);
}

}  // namespace strict::wrapped
