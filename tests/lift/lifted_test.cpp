#include "lift/corpus/basics.hpp"
#include "support/arrays.hpp"
#include "support/files.hpp"

namespace systole::testing {
namespace {

constexpr double kTight = 1e-14;

struct SpringArrays {
  Array stiffness, rest_length, coils;
  SYSTOLE_FIELDS(stiffness, rest_length, coils)
};

/// Its energy at length 4 is 12 / 2 * 3 * 3 / 2 = 27.
SpringArrays spring() { return {array(12.0), array(1.0), array(2)}; }

Fields spring_fields() {
  return {{"coils", array(2)}, {"rest_length", array(1.0)}, {"stiffness", array(12.0)}};
}

TEST(Lifted, RunsEagerly) { EXPECT_TRUE(is(lifted(basics::bent_cube)(array(2.0)), "f64[]", {8})); }

TEST(Lifted, TakesNumbersAsArguments) {
  EXPECT_TRUE(is(lifted(basics::repeated_product)(1.5, 3), "f64[]", {3.375}));
  EXPECT_TRUE(is(lifted(basics::repeated_product)(2, array(5)), "f64[]", {32}));
}

TEST(Lifted, TakesANativeStructAsAConstant) {
  const auto energy = lifted(basics::energy);
  EXPECT_TRUE(is(energy(basics::Spring{12, 1, 2}, array(4.0)), "f64[]", {27}));
  EXPECT_TRUE(is(energy(basics::Spring{12, 2, 3}, array(4.0)), "f64[]", {8}));
}

TEST(Lifted, TurnsANativeStructIntoArraysAndBack) {
  const auto energy = lifted(basics::energy);
  EXPECT_TRUE(agree(energy.to_arrays<0>({12, 1, 2}), spring_fields()));
  const basics::Spring native = energy.from_arrays<0>(spring());
  EXPECT_EQ(std::tuple(native.stiffness, native.rest_length, native.coils), std::tuple(12, 1, 2));
  EXPECT_ERROR("rest_length", energy.from_arrays<0>(Fields{{"coils", array(2)}}));
}

TEST(Lifted, TakesATupleForAStruct) {
  const std::tuple fields(array(12.0), array(1.0), array(2));
  EXPECT_TRUE(is(lifted(basics::energy)(fields, 4.0), "f64[]", {27}));
}

TEST(Lifted, TakesAStructOfArraysForAStruct) {
  EXPECT_TRUE(is(lifted(basics::energy)(spring(), 4.0), "f64[]", {27}));
}

TEST(Lifted, TakesFieldsForAStruct) {
  EXPECT_TRUE(is(lifted(basics::energy)(spring_fields(), 4.0), "f64[]", {27}));
}

TEST(Lifted, ReturnsAStructAsFields) {
  const Fields expected{
      {"coils", array(3)}, {"rest_length", array(1.5)}, {"stiffness", array(6.0)}};
  EXPECT_TRUE(agree(lifted(basics::stretched)(spring(), 0.5), expected));
}

TEST(Lifted, ReturnsOutputParametersAfterTheResult) {
  const auto [whole, fraction, signs] = lifted(basics::split)(-1.25, 0.0, array({10, 20}));
  EXPECT_TRUE(is(whole, "i32[]", {-2}));
  EXPECT_TRUE(is(fraction, "f64[]", {0.75}));
  EXPECT_TRUE(is(signs, "i32[2]", {11, 20}));
}

TEST(Lifted, TellsOverloadsApart) {
  EXPECT_TRUE(
      is(lifted(static_cast<double (*)(double)>(basics::triple))(array(0.5)), "f64[]", {1.5}));
  EXPECT_TRUE(is(lifted(static_cast<int (*)(int)>(basics::triple))(array(5)), "i32[]", {15}));
}

TEST(Lifted, TakesPointersToArraysOfAnyLength) {
  const auto polynomial = lifted(basics::polynomial);
  EXPECT_TRUE(is(polynomial(array({1.0, 2.0}), 2, 10.0), "f64[]", {12}));
  EXPECT_TRUE(is(polynomial(array({1.0, 2.0, 3.0, 4.0}), 4, 10.0), "f64[]", {1234}));
}

TEST(Lifted, HasAForwardDerivativeThroughALoop) {
  const auto fourth = [](const Array& x) { return lifted(basics::repeated_product)(x, array(4)); };
  const auto [value, tangent] = jvp(fourth, array(3.0), array(0.5));
  EXPECT_TRUE(is(value, "f64[]", {81}));
  EXPECT_TRUE(is(tangent, "f64[]", {54}));
}

TEST(Lifted, HasAHessian) {
  EXPECT_TRUE(
      is(hessian(lifted(basics::two_wells))(array({-3.0, 5.0})), "f64[2,2]", {0.5, 0, 0, 2}));
}

TEST(Lifted, HasASecondDerivativeThroughALoop) {
  EXPECT_TRUE(is(hessian(lifted(basics::repeated_product))(array(3.0), array(4)), "f64[]", {108}));
}

TEST(Lifted, RunsUnderNestedVmap) {
  const auto row = vmap(lifted(basics::repeated_product), {std::nullopt, 0});
  const auto table = vmap(row, {0, std::nullopt});
  EXPECT_TRUE(is(table(array({2.0, 3.0}), array({0, 1, 3})), "f64[2,3]", {1, 2, 8, 1, 3, 27}));
}

TEST(Lifted, SharesAPointerArgumentUnderVmap) {
  const auto batch = vmap(lifted(basics::polynomial), {std::nullopt, 0, 0});
  EXPECT_TRUE(is(batch(array({1.0, 2.0, 3.0}), array({3, 2, 3}), array({10.0, 10.0, 2.0})),
                 "f64[3]", {123, 12, 11}));
}

TEST(Lifted, IsMinimised) {
  const auto minimum = optim::lbfgs(lifted(basics::two_wells), array({1.5, -4.0}));
  EXPECT_TRUE(minimum.converged().item<bool>());
  EXPECT_TRUE(is(minimum.x, "f64[2]", {1, 2}, 1e-7));
}

TEST(Lifted, IsMinimisedFromManyStarts) {
  const auto minimise = [](const Array& start) {
    return optim::lbfgs(lifted(basics::two_wells), start).x;
  };
  EXPECT_TRUE(
      is(jit(vmap(minimise))(array({{1.5, -4.0}, {-1.5, 7.0}})), "f64[2,2]", {1, 2, -1, 2}, 1e-7));
}

TEST(Lifted, PutsNoNaNFromAnUntakenBranchIntoGradients) {
  EXPECT_TRUE(is(vmap(grad(lifted(basics::log_or_line)))(array({-1.0, 0.0, 4.0})), "f64[3]",
                 {2, 2, 0.5}, kTight));
}

TEST(Lifted, IsPortableStableHlo) {
  const auto root_of_power = [](const Array& x, const Array& n) {
    return lifted(basics::checked_root)
        .flagged()(lifted(basics::repeated_product).flagged()(x, n).first);
  };
  const std::string text = to_stablehlo(root_of_power, array(2.0), array(3));
  EXPECT_NE(text.find("stablehlo.while"), std::string::npos) << text;
  EXPECT_EQ(text.find("custom_call"), std::string::npos) << text;
}

TEST(Lifted, IsPortableStableHloEvenIfItCanThrow) {
  const std::string text = to_stablehlo(lifted(basics::checked_root), array(2.0));
  EXPECT_NE(text.find("stablehlo.sqrt"), std::string::npos) << text;
  EXPECT_EQ(text.find("custom_call"), std::string::npos) << text;
}

TEST(LiftedFailure, NamesTheFileTheLineAndTheMessage) {
  const auto root = lifted(basics::checked_root);
  EXPECT_ERROR("basics.cpp:" + std::to_string(basics::kLineOfTheThrow),
               block_until_ready(root(-1.0)));
  EXPECT_ERROR("no real root", block_until_ready(root(-1.0)));
}

TEST(LiftedFailure, QuotesAnAssertion) {
  EXPECT_ERROR("x > 0", block_until_ready(lifted(basics::asserted_log)(array(0.0))));
}

TEST(LiftedFailure, IsThrownUnderJitOnlyForBadArguments) {
  const auto root = jit(lifted(basics::checked_root));
  EXPECT_ERROR("no real root", block_until_ready(root(array(-1.0))));
  EXPECT_TRUE(is(root(array(9.0)), "f64[]", {3}));
}

TEST(LiftedFailure, IsThrownByAnExecutableFromAFile) {
  const TemporaryFolder folder;
  compile(vmap(lifted(basics::checked_root)), {}, zeros({2}, f64)).save(folder.path() / "f.bin");
  const Executable roots = load_executable(folder.path() / "f.bin");
  EXPECT_TRUE(is(roots(array({4.0, 9.0}))[0], "f64[2]", {2, 3}));
  EXPECT_ERROR("basics.cpp:", roots(array({4.0, -9.0})));
}

TEST(LiftedFailure, IsThrownForOneMemberOfABatch) {
  EXPECT_ERROR("no real root",
               block_until_ready(vmap(lifted(basics::checked_root))(array({4.0, -1.0, 9.0}))));
}

TEST(LiftedFailure, IsThrownUnderGrad) {
  EXPECT_ERROR("no real root", block_until_ready(grad(lifted(basics::checked_root))(array(-1.0))));
}

TEST(LiftedFailure, IsNotThrownFromABranchThatAMemberDoesNotTake) {
  const auto guarded = [](const Array& x) {
    return cond(x >= 0, lifted(basics::checked_root), [](const Array& y) { return -y; }, x);
  };
  EXPECT_TRUE(is(jit(vmap(guarded))(array({4.0, -1.0, 9.0})), "f64[3]", {2, 1, 3}));
}

TEST(LiftedFailure, IsFlaggedWithNaNForTheFailedMembers) {
  const auto [roots, failed] =
      vmap(lifted(basics::checked_root).flagged())(array({4.0, -1.0, 9.0}));
  EXPECT_TRUE(is(roots, "f64[3]", {2, kNaN, 3}));
  EXPECT_TRUE(is(failed, "bool[3]", {0, 1, 0}));
}

TEST(LiftedFailure, GivesNaNGradientsForTheFailedMembers) {
  const auto [slopes, failed] =
      vmap(grad(lifted(basics::asserted_log).flagged()))(array({4.0, -1.0, 0.5}));
  EXPECT_TRUE(is(slopes, "f64[3]", {0.25, kNaN, 2}, kTight));
  EXPECT_TRUE(is(failed, "bool[3]", {0, 1, 0}));
}

TEST(LiftedFailure, IncludesAnIndexOutOfBounds) {
  const auto [values, failed] = vmap(lifted(basics::third_or_so).flagged())(array({-1, 0, 2, 3}));
  EXPECT_TRUE(is(values, "f64[4]", {kNaN, 0.25, 0.5, kNaN}));
  EXPECT_TRUE(is(failed, "bool[4]", {1, 0, 0, 1}));
}

TEST(LiftedFailure, IncludesReadingBeyondAPointerArgument) {
  const auto batch = vmap(lifted(basics::polynomial).flagged(), {std::nullopt, 0, std::nullopt});
  EXPECT_TRUE(is(batch(array({1.0, 2.0}), array({2, 3}), array(1.0)).second, "bool[2]", {0, 1}));
}

TEST(LiftedFailure, IncludesIntegerDivisionByZero) {
  const auto [values, failed] =
      vmap(lifted(basics::quotient).flagged())(array({-7, 7}), array({2, 0}));
  EXPECT_EQ(values[0].item<int>(), -3);
  EXPECT_TRUE(is(failed, "bool[2]", {0, 1}));
}

TEST(LiftedMisuse, AWrongShapeNamesTheParameter) {
  EXPECT_ERROR("matrix", lifted(basics::trace)(zeros({2, 3}, f64)));
  EXPECT_ERROR("factor", lifted(basics::repeated_product)(zeros({2}, f64), 2));
}

TEST(LiftedMisuse, AFloatForAnIntegerNamesTheParameter) {
  EXPECT_ERROR("times", lifted(basics::repeated_product)(2.0, array(2.5)));
}

TEST(LiftedMisuse, AMissingFieldNamesTheParameter) {
  Fields fields = spring_fields();
  fields.erase("rest_length");
  EXPECT_ERROR("spring", lifted(basics::energy)(fields, 4.0));
  EXPECT_ERROR("spring", lifted(basics::energy)(std::tuple(array(12.0), array(1.0)), 4.0));
}

TEST(LiftedMisuse, AFunctionThatWasNeverLiftedNamesTheRemedy) {
  EXPECT_ERROR("systole_lift", lifted(basics::never_lifted));
}

}  // namespace
}  // namespace systole::testing
