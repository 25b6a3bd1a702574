#include "cpu/kernels/openblas.hpp"

#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <stdexcept>

#include "cpu/kernels/lapack_products.hpp"
#include "cpu/plugin/redirect.hpp"
#include "pjrt/system.hpp"

namespace systole::detail::kernels {
namespace {

namespace fs = std::filesystem;

/// OpenBLAS starts a thread for each further processor that the thread which loads it may use.
void* open_on_one_processor(const fs::path& file) {
  cpu_set_t allowed, one;
  CPU_ZERO(&one);
  CPU_SET(std::max(0, sched_getcpu()), &one);
  const bool is_confined = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 &&
                           sched_setaffinity(0, sizeof(one), &one) == 0;
  // On aarch64 its internal symbols have no prefix, and would bind to those of a user's OpenBLAS.
  // The sanitizers refuse the flag that prevents that.
  const bool is_sanitized = dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path") != nullptr;
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | (is_sanitized ? 0 : RTLD_DEEPBIND));
  if (is_confined) sched_setaffinity(0, sizeof(allowed), &allowed);
  return library;
}

char* resolve_own_file() noexcept {
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&resolve_own_file), &self);
  return realpath(self.dli_fname, nullptr);
}

/// Found when the library is loaded, since the program may then change its working directory.
const char* const kOwnFile = resolve_own_file();

/// It is installed with this library. The tests have this library's code in a program in bin/.
fs::path openblas_file() {
  constexpr const char* kFile = "systole/libscipy_openblas.so";
  const fs::path folder = fs::path(kOwnFile != nullptr ? kOwnFile : "").parent_path();
  const fs::path for_program = folder / "../lib" / kFile;
  return !pjrt::is_there(folder / kFile) && pjrt::is_there(for_program) ? for_program
                                                                        : folder / kFile;
}

struct Openblas {
  Openblas() {
    library = open_on_one_processor(openblas_file());
    if (library == nullptr) {
      problem = std::string(dlerror()) + "; install Systole again";
      return;
    }
    set("scipy_openblas_set_num_threads", 1);
    set("scipy_LAPACKE_set_nancheck", 0);
    redirect_products(library);
    // It would unmap its buffers under a run that is still in flight at exit.
    cpu::skip_finalisers_of(dlsym(library, "scipy_dgemm_"));
  }

  void set(const char* setter, int value) const {
    if (void* function = dlsym(library, setter)) reinterpret_cast<void (*)(int)>(function)(value);
  }

  void* library = nullptr;
  std::string problem;

  /// It has buffers for so many threads, and prints a warning if more call it at once.
  int free_turns = 64;
  std::mutex mutex;
  std::condition_variable has_free_turn;
};

Openblas& openblas() {
  static auto* const loaded = new Openblas;
  return *loaded;
}

}  // namespace

const std::string& why_no_openblas() { return openblas().problem; }

void* openblas_function(const char* name) {
  if (openblas().library == nullptr) throw std::runtime_error(why_no_openblas());
  void* function = dlsym(openblas().library, name);
  if (function == nullptr) throw std::runtime_error(std::string("OpenBLAS lacks ") + name);
  return function;
}

OpenblasTurn::OpenblasTurn(Threads& threads) {
  Openblas& shared = openblas();
  std::unique_lock lock(shared.mutex);
  shared.has_free_turn.wait(lock, [&] { return shared.free_turns > 0; });
  --shared.free_turns;
  lend_threads(&threads);
}

OpenblasTurn::~OpenblasTurn() {
  lend_threads(nullptr);
  Openblas& shared = openblas();
  const std::scoped_lock lock(shared.mutex);
  ++shared.free_turns;
  shared.has_free_turn.notify_one();
}

}  // namespace systole::detail::kernels
