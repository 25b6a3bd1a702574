// What must hold for any bytes that a reader is given. The fuzzers and the mutation test share it.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

#include "io/csv_format.hpp"
#include "io/npy_format.hpp"
#include "io/npz_format.hpp"
#include "io/safetensors_format.hpp"

namespace systole::detail::io::fuzz {

inline void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

inline void check(const HostArray& array) {
  require(array.bytes.size() == array.type.bytes(), "an array has the size of its type");
  if (array.type.dtype != boolean) return;
  for (const std::byte byte : array.bytes) require(byte <= std::byte{1}, "a bool is 0 or 1");
}

/// Whether `read` succeeds. The only other outcome allowed is an Error of one line.
template <class F>
bool succeeds(const F& read) try {
  read();
  return true;
} catch (const Error& error) {
  const std::string_view message = error.what();
  require(message.starts_with("cannot read"), error.what());
  require(message.find('\n') == std::string_view::npos, error.what());
  require(!message.ends_with("not enough memory for it"), error.what());
  return false;
}

/// Gives `read` a file in memory that holds `bytes`.
template <class F>
bool accepts(std::string_view bytes, const F& read) {
  const os::Descriptor file(memfd_create("fuzz", 0));
  require(write(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes), "cannot write");
  return succeeds([&] { read("/proc/self/fd/" + std::to_string(file.get())); });
}

template <class Reader>
bool accepts_archive(std::string_view bytes) {
  bool all = true;
  const bool opens = accepts(bytes, [&](const std::string& path) {
    const Reader reader(path);
    all = succeeds([&] { reader.values(); });
    const std::size_t count = reader.names().size();
    for (std::size_t i = 0; i < count; ++i) {
      all &= succeeds([&] {
        const HostArray array = reader.read(i);
        check(array);
        require(array.type == reader.type(i), "an array has the type that was announced");
      });
    }
  });
  return opens && all;
}

inline bool accepts_npy(std::string_view bytes) {
  return accepts(bytes, [](const std::string& path) { check(read_npy(path)); });
}
/// Whether the table loads with the default options. It is read with some others too.
inline bool accepts_csv(std::string_view bytes) {
  const auto accepts_with = [&](const systole::io::CsvOptions& options) {
    return accepts(bytes, [&](const std::string& path) {
      const HostArray table = read_csv(path, options);
      check(table);
      require(table.type.rank() == 2 && table.type.shape[1] > 0, "a table has columns");
      const auto ends = std::ranges::count(bytes, '\n') + std::ranges::count(bytes, '\r');
      require(table.type.shape[0] <= ends + 1, "a table has no more rows than lines");
    });
  };
  accepts_with({.dtype = i64, .header = true});
  accepts_with({.dtype = f64, .columns = {"x", "é"}});
  accepts_with(
      {.dtype = u8, .header = false, .skip_lines = 1, .decimal = ',', .encoding = "latin1"});
  return accepts_with({});
}
inline bool accepts_npz(std::string_view bytes) { return accepts_archive<NpzReader>(bytes); }
inline bool accepts_safetensors(std::string_view bytes) {
  return accepts_archive<SafetensorsReader>(bytes);
}

}  // namespace systole::detail::io::fuzz
