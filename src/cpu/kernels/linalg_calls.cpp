#include "cpu/kernels/linalg_calls.hpp"

#include <stdexcept>

#include "cpu/kernels/block_update.hpp"
#include "cpu/kernels/elimination.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/lapack.hpp"
#include "cpu/kernels/openblas.hpp"
#include "ir/fail.hpp"

namespace systole::detail::kernels {
namespace {

constexpr const char* kQr = "systole_qr";
constexpr const char* kEigh = "systole_eigh";
constexpr const char* kSvd = "systole_svd";
constexpr const char* kEig = "systole_eig";

template <typename Element>
constexpr DType kElementType = std::is_same_v<Element, std::int32_t>          ? i32
                               : std::is_same_v<Element, float>               ? f32
                               : std::is_same_v<Element, double>              ? f64
                               : std::is_same_v<Element, std::complex<float>> ? c64
                                                                              : c128;

/// A buffer's part for each matrix of a batch. Those of an absent buffer are null.
template <typename Element>
struct PerMatrix {
  Element* operator[](Index index) const { return data + index * size; }
  Element* data = nullptr;
  Index size = 0;
};

/// A call whose first argument is a batch of matrices.
template <typename Number>
class MatrixCall {
 public:
  explicit MatrixCall(FfiCall& call) : call_(call) {
    const ir::Type type = call.argument(0).type();
    if (type.rank() < 2 || type.shape.back() == 0 || type.shape[type.rank() - 2] == 0)
      throw std::invalid_argument("argument 0 must be matrices that are not empty");
    batch_ = ir::take(type.shape, type.rank() - 2);
    rows = type.shape[type.rank() - 2];
    columns = type.shape.back();
    a = parts<const Number>(call.argument(0), {rows, columns});
  }

  template <typename Element = Number>
  PerMatrix<Element> parts(const FfiBuffer& buffer, const Shape& shape) const {
    const ir::Type whole{kElementType<std::remove_const_t<Element>>, ir::join(batch_, shape)};
    return {static_cast<Element*>(buffer.elements(whole)), ir::Type{f32, shape}.size()};
  }

  template <typename Element = Number>
  PerMatrix<Element> result(Index index, const Shape& shape) const {
    if (index >= call_.result_count()) throw std::invalid_argument("needs more results");
    return parts<Element>(call_.result(index), shape);
  }

  /// The side of the matrices, which must be square.
  Index size() const {
    if (rows != columns) throw std::invalid_argument("argument 0 must be square matrices");
    return rows;
  }

  /// Calls `visit(members, helpers)` for runs that cover the batch. One matrix takes about so long
  /// as `work` multiply-adds.
  template <typename Visit>
  void for_each_run(Index work, const Visit& visit) const {
    const Index count = ir::Type{f32, batch_}.size();
    if (count == 0) return;
    const Index each = kWeightOf<Number> * work + kCostOfRow * rows;
    const Index tasks = fine_task_count(call_, std::min(each, kMostWork) * count, count);
    share_threads(call_, tasks,
                  [&](Index task, Threads& helpers) { visit(share(count, task, tasks), helpers); });
  }

  /// The same with `visit(member)`, which calls LAPACK.
  template <typename Visit>
  void for_each_in_lapack(const Visit& visit) const {
    constexpr Index kCostOfIterating = 16;
    for_each_run(kCostOfIterating * rows * columns * std::min(rows, columns),
                 [&](Range members, Threads& helpers) {
                   const OpenblasTurn turn(helpers);
                   for (Index i = members.begin; i < members.end; ++i) visit(i);
                 });
  }

  Index rows, columns;
  PerMatrix<const Number> a;

 private:
  /// A small matrix waits for each row's division. The bound is against overflow.
  static constexpr Index kCostOfRow = 1024, kMostWork = Index{1} << 32;

  FfiCall& call_;
  Shape batch_;
};

/// The extent of a buffer's last axis.
Index last_extent(const FfiBuffer& buffer) {
  return buffer.shape().empty() ? 0 : buffer.shape().back();
}

template <typename Number>
struct LinalgCalls {
  using Real = RealOf<Number>;

  static void triangular_solve(FfiCall& call) {
    const MatrixCall<Number> each(call);
    const auto settings = call.settings(3);
    const bool is_transposed = settings[2] != 0, is_lower = (settings[0] != 0) != is_transposed;
    const Index n = each.size(), k = last_extent(call.argument(1));
    const auto b = each.parts(call.argument(1), {n, k}), x = each.result(0, {n, k});
    each.for_each_run(n * n * (k + kCostOfReading) / 2, [&](Range members, Threads& helpers) {
      for (Index i = members.begin; i < members.end; ++i) {
        std::copy_n(b[i], b.size, x[i]);
        EliminationOf<Number>::substitute(
            {n, {{each.a[i], n}, is_transposed}, is_lower, settings[1] != 0}, {x[i], k}, k,
            helpers);
      }
    });
  }

  static void cholesky(FfiCall& call) {
    const MatrixCall<Number> each(call);
    const bool upper = call.settings(1)[0] != 0;
    const Index n = each.size();
    const auto factor = each.result(0, {n, n});
    each.for_each_run(n * n * n, [&](Range members, Threads& helpers) {
      for (Index i = members.begin; i < members.end; ++i)
        EliminationOf<Number>::cholesky(each.a[i], n, upper, factor[i], helpers);
    });
  }

  static void cholesky_gradient(FfiCall& call) {
    const MatrixCall<Real> each(call);
    const bool upper = call.settings(1)[0] != 0;
    const Index n = each.size();
    const auto cotangent = each.parts(call.argument(1), {n, n}), result = each.result(0, {n, n});
    each.for_each_run(n * n * n, [&](Range members, Threads& helpers) {
      for (Index i = members.begin; i < members.end; ++i)
        pull_back_cholesky(each.a[i], cotangent[i], n, upper, result[i], helpers);
    });
  }

  static void lu(FfiCall& call) {
    const MatrixCall<Number> each(call);
    const Index m = each.rows, n = each.columns, k = std::min(m, n);
    const auto permutation = each.template result<std::int32_t>(0, {m});
    const auto l = each.result(1, {m, k}), u = each.result(2, {k, n});
    each.for_each_run(m * n * k, [&](Range members, Threads& helpers) {
      for (Index i = members.begin; i < members.end; ++i)
        EliminationOf<Number>::lu(each.a[i], m, n, permutation[i], l[i], u[i], helpers);
    });
  }

  static void qr(FfiCall& call) {
    const MatrixCall<Number> each(call);
    const Index m = each.rows, n = each.columns;
    const Index k = last_extent(call.result(0)) == m ? m : std::min(m, n);
    const auto q = each.result(0, {m, k}), r = each.result(1, {k, n});
    each.for_each_in_lapack([&](Index i) { LapackOf<Number>::qr(each.a[i], m, n, k, q[i], r[i]); });
  }

  static void eigh(FfiCall& call) {
    const MatrixCall<Number> each(call);
    const Index n = each.size();
    const auto values = each.template result<Real>(0, {n});
    const auto vectors = call.result_count() > 1 ? each.result(1, {n, n}) : PerMatrix<Number>();
    each.for_each_in_lapack(
        [&](Index i) { LapackOf<Number>::eigh(each.a[i], n, values[i], vectors[i]); });
  }

  static void svd(FfiCall& call) {
    const MatrixCall<Number> each(call);
    const Index m = each.rows, n = each.columns;
    if (m < n) throw std::invalid_argument("argument 0 must not be wide");
    const auto values = each.template result<Real>(0, {n});
    const bool has_vectors = call.result_count() > 1;
    const auto u = has_vectors ? each.result(1, {m, n}) : PerMatrix<Number>();
    const auto vh = has_vectors ? each.result(2, {n, n}) : PerMatrix<Number>();
    each.for_each_in_lapack(
        [&](Index i) { LapackOf<Number>::svd(each.a[i], m, n, values[i], u[i], vh[i]); });
  }

  static void eig(FfiCall& call) {
    using Complex = std::complex<Real>;
    const MatrixCall<Number> each(call);
    const Index n = each.size();
    const auto values = each.template result<Complex>(0, {n});
    const auto vectors =
        call.result_count() > 1 ? each.template result<Complex>(1, {n, n}) : PerMatrix<Complex>();
    each.for_each_in_lapack(
        [&](Index i) { LapackOf<Number>::eig(each.a[i], n, values[i], vectors[i]); });
  }

  static constexpr std::array kKernels{
      FfiKernel{kTriangularSolve, 2, 1, triangular_solve},
      FfiKernel{kCholesky, 1, 1, cholesky},
      FfiKernel{kCholeskyGradient, 2, 1, cholesky_gradient},
      FfiKernel{kLu, 1, 3, lu},
      FfiKernel{kQr, 1, 2, qr},
      FfiKernel{kEigh, 1, FfiKernel::kAnyNumber, eigh},
      FfiKernel{kSvd, 1, FfiKernel::kAnyNumber, svd},
      FfiKernel{kEig, 1, FfiKernel::kAnyNumber, eig},
  };
};

/// Chooses by the dtype of the first argument. The last refuses any but its own.
template <std::size_t K>
void run_for_dtype(FfiCall& call) {
  const DType dtype = call.argument(0).type().dtype;
  const auto& family = dtype == f32   ? LinalgCalls<float>::kKernels
                       : dtype == f64 ? LinalgCalls<double>::kKernels
                       : dtype == c64 ? LinalgCalls<std::complex<float>>::kKernels
                                      : LinalgCalls<std::complex<double>>::kKernels;
  family[K].run(call);
}

constexpr auto kKernels = []<std::size_t... K>(std::index_sequence<K...>) {
  auto all = LinalgCalls<float>::kKernels;
  ((all[K].run = run_for_dtype<K>), ...);
  return all;
}(std::make_index_sequence<LinalgCalls<float>::kKernels.size()>{});

}  // namespace

std::vector<Handler> linalg_handlers() { return handlers_of<kKernels>(); }

std::optional<ir::Fusion> factorisation_kernel(ir::Layer layer, const ir::Type& matrices,
                                               const ir::Dims& settings) {
  if (matrices.rank() < 2) return std::nullopt;
  const Index rows = matrices.shape[matrices.rank() - 2], columns = matrices.shape.back();
  constexpr Index kManyElements = 256, kLeastEliminated = 5;
  // The definitions cost a few operations for each column, on all the matrices of a batch at once.
  const auto from = [&](Index least_side, const char* name, bool needs_lapack) {
    const bool suits = matrices.size() > 0 &&
                       (std::min(rows, columns) >= least_side || rows * columns >= kManyElements) &&
                       (!needs_lapack || why_no_openblas().empty());
    const ir::Fusion fusion{.kernel = ir::Kernel{.name = name, .settings = settings},
                            .takes_batches = true};
    return suits ? std::optional(fusion) : std::nullopt;
  };
  switch (layer) {
    case ir::Layer::cholesky:
      return from(kLeastEliminated, kCholesky, false);
    case ir::Layer::cholesky_gradient:
      return ir::is_complex(matrices.dtype) ? std::nullopt
                                            : from(kLeastEliminated, kCholeskyGradient, false);
    case ir::Layer::lu:
      return from(kLeastEliminated, kLu, false);
    case ir::Layer::qr:
      return from(4, kQr, true);
    case ir::Layer::eigh:
      return from(4, kEigh, true);
    case ir::Layer::svd:
      return from(4, kSvd, true);
    case ir::Layer::eig:
      if (!why_no_openblas().empty())
        fail("eig and eigvals need LAPACK, but {}", why_no_openblas());
      return ir::Fusion{.kernel = ir::Kernel{kEig}, .takes_batches = true, .is_defined = false};
    default:
      return std::nullopt;
  }
}

}  // namespace systole::detail::kernels
