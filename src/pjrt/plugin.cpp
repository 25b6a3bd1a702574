#include "pjrt/plugin.hpp"

#include <dlfcn.h>
#include <elf.h>

#include <cstring>
#include <fstream>

namespace systole::detail::pjrt {
namespace {

#ifdef __aarch64__
constexpr int kMachine = EM_AARCH64;
#else
constexpr int kMachine = EM_X86_64;
#endif

[[noreturn]] void refuse(const std::filesystem::path& path, std::string_view cause) {
  fail(
      "cannot load the PJRT plugin {}: {}. Check the path; if Systole installed the file, `systole "
      "plugins remove` and `install` replace it",
      path.string(), cause);
}

}  // namespace

std::string flaw_in_library(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return error == std::errc::not_supported ? "it is not a file" : error.message();
  std::ifstream file(path, std::ios::binary);
  if (!file) return "it cannot be read";
  Elf64_Ehdr header{};
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (!file || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return "it is not a shared library";
  // Of such a file the loader would only say that it does not exist.
  if (header.e_machine != kMachine) return "it was built for another kind of processor";
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (int i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    file.read(reinterpret_cast<char*>(&segment), sizeof segment);
    if (!file || segment.p_offset > size || segment.p_filesz > size - segment.p_offset) {
      return "the file is cut short";
    }
  }
  return "";
}

Plugin::Plugin(const std::filesystem::path& path) : path_(std::filesystem::absolute(path)) {
  if (const std::string flaw = flaw_in_library(path_); !flaw.empty()) refuse(path_, flaw);
  void* library = dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) refuse(path_, dlerror());
  const auto get_api = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"));
  if (get_api == nullptr) refuse(path_, "it does not export GetPjrtApi");
  api_ = get_api();
  if (api_ == nullptr || !has(&PJRT_Api::PJRT_Error_Message))
    refuse(path_, "its function table is empty");
  if (version().major_version != PJRT_API_MAJOR) {
    refuse(path_, fmt::format("it speaks PJRT {}.{}, and Systole speaks {}.x",
                              version().major_version, version().minor_version, PJRT_API_MAJOR));
  }
  call("initialising the PJRT plugin", &PJRT_Api::PJRT_Plugin_Initialize, {});
}

void Plugin::destroy(PJRT_Error* error) const noexcept {
  if (error == nullptr) return;
  Padded<PJRT_Error_Destroy_Args> padded({.error = error});
  api_->PJRT_Error_Destroy(&padded.args);
}

void Plugin::check(std::string_view doing, PJRT_Error* error) const {
  if (error == nullptr) return;
  Padded<PJRT_Error_Message_Args> padded({.error = error});
  api_->PJRT_Error_Message(&padded.args);
  const std::string message(padded.args.message, padded.args.message_size);
  destroy(error);
  fail("{}: {}", doing, message);
}

void Plugin::await(std::string_view doing, PJRT_Event* event) const {
  if (event == nullptr) return;
  Padded<PJRT_Event_Await_Args> padded({.event = event});
  PJRT_Error* error = api_->PJRT_Event_Await(&padded.args);
  release(&PJRT_Api::PJRT_Event_Destroy, {.event = event});
  check(doing, error);
}

const PJRT_Extension_Base* Plugin::extension(PJRT_Extension_Type type) const {
  const PJRT_Extension_Base* next = api_->extension_start;
  // Compared as bytes: a newer plugin has types that are not values of our enum.
  while (next != nullptr && std::memcmp(&next->type, &type, sizeof type) != 0) next = next->next;
  return next;
}

}  // namespace systole::detail::pjrt
