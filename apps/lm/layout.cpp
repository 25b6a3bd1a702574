#include "lm/layout.hpp"

namespace lm {
namespace {

/// Each device gets some heads and some of each block's hidden features, so a block needs two sums.
/// Of a recurrent layer it gets some of the gates.
sy::PartitionSpec tensor_spec(const char* axis, const std::string& path, const sy::Shape& shape) {
  const auto has = [&](const char* part) { return path.find(part) != std::string::npos; };
  if (path.ends_with(".a")) return {};  // An adapter's rank is too small to divide.
  if (has(".query.") || has(".key.") || has(".value.") || has(".up.") || has(".gate.") ||
      has("layers.")) {
    sy::PartitionSpec last(shape.size());
    last.back() = axis;
    return last;
  }
  return has(".attention.output.weight") || has(".down.weight") ? sy::PartitionSpec(1, axis)
                                                                : sy::PartitionSpec();
}

}  // namespace

sy::Partition Layout::partition() const {
  if (parallel == Parallel::data) return {};
  return parallel == Parallel::sharded
             ? sy::Partition::by_size(mesh(), kAxis)
             : sy::Partition::by_rule(std::bind_front(tensor_spec, kAxis));
}

void Layout::require_divides(std::int64_t batch, std::int64_t processes) const {
  const std::int64_t sharing = parallel == Parallel::tensor ? 1 : devices;
  if (batch % (processes * sharing * accumulate) == 0) return;
  std::vector<std::string> among;
  if (processes > 1) among.push_back(fmt::format("{} processes", processes));
  if (sharing > 1) among.push_back(fmt::format("{} devices", sharing));
  if (accumulate > 1) among.push_back(fmt::format("{} parts", accumulate));
  throw sy::Error(
      fmt::format("the batch of {} does not divide over {}; make --batch a multiple of {}", batch,
                  fmt::join(among, " x "), processes * sharing * accumulate));
}

}  // namespace lm
