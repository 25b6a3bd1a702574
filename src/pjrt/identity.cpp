#include "pjrt/identity.hpp"

#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <span>

#include "ir/fail.hpp"
#include "pjrt/digest.hpp"

namespace systole::detail::pjrt {
namespace {

std::string_view build_id_among(std::string_view notes, std::size_t alignment) {
  const auto aligned = [&](std::size_t size) {
    return (size + alignment - 1) / alignment * alignment;
  };
  for (ElfW(Nhdr) note{}; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t start = aligned(sizeof note + note.n_namesz);
    if (start + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU"))
      return notes.substr(start, note.n_descsz);
    notes.remove_prefix(std::min(aligned(start + note.n_descsz), notes.size()));
  }
  return {};
}

std::string identity_of(const dl_phdr_info& library) {
  for (const ElfW(Phdr) & segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
    const auto* notes = reinterpret_cast<const char*>(library.dlpi_addr + segment.p_vaddr);
    const auto id = build_id_among({notes, segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
    if (!id.empty()) return digest({id});
  }
  struct stat file{};
  stat(*library.dlpi_name != 0 ? library.dlpi_name : "/proc/self/exe", &file);
  return digest({fmt::format("{} {}", file.st_size, file.st_mtim.tv_sec)});
}

}  // namespace

std::string library_identity(const void* address) {
  struct Search {
    std::uintptr_t address;
    dl_phdr_info found;
  } search{reinterpret_cast<std::uintptr_t>(address), {}};
  const auto visit = [](dl_phdr_info* library, std::size_t /*size*/, void* data) {
    Search& wanted = *static_cast<Search*>(data);
    wanted.found = *library;
    return static_cast<int>(std::ranges::any_of(
        std::span(library->dlpi_phdr, library->dlpi_phnum), [&](const ElfW(Phdr) & segment) {
          return segment.p_type == PT_LOAD &&
                 wanted.address - library->dlpi_addr - segment.p_vaddr < segment.p_memsz;
        }));
  };
  invariant(dl_iterate_phdr(visit, &search) != 0, "an address lies in no library");
  return identity_of(search.found);
}

const std::string& processor_identity() {
  static const std::string* const identity = [] {
    constexpr std::array<std::string_view, 7> kFields{
        "vendor_id", "cpu family", "model\t", "flags", "Features", "CPU implementer", "CPU part"};
    std::string lines;
    std::ifstream file("/proc/cpuinfo");
    // An empty line ends the first processor.
    for (std::string line; std::getline(file, line) && !line.empty();) {
      if (std::ranges::any_of(kFields, [&](auto field) { return line.starts_with(field); }))
        lines += line;
    }
    return new std::string(digest({lines}));
  }();
  return *identity;
}

}  // namespace systole::detail::pjrt
