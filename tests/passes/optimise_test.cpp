// Each general pass on random programs, before against after, and on the case that it is for.
#include <random>

#include "array/evaluate.hpp"
#include "array/trace.hpp"
#include "compile/backend.hpp"
#include "passes/batch_steps.hpp"
#include "passes/fold_transposes.hpp"
#include "passes/hoist_invariants.hpp"
#include "passes/join_pads.hpp"
#include "passes/merge_duplicates.hpp"
#include "stablehlo/emit.hpp"
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

namespace ir = detail::ir;
namespace passes = detail::passes;
using detail::Arrays;

ir::Region graph_of(const std::function<Arrays(const Arrays&)>& f, const Arrays& arguments) {
  const auto flat = [&](const Arrays& v) { return detail::flatten(f(v)); };
  const detail::Traced traced =
      detail::trace("test", ir::map(arguments, detail::type_of), flat, {.bake_literals = true});
  EXPECT_TRUE(traced.captured.empty());
  return traced.graph;
}

/// With no pass on the way.
Arrays run_as_it_is(const ir::Graph& graph, const Arrays& arguments) {
  const auto buffers = detail::compiler::compile_module(detail::stablehlo::emit(graph))
                           ->run(detail::buffers_of(arguments));
  return ir::map(ir::sequence(0, buffers.size()), [&](std::int64_t i) {
    return detail::from_buffer(graph.result_types()[i], buffers[i]);
  });
}

std::size_t count_of(const ir::Graph& graph, ir::Op op, bool only_in_regions = false) {
  std::size_t total = 0;
  for (const ir::Instruction& each : graph.instructions) {
    total += !only_in_regions && each.operation.op == op ? 1 : 0;
    for (const ir::Region& region : each.operation.regions) total += count_of(*region, op);
  }
  return total;
}

/// A recurrence over square matrices, of (two weights, a start, xs), with its gradients.
Arrays random_recurrence(unsigned seed, const Arrays& arguments) {
  const auto loss = [seed](const Arrays& v) {
    const auto step = [&](const Arrays& carry, const Array& x) {
      std::mt19937 random(seed);
      Arrays values{v[0], v[1], x, carry[0], matmul(carry[0], v[0])};
      const auto any = [&] { return values[random() % values.size()]; };
      for (int i = 0; i < 12; ++i) {
        const Array a = any(), b = any();
        const Array& weight = v[random() % 2];
        const Arrays choices{matmul(a, weight),
                             matmul(weight, a),
                             matmul(a, b),
                             a + b,
                             a * b,
                             tanh(a),
                             transpose(a),
                             a - sum(b, 0),
                             matmul(x, weight),
                             transpose(matmul(a, transpose(b)))};
        values.push_back(0.3 * choices[random() % choices.size()]);
      }
      const Array next = tanh(values[4] + values.back() + any());
      const Array term = matmul(next, any()), seen = any();
      return std::pair(Arrays{next, carry[1] + term}, Arrays{matmul(seen, v[1]), seen});
    };
    const auto [last, ys] = scan(step, Arrays{v[2], v[2]}, v[3], {.reverse = seed % 2 == 0});
    return sum(sin(last[0] + last[1]) + sin(ys[0] - ys[1]));
  };
  const auto [value, gradients] = value_and_grad(loss)(arguments);
  return ir::join(gradients, Arrays{value});
}

Arrays recurrence_arguments() {
  return {noise({3, 3}, 1), noise({3, 3}, 2), noise({3, 3}, 3), noise({4, 3, 3}, 4)};
}

TEST(GeneralPasses, KeepTheResultsOfRandomPrograms) {
  const Arrays arguments = recurrence_arguments();
  const std::vector<std::function<ir::Region(const ir::Graph&)>> all{
      passes::merge_duplicates, passes::fold_transposes,
      [](const ir::Graph& graph) { return passes::hoist_invariants(graph); },
      [](const ir::Graph& graph) { return passes::batch_steps(graph, 700); },
      [](const ir::Graph& graph) { return passes::batch_steps(graph); }};
  std::vector<int> changed(all.size());
  for (unsigned seed = 0; seed < 4; ++seed) {
    ir::Region graph =
        graph_of([&](const Arrays& v) { return random_recurrence(seed, v); }, arguments);
    const Arrays expected = run_as_it_is(*graph, arguments);
    for (std::size_t i = 0; i < all.size(); ++i) {
      const ir::Region after = all[i](*graph);
      changed[i] += to_string(*after) != to_string(*graph) ? 1 : 0;
      graph = after;
      EXPECT_TRUE(agree(run_as_it_is(*graph, arguments), expected, 1e-13)) << seed << ' ' << i;
    }
  }
  EXPECT_GT(std::ranges::min(changed), 0);
}

Arrays plain_recurrence(const Arrays& arguments) {
  return grad([](const Arrays& v) {
    const auto step = [&](const Array& h, const Array& x) {
      const Array next = tanh(matmul(x, v[0]) + matmul(h, v[1]));
      return std::pair(next, next);
    };
    return sum(scan(step, v[2], v[3]).second);
  })(arguments);
}

TEST(BatchSteps, LeavesOneProductInEachDirectionOfARecurrence) {
  const ir::Region graph = graph_of(plain_recurrence, recurrence_arguments());
  EXPECT_EQ(count_of(*graph, ir::Op::dot, true), 6U);
  EXPECT_EQ(count_of(*passes::batch_steps(*graph), ir::Op::dot, true), 2U);
}

TEST(BatchSteps, StoresNothingBeyondItsBudget) {
  const ir::Region graph = graph_of(plain_recurrence, recurrence_arguments());
  EXPECT_EQ(count_of(*passes::batch_steps(*graph, 100), ir::Op::dot, true), 6U);
}

TEST(BatchSteps, CountsWhatItWouldComputeAgainAgainstItsBudget) {
  const auto widening = [](const Arrays& v) {
    const auto step = [&](const Arrays& carry, const Array& x) {
      const Array wide = tile(x, {1, 100}) * arange(300, f64);
      const Array total = carry[1] + matmul(transpose(wide), wide);
      return std::pair(Arrays{tanh(matmul(carry[0], v[0])), total}, std::tuple());
    };
    return scan(step, Arrays{v[2], zeros({300, 300}, f64)}, v[3]).first;
  };
  const ir::Region graph = graph_of(widening, recurrence_arguments());
  EXPECT_EQ(count_of(*passes::batch_steps(*graph), ir::Op::dot, true), 1U);
  EXPECT_EQ(count_of(*passes::batch_steps(*graph, 1000), ir::Op::dot, true), 2U);
}

TEST(BatchSteps, LeavesAScanOverIndependentPartsAlone) {
  const auto in_parts = [](const Arrays& v) {
    const auto step = [&](const Array& total, const Array& x) {
      return std::pair(total + matmul(x, matmul(x, v[0])), std::tuple());
    };
    return Arrays{scan(step, v[2], v[3]).first};
  };
  const ir::Region graph = graph_of(in_parts, recurrence_arguments());
  EXPECT_EQ(count_of(*passes::batch_steps(*graph), ir::Op::dot, true), 2U);
}

TEST(HoistInvariants, MovesAProductOutOfNestedLoopsIfItFitsTheBudget) {
  const auto nested = [](const Arrays& v) {
    const auto grow = [&](const Array&, const Array& x) { return x + matmul(v[0], v[1]); };
    return Arrays{while_loop([](const Array& x) { return sum(x) < 100; },
                             [&](const Array& x) { return fori_loop(0, 3, grow, x); }, v[2])};
  };
  const Arrays arguments = recurrence_arguments();
  const ir::Region graph = graph_of(nested, arguments), after = passes::hoist_invariants(*graph);
  EXPECT_EQ(count_of(*after, ir::Op::dot, true), 0U);
  EXPECT_TRUE(agree(run_as_it_is(*after, arguments), run_as_it_is(*graph, arguments), 1e-14));
  EXPECT_EQ(count_of(*passes::hoist_invariants(*graph, 71), ir::Op::dot, true), 1U);
}

TEST(MergeDuplicates, TellsAttributesAndSignedZerosApart) {
  const auto twice = [](const Arrays& v) {
    return Arrays{exp(v[0]), exp(v[0]), sum(v[0], 0), sum(v[0], 1), v[0] * 0.0, v[0] * -0.0};
  };
  const ir::Region after = passes::merge_duplicates(*graph_of(twice, recurrence_arguments()));
  EXPECT_EQ(count_of(*after, ir::Op::exp), 1U);
  EXPECT_EQ(count_of(*after, ir::Op::reduce_sum), 2U);
  EXPECT_EQ(count_of(*after, ir::Op::multiply), 2U);
}

TEST(FoldTransposes, LeavesNoneAroundAProduct) {
  const auto turned = [](const Arrays& v) {
    return Arrays{transpose(matmul(transpose(v[0]), transpose(v[1])))};
  };
  const Arrays arguments{noise({2, 3}, 1), noise({4, 2}, 2)};
  const ir::Region after = passes::fold_transposes(*graph_of(turned, arguments));
  EXPECT_EQ(count_of(*after, ir::Op::transpose), 0U);
  EXPECT_TRUE(agree(run_as_it_is(*after, arguments)[0], matmul(arguments[1], arguments[0]), 1e-15));
}

TEST(JoinPads, JoinsTheGradientsOfSlicesOnlyIfTheyTileAnAxis) {
  const Arrays arguments{noise({6, 6}, 1)};
  std::mt19937 random(0);
  for (int trial = 0; trial < 12; ++trial) {
    const int axis = trial % 2, fault = trial / 2 % 3;
    const std::int64_t first = 1 + random() % 2, second = 3 + random() % 2;
    const auto total = [&](const Arrays& v) {
      // The middle slice fits, overlaps the last, or leaves a gap.
      const Array middle = slice_in_dim(v[0], first, second + (fault == 2 ? -1 : fault), axis);
      return sum(sin(middle)) + sum(exp(slice_in_dim(v[0], second, 6, axis))) +
             sum(cos(slice_in_dim(v[0], 0, first, axis)));
    };
    const ir::Region graph = graph_of(grad(total), arguments), after = passes::join_pads(graph);
    EXPECT_EQ(count_of(*after, ir::Op::pad) == 0, fault == 0) << trial;
    EXPECT_TRUE(agree(run_as_it_is(*after, arguments), run_as_it_is(*graph, arguments), 1e-15));
  }
}

TEST(JoinPads, JoinsTheSmallSlicesThatAreScattered) {
  const Array x = noise({40, 500}, 1);
  const auto total = [](const Arrays& v) {
    const Arrays parts = split_at(v[0], {3, 20}, 1);
    return sum(parts[0]) + 2 * sum(parts[1]) + 3 * sum(parts[2]);
  };
  const ir::Region graph = graph_of(grad(total), {x}), after = passes::join_pads(graph);
  EXPECT_GT(count_of(*graph, ir::Op::scatter), 0);
  EXPECT_EQ(count_of(*after, ir::Op::scatter) + count_of(*after, ir::Op::pad), 0);
  const Array column = arange(500);
  EXPECT_TRUE(agree(run_as_it_is(*after, {x})[0], ones_like(x) + (column >= 3) + (column >= 20)));
}

TEST(ScanResiduals, LeaveOutWhatALittleArithmeticGivesBack) {
  const auto slopes = [](const Arrays& v) {
    const auto last = [&](const Array& start) {
      const auto step = [](const Array& h, const Array& x) {
        return std::pair((h + x) * (h - x) * (1 - h) * h, std::tuple());
      };
      return sum(scan(step, start, v[3]).first);
    };
    return Arrays{grad(last)(v[2])};
  };
  const ir::Region graph = graph_of(slopes, recurrence_arguments());
  const auto forward = std::ranges::find(graph->instructions, ir::Op::scan,
                                         [](const auto& each) { return each.operation.op; });
  EXPECT_EQ(forward->results.size(), 2U);  // The carry, and `h` for each step.
}

}  // namespace
}  // namespace systole::testing
