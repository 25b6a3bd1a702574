#include "cpu/plugin/redirect.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <span>

namespace systole::detail::cpu {
namespace {

template <class T>
T* at(ElfW(Addr) address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): ELF gives numbers.
}

struct LoadedLibrary {
  ElfW(Addr) base = 0;
  std::span<const ElfW(Phdr)> segments;

  bool holds(ElfW(Word) type, ElfW(Addr) address) const {
    for (const auto& segment : segments) {
      if (segment.p_type == type && address - (base + segment.p_vaddr) < segment.p_memsz)
        return true;
    }
    return false;
  }

  std::map<ElfW(Sxword), ElfW(Addr)> dynamic_entries() const {
    std::map<ElfW(Sxword), ElfW(Addr)> entries;
    for (const auto& segment : segments) {
      if (segment.p_type != PT_DYNAMIC) continue;
      for (auto* entry = at<const ElfW(Dyn)>(base + segment.p_vaddr); entry->d_tag != DT_NULL;
           ++entry)
        entries[entry->d_tag] = entry->d_un.d_ptr;
    }
    return entries;
  }

  /// Some loaders have added the base to the dynamic entries, and some have not.
  template <class T>
  const T* table(ElfW(Addr) entry) const {
    return at<const T>(holds(PT_LOAD, entry) ? entry : base + entry);
  }

  bool write(ElfW(Addr) slot, void* value) const {
    const auto size = static_cast<ElfW(Addr)>(sysconf(_SC_PAGESIZE));
    const ElfW(Addr) page = slot / size * size;
    // The loader locks the pages that end inside this segment.
    const bool locked = holds(PT_GNU_RELRO, page + size - 1);
    if (locked && mprotect(at<void>(page), size, PROT_READ | PROT_WRITE) != 0) return false;
    *at<void*>(slot) = value;
    if (locked) mprotect(at<void>(page), size, PROT_READ);
    return true;
  }
};

LoadedLibrary library_holding(const void* address) {
  std::pair<ElfW(Addr), LoadedLibrary> search{reinterpret_cast<ElfW(Addr)>(address), {}};
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* data) {
        auto& [wanted, found] = *static_cast<decltype(search)*>(data);
        const LoadedLibrary library{info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}};
        if (library.holds(PT_LOAD, wanted)) found = library;
        return 0;
      },
      &search);
  return search.second;
}

int forget_destructor(void (* /*destroy*/)(void*), void* /*variable*/, void* /*library*/) {
  return 0;
}

}  // namespace

std::size_t code_bytes(const void* address) {
  std::size_t bytes = 0;
  for (const auto& segment : library_holding(address).segments) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) bytes += segment.p_memsz;
  }
  return bytes;
}

bool redirect(const void* address, std::string_view function, void* replacement) {
  const LoadedLibrary library = library_holding(address);
  auto entries = library.dynamic_entries();
  if (entries[DT_PLTREL] != DT_RELA) return false;
  const auto* symbols = library.table<ElfW(Sym)>(entries[DT_SYMTAB]);
  const auto* names = library.table<char>(entries[DT_STRTAB]);
  for (const auto& call : std::span(library.table<ElfW(Rela)>(entries[DT_JMPREL]),
                                    entries[DT_PLTRELSZ] / sizeof(ElfW(Rela)))) {
    if (names + symbols[ELF64_R_SYM(call.r_info)].st_name == function)
      return library.write(library.base + call.r_offset, replacement);
  }
  return false;
}

void keep_statics_of(const void* address) {
  redirect(address, "__cxa_atexit", reinterpret_cast<void*>(forget_destructor));
}

void skip_finalisers_of(const void* address) {
  const LoadedLibrary library = library_holding(address);
  auto entries = library.dynamic_entries();
  const auto* finalisers = library.table<void*>(entries[DT_FINI_ARRAY]);
  for (void* const& slot : std::span(finalisers, entries[DT_FINI_ARRAYSZ] / sizeof(void*)))
    library.write(reinterpret_cast<ElfW(Addr)>(&slot), reinterpret_cast<void*>(+[] {}));
}

}  // namespace systole::detail::cpu
