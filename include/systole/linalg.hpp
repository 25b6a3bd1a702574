// Linear algebra. The last two axes are the matrix, and any axes before them are batch axes.
//
// Integers are converted to floats, and 16-bit floats are computed in f32. No function throws
// because of a matrix's values: a singular or indefinite matrix gives NaN or infinity.
#pragma once

#include <optional>
#include <string>

#include "systole/axes.hpp"
#include "systole/contraction.hpp"
#include "systole/manipulation.hpp"
#include "systole/tree.hpp"

namespace systole {

/// NumPy's matmul, for vectors, matrices, and batches of matrices whose batch axes broadcast.
Array matmul(const Array& x, const Array& y);

namespace linalg {

// Products and diagonals. Integers stay integers.

using systole::matmul;
using systole::matrix_transpose;
using systole::tensordot;
using systole::vecdot;

/// The outer product of two vectors.
Array outer(const Array& x, const Array& y);
/// The cross product of vectors with three entries along the axis. The other axes broadcast.
Array cross(const Array& x, const Array& y, int axis = -1);
/// The Kronecker product, along every axis.
Array kron(const Array& x, const Array& y);
/// A negative power is a power of the inverse.
Array matrix_power(const Array& a, std::int64_t power);
/// The diagonal that lies `offset` above the main one, and its sum.
Array diagonal(const Array& a, std::int64_t offset = 0);
Array trace(const Array& a, std::int64_t offset = 0);

// Factorisations. For a Hermitian matrix, only the lower triangle is read, or the upper one if
// `upper` is set.

/// The lower triangular l with a = l l^H, or with `upper` its conjugate transpose. It is NaN unless
/// a is positive definite.
Array cholesky(const Array& a, bool upper = false);

/// Row i of `l u` is row `permutation[i]` of the matrix. The diagonal of l is ones.
struct Lu {
  Array permutation, l, u;
  SYSTOLE_FIELDS(permutation, l, u)
};
Lu lu(const Array& a);

struct Qr {
  Array q, r;
  SYSTOLE_FIELDS(q, r)
};
/// For m rows and n columns, q has min(m, n) columns if it is reduced, and m if it is complete.
enum class QrMode : std::uint8_t { reduced, complete };
Qr qr(const Array& a, QrMode mode = QrMode::reduced);

/// The eigenvalues are in ascending order. The eigenvectors are columns, and the largest entry of
/// each is real and positive.
struct Eigh {
  Array eigenvalues, eigenvectors;
  SYSTOLE_FIELDS(eigenvalues, eigenvectors)
};
Eigh eigh(const Array& a, bool upper = false);
Array eigvalsh(const Array& a, bool upper = false);

/// For any square matrix, a v = v diag(eigenvalues). Both are complex, and the order is LAPACK's.
/// Each column of v has length 1, and its largest entry is real and positive. These two run only
/// on the CPU, and throw elsewhere.
struct Eig {
  Array eigenvalues, eigenvectors;
  SYSTOLE_FIELDS(eigenvalues, eigenvectors)
};
Eig eig(const Array& a);
Array eigvals(const Array& a);

/// a = u diag(s) vh, with s in descending order.
struct Svd {
  Array u, s, vh;
  SYSTOLE_FIELDS(u, s, vh)
};
/// With `full_matrices`, u and vh are square. Otherwise they have one vector for each singular
/// value.
Svd svd(const Array& a, bool full_matrices = true);
Array svdvals(const Array& a);

// Solving a x = b. If b has one axis it is a vector. Otherwise it is a batch of matrices, whose
// batch axes broadcast against those of a.

Array solve(const Array& a, const Array& b);

struct TriangularOptions {
  /// Which triangle is read.
  bool lower = false;
  /// Takes the diagonal to be ones.
  bool unit_diagonal = false;
  /// Solves with the transpose of that triangle, which is not conjugated.
  bool transpose = false;
};
Array solve_triangular(const Array& a, const Array& b, const TriangularOptions& options = {});

/// `solve`, given `lu(a)` or `cholesky(a, upper)`.
Array lu_solve(const Lu& factors, const Array& b);
Array cho_solve(const Array& factor, const Array& b, bool upper = false);

Array inv(const Array& a);
Array det(const Array& a);

/// det = sign exp(logabsdet)
struct Slogdet {
  Array sign, logabsdet;
  SYSTOLE_FIELDS(sign, logabsdet)
};
Slogdet slogdet(const Array& a);

// In the following, singular values up to `rtol` times the largest count as zero. The default
// `rtol` is max(m, n) times the dtype's epsilon. Pass an array to give each matrix its own.

/// The rank, as i32. It is -1 for a matrix that is not finite.
Array matrix_rank(const Array& a, const std::optional<Operand>& rtol = std::nullopt);
Array pinv(const Array& a, const std::optional<Operand>& rtol = std::nullopt);

/// The minimum-norm x that minimises |a x - b|, and the sum of squared residuals for each column of
/// b.
struct Lstsq {
  Array solution, residuals, rank, singular_values;
  SYSTOLE_FIELDS(solution, residuals, rank, singular_values)
};
Lstsq lstsq(const Array& a, const Array& b, const std::optional<Operand>& rtol = std::nullopt);

// Norms. They overflow or underflow only if the result does, and their derivative at zero is 0.

/// NumPy's `ord`: a number, which may be infinite, or "fro" or "nuc". `{}` is the default.
class Order {
 public:
  Order() = default;
  Order(double number) : number_(number) {}
  template <std::size_t N>
  Order(const char (&name)[N]) : name_(name) {}
  Order(std::string name) : name_(std::move(name)) {}

  const std::optional<double>& number() const { return number_; }
  const std::string& name() const { return name_; }

 private:
  std::optional<double> number_;
  std::string name_;
};

/// sum(|x|^order)^(1 / order). Order 0 counts the entries that are not zero.
Array vector_norm(const Array& x, double order = 2, const Axes& axes = {}, bool keepdims = false);
/// The orders are "fro", which is the default, "nuc", 1, 2, infinity, and their negatives.
Array matrix_norm(const Array& a, const Order& order = {}, bool keepdims = false);
/// A vector norm over one axis, or a matrix norm over two. With neither an order nor axes, it is
/// the 2-norm of the flattened array.
Array norm(const Array& x, const Order& order = {}, const Axes& axes = {}, bool keepdims = false);
/// The condition number: the norm of a matrix times that of its inverse.
Array cond(const Array& a, const Order& order = 2);

}  // namespace linalg
}  // namespace systole
