#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "commands.hpp"
#include "systole/creation.hpp"
#include "systole/devices.hpp"
#include "systole/error.hpp"
#include "systole/linalg.hpp"

namespace commands {
namespace {

std::string counted(const std::vector<std::string>& names) {
  std::map<std::string, int> counts;
  for (const std::string& name : names) ++counts[name];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} x {}", count, name));
  return parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ", "));
}

/// A product reaches the compiler and, on a GPU, the vendor's libraries.
void try_a_product() {
  constexpr int kSize = 64;
  const systole::Array ones = systole::ones({kSize, kSize});
  if (systole::matmul(ones, ones).to_vector<float>() != std::vector<float>(ones.size(), kSize)) {
    throw systole::Error("a matrix product came out wrong; try another version of the plugin");
  }
  const systole::Device device = systole::devices().front();
  fmt::print("A matrix product ran on {}:{} ({}).\n", device.platform, device.id, device.kind);
}

void doctor(const std::string& root) {
  systole::Diagnosis found = systole::diagnose(root);
  fmt::print("accelerators: {}\nplatform: {}\nplugin: {}\n", counted(found.accelerators),
             found.platform, found.plugin.empty() ? "none" : found.plugin);
  // A vendor's plugin may end the process.
  std::fflush(stdout);
  if (found.problems.empty() && root == "/") {
    try {
      try_a_product();
    } catch (const systole::Error& error) {
      found.problems.emplace_back(error.what());
    }
  }
  for (const std::string& problem : found.problems) fmt::print("problem: {}\n", problem);
  if (!found.problems.empty()) throw CLI::RuntimeError(1);
  fmt::print("No problem was found.\n");
}

}  // namespace

void add_doctor_command(CLI::App& app) {
  const auto root = std::make_shared<std::string>("/");
  CLI::App* command = app.add_subcommand("doctor", "Explain why an accelerator is not in use");
  command->add_option("--root", *root,
                      "Examine the /sys, /dev and /proc under this folder, and start nothing");
  command->footer("The exit status is 1 if there is a problem.");
  command->callback([root] { doctor(*root); });
}

}  // namespace commands
