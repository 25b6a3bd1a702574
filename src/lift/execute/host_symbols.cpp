#include "lift/execute/host_symbols.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <span>
#include <utility>

namespace systole::detail::lift {
namespace {

struct LoadedFile {
  std::string path;
  /// What the loader has added to the file's addresses.
  std::uintptr_t bias = 0;
  std::span<const Elf64_Phdr> segments;
  /// Once a library is unloaded, another may take its path and its addresses.
  unsigned long long unloads = 0;

  const char* at(std::uint64_t address) const {
    return reinterpret_cast<const char*>(bias + address);  // NOLINT(performance-no-int-to-ptr)
  }
};

LoadedFile file_holding(const void* address) {
  std::pair<std::uintptr_t, LoadedFile> search{reinterpret_cast<std::uintptr_t>(address), {}};
  const auto visit = [](dl_phdr_info* each, std::size_t /*size*/, void* state) {
    auto& [wanted, found] = *static_cast<decltype(search)*>(state);
    const std::span segments(each->dlpi_phdr, each->dlpi_phnum);
    for (const Elf64_Phdr& segment : segments) {
      if (segment.p_type != PT_LOAD ||
          wanted - each->dlpi_addr - segment.p_vaddr >= segment.p_memsz)
        continue;
      found = {*each->dlpi_name == '\0' ? "/proc/self/exe" : each->dlpi_name, each->dlpi_addr,
               segments, each->dlpi_subs};
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(visit, &search);
  return search.second;
}

/// Nothing, unless the file has them all.
template <class T>
std::vector<T> read_table(std::ifstream& file, std::uint64_t offset, std::uint64_t count) {
  const std::streamoff size = file.seekg(0, std::ios::end).tellg();
  if (size < 0 || std::cmp_greater(offset, size) || count > (size - offset) / sizeof(T)) return {};
  std::vector<T> table(count);
  file.seekg(static_cast<std::streamoff>(offset))
      .read(reinterpret_cast<char*>(table.data()), static_cast<std::streamsize>(count * sizeof(T)));
  return file ? table : std::vector<T>();
}

/// By its segments and its notes, among which is the linker's hash of the contents.
bool is_the_loaded_one(std::ifstream& file, const Elf64_Ehdr& header, const LoadedFile& loaded) {
  const auto has = [&](std::uint64_t offset, const void* bytes, std::size_t size) {
    return std::ranges::equal(read_table<char>(file, offset, size),
                              std::span(static_cast<const char*>(bytes), size));
  };
  return has(header.e_phoff, loaded.segments.data(), loaded.segments.size_bytes()) &&
         std::ranges::all_of(loaded.segments, [&](const Elf64_Phdr& each) {
           return each.p_type != PT_NOTE ||
                  has(each.p_offset, loaded.at(each.p_vaddr), each.p_filesz);
         });
}

std::vector<HostSymbol> read_symbols(const LoadedFile& loaded) {
  std::ifstream file(loaded.path, std::ios::binary);
  const auto header = read_table<Elf64_Ehdr>(file, 0, 1);
  if (header.empty() || !is_the_loaded_one(file, header[0], loaded)) return {};
  const auto sections = read_table<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum);
  const auto table = std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) return {};
  std::vector<char> names =
      read_table<char>(file, sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size);
  names.push_back('\0');

  std::vector<HostSymbol> symbols;
  std::string source;
  for (const Elf64_Sym& each :
       read_table<Elf64_Sym>(file, table->sh_offset, table->sh_size / sizeof(Elf64_Sym))) {
    const std::string_view name = each.st_name < names.size() ? &names[each.st_name] : "";
    // The statics of a source file follow its name.
    if (ELF64_ST_TYPE(each.st_info) == STT_FILE) source = name.substr(name.rfind('/') + 1);
    const bool is_code = ELF64_ST_TYPE(each.st_info) == STT_FUNC;
    if (!(is_code || ELF64_ST_TYPE(each.st_info) == STT_OBJECT) || each.st_shndx >= sections.size())
      continue;
    const Elf64_Shdr& section = sections[each.st_shndx];
    if ((section.sh_flags & SHF_ALLOC) == 0) continue;
    symbols.push_back(
        {std::string(name),
         ELF64_ST_BIND(each.st_info) == STB_LOCAL ? source : "",
         {loaded.at(each.st_value), each.st_size},
         section.sh_type == SHT_NOBITS ? 0 : section.sh_offset + each.st_value - section.sh_addr,
         is_code});
  }
  return symbols;
}

}  // namespace

bool is_also_elsewhere(const HostSymbol& symbol) {
  const void* other = dlsym(RTLD_DEFAULT, symbol.name.c_str());
  return other != nullptr && other != symbol.memory.data();
}

const HostSymbols& HostSymbols::around(const void* address) {
  static std::mutex mutex;
  static std::map<std::pair<std::uintptr_t, unsigned long long>, HostSymbols> files;
  const LoadedFile loaded = file_holding(address);
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = files.try_emplace({loaded.bias, loaded.unloads});
  if (is_new) {
    entry->second.path_ = loaded.path;
    entry->second.symbols_ = read_symbols(loaded);
  }
  return entry->second;
}

std::vector<const HostSymbol*> HostSymbols::named(std::string_view name,
                                                  std::string_view file) const {
  std::vector<const HostSymbol*> found;
  for (const HostSymbol& symbol : symbols_) {
    if (symbol.name == name && (file.empty() || symbol.file == file)) found.push_back(&symbol);
  }
  return found;
}

const HostSymbol* HostSymbols::holding(const char* address) const {
  const auto found = std::ranges::find_if(symbols_, [&](const HostSymbol& symbol) {
    return !symbol.is_code && std::less_equal()(symbol.memory.data(), address) &&
           std::less()(address, symbol.memory.data() + symbol.memory.size());
  });
  return found != symbols_.end() ? &*found : nullptr;
}

std::string HostSymbols::first_value(const HostSymbol& symbol) const {
  std::ifstream file(path_, std::ios::binary);
  const std::vector<char> bytes =
      read_table<char>(file, symbol.offset, symbol.offset == 0 ? 0 : symbol.memory.size());
  std::string value(bytes.begin(), bytes.end());
  value.resize(symbol.memory.size());
  return value;
}

}  // namespace systole::detail::lift
