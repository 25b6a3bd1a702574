#include "processes/link.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "ir/fail.hpp"

namespace systole::detail {
namespace {

/// The variable in which Open MPI, MPICH or Slurm says that there are several processes; or null.
const char* launcher_variable() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(name); value != nullptr && *value != 0)
      return std::strcmp(value, "1") == 0 ? nullptr : name;
  }
  return nullptr;
}

std::filesystem::path module_path() {
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&module_path), &self);
  return std::filesystem::path(self.dli_fname).parent_path() / "systole/mpi.so";
}

}  // namespace

std::unique_ptr<Link> open_link() {
  const char* variable = launcher_variable();
  if (variable == nullptr) return nullptr;
  const std::string launched = fmt::format("{} is {}", variable, std::getenv(variable));
  // MPI's own plugins look for its symbols.
  void* module = dlopen(module_path().c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* open = module == nullptr ? nullptr : dlsym(module, kOpenLink);
  if (open == nullptr) {
    fail("ProcessGroup: {}, but MPI cannot be loaded ({}); install MPI and build Systole again",
         launched, dlerror());
  }
  std::unique_ptr<Link> link(reinterpret_cast<OpenLink>(open)());
  if (link->size == 1) {
    link->finish();
    fail(
        "ProcessGroup: {}, but MPI finds one process; use the mpirun of the MPI that Systole was "
        "built with, or srun --mpi=pmix",
        launched);
  }
  return link;
}

}  // namespace systole::detail
