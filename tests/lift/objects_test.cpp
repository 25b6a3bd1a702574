#include "lift/corpus/objects.hpp"

#include <gtest/gtest.h>

#include "lift/compare.hpp"

namespace systole::testing {

LIFTED_STRUCT(corpus::Vector, x, y, z);
LIFTED_STRUCT(corpus::Sphere, centre, radius);
LIFTED_STRUCT(corpus::Body, position, velocity, restitution, bounces);

namespace {

corpus::Vector any_vector(Random& r) { return {r.real(-1, 1), r.real(-1, 1), r.real(-0.5, 2)}; }

}  // namespace

TEST(LiftedObjects, OperatorsAndOptionalFromAnotherSource) {
  // Terms up to 9 cancel under a square root, whose slope is up to 5.
  compare(corpus::shade,
          [](Random& r) {
            return std::tuple{any_vector(r), corpus::Sphere{any_vector(r), r.real(0.5, 1)}};
          },
          {.scale = 8});
}

TEST(LiftedObjects, NestedStructChangedInPlace) {
  compare(corpus::advance_body, [](Random& r) {
    const corpus::Body body{any_vector(r), any_vector(r), static_cast<float>(r.real(0, 1)),
                            r.integer(0, 9)};
    return std::tuple{body, r.real(0, 0.5)};
  });
}

TEST(LiftedObjects, Templates) {
  compare(corpus::dual_slope, [](Random& r) { return std::tuple{r.real(-2, 2)}; });
}

TEST(LiftedObjects, LambdaWithCaptures) {
  compare(corpus::simpson_arc, [](Random& r) { return std::tuple{r.real(-2, 2), r.real(0, 3)}; });
}

TEST(LiftedObjects, VirtualCalls) {
  compare(corpus::payoff,
          [](Random& r) { return std::tuple{r.integer(0, 2), r.real(0, 2), r.real(0, 2)}; });
}

TEST(LiftedObjects, TableOfFunctions) {
  compare(corpus::apply_filters,
          [](Random& r) { return std::tuple{r.integer(0, 255), r.real(-2, 2)}; });
}

TEST(LiftedObjects, BoundedRecursion) {
  compare(corpus::fast_power,
          [](Random& r) { return std::tuple{r.real(-1.2, 1.2), r.integer(0, 40)}; });
}

TEST(LiftedObjects, BoundedRecursionThatForks) {
  compare(corpus::subdivided_length,
          [](Random& r) { return std::tuple{r.real(-2, 2), r.real(-2, 2)}; });
}

TEST(LiftedObjects, DestructorsOnEveryWayOut) {
  compare(corpus::scoped_depth, [](Random& r) { return std::tuple{r.integer(0, 7)}; });
}

TEST(LiftedObjects, OptionalTuple) {
  compare(corpus::best_bid,
          [](Random& r) { return std::tuple{r.reals<3>(0, 1), r.integers<3>(0, 2)}; });
}

TEST(LiftedAlgorithms, Sort) {
  compare(corpus::sorted,
          [](Random& r) {
            return std::tuple{r.several<6>([&] { return r.or_edge(r.real(-1, 1), {0.5}); })};
          },
          {.ulps = 0});
}

TEST(LiftedAlgorithms, SortWithAComparator) {
  compare(corpus::ranking, [](Random& r) {
    return std::tuple{r.several<5>([&] { return static_cast<float>(r.integer(0, 9)); })};
  });
}

TEST(LiftedAlgorithms, LowerBound) {
  compare(corpus::interpolate, [](Random& r) {
    return std::tuple{r.reals<7>(-1, 1), r.or_edge(r.real(-0.5, 5.5), {0, 1, 5})};
  });
}

TEST(LiftedAlgorithms, Accumulate) {
  compare(corpus::weighted_spread,
          [](Random& r) { return std::tuple{r.reals<6>(-1, 1), r.reals<6>(0.1, 1)}; });
}

TEST(LiftedAlgorithms, NextPermutation) {
  compare(corpus::next_arrangement, [](Random& r) { return std::tuple{r.integers<6>(0, 3)}; });
}

}  // namespace systole::testing
