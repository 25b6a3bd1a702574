// Compares a lifted function with its natively compiled self: values, failures and gradients.
//
//   compare(kepler, [](Random& r) { return std::tuple{r.real(-3, 3), r.real(0, 0.9)}; });
//
// The generator gives one value for each parameter, in braces so that they are drawn in order. For
// a pointer or a reference to a C array that is a std::array, and a struct needs LIFTED_STRUCT.
#pragma once

#include <functional>
#include <memory>

#include "lift/columns.hpp"
#include "support/random.hpp"

namespace systole::testing {

struct Bounds {
  /// A float may be off by this many epsilons of its type, times the largest of `scale` and the
  /// numbers in its array. XLA fuses multiplications with additions, and has a libm of its own.
  double ulps = 16;
  /// The size of the terms that may have cancelled. With 0, the bound is purely relative.
  double scale = 1;
  /// Off for a function whose floats are made of integers or of bits.
  bool gradients = true;
};

/// An argument that the lifted function gets as a C++ value, and not as an array.
template <class T>
struct Constant {
  T value;
};

/// A function without its types. The columns point into one set of arguments and one result.
struct Subject {
  std::vector<Columns> inputs, outputs;
  std::function<void(Random&)> generate;
  /// Runs the native function, and returns whether it failed.
  std::function<bool()> call;
  std::function<std::pair<std::vector<Fields>, Array>(const std::vector<Fields>&)> lifted;
};

void compare_values(const Subject& subject, const Bounds& bounds);
void compare_gradients(const Subject& subject, const Bounds& bounds);

namespace erasure {

template <class Parameter>
constexpr bool kIsArray =
    std::is_pointer_v<Parameter> || std::is_array_v<std::remove_reference_t<Parameter>>;

template <class Parameter, class Given>
using Stored = std::conditional_t<kIsArray<Parameter> || detail::is_instance<Given, Constant>,
                                  Given, std::remove_cvref_t<Parameter>>;

template <class Parameter, class T>
decltype(auto) native_argument(T& stored) {
  if constexpr (detail::is_instance<T, Constant>) {
    return (stored.value);
  } else if constexpr (std::is_pointer_v<Parameter>) {
    return stored.data();
  } else if constexpr (kIsArray<Parameter>) {
    static_assert(sizeof stored == sizeof(Parameter));
    return reinterpret_cast<Parameter>(stored);
  } else {
    return stored;
  }
}

template <class T>
const auto& lifted_argument(const T& stored, const Fields& fields) {
  if constexpr (detail::is_instance<T, Constant>) {
    return stored.value;
  } else if constexpr (detail::is_one_array<T>()) {
    return fields.at("");
  } else {
    return fields;
  }
}

template <class T>
Columns input_columns(T& stored) {
  if constexpr (detail::is_instance<T, Constant>) {
    return {};
  } else {
    return columns_of(stored);
  }
}

inline Fields as_fields(const Array& x) { return {{"", x}}; }
inline Fields as_fields(const Fields& fields) { return fields; }

template <class Outputs>
std::vector<Fields> as_list(const Outputs& outputs) {
  if constexpr (detail::is_instance<Outputs, std::tuple>) {
    return std::apply([](const auto&... each) { return std::vector{as_fields(each)...}; }, outputs);
  } else {
    return std::vector<Fields>(1, as_fields(outputs));
  }
}

template <class Returned, class... Parameters, class Generate, class Fails, std::size_t... I>
void compare(Returned (*function)(Parameters...), const Generate& generate, const Bounds& bounds,
             const Fails& fails, std::index_sequence<I...> /*positions*/) {
  using Given = std::invoke_result_t<Generate, Random&>;
  std::tuple<Stored<Parameters, std::tuple_element_t<I, Given>>...> stored{};
  [[maybe_unused]] std::conditional_t<std::is_void_v<Returned>, int, Returned> result{};

  Subject subject{.inputs = {input_columns(std::get<I>(stored))...}};
  if constexpr (!std::is_void_v<Returned>) subject.outputs.push_back(columns_of(result));
  ((detail::is_writable<Parameters> ? subject.outputs.push_back(subject.inputs[I]) : void()), ...);
  subject.generate = [&](Random& random) { stored = generate(random); };
  subject.call = [&] {
    if (fails(native_argument<Parameters>(std::get<I>(stored))...)) return true;
    try {
      if constexpr (std::is_void_v<Returned>) {
        function(native_argument<Parameters>(std::get<I>(stored))...);
      } else {
        result = function(native_argument<Parameters>(std::get<I>(stored))...);
      }
    } catch (...) {
      return true;
    }
    return false;
  };
  subject.lifted = [&](const std::vector<Fields>& inputs) {
    const auto out =
        systole::lifted(function).flagged()(lifted_argument(std::get<I>(stored), inputs[I])...);
    return std::pair(as_list(out.first), out.second);
  };
  compare_values(subject, bounds);
  if (bounds.gradients) compare_gradients(subject, bounds);
}

struct Never {
  bool operator()(const auto&... /*arguments*/) const { return false; }
};

}  // namespace erasure

/// The lifted function must fail just where the native one throws, or where `fails(arguments...)`
/// says that it would assert or have undefined behaviour. There, the native one is not called.
template <class Returned, class... Parameters, class Generate, class Fails = erasure::Never>
void compare(Returned (*function)(Parameters...), const Generate& generate,
             const Bounds& bounds = {}, const Fails& fails = {}) {
  erasure::compare(function, generate, bounds, fails, std::index_sequence_for<Parameters...>{});
}

}  // namespace systole::testing
