// Random numbers from explicit keys, the same as JAX's. A key is a u32[2] array. The same key
// always gives the same numbers, so make a new key for each draw, with `split` or `fold_in`.
//
// Parameters are broadcast against each other and against `shape`. The default dtype is the float
// dtype of the parameters, or f32 for C++ numbers. A parameter that is an out-of-range C++ number
// throws. An array cannot be checked at the call, so where it is out of range the draw is NaN.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "systole/array.hpp"

namespace systole::random {

Array key(std::uint64_t seed);

/// `count` new keys, as the rows of one array.
Array split(const Array& key, std::int64_t count);

/// New keys to unpack: `auto [a, b] = split(key)`, or `auto [a, b, c] = split<3>(key)`.
template <std::size_t Count = 2>
std::array<Array, Count> split(const Array& key) {
  const Array rows = random::split(key, Count);
  std::array<Array, Count> keys;
  for (std::size_t i = 0; i < Count; ++i) keys[i] = rows[static_cast<std::int64_t>(i)];
  return keys;
}

/// A different key for each value of `data`, an integer scalar of which only the low 32 bits are
/// used.
Array fold_in(const Array& key, const Operand& data);

Array bits(const Array& key, const Shape& shape = {}, DType dtype = u32);

// Real numbers. Each draw can be differentiated with respect to its parameters.

/// In [low, high).
Array uniform(const Array& key, const Shape& shape = {}, DType dtype = f32, const Operand& low = 0,
              const Operand& high = 1);

// These have location 0 and scale 1.
Array normal(const Array& key, const Shape& shape = {}, DType dtype = f32);
Array exponential(const Array& key, const Shape& shape = {}, DType dtype = f32);
Array gumbel(const Array& key, const Shape& shape = {}, DType dtype = f32);
Array laplace(const Array& key, const Shape& shape = {}, DType dtype = f32);
Array logistic(const Array& key, const Shape& shape = {}, DType dtype = f32);
Array cauchy(const Array& key, const Shape& shape = {}, DType dtype = f32);

/// A standard normal restricted to (lower, upper). Either bound may be infinite.
Array truncated_normal(const Array& key, const Operand& lower, const Operand& upper,
                       const Shape& shape = {}, std::optional<DType> dtype = std::nullopt);
/// exp(sigma * normal)
Array lognormal(const Array& key, const Operand& sigma = 1, const Shape& shape = {},
                std::optional<DType> dtype = std::nullopt);

/// With shape parameter `a` and scale 1.
Array gamma(const Array& key, const Operand& a, const Shape& shape = {},
            std::optional<DType> dtype = std::nullopt);
/// The logarithm of `gamma`. It stays finite where a small `a` makes `gamma` underflow to 0.
Array loggamma(const Array& key, const Operand& a, const Shape& shape = {},
               std::optional<DType> dtype = std::nullopt);
Array beta(const Array& key, const Operand& a, const Operand& b, const Shape& shape = {},
           std::optional<DType> dtype = std::nullopt);
Array chisquare(const Array& key, const Operand& df, const Shape& shape = {},
                std::optional<DType> dtype = std::nullopt);
/// Student's t.
Array t(const Array& key, const Operand& df, const Shape& shape = {},
        std::optional<DType> dtype = std::nullopt);

// Vectors, along a last axis that `shape` does not include.

/// `cov` is a positive definite matrix, or a batch of them.
Array multivariate_normal(const Array& key, const Array& mean, const Array& cov,
                          const Shape& shape = {}, std::optional<DType> dtype = std::nullopt);
Array dirichlet(const Array& key, const Array& alpha, const Shape& shape = {},
                std::optional<DType> dtype = std::nullopt);

// Counts, in a float or a signed integer dtype. Integer results saturate, and are -1 where a float
// would be NaN.

Array poisson(const Array& key, const Operand& rate, const Shape& shape = {}, DType dtype = i32);
/// The successes in `n` trials.
Array binomial(const Array& key, const Operand& n, const Operand& p, const Shape& shape = {},
               std::optional<DType> dtype = std::nullopt);
/// The trials up to and including the first success.
Array geometric(const Array& key, const Operand& p, const Shape& shape = {}, DType dtype = i32);

// Choices. Indices are i32.

/// In [low, high). Bounds that are arrays are clipped to the dtype, and an empty range gives `low`.
Array randint(const Array& key, const Shape& shape, const Operand& low, const Operand& high,
              DType dtype = i32);

/// True with probability `p`.
Array bernoulli(const Array& key, const Operand& p = 0.5, const Shape& shape = {});
/// -1 or 1.
Array rademacher(const Array& key, const Shape& shape = {}, DType dtype = i32);

/// An index along `axis`, drawn with the probabilities softmax(logits). The other axes are
/// broadcast against `shape`.
Array categorical(const Array& key, const Array& logits, int axis = -1, const Shape& shape = {});

/// 0 to `count` - 1, or the entries of an axis, in a random order.
Array permutation(const Array& key, std::int64_t count);
Array permutation(const Array& key, const Array& x, int axis = 0);

struct ChoiceOptions {
  /// Whether an entry can be drawn more than once.
  bool replace = true;
  /// A weight for each entry. They need not add up to 1.
  std::optional<Array> p = std::nullopt;
  int axis = 0;
};

/// Draws from 0 to `count` - 1, or from the entries of an axis of `x`. In the result, `shape`
/// replaces that axis.
Array choice(const Array& key, std::int64_t count, const Shape& shape = {},
             const ChoiceOptions& options = {});
Array choice(const Array& key, const Array& x, const Shape& shape = {},
             const ChoiceOptions& options = {});

}  // namespace systole::random
