#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using X = const Array&;
using namespace std::complex_literals;

struct Point {
  Array scale, place;
  SYSTOLE_FIELDS(scale, place)
};

TEST(Jacobian, HasTheResultsAxesFirstInEitherMode) {
  const auto f = [](X x) { return stack({x[0] * x[1], x[1], 3 * x[0]}); };
  const std::vector<double> expected{5, 2, 0, 1, 3, 0};
  EXPECT_TRUE(is(jacfwd(f)(array({2.0, 5.0})), "f64[3,2]", expected));
  EXPECT_TRUE(is(jacrev(f)(array({2.0, 5.0})), "f64[3,2]", expected));
  EXPECT_TRUE(
      is(jacobian<1>([&](int, X x) { return f(x); })(0, array({2.0, 5.0})), "f64[3,2]", expected));
}

TEST(Jacobian, TakesTheTypeOfWhicheverSideIsATree) {
  const Point point{array(2.0), array({3.0, 4.0})};
  const Point by = jacobian([](const Point& p) { return p.scale * p.place; })(point);
  EXPECT_TRUE(is(by.scale, "f64[2]", {3, 4}));
  EXPECT_TRUE(is(by.place, "f64[2,2]", {2, 0, 0, 2}));
  const Point of = jacobian([](X x) { return Point{sum(x), x * x}; })(point.place);
  EXPECT_TRUE(is(of.scale, "f64[2]", {1, 1}));
  EXPECT_TRUE(is(of.place, "f64[2,2]", {6, 0, 0, 8}));
}

TEST(Hessian, OfATreeHasARowForEachPath) {
  const auto rows = hessian([](const Point& p) { return p.scale * sum(p.place * p.place); })(
      Point{array(2.0), array({3.0, 4.0})});
  EXPECT_TRUE(is(rows.at("scale").scale, "f64[]", {0}));
  EXPECT_TRUE(is(rows.at("scale").place, "f64[2]", {6, 8}));
  EXPECT_TRUE(is(rows.at("place").place, "f64[2,2]", {4, 0, 0, 4}));
}

TEST(Jacobian, OfAMappedIndexThatIsClampedIsOne) {
  const auto f = [](X x) {
    return vmap([&](X i) { return dynamic_slice(x, {i}, {1})[0]; })(array({1}));
  };
  EXPECT_TRUE(is(jacfwd(f)(array({1.0})), "f64[1,1]", {1}));
  EXPECT_TRUE(is(jacrev(f)(array({1.0})), "f64[1,1]", {1}));
}

TEST(Jacobian, AnInfiniteSlopeSpoilsNoOtherEntry) {
  const std::vector<double> expected{kInfinity, 0, 0, 0.25};
  EXPECT_TRUE(is(jacrev(sqrt)(array({0.0, 4.0})), "f64[2,2]", expected));
}

TEST(Jacobian, FollowsJaxForComplexNumbers) {
  const Array z = array(3.0 + 4.0i);
  EXPECT_TRUE(is(jacobian(square)(z), "c128[]", {6, 8}));
  EXPECT_TRUE(is(jacobian(abs)(z), "c128[]", {0.6, -0.8}, 1e-15));
  EXPECT_TRUE(is(grad(abs)(z), "c128[]", {0.6, -0.8}, 1e-15));
  EXPECT_ERROR("only reverse mode works", jacfwd(abs)(z));
  EXPECT_ERROR("only forward mode works", jacrev([&](X x) { return x * z; })(array(1.0)));
}

TEST(Jacobian, RefusesAResultOfIntegers) {
  EXPECT_ERROR("jacobian: the result's field `place` is i32[]",
               jacobian([](X x) { return Point{x, array(1)}; })(array(1.0)));
}

}  // namespace
}  // namespace systole::testing
