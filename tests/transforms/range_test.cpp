// Each derivative over the whole range of each dtype, against its formula in long double.
#include <fmt/format.h>

#include <numbers>

#include "support/arrays.hpp"

namespace systole::testing::ranges {
namespace {

using X = const Array&;
using L = long double;

struct Rule {
  const char* name;
  Array (*f)(X x, X other);
  /// By x.
  L (*slope)(L x, L other);
  bool is_binary = false;
};

constexpr L kErfSlope = 2 * std::numbers::inv_sqrtpi_v<L>;
L sigmoid_of(L x) { return 1 / (1 + std::exp(-x)); }

#define UNARY(f, slope)                                                \
  Rule {                                                               \
    #f, [](X x, X) { return f(x); }, [](L x, L) -> L { return slope; } \
  }
#define BINARY(name, f, slope)                                                      \
  Rule {                                                                            \
    name, [](X x, X y) { return f; },                                               \
        []([[maybe_unused]] L x, [[maybe_unused]] L y) -> L { return slope; }, true \
  }

// clang-format off
std::vector<Rule> rules() { return {
  UNARY(exp, std::exp(x)), UNARY(expm1, std::exp(x)), UNARY(exp2, std::exp2(x) * std::log(2.0L)),
  UNARY(log, 1 / x), UNARY(log1p, 1 / (1 + x)),
  UNARY(log2, 1 / (x * std::log(2.0L))), UNARY(log10, 1 / (x * std::log(10.0L))),
  UNARY(sqrt, 0.5 / std::sqrt(x)), UNARY(rsqrt, -0.5 / (x * std::sqrt(x))),
  UNARY(cbrt, std::cbrt(x) / (3 * x)), UNARY(square, 2 * x), UNARY(reciprocal, -1 / (x * x)),
  UNARY(abs, x / std::abs(x)),
  UNARY(sin, std::cos(x)), UNARY(cos, -std::sin(x)), UNARY(tan, std::pow(std::cos(x), -2)),
  UNARY(asin, 1 / std::sqrt(1 - x * x)), UNARY(acos, -1 / std::sqrt(1 - x * x)),
  UNARY(atan, 1 / (1 + x * x)),
  UNARY(sinh, std::cosh(x)), UNARY(cosh, std::sinh(x)), UNARY(tanh, std::pow(std::cosh(x), -2)),
  UNARY(asinh, 1 / std::sqrt(x * x + 1)), UNARY(acosh, 1 / std::sqrt(x * x - 1)),
  UNARY(atanh, 1 / (1 - x * x)),
  UNARY(erf, kErfSlope * std::exp(-x * x)), UNARY(erfc, -kErfSlope * std::exp(-x * x)),
  Rule{"sigmoid", [](X x, X) { return nn::sigmoid(x); }, [](L x, L) { return sigmoid_of(x) * sigmoid_of(-x); }},
  Rule{"softplus", [](X x, X) { return nn::softplus(x); }, [](L x, L) { return sigmoid_of(x); }},
  BINARY("product", x * y, y),
  BINARY("dividend", x / y, 1 / y),
  BINARY("divisor", y / x, -y / (x * x)),
  BINARY("base", pow(x, y), y * std::pow(x, y) / x),
  BINARY("exponent", pow(y, x), std::pow(y, x) * std::log(y)),
  BINARY("rise", atan2(x, y), y / (x * x + y * y)),
  BINARY("run", atan2(y, x), -y / (x * x + y * y)),
  BINARY("hypot", hypot(x, y), x / std::hypot(x, y)),
  BINARY("norm", linalg::vector_norm(stack({x, y}), 2, 0), x / std::hypot(x, y)),
  BINARY("logaddexp", logaddexp(x, y), sigmoid_of(x - y)),
  BINARY("logsumexp", logsumexp(stack({x, y}), 0), sigmoid_of(x - y)),
  BINARY("angle", astype(angle(complex(x, y)), x.dtype()), -y / (x * x + y * y)),
  BINARY("modulus", astype(abs(complex(x, y)), x.dtype()), x / std::hypot(x, y)),
}; }
// clang-format on
#undef UNARY
#undef BINARY

/// Both signs, from the least normal number to the greatest, and densely around 1.
std::vector<double> spread_over(DType dtype, int count) {
  const double low = std::log2(finfo(dtype).smallest_normal) + 0.1,
               high = std::log2(finfo(dtype).max) - 0.1;
  std::vector<double> points;
  for (int i = 0; i < count; ++i) {
    const double share = i / (count - 1.0);
    for (const double size : {std::exp2(low + share * (high - low)), std::exp2(-4 + 13.7 * share)})
      points.insert(points.end(), {size, -size});
  }
  return numbers(astype(array(points), dtype));
}

class DerivativeRange : public ::testing::TestWithParam<Rule> {};

TEST_P(DerivativeRange, IsRightWhereverTheValueIsFinite) {
  const Rule& rule = GetParam();
  for (const DType dtype : {f16, f32, f64}) {
    std::vector<double> xs, ys;
    for (const double y : rule.is_binary ? spread_over(dtype, 14) : std::vector{1.0}) {
      for (const double x : spread_over(dtype, rule.is_binary ? 29 : 400))
        xs.push_back(x), ys.push_back(y);
    }
    const auto all = jit([&](X x, X y) {
      const auto f = [&](X at) { return rule.f(at, y); };
      return std::tuple(f(x), jvp(f, x, ones_like(x)).second, vjp(f, x).second(ones_like(x)));
    });
    const auto [value, forward, backward] = all(astype(array(xs), dtype), astype(array(ys), dtype));
    const std::vector<double> values = numbers(value);
    const L eps = finfo(dtype).eps, least = finfo(dtype).smallest_normal, most = finfo(dtype).max;
    for (const auto& [mode, slopes] :
         {std::pair("forward", numbers(forward)), {"reverse", numbers(backward)}}) {
      int faults = 0;
      for (std::size_t i = 0; i < xs.size() && faults < 3; ++i) {
        const L exact = rule.slope(xs[i], ys[i]);
        if (!std::isfinite(values[i]) || !std::isfinite(exact) || slopes[i] == exact) continue;
        // What a rounding of either operand would do, and the flushing of denormals, also in the
        // value.
        const L allowed = 16 * eps * std::abs(exact) + (values[i] == 0 ? 1000 : 4) * least +
                          std::abs(rule.slope(xs[i] * (1 + 2 * eps), ys[i]) - exact) +
                          std::abs(rule.slope(xs[i], ys[i] * (1 + 2 * eps)) - exact);
        const bool overflows =
            std::isinf(slopes[i]) && slopes[i] * exact > 0 && std::abs(exact) + allowed > most;
        if (overflows || std::abs(slopes[i] - exact) <= allowed || !std::isfinite(allowed))
          continue;
        ++faults;
        ADD_FAILURE() << fmt::format("{} {} {} at {:g}, {:g}: {:g}, not {:g}", rule.name,
                                     to_string(dtype), mode, xs[i], ys[i], slopes[i], exact);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, DerivativeRange, ::testing::ValuesIn(rules()),
                         [](const auto& row) { return row.param.name; });

}  // namespace
}  // namespace systole::testing::ranges
