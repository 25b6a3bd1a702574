// The static parameters of primitives.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "ir/mesh.hpp"
#include "ir/op.hpp"

namespace systole::detail::ir {

/// constant: row-major elements.
struct Literal {
  Type type;
  std::string bytes;
  bool operator==(const Literal&) const = default;
};

/// Its only element, if that is real.
std::optional<double> real_value(const Literal& literal);

/// iota: each element is its index along `axis`.
struct Iota {
  Type type;
  std::int64_t axis;
  bool operator==(const Iota&) const = default;
};

enum class Comparison : std::uint8_t { eq, ne, lt, le, gt, ge };

/// select: why it chooses. See passes/guard_derivatives.hpp.
enum class Selection : std::uint8_t {
  plain,
  /// Between a user's branches, of which the one not taken may hold NaN.
  branch,
  /// Between a cotangent and the zeros that such a branch gets.
  masking,
  /// Between a cotangent and zeros that it has already, unless a branch that was not taken holds
  /// NaN. It is dropped from a graph that has no such branch.
  redundant,
};

/// broadcast: operand axis i becomes result axis `axes[i]`. The axes ascend and keep their extents.
struct Broadcast {
  Shape shape;
  Dims axes;
  bool operator==(const Broadcast&) const = default;
};

struct Slice {
  Dims start, stop, step;
  bool operator==(const Slice&) const = default;
};

/// pad: how many zeros go before, after and between the elements.
struct Padding {
  Dims low, high, interior;
  bool operator==(const Padding&) const = default;
};

/// gather and scatter, with k = sizes.size() indexed axes:
///   operand [batch..., indexed..., rest...]
///   starts  [batch..., windows..., k]
///   values  [batch..., windows..., sizes..., rest...]
/// Every window must lie inside the operand, except that a scatter of several windows skips those
/// that start beyond its end. Their values must then come from a `select` of constants, because
/// their cotangents are arbitrary.
struct Windows {
  std::size_t batch_rank = 0;
  Dims sizes;
  /// How scatter joins a value to the operand. If it replaces, no two windows may overlap.
  enum class Update : std::uint8_t { replace, add, maximum, minimum } update = Update::replace;
  bool operator==(const Windows&) const = default;
};

/// dot: the result's axes are [batch..., lhs free..., rhs free...].
struct Contraction {
  Dims lhs_contracted, rhs_contracted, lhs_batch, rhs_batch;
  /// Whether the device may round the operands.
  bool coarse = false;
  bool operator==(const Contraction&) const = default;
};

/// convolution: a cross-correlation in independent groups, with one entry here per spatial axis.
///   input  [groups, batch, spatial..., inputs]
///   kernel [groups, spatial..., inputs, outputs]
///   result [groups, batch, spatial..., outputs]
/// The input is dilated and then padded, by amounts that may be negative.
struct Convolution {
  Dims stride, low, high, input_dilation, kernel_dilation;
  bool coarse = false;
  bool operator==(const Convolution&) const = default;
};

/// fft: along the last axis. `length` is that of the signal; a real one has half a spectrum.
struct Fourier {
  std::int64_t length;
  bool inverse = false, real = false;
  bool operator==(const Fourier&) const = default;
};

/// triangular_solve: x such that a x = b, for a [stack..., n, n] and b [stack..., n, columns].
struct Triangle {
  /// Which triangle of a is read, before any transposition.
  bool lower = false;
  /// Whether ones stand in for the diagonal.
  bool unit_diagonal = false;
  /// Whether to solve with the transpose, which is not conjugated.
  bool transpose = false;
  bool operator==(const Triangle&) const = default;
};

/// cumulative: each element combines those up to it along `axis`, or with `reverse` those from it
/// on.
struct Accumulation {
  Op combine;
  std::int64_t axis;
  bool reverse = false;
  bool operator==(const Accumulation&) const = default;
};

/// scan: the operands are (constants, carry, xs), and the results (carry, ys).
struct Scan {
  std::int64_t length;
  std::size_t constants, carried;
  bool reverse = false;
  bool operator==(const Scan&) const = default;
};

/// while_loop: the operands are (constants, carry). Both regions, test and body, take them all.
struct While {
  std::size_t constants;
  bool operator==(const While&) const = default;
};

/// batched: a call for each element of a batch, which may have any number of axes. Every result has
/// them all in front of the region's own.
struct Batching {
  Shape extents;
  /// For each operand, those of the batch's axes that it has in front.
  std::vector<Dims> axes;
  bool operator==(const Batching&) const = default;
};

/// checkpoint: a call whose intermediates reverse mode computes again.
struct Checkpoint {
  /// Set on that second computation, to keep XLA from merging it with the first.
  bool barrier = false;
  bool operator==(const Checkpoint&) const = default;
};

/// opaque: where it gets a zero that the compiler does not know.
enum class Unknown : std::uint8_t {
  /// From a constant behind a barrier.
  barrier,
  /// From the number of the only replica. XLA's CPU compiler drops barriers.
  replica,
};

/// custom_jvp and custom_vjp: the operands are (captured, arguments). See primitives/custom.cpp.
struct Custom {
  std::size_t captured;
  bool operator==(const Custom&) const = default;
};

/// tailored: what makes the graph that is differentiated in its place. See primitives/tailored.hpp.
struct Tailor;
using Tailoring = std::shared_ptr<const Tailor>;

/// watch, check: whom on the host to tell. See primitives/watcher.hpp.
struct Watcher;
using Watch = std::shared_ptr<const Watcher>;

/// The code of a GPU kernel, and the threads that run it.
struct PtxLaunch {
  std::string ptx;
  std::int64_t blocks, block_threads;
  bool operator==(const PtxLaunch&) const = default;
};

/// A tuned CPU routine, called through XLA's FFI; or with a `launch`, a GPU kernel.
struct Kernel {
  std::string name;
  /// The size of an f32 scratch buffer, passed after the results.
  std::int64_t scratch = 0;
  /// An operand that the kernel destroys, passed again after the scratch buffer.
  std::optional<std::size_t> overwrites = std::nullopt;
  /// What it cannot tell from the shapes.
  Dims settings = {};
  /// StableHLO, for a kernel that runs a program; or the source of a GPU kernel.
  std::string module = {};
  std::optional<PtxLaunch> launch = std::nullopt;
  /// The operands that it changes in place, which are its last results.
  Dims updates = {};
  bool operator==(const Kernel&) const = default;
};

/// kernel: a call that has no definition beside it. If it overwrites an operand, that is its
/// result.
struct KernelCall {
  Kernel kernel;
  Type result;
  bool operator==(const KernelCall&) const = default;
};

/// The pair of kernels that reverse mode uses in place of a plain one.
struct Adjoint {
  Kernel forward, backward;
  /// Operands for which `backward` gets an empty f32 result if no cotangent is wanted. All that are
  /// not floats must be among them.
  Dims skippable = {};
  /// Skippable ones whose cotangents `backward` cannot give. If one is wanted, the definition is
  /// used.
  Dims frozen = {};
  bool operator==(const Adjoint&) const = default;
};

/// fused: a kernel that stands in for the instruction's region. See primitives/fused.cpp.
struct Fusion {
  Kernel kernel;
  std::optional<Adjoint> adjoint = std::nullopt;
  /// How many of the region's last results exist only for the adjoint.
  std::size_t saved = 0;
  /// Whether the kernel takes any leading axes that all its operands and results share as a batch.
  bool takes_batches = false;
  /// If not, the region gives only the results' types, and the kernel cannot be replaced.
  bool is_defined = true;
  bool operator==(const Fusion&) const = default;
};

/// shard: where a value lies.
struct Constraint {
  Placement placement;
  /// How many leading axes, those that batching added, are left to the compiler.
  std::size_t open = 0;
  bool operator==(const Constraint&) const = default;
};

/// shard_map: its region takes and returns one device's blocks.
struct Blocks {
  Mesh mesh;
  Splits operands, results;
  bool operator==(const Blocks&) const = default;
};

/// An exchange among the devices that differ only along `axes` of the mesh.
struct Collective {
  Mesh mesh;
  Dims axes;
  /// all_gather, reduce_scatter: that of the array.
  std::int64_t axis = 0;
  /// permute: the places, among those devices, that send and receive.
  Dims sources = {}, targets = {};
  bool operator==(const Collective&) const = default;
};

/// `Dims` is a shape for reshape, a permutation for transpose, and a list of axes elsewhere.
using Attributes =
    std::variant<std::monostate, DType, Dims, Literal, Iota, Comparison, Selection, Broadcast,
                 Slice, Padding, Windows, Contraction, Convolution, Fourier, Triangle, Scan, While,
                 Checkpoint, Unknown, Custom, Tailoring, Watch, Fusion, KernelCall, Constraint,
                 Blocks, Collective, Accumulation, Batching>;

}  // namespace systole::detail::ir
