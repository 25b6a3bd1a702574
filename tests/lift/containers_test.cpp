#include "lift/corpus/containers.hpp"

#include <gtest/gtest.h>

#include "lift/compare.hpp"
#include "support/arrays.hpp"
#include "support/errors.hpp"

namespace systole::testing::containers {
namespace {

using namespace corpus;
using Vector = std::vector<double>;

/// Small whole numbers, whose sums are exact in any order.
Vector whole_numbers(int count, int seed = 1) {
  Random random(seed);
  Vector x(count);
  for (double& each : x) each = random.integer(-9, 9);
  return x;
}

Rows whole_rows(int rows, int columns) {
  Rows made;
  for (int i = 0; i < rows; ++i) made.push_back(whole_numbers(columns, i));
  return made;
}

Vector flattened(const Rows& rows) {
  Vector all;
  for (const Vector& row : rows) all.insert(all.end(), row.begin(), row.end());
  return all;
}

/// Held scalar by scalar, and as one array.
constexpr std::array kLengths{0, 1, 5, 20'000};

TEST(LiftedContainers, AVectorAndASpanTakeArraysOrTheirOwnTypes) {
  for (const int n : kLengths) {
    const Vector values = whole_numbers(n);
    const std::vector<float> weights(n, 0.5F);
    const double expected = weighted_total(values, weights);
    EXPECT_EQ(lifted(weighted_total)(values, weights).item<double>(), expected);
    EXPECT_EQ(lifted(weighted_total)(array(values), array(weights)).item<double>(), expected);
  }
}

TEST(LiftedContainers, AVectorIsReturnedAsAnArray) {
  for (const int n : kLengths)
    EXPECT_EQ(lifted(cumulated)(whole_numbers(n)).to_vector<double>(), cumulated(whole_numbers(n)));
}

TEST(LiftedContainers, AVectorThatIsWrittenComesBackWithItsNewLength) {
  for (const int n : kLengths) {
    for (const int more : kLengths) {
      Vector values = whole_numbers(n);
      const Array actual = lifted(extend)(values, more);
      extend(values, more);
      EXPECT_EQ(actual.to_vector<double>(), values) << n << " and " << more;
    }
  }
}

TEST(LiftedContainers, AVectorByValueMayBeChanged) {
  EXPECT_TRUE(is(grad(lifted(consumed))(array({2.0, 3.0, 5.0})), "f64[3]", {6, 1, 3}));
}

TEST(LiftedContainers, ASpanOfWhatIsNotConstIsAnOutput) {
  EXPECT_TRUE(is(lifted(rescale)(array({1.0, 2.0}), 3.0), "f64[2]", {3, 6}));
}

TEST(LiftedContainers, ComplexElements) {
  for (const int n : {2, 500}) {
    std::vector<std::complex<double>> values;
    for (const double x : whole_numbers(n)) values.emplace_back(x, x + 1);
    EXPECT_EQ(lifted(conjugated)(values).to_vector<std::complex<double>>(), conjugated(values));
  }
}

TEST(LiftedContainers, VectorsOfOneLengthMayComeFromEitherBranch) {
  EXPECT_TRUE(
      is(vmap(lifted(ramp_or_flat))(array({-1.0, 2.0})), "f64[2,3]", {-1, -1, -1, 0, 2, 4}));
}

TEST(LiftedContainers, ALengthThatDependsOnTheDataCannotBeReturned) {
  EXPECT_ERROR("its result has a length that depends on the data",
               lifted(only_positive)(Vector{1, -1}));
}

TEST(LiftedContainers, NestedVectorsAreOneArray) {
  for (const auto& [m, n] : {std::pair{1, 1}, {2, 3}, {30, 20}, {150, 110}}) {
    const Rows rows = whole_rows(m, n);
    const Array actual = lifted(transposed)(array(flattened(rows), {m, n}));
    EXPECT_EQ(actual.shape(), (Shape{n, m}));
    EXPECT_EQ(actual.to_vector<double>(), flattened(transposed(rows)));
    EXPECT_EQ(lifted(transposed).from_arrays<0>(actual), transposed(rows));
  }
}

TEST(LiftedContainers, LoopsOverNestedVectorsAreRaised) {
  const Rows rows = whole_rows(150, 110);
  const Vector x = whole_numbers(110);
  EXPECT_EQ(lifted(row_products)(rows, x).to_vector<double>(), row_products(rows, x));
  const std::string text =
      to_stablehlo([&](const Array& given) { return lifted(row_products)(rows, given); }, array(x));
  EXPECT_EQ(text.find("stablehlo.while"), std::string::npos)
      << lifted(row_products).report(rows, x);
  EXPECT_NE(text.find("dot_general"), std::string::npos) << lifted(row_products).report(rows, x);
}

TEST(LiftedContainers, RaggedRowsGoInButCannotComeOutAsOneArray) {
  const Rows rows{{1, 2}, {}, {4}};
  EXPECT_EQ(lifted(ragged_total)(rows).item<double>(), 304);
  EXPECT_EQ(lifted(ragged_total)(std::vector{array({1.0, 2.0}), array({4.0})}).item<double>(), 34);
  EXPECT_ERROR("differ in length", lifted(staircase)(3));
}

TEST(LiftedContainers, AVectorOfStructsHasAnArrayForEachMember) {
  for (const int n : {2, 400}) {
    std::vector<Reading> readings(n);
    for (int i = 0; i < n; ++i) readings[i] = {0.5F * static_cast<float>(i), i % 7, 1.0 * i};
    const Fields later = lifted(delayed)(readings, 2.0);
    EXPECT_EQ(later.at("channel").shape(), Shape{n});
    const Reading last = lifted(delayed).from_arrays<0>(later).back(),
                  expected = delayed(readings, 2).back();
    EXPECT_EQ(std::tie(last.level, last.channel, last.time),
              std::tie(expected.level, expected.channel, expected.time));
  }
}

TEST(LiftedContainers, AStringIsAnArrayOfItsCharacters) {
  const auto f = lifted(shouted);
  for (const std::string text : {"", "a=b.c", "a text that does not fit in the string itself"}) {
    EXPECT_EQ(f.from_arrays<0>(f(text)), shouted(text));
    EXPECT_EQ(f.from_arrays<0>(f(f.to_arrays<0>(text))), shouted(text));
  }
}

Stack make_stack() {
  Stack stack{.activation = "sine, and nothing else", .gain = 0.5};
  stack.spare[1] = {0.25};
  int inputs = 30;
  for (const int outputs : {40, 20, 12}) {
    Dense& layer =
        stack.layers.emplace_back(outputs, whole_numbers(inputs * outputs), whole_numbers(outputs));
    for (double& weight : layer.weights) weight /= 50;
    inputs = outputs;
  }
  return stack;
}

TEST(LiftedClasses, AMemberFunctionTakesTheObjectFirst) {
  const Stack stack = make_stack();
  const Vector input = whole_numbers(30);
  EXPECT_NEAR(lifted(&Stack::score)(stack, input).item<double>(), stack.score(input), 1e-13);
  EXPECT_EQ(lifted(&Stack::score).report(stack, input).find("sequential"), std::string::npos)
      << lifted(&Stack::score).report(stack, input);
}

TEST(LiftedClasses, TheGradientByAModelIsAModel) {
  const auto score = lifted(&Stack::score);
  Stack stack = make_stack();
  const Vector input = whole_numbers(30);
  const Stack gradient =
      score.from_arrays<0>(jit(grad(score))(score.to_arrays<0>(stack), array(input)));
  EXPECT_EQ(gradient.activation, stack.activation);
  ASSERT_EQ(gradient.layers.size(), 3);
  EXPECT_EQ(gradient.spare[1], Vector{0.5});
  for (std::size_t i = 0; i < 3; ++i) {
    EXPECT_EQ(gradient.layers[i].outputs, stack.layers[i].outputs);
    ASSERT_EQ(gradient.layers[i].weights.size(), stack.layers[i].weights.size());
    constexpr double kStep = 1e-6;
    stack.layers[i].weights[77] += kStep;
    const double above = stack.score(input);
    stack.layers[i].weights[77] -= 2 * kStep;
    EXPECT_NEAR(gradient.layers[i].weights[77], (above - stack.score(input)) / (2 * kStep), 1e-7);
    stack.layers[i].weights[77] += kStep;
  }
}

TEST(LiftedClasses, IntegersAndStringsAreConstantsInThePaths) {
  const Fields fields = lifted(&Stack::score).to_arrays<0>(make_stack());
  EXPECT_EQ(fields.at("layers.1.weights").shape(), Shape{800});
  EXPECT_EQ(fields.at("layers.1.outputs=20").size(), 0);
  EXPECT_TRUE(fields.contains("activation=sine, and nothing else"));
}

TEST(LiftedClasses, AMemberFunctionThatIsNotConstReturnsTheObject) {
  const auto decay = lifted(&Stack::decay);
  Stack stack = make_stack();
  const Stack actual = decay.from_arrays<0>(decay(decay(stack, 0.5), 3.0));
  stack.decay(0.5);
  stack.decay(3);
  EXPECT_EQ(actual.calls, 2);
  EXPECT_EQ(actual.activation, stack.activation);
  EXPECT_EQ(actual.layers.at(2).weights, stack.layers[2].weights);
}

TEST(LiftedClasses, FromArraysOverwritesAnObjectThatItIsGiven) {
  const auto f = lifted(&Polynomial::operator());
  const Polynomial start({1, 2, 3});
  const Fields gradient = grad(f)(f.to_arrays<0>(start), array(2.0));
  EXPECT_EQ(f.from_arrays<0>(gradient, start)(10), 421);
  EXPECT_ERROR("right sizes", f.from_arrays<0>(gradient, Polynomial({1})));
}

TEST(LiftedClasses, APlainPointerTakesItsLengthFromAnArray) {
  const Fields strip{{"width=3", zeros({0})}, {"cells", array({1.0, 2.0, 4.0})}};
  EXPECT_TRUE(is(lifted(smooth_strip)(strip).at("cells"), "f64[3]", {1, 3, 7}));
  double cells[3] = {};
  EXPECT_ERROR("plain pointer for `cells`", lifted(smooth_strip)(Strip{3, cells, nullptr}));
  EXPECT_ERROR("does not own", lifted(smooth_strip).from_arrays<0>(strip));
}

TEST(LiftedClasses, ArraysThatDoNotFitAreNamed) {
  const auto score = lifted(&Stack::score);
  const Vector input = whole_numbers(30);
  const auto changed = [&](const std::string& path, const std::optional<Array>& value) {
    Fields fields = score.to_arrays<0>(make_stack());
    fields.erase(path);
    if (value) fields[path] = *value;
    return fields;
  };
  EXPECT_ERROR("needs an array for `layers.2.bias`", score(changed("layers.2.bias", {}), input));
  EXPECT_ERROR("has no member `layers.0.biass`",
               score(changed("layers.0.biass", array(1.0)), input));
  EXPECT_ERROR("rank 1 for `spare.0`", score(changed("spare.0", zeros({2, 2})), input));
  EXPECT_ERROR("has `calls` twice", score(changed("calls", array(1)), input));
  EXPECT_ERROR("outside an array", score(changed("layers.0.weights", zeros({1199})), input));
  EXPECT_ERROR("use vmap", lifted(cumulated)(zeros({2, 2})));
}

Grid random_grid(int rows, int columns, Random& random) {
  Grid grid{rows, columns, Vector(static_cast<std::size_t>(rows) * columns)};
  for (double& cell : grid.cells) cell = random.real(-0.7, 0.7);
  return grid;
}

class LiftedLinkage : public ::testing::Test {
 protected:
  LiftedLinkage() {
    for (int i = 0; i < 20; ++i) {
      linkage_.parents.push_back(i == 0 ? -1 : random_.integer(0, i - 1));
      linkage_.joints.push_back(random_grid(3, 3, random_));
    }
  }
  Random random_{1};
  Linkage linkage_;
  const Vector angles_ = whole_numbers(20);
  const Grid points_ = random_grid(3, 100, random_);
};

TEST_F(LiftedLinkage, AParentThatIsDataChoosesTheMatrix) {
  EXPECT_NEAR(lifted(&Linkage::reach)(linkage_, angles_, points_).item<double>(),
              linkage_.reach(angles_, points_), 1e-11);
}

TEST_F(LiftedLinkage, TheGradientGoesToEachOfManySmallArrays) {
  const auto reach = lifted(&Linkage::reach);
  Fields weights = reach.to_arrays<0>(linkage_);
  const Array parents = weights.extract("parents").mapped();
  const auto whole = [&](Fields model) {
    model["parents"] = parents;
    return model;
  };
  const auto loss = [&](const Fields& model) { return reach(whole(model), angles_, points_); };
  const Linkage gradient = reach.from_arrays<0>(whole(jit(grad(loss))(weights)));
  for (const std::size_t joint : {0, 7, 19}) {
    constexpr double kStep = 1e-6;
    Linkage above = linkage_, below = linkage_;
    above.joints[joint].cells[5] += kStep;
    below.joints[joint].cells[5] -= kStep;
    EXPECT_NEAR(gradient.joints.at(joint).cells.at(5),
                (above.reach(angles_, points_) - below.reach(angles_, points_)) / (2 * kStep),
                1e-6);
  }
}

TEST(LiftedCapturedIntegers, GiveSizesBeyondTheCapacity) {
  const std::vector<std::size_t> widths{10'000, 3, 1};
  const Vector weights = whole_numbers(70'003), input = whole_numbers(4);
  const auto f = lifted(by_widths);
  const Array sizes = array(widths);
  const auto captured = jit([&](const Array& x) {
    EXPECT_NE(f.report(sizes, weights, x).find("dot_general"), std::string::npos);
    return f(sizes, weights, x);
  });
  EXPECT_EQ(captured(array(input)).item<double>(), by_widths(widths, weights, input));
  EXPECT_ERROR("with_capacity", jit(f)(sizes, array(weights), array(input)).item<double>());
}

TEST(LiftedCapturedIntegers, KeepTheirBitsAndAreNotTakenForEachOther) {
  const std::vector<std::int8_t> shifts{-128, -1, 127};
  for (const std::uint64_t last : {~std::uint64_t{0}, std::uint64_t{5}}) {
    const std::vector<std::uint64_t> keys{1, std::uint64_t{1} << 63, last};
    const Array known = array(keys), narrow = array(shifts);
    const auto f = jit([&](const Array& x) { return x + lifted(mixed_keys)(known, narrow, 3); });
    EXPECT_EQ(f(zeros({}, u64)).item<std::uint64_t>(), mixed_keys(keys.data(), shifts.data(), 3));
  }
}

class LiftedGlobals : public ::testing::Test {
 protected:
  ~LiftedGlobals() override {
    tuning = before_;
    offsets[30] = 0;
  }
  const Tuning before_ = tuning;
};

TEST_F(LiftedGlobals, AreNeverStale) {
  const auto plain = lifted(tuned_series);
  const auto jitted = jit(plain);
  const auto nested =
      jit([&](const Array& x, const Array& i) { return vmap(jitted)(stack({x}), stack({i})); });
  const auto expect_native = [&] {
    const Array x = array(3.0), i = array(30);
    for (const Array& actual : {plain(x, i), jitted(x, i), nested(x, i)})
      EXPECT_EQ(actual.to_vector<double>(), Vector{tuned_series(3, 30)});
  };
  expect_native();
  tuning.scale = 5;
  expect_native();
  tuning.terms = 1;
  offsets[30] = 7;
  expect_native();
  tuning = before_;
  offsets[30] = 0;
  expect_native();
}

TEST_F(LiftedGlobals, AHookThatIsSetIsRefused) {
  const auto jitted = jit(lifted(tuned_series));
  EXPECT_EQ(jitted(array(1.0), array(0)).item<double>(), 7);
  tuning.hook = [](double x) { return -x; };
  EXPECT_ERROR("`corpus::tuning`, which now points into the host", jitted(array(1.0), array(0)));
}

TEST_F(LiftedGlobals, APointerThatKeepsItsFirstValueIsFollowed) {
  const auto jitted = jit(lifted(by_method));
  EXPECT_EQ(jitted(array(3.0)).item<double>(), 5.5);
  std::swap(halving, squaring);
  EXPECT_ERROR("`corpus::squaring`, which now points into the host", jitted(array(3.0)));
  std::swap(halving, squaring);
  const auto before = std::exchange(finish, squaring->apply);
  EXPECT_ERROR("`corpus::finish`, which now points into the host", jitted(array(3.0)));
  finish = before;
  EXPECT_EQ(jitted(array(3.0)).item<double>(), 5.5);
}

TEST_F(LiftedGlobals, StaticTablesThatNothingWritesAreConstants) {
  compare(chebyshev_fit, [](Random& r) { return std::tuple{r.real(-1, 1), r.one_in(2)}; });
}

}  // namespace
}  // namespace systole::testing::containers
