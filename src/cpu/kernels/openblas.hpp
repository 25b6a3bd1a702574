// The pinned build of OpenBLAS, which has LAPACK. It is loaded when a program first needs it, as a
// private copy: it starts no threads, and shares no symbol or setting with a user's own BLAS.
#pragma once

#include <string>

#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// Why it could not be loaded, with the remedy; or nothing, if it has been.
const std::string& why_no_openblas();

/// Throws if there is no such function, or no library.
void* openblas_function(const char* name);

/// A thread calls the library only while it has one of these. LAPACK's larger matrix products then
/// go to our own kernel, on these threads.
class OpenblasTurn {
 public:
  explicit OpenblasTurn(Threads& threads);
  ~OpenblasTurn();
  OpenblasTurn(const OpenblasTurn&) = delete;
  OpenblasTurn& operator=(const OpenblasTurn&) = delete;
};

}  // namespace systole::detail::kernels
