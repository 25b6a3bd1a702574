#include "lm/team.hpp"

#include <cstdlib>
#include <set>

#include "support/figures.hpp"

namespace lm {
namespace {

/// It comes before the group, since the environment must not change once there are threads.
sy::ProcessGroupOptions prepare(const Layout& asked) {
  if (asked.devices > 1) setenv("SYSTOLE_CPU_DEVICES", std::to_string(asked.devices).c_str(), 0);
  return {.on_loss = [](const std::string& cause) {
    fmt::print(stderr, "systole-lm: {}; go on from the last checkpoint with --resume\n", cause);
    std::_Exit(1);
  }};
}

std::int64_t bytes_on_one_device(const sy::Array& x) {
  auto bytes = x.size() * static_cast<std::int64_t>(sy::itemsize(x.dtype()));
  if (const auto sharding = sy::sharding_of(x)) {
    for (const sy::MeshAxes& axes : sharding->spec) {
      for (const std::string& axis : axes.names) bytes /= sharding->mesh.size(axis);
    }
  }
  return bytes;
}

}  // namespace

Team::Team(const Layout& asked) : group_(prepare(asked)), layout_(asked) {
  const std::vector<sy::Device> devices = sy::devices();
  std::set<int> holders;
  for (const sy::Device& device : devices) holders.insert(device.process);
  // Processes that cannot reach each other through the group would not take the same turns.
  if (holders.size() > 1 &&
      (std::ssize(holders) != group_.size() || *holders.rbegin() >= group_.size())) {
    throw sy::Error(fmt::format(
        "the devices belong to {0} processes, and this run has {1}; start all {0} together, with "
        "mpirun or srun",
        holders.size(), group_.size()));
  }
  shares_devices_ =
      std::ranges::count(devices, group_.index(), &sy::Device::process) < std::ssize(devices);
  if (layout_.devices == 0) layout_.devices = shares_devices_ ? std::ssize(devices) : 1;
  if (shares_devices_ ? layout_.devices != std::ssize(devices)
                      : layout_.devices > std::ssize(devices)) {
    throw sy::Error(fmt::format("--devices must be {}{} here, got {}",
                                shares_devices_ ? "" : "at most ", devices.size(),
                                layout_.devices));
  }
}

void Team::take_up(Checkpoint& run) const {
  layout_.require_divides(run.settings.batch, apart() != nullptr ? group_.size() : 1);
  if (group_.size() > 1) {
    std::string all = fmt::format("{} {}", run.text.hash, run.latest.step());
    for_each_setting([&](const auto& quantity, auto value) { all += ' ' + quantity.show(value); },
                     run.settings);
    const auto hash = static_cast<std::int64_t>(std::hash<std::string>()(all) >> 1);
    if (const auto most = greatest({hash, -hash}); most[0] != -most[1])
      throw sy::Error("the processes do not all have the same flags, text and checkpoint");
  }
  run.latest = run.latest.placed(layout_);
}

std::string Team::describe(const Training& training) const {
  std::string text = group_.size() > 1 ? fmt::format("In {} processes", group_.size()) : "";
  if (layout_.devices == 1) return text;
  std::int64_t bytes = 0;
  for (const sy::Array& x : sy::tree::leaves(std::pair(training.model, training.optimiser)))
    bytes += bytes_on_one_device(x);
  return fmt::format("{}{} {} devices, each with {} of weights and moments", text,
                     text.empty()      ? "On"
                     : shares_devices_ ? ", on"
                                       : ", each on",
                     layout_.devices, support::in_bytes(bytes));
}

std::vector<std::int64_t> Team::greatest(std::vector<std::int64_t> numbers) const {
  if (group_.size() == 1) return numbers;
  const auto all = group_.gather(sy::array(numbers)).to_vector<std::int64_t>();
  for (std::size_t i = 0; i < all.size(); ++i)
    numbers[i % numbers.size()] = std::max(numbers[i % numbers.size()], all[i]);
  return numbers;
}

void Team::save(const std::filesystem::path& folder, const Checkpoint& run) const {
  Checkpoint whole = run;
  if (shares_devices_) {
    std::tie(whole.latest, whole.before_cooldown) =
        sy::unshard(std::pair(run.latest, run.before_cooldown));
  }
  if (leads()) lm::save(folder, whole);
  export_adapters(folder, run);
}

void Team::export_adapters(const std::filesystem::path& folder, const Checkpoint& run) const {
  if (!run.frozen || !run.settings.base) return;
  const auto adapters = sy::unshard(std::get<sy::nn::Adapters>(run.latest.model));
  if (leads()) sy::models::save_adapters(folder, *run.frozen, adapters, run.settings.base->name);
}

}  // namespace lm
