// The rows of f64 linear algebra, besides the product.
#include <cmath>
#include <numbers>

#include "worker.hpp"

namespace bench {
namespace {

/// The logarithms of a squared-exponential kernel's parameters.
struct Hyperparameters {
  Array lengths, variance, noise;
  SYSTOLE_FIELDS(lengths, variance, noise)
};

Array negative_log_likelihood(const Hyperparameters& logs, const Array& x, const Array& y) {
  const Array scaled = x / sy::exp(logs.lengths);
  const Array halves = 0.5 * sy::sum(scaled * scaled, -1, /*keepdims=*/true);
  const Array exponents =
      sy::matmul(scaled, sy::matrix_transpose(scaled)) - halves - sy::matrix_transpose(halves);
  const Array factor = sy::linalg::cholesky(sy::exp(exponents + logs.variance) +
                                            sy::exp(logs.noise) * sy::eye(y.size(), sy::f64));
  const Array whitened = sy::linalg::solve_triangular(factor, y, {.lower = true});
  return 0.5 * sy::sum(whitened * whitened) + sy::sum(sy::log(sy::linalg::diagonal(factor))) +
         0.5 * static_cast<double>(y.size()) * std::log(2 * std::numbers::pi);
}

}  // namespace

void gp_gradient(const Job& job) {
  const auto both = [](const Hyperparameters& logs, const Array& x, const Array& y) {
    const auto [value, gradient] = sy::value_and_grad(negative_log_likelihood)(logs, x, y);
    return sy::Fields{{"value", sy::reshape(value, {1})},
                      {"lengths", gradient.lengths},
                      {"variance", gradient.variance},
                      {"noise", gradient.noise}};
  };
  repeat(job, both, job.problem.load(Hyperparameters(), "model"), job.read("x"), job.read("y"));
}

void eigh(const Job& job) {
  repeat(job, [](const Array& a) { return sy::linalg::eigh(a); }, job.read("matrix"));
}

void svd(const Job& job) {
  repeat(job, [](const Array& a) { return sy::linalg::svd(a); }, job.read("matrix"));
}

}  // namespace bench
