// The kernels of linear algebra, against what defines their results, in plain loops.
#include <filesystem>
#include <mutex>

#include "cpu/kernels/elimination.hpp"
#include "cpu/kernels/lapack.hpp"
#include "cpu/kernels/openblas.hpp"
#include "harness.hpp"

namespace systole::detail::kernels {
namespace {

/// As with XLA's pool, a helper may ask for helpers too.
class NestedThreads : public SpawnedThreads {
 public:
  using SpawnedThreads::SpawnedThreads;
  bool schedule(void (*function)(void*), void* data) override {
    const std::scoped_lock lock(mutex_);
    return SpawnedThreads::schedule(function, data);
  }

 private:
  std::mutex mutex_;
};

template <typename Number>
struct DenseMatrix {
  DenseMatrix(Index m, Index n) : rows(m), columns(n), elements(m * n, Number(kNan)) {}

  Number& operator()(Index i, Index j) { return elements[i * columns + j]; }
  Number operator()(Index i, Index j) const { return elements[i * columns + j]; }
  Number* data() { return elements.data(); }

  Index rows, columns;
  std::vector<Number> elements;
};

template <typename Number, typename Entry>
DenseMatrix<Number> tabulated(Index rows, Index columns, Entry entry) {
  DenseMatrix<Number> a(rows, columns);
  for (Index i = 0; i < rows * columns; ++i) a.elements[i] = entry(i / columns, i % columns);
  return a;
}

template <typename Number>
DenseMatrix<Number> random_matrix(Index rows, Index columns) {
  std::mt19937 random(rows * 1000 + columns);
  std::uniform_real_distribution<RealOf<Number>> part(-1, 1);
  return tabulated<Number>(rows, columns, [&](Index, Index) {
    Number x = part(random);
    if constexpr (kPartsOf<Number> == 2) x.imag(part(random));
    return x;
  });
}

using Probe = std::vector<std::complex<double>>;

template <typename Number>
Probe operator*(const DenseMatrix<Number>& a, const Probe& x) {
  Probe y(a.rows);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.columns; ++j) y[i] += std::complex<double>(a(i, j)) * x[j];
  }
  return y;
}

template <typename Number>
DenseMatrix<Number> adjoint_of(const DenseMatrix<Number>& a) {
  return tabulated<Number>(a.columns, a.rows, [&](Index i, Index j) { return conjugate(a(j, i)); });
}

template <typename Number>
DenseMatrix<Number> diagonal_of(const std::vector<Number>& x) {
  return tabulated<Number>(std::ssize(x), std::ssize(x),
                           [&](Index i, Index j) { return i == j ? x[i] : Number(0); });
}

/// Two products are compared by what they make of one random vector.
Probe probe(Index size) { return random_matrix<std::complex<double>>(size, 1).elements; }

template <typename Number>
void expect_same(const Probe& actual, const Probe& expected) {
  double error = 0, size = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    error += std::norm(actual[i] - expected[i]);
    size += std::norm(expected[i]);
  }
  EXPECT_LE(std::sqrt(error),
            50 * std::numeric_limits<RealOf<Number>>::epsilon() * std::sqrt(size));
}

template <typename Number>
void expect_orthonormal(const DenseMatrix<Number>& q) {
  expect_same<Number>(adjoint_of(q) * (q * probe(q.columns)), probe(q.columns));
}

template <typename Number>
void expect_zero_below_diagonal(const DenseMatrix<Number>& a) {
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < std::min(i, a.columns); ++j) ASSERT_EQ(a(i, j), Number(0));
  }
}

template <typename Check>
void for_each_number(const Check& check) {
  check(float());
  check(double());
  check(std::complex<float>());
  check(std::complex<double>());
}

/// The other triangle is NaN.
template <typename Number>
DenseMatrix<Number> dominant_triangle(Index size, bool upper) {
  const auto a = random_matrix<Number>(size, size);
  return tabulated<Number>(size, size, [&](Index i, Index j) {
    return i == j ? Number(size + 1) : (i < j) == upper ? a(i, j) : Number(kNan);
  });
}

class Eliminations : public EveryTarget {};
SYSTOLE_ON_EVERY_TARGET(Eliminations);

TEST_P(Eliminations, SubstituteWithEitherTriangleEitherWayRound) {
  for_each_number([]<typename Number>(Number) {
    for (const auto& [n, k] : {std::pair{1, 1}, {7, 150}, {33, 1}, {70, 37}}) {
      for (int form = 0; form < 8; ++form) {
        const bool is_lower = (form & 1) != 0, is_transposed = (form & 2) != 0, is_unit = form >= 4;
        auto a = dominant_triangle<Number>(n, is_lower == is_transposed);
        for (Number& each : a.elements) each /= n;
        const auto whole = tabulated<Number>(n, n, [&](Index i, Index j) {
          if (i == j && is_unit) return Number(1);
          return i != j && (i > j) != is_lower ? Number(0) : is_transposed ? a(j, i) : a(i, j);
        });
        const auto b = random_matrix<Number>(n, k);
        auto x = b;
        NestedThreads threads(3);
        EliminationOf<Number>::substitute({n, {{a.data(), n}, is_transposed}, is_lower, is_unit},
                                          {x.data(), k}, k, threads);
        expect_same<Number>(whole * (x * probe(k)), b * probe(k));
      }
    }
  });
}

TEST_P(Eliminations, CholeskyReadsOneTriangle) {
  for_each_number([]<typename Number>(Number) {
    for (const Index n : {1, 5, 32, 33, 101}) {
      for (const bool upper : {false, true}) {
        auto a = dominant_triangle<Number>(n, upper);
        const auto whole = tabulated<Number>(n, n, [&](Index i, Index j) {
          return (i < j) == upper ? a(i, j) : conjugate(a(j, i));
        });
        DenseMatrix<Number> factor(n, n);
        NestedThreads threads(3);
        EliminationOf<Number>::cholesky(a.data(), n, upper, factor.data(), threads);
        const auto u = upper ? factor : adjoint_of(factor);
        expect_zero_below_diagonal(u);
        expect_same<Number>(adjoint_of(u) * (u * probe(n)), whole * probe(n));
      }
    }
  });
}

TEST_P(Eliminations, LuPivotsAnyShape) {
  for_each_number([]<typename Number>(Number) {
    for (const auto& [m, n] : {std::pair{1, 1}, {1, 40}, {40, 1}, {17, 17}, {90, 51}, {51, 90}}) {
      auto a = random_matrix<Number>(m, n);
      for (Index i = 0; i < m && n > 2; ++i) a(i, 2) = 0;
      DenseMatrix<Number> l(m, std::min(m, n)), u(std::min(m, n), n);
      std::vector<std::int32_t> order(m);
      NestedThreads threads(3);
      EliminationOf<Number>::lu(a.data(), m, n, order.data(), l.data(), u.data(), threads);
      expect_zero_below_diagonal(u);
      expect_zero_below_diagonal(adjoint_of(l));
      EXPECT_TRUE(std::ranges::all_of(l.elements, [](Number x) { return std::abs(x) < 1.42; }));
      const auto permuted =
          tabulated<Number>(m, n, [&](Index i, Index j) { return a(order[i], j); });
      expect_same<Number>(l * (u * probe(n)), permuted * probe(n));
    }
  });
}

// Large enough for several blocks of depth, and for every step to be shared.
TEST(LargeFactorisations, AreRightAndHaveTheSameBitsOnAnyThreads) {
  for_each_number([]<typename Number>(Number) {
    constexpr Index kSize = 600 / kPartsOf<Number>;
    auto a = dominant_triangle<Number>(kSize, true);
    for (Index i = 0; i < kSize * kSize; ++i) {
      if (i / kSize > i % kSize) a.elements[i] = conjugate(a(i % kSize, i / kSize));
    }
    const auto on = [&](Index count) {
      NestedThreads threads(count);
      std::vector results(5, DenseMatrix<Number>(kSize, kSize));
      std::vector<std::int32_t> order(kSize);
      EliminationOf<Number>::cholesky(a.data(), kSize, false, results[0].data(), threads);
      EliminationOf<Number>::lu(a.data(), kSize, kSize, order.data(), results[1].data(),
                                results[2].data(), threads);
      const OpenblasTurn turn(threads);
      LapackOf<Number>::qr(a.data(), kSize, kSize, kSize, results[3].data(), results[4].data());
      return results;
    };
    const auto alone = on(1), shared = on(5);
    for (std::size_t i = 0; i < alone.size(); ++i)
      EXPECT_TRUE(alone[i].elements == shared[i].elements) << i;
    const Probe x = probe(kSize), y = a * x;
    expect_same<Number>(alone[0] * (adjoint_of(alone[0]) * x), y);
    expect_same<Number>(alone[1] * (alone[2] * x), y);
    expect_same<Number>(alone[3] * (alone[4] * x), y);
  });
}

/// The library must print nothing.
class Lapack : public ::testing::Test {
 protected:
  void SetUp() override {
    ::testing::internal::CaptureStdout();
    ::testing::internal::CaptureStderr();
  }
  void TearDown() override {
    std::fflush(nullptr);
    const std::string printed = ::testing::internal::GetCapturedStdout();
    EXPECT_EQ(printed + ::testing::internal::GetCapturedStderr(), "");
  }

  Threads threads_;
  OpenblasTurn turn_{threads_};
};

TEST_F(Lapack, QrCompletesAnyShape) {
  for_each_number([]<typename Number>(Number) {
    for (const auto& [m, n, k] :
         {std::tuple{1, 9, 1}, {9, 1, 1}, {9, 1, 9}, {128, 40, 40}, {150, 40, 150}, {40, 70, 40}}) {
      auto a = random_matrix<Number>(m, n);
      DenseMatrix<Number> q(m, k), r(k, n);
      LapackOf<Number>::qr(a.data(), m, n, k, q.data(), r.data());
      expect_orthonormal(q);
      expect_zero_below_diagonal(r);
      expect_same<Number>(q * (r * probe(n)), a * probe(n));
    }
  });
}

TEST_F(Lapack, EigenvectorsAreOnlyScaledByTheirMatrix) {
  for_each_number([]<typename Number>(Number) {
    using Real = RealOf<Number>;
    for (const Index n : {1, 2, 26, 128}) {
      auto a = random_matrix<Number>(n, n);
      std::vector<std::complex<Real>> roots(n);
      DenseMatrix<std::complex<Real>> w(n, n);
      LapackOf<Number>::eig(a.data(), n, roots.data(), w.data());
      expect_same<Number>(w * (diagonal_of(roots) * probe(n)), a * (w * probe(n)));

      auto h =
          tabulated<Number>(n, n, [&](Index i, Index j) { return a(i, j) + conjugate(a(j, i)); });
      std::vector<Real> values(n);
      DenseMatrix<Number> v(n, n);
      LapackOf<Number>::eigh(h.data(), n, values.data(), v.data());
      EXPECT_TRUE(std::ranges::is_sorted(values));
      expect_orthonormal(v);
      expect_same<Number>(v * (diagonal_of(values) * probe(n)), h * (v * probe(n)));
    }
  });
}

// Orthogonal columns have their lengths for singular values, however those differ.
TEST_F(Lapack, SvdKeepsSmallValuesOfGradedColumns) {
  for_each_number([]<typename Number>(Number) {
    using Real = RealOf<Number>;
    for (const auto& [m, n] : {std::pair{1, 1}, {2, 2}, {300, 1}, {300, 3}, {40, 40}, {200, 35}}) {
      for (const Real least : {Real{0.5}, Real{1e-15}}) {
        DenseMatrix<Number> q(m, n), r(n, n), u(m, n), vh(n, n);
        LapackOf<Number>::qr(random_matrix<Number>(m, n).data(), m, n, n, q.data(), r.data());
        const auto length = [&](Index j) { return std::pow(least, Real(j) / Real(n)); };
        auto a =
            tabulated<Number>(m, n, [&](Index i, Index j) { return q(i, j) * length(n - 1 - j); });
        std::vector<Real> values(n), alone(n);
        LapackOf<Number>::svd(a.data(), m, n, values.data(), u.data(), vh.data());
        LapackOf<Number>::svd(a.data(), m, n, alone.data(), nullptr, nullptr);
        for (Index j = 0; j < n; ++j)
          expect_same<Number>({values[j], alone[j]}, {length(j), length(j)});
        expect_orthonormal(u);
        expect_orthonormal(vh);
        expect_same<Number>(u * (diagonal_of(values) * (vh * probe(n))), a * probe(n));
      }
    }
  });
}

TEST_F(Lapack, GivesNanForAMatrixThatIsNotFinite) {
  for_each_number([]<typename Number>(Number) {
    using Real = RealOf<Number>;
    constexpr Index kSize = 40;
    const auto is_nan = [](auto x) { return std::isnan(std::real(x)); };
    for (const Real bad : {Real{kNan}, std::numeric_limits<Real>::infinity()}) {
      auto a = random_matrix<Number>(kSize, kSize), u = a, v = a, vh = a;
      a(30, 7) = bad;
      std::vector<Real> values(2 * kSize);
      std::vector<std::complex<Real>> roots(kSize + kSize * kSize);
      LapackOf<Number>::eigh(a.data(), kSize, values.data(), v.data());
      LapackOf<Number>::svd(a.data(), kSize, kSize, values.data() + kSize, u.data(), vh.data());
      LapackOf<Number>::eig(a.data(), kSize, roots.data(), roots.data() + kSize);
      EXPECT_TRUE(std::ranges::all_of(values, is_nan) && std::ranges::all_of(roots, is_nan));
      for (const auto& each : {u, v, vh}) EXPECT_TRUE(std::ranges::all_of(each.elements, is_nan));
      LapackOf<Number>::qr(a.data(), kSize, kSize, kSize, u.data(), v.data());
      EXPECT_TRUE(is_nan(v(kSize - 1, kSize - 1)));
    }
  });
}

TEST(OpenblasLoading, StartsNoThreadAndKeepsTheCallersProcessors) {
  const auto state = [] {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof(allowed), &allowed);
    return std::pair(std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")),
                     CPU_COUNT(&allowed));
  };
  const auto before = state();
  EXPECT_EQ(why_no_openblas(), "");
  EXPECT_EQ(state(), before);
}

}  // namespace
}  // namespace systole::detail::kernels
