// The variables and functions of the running program, from the symbol table in its file. That is
// the only way to a static one, since no other source file can name it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace systole::detail::lift {

struct HostSymbol {
  /// `file` is that of its source, without the folders, if it is static.
  std::string name, file;
  std::string_view memory;
  /// Where the program's file has its first value. It is 0 if that is all zeros.
  std::uint64_t offset = 0;
  bool is_code = false;
};

/// Whether the loader knows another variable by that name, which code may use in its place.
bool is_also_elsewhere(const HostSymbol& symbol);

class HostSymbols {
 public:
  /// Those of the executable or the shared library that holds this address.
  static const HostSymbols& around(const void* address);

  /// Whether the file is stripped, cannot be read, or is no longer the one that was loaded.
  bool empty() const { return symbols_.empty(); }
  /// An empty `file` matches any.
  std::vector<const HostSymbol*> named(std::string_view name, std::string_view file) const;
  /// Null if the address is in no variable or constant.
  const HostSymbol* holding(const char* address) const;
  std::string first_value(const HostSymbol& symbol) const;

 private:
  std::string path_;
  std::vector<HostSymbol> symbols_;
};

}  // namespace systole::detail::lift
