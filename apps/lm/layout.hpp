#pragma once

#include "lm/model.hpp"

namespace lm {

enum class Parallel : std::uint8_t { data, sharded, tensor };

/// How the work of a step is divided. It changes the result only by rounding, so a run can resume
/// with another.
struct Layout {
  std::int64_t devices = 1;
  Parallel parallel = Parallel::data;
  /// Into how many parts, taken in turn, each device divides its rows.
  std::int64_t accumulate = 1;

  /// A tree like the weights, and one whose arrays have the batch's rows, in their places.
  template <class Tree>
  Tree place_weights(const Tree& weights) const {
    return devices == 1 ? weights : sy::shard(weights, mesh(), partition());
  }
  template <class Tree>
  Tree place_rows(const Tree& rows) const {
    if (devices == 1) return rows;
    return sy::shard(rows, mesh(),
                     parallel == Parallel::tensor ? sy::Partition() : sy::Partition{kAxis});
  }

  sy::Array copy_to_all(const sy::Array& x) const {
    return devices == 1 ? x : sy::shard(x, mesh());
  }

  /// Throws unless the batch divides over the devices and parts of so many processes.
  void require_divides(std::int64_t batch, std::int64_t processes) const;

 private:
  static constexpr const char* kAxis = "devices";
  sy::Mesh mesh() const { return {{kAxis, devices}}; }
  sy::Partition partition() const;
};

}  // namespace lm
