// A loaded PJRT plugin, and the one safe way to call it.
#pragma once

#include <pjrt_c_api.h>

#include <array>
#include <filesystem>
#include <string>
#include <string_view>

#include "ir/fail.hpp"

namespace systole::detail::pjrt {

/// A plugin refuses a struct that is smaller than the one it knows, and structs grow between
/// versions. Zeros after the fields that we know are the defaults of those that we do not.
template <class Args>
struct Padded {
  explicit Padded(const Args& known) : args(known) { args.struct_size = sizeof(Padded); }
  Args args;
  std::array<char, 256> zeros{};
};

/// Why a file cannot be loaded as a library; empty if nothing is seen. The loader itself maps a
/// cut-off library without complaint, and the process then dies of SIGBUS.
std::string flaw_in_library(const std::filesystem::path& path);

class Plugin {
 public:
  /// Loads and initialises the library, which then stays loaded until the process ends.
  explicit Plugin(const std::filesystem::path& path);

  /// Calls a function, and returns its arguments with the outputs filled in. Throws if it fails.
  template <class Args>
  Args call(std::string_view doing, PJRT_Error* (*PJRT_Api::*slot)(Args*), const Args& args) const {
    if (!has(slot)) fail("{}: the plugin {} lacks a function for it", doing, path_.string());
    Padded<Args> padded(args);
    check(doing, (api_->*slot)(&padded.args));
    return padded.args;
  }

  /// For destructors, which have nobody to tell of a failure.
  template <class Args>
  void release(PJRT_Error* (*PJRT_Api::*slot)(Args*), const Args& args) const noexcept {
    Padded<Args> padded(args);
    if (has(slot)) destroy((api_->*slot)(&padded.args));
  }

  /// Throws if there is an error, which it consumes.
  void check(std::string_view doing, PJRT_Error* error) const;

  /// Waits for an event, which it consumes, and throws if the work behind it failed.
  void await(std::string_view doing, PJRT_Event* event) const;

  /// Null if the plugin has no such extension.
  const PJRT_Extension_Base* extension(PJRT_Extension_Type type) const;

  /// Some address inside the library.
  const void* address() const { return reinterpret_cast<const void*>(api_->PJRT_Error_Message); }
  const std::filesystem::path& path() const { return path_; }
  const PJRT_Api_Version& version() const { return api_->pjrt_api_version; }

 private:
  /// An older plugin's table ends before ours does.
  template <class Function>
  bool has(Function* PJRT_Api::* slot) const {
    const auto end =
        reinterpret_cast<const char*>(&(api_->*slot) + 1) - reinterpret_cast<const char*>(api_);
    return static_cast<std::size_t>(end) <= api_->struct_size && api_->*slot != nullptr;
  }

  void destroy(PJRT_Error* error) const noexcept;

  std::filesystem::path path_;
  const PJRT_Api* api_ = nullptr;
};

}  // namespace systole::detail::pjrt
