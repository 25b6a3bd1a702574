#include "fuzz/readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t count) {
  systole::detail::io::fuzz::accepts_csv({bytes, count});
  return 0;
}
