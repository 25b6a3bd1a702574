#include "pjrt/diagnosis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "ir/fail.hpp"
#include "pjrt/cuda.hpp"
#include "pjrt/hardware.hpp"
#include "pjrt/system.hpp"

namespace systole::detail::pjrt {
namespace {

namespace fs = std::filesystem;

/// Gathers problems, each a cause and its remedy.
class Examination {
 public:
  explicit Examination(const fs::path& root)
      : root_(root), tpus_(find_tpus(root)), gpus_(find_gpus(root)) {}

  const Tpus& tpus() const { return tpus_; }
  const Gpus& gpus() const { return gpus_; }
  const std::vector<std::string>& problems() const { return problems_; }

  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    problems_.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  /// Returns the plugin's path, empty if there is none.
  fs::path check(Platform platform) {
    if (platform == Platform::tpu) check_tpus();
    if (platform == Platform::cuda) check_gpus();
    try {
      fs::path plugin = find_plugin(platform, root_);
      if (platform == Platform::cuda) check_cuda_plugin(plugin);
      return plugin;
    } catch (const Error& missing) {
      add("{}", missing.what());
      return variable(path_variable(platform));
    }
  }

  void check_gpus() {
    if (gpus_.nodes.empty()) {
      if (gpus_.driver != 0) {
        add("NVIDIA's driver is loaded, but there is no /dev/nvidiactl; start the container with "
            "`--gpus all`, or on a host run `sudo nvidia-modprobe -c 0 -u`");
      } else if (!gpus_.chips.empty()) {
        add("there is an NVIDIA GPU, but NVIDIA's driver is not loaded; install version {} or "
            "later",
            gpus_.has_chip_before_turing ? kCuda12Driver : kCuda13Driver);
      } else {
        add("this machine has no NVIDIA GPU; unset SYSTOLE_PLATFORM");
      }
      return;
    }
    check_access(gpus_.nodes);
    if (gpus_.driver_is_before(kCuda12Driver)) {
      add("NVIDIA's driver is version {}; install version {} or later", gpus_.driver,
          kCuda12Driver);
    }
    if (!has_library("libcuda.so.1", root_)) {
      add("the driver's library libcuda.so.1 is missing; install the driver's libraries, or add "
          "their folder to LD_LIBRARY_PATH");
    }
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    if (visible != nullptr && (*visible == '\0' || *visible == '-')) {
      add("CUDA_VISIBLE_DEVICES={} hides every GPU; unset it", visible);
    }
  }

 private:
  std::string shown(const fs::path& path) const { return "/" / path.lexically_relative(root_); }

  /// The first refusal stands for all.
  void check_access(const std::vector<fs::path>& nodes) {
    for (const fs::path& node : nodes) {
      struct stat status{};
      if (access(node.c_str(), R_OK | W_OK) == 0 || stat(node.c_str(), &status) != 0) continue;
      group entry{};
      group* found = nullptr;
      std::array<char, 16384> strings{};
      getgrgid_r(status.st_gid, &entry, strings.data(), strings.size(), &found);
      const bool group_helps =
          found != nullptr && status.st_gid != 0 && (status.st_mode & S_IWGRP) != 0;
      add("this user may not read and write {}; {}", shown(node),
          group_helps
              ? fmt::format("run `sudo usermod -aG {} $USER`, and log in again", entry.gr_name)
              : fmt::format("run `sudo chmod a+rw {}`, and likewise for the nodes beside it",
                            shown(node)));
      return;
    }
  }

  void check_tpus() {
    if (tpus_.chips.empty()) {
      add("this machine has no TPU; unset SYSTOLE_PLATFORM");
      return;
    }
    if (tpus_.nodes.empty()) {
      add("there is a {}, but no node for it at /dev/accel* or in /dev/vfio; start the container "
          "with `--privileged`, or on a host use a TPU VM's image, which has the driver",
          tpus_.chips.front());
    }
    check_access(tpus_.nodes);

    const fs::path lock = root_ / "tmp/libtpu_lockfile";
    std::vector<fs::path> held = tpus_.nodes;
    held.push_back(lock);
    if (const std::vector<std::string> users = users_of(held, root_); !users.empty()) {
      add("the TPU is held by process {}, and serves one at a time; end that process, or wait for "
          "it",
          fmt::join(users, " and "));
    } else if (is_there(lock) && access(lock.c_str(), R_OK | W_OK) != 0) {
      add("another user left libtpu's lock file; run `sudo rm {}`", shown(lock));
    }
  }

  void check_cuda_plugin(const fs::path& plugin) {
    const char* variable_name = path_variable(Platform::cuda);
    const std::string remedy = fmt::format(
        "{}run `systole plugins install cuda`",
        variable(variable_name).empty() ? "" : fmt::format("unset {} and ", variable_name));
    if (cuda_version_of(plugin) == 13 && gpus_.has_chip_before_turing) {
      add("the plugin is for CUDA 13, which needs a GPU from Turing on; {}, which gets CUDA 12 "
          "here",
          remedy);
    } else if (cuda_version_of(plugin) == 13 && gpus_.driver_is_before(kCuda13Driver)) {
      add("the plugin is for CUDA 13, which needs driver {}, and this one is {}; {}, which gets "
          "CUDA 12 here",
          kCuda13Driver, gpus_.driver, remedy);
    } else if (const auto missing = missing_cuda_libraries(plugin, root_); !missing.empty()) {
      add("the CUDA plugin lacks {}; {}", fmt::join(missing, ", "), remedy);
    }
  }

  fs::path root_;
  Tpus tpus_;
  Gpus gpus_;
  std::vector<std::string> problems_;
};

}  // namespace

Diagnosis examine(const fs::path& root) {
  if (std::error_code ignored; !is_directory(root, ignored)) {
    fail("cannot examine {}: it is not a folder", root.string());
  }
  Examination machine(root);
  const Platform platform = choose_platform(root);
  Diagnosis diagnosis{.platform = std::string(to_string(platform)),
                      .plugin = machine.check(platform),
                      .accelerators = machine.tpus().chips};
  std::vector<std::string> gpus = machine.gpus().chips;
  if (gpus.empty() && !machine.gpus().nodes.empty()) gpus = {"NVIDIA GPU"};
  diagnosis.accelerators.insert(diagnosis.accelerators.end(), gpus.begin(), gpus.end());

  if (platform == Platform::cpu) {
    const Platform best = best_platform(root);
    if (best != Platform::cpu) {
      machine.add("SYSTOLE_PLATFORM=cpu keeps programs off the {}; unset it",
                  diagnosis.accelerators.front());
      machine.check(best);
    } else if (!gpus.empty()) {
      machine.check_gpus();
    }
  }
  diagnosis.problems = machine.problems();
  return diagnosis;
}

std::string explain_failure(Platform platform, const std::string& error, const fs::path& root) {
  if (platform != Platform::tpu && platform != Platform::cuda) return error;
  Examination machine(root);
  machine.check(platform);
  std::vector<std::string> parts = machine.problems();
  // Processes share a GPU, so they are a likely cause only where there is no other.
  if (platform == Platform::cuda && parts.empty()) {
    if (const auto users = users_of(machine.gpus().nodes, root); !users.empty()) {
      parts.push_back(
          fmt::format("the GPU may be held or filled by process {}", fmt::join(users, " and ")));
    }
  }
  if (std::ranges::count(parts, error) == 0) parts.push_back(error);
  return fmt::format("{}. SYSTOLE_PLATFORM=cpu does without the accelerator",
                     fmt::join(parts, ". "));
}

}  // namespace systole::detail::pjrt
