// SYSTOLE_TEST_SEEDS=FIRST-END runs those programs in place of the few that every run tries.
#include "array/evaluate.hpp"
#include "cpu/plugin/workarounds.hpp"
#include "differential/program.hpp"
#include "pjrt/executable.hpp"
#include "support/arrays.hpp"

namespace systole::testing::differential {
namespace {

namespace cpu = detail::cpu;
namespace pjrt = detail::pjrt;

Arrays arguments_of(const Program& program) { return detail::ir::map(program.arguments, to_array); }
auto function_of(const Program& program) {
  return [&program](const Arrays& arguments) { return program.body(arguments); };
}

class Differential : public ::testing::TestWithParam<int> {
 public:
  static constexpr int kShares = 4;
};

TEST_P(Differential, RandomProgramsAgreeWithTheReference) {
  if (pjrt::client().platform_name() == "strict")
    GTEST_SKIP() << "this plugin has the CPU's faults, but does not say that it is a CPU";
  std::uint64_t first = 0, end = 200;
  if (const char* seeds = std::getenv("SYSTOLE_TEST_SEEDS")) {
    char dash = 0;
    ASSERT_TRUE(std::istringstream(seeds) >> first >> dash >> end);
  }
  std::size_t programs = 0, elements = 0, bounded = 0, exact = 0;
  for (std::uint64_t seed = first + GetParam(); seed < end; seed += kShares, ++programs) {
    const Program program(seed);
    const Tensors expected = program.body(program.arguments);
    const Arrays arguments = arguments_of(program);
    const auto f = function_of(program);
    const auto check = [&](const char* how, const std::function<Arrays()>& run) {
      std::string fault;
      try {
        const Arrays results = run();
        block_until_ready(results);
        fault = disagreement(results, expected);
      } catch (const std::exception& error) {
        fault = error.what();
      }
      EXPECT_TRUE(fault.empty()) << "seed " << seed << ' ' << how << ": " << fault << '\n'
                                 << program.text();
    };
    check("under jit", [&] { return jit(f)(arguments); });
    check("without jit", [&] { return f(arguments); });
    if (seed % 9 == 1) check("on constants", [&] { return jit([&] { return f(arguments); })(); });
    // An accelerator's compiler may regroup the arithmetic of an imported module.
    if (seed % 9 == 0 && pjrt::client().compiler() == pjrt::Platform::cpu)
      check("imported", [&] { return compile_stablehlo(to_stablehlo(f, arguments))(arguments); });
    for (const reference::Tensor& result : expected) {
      for (const reference::Element& each : result.elements)
        ++elements, bounded += std::isfinite(each.number.error) ? 1 : 0,
            exact += each.number.is_exact() ? 1 : 0;
    }
  }
  std::cout << programs << " programs, " << elements << " elements, " << bounded
            << " with a bound, " << exact << " to the bit\n";
  EXPECT_GE(bounded, programs < 10 ? 0 : elements / 2);
}

INSTANTIATE_TEST_SUITE_P(Share, Differential, ::testing::Range(0, Differential::kShares));

/// What is wrong with a program's portable module, which no pass has made safe.
std::string fault_with(const Program& program, const cpu::Workarounds& workarounds) {
  const Arrays arguments = arguments_of(program);
  const Tensors expected = program.body(program.arguments);
  const std::string module = to_stablehlo(function_of(program), arguments);
  const pjrt::Buffers buffers =
      pjrt::Executable(pjrt::client(), {pjrt::Platform::cpu, module, cpu::flags_for(workarounds)})
          .run(detail::buffers_of(arguments));
  Arrays results;
  for (std::size_t i = 0; i < expected.size(); ++i)
    results.push_back(detail::from_buffer({expected[i].dtype, expected[i].shape}, buffers[i]));
  return disagreement(results, expected);
}

/// Whether one of the programs goes wrong for lack of this workaround alone.
bool finds_lack_of(cpu::Workaround workaround, std::uint64_t first, std::uint64_t end) {
  using enum cpu::Workaround;
  const cpu::Workarounds all{no_simplifier, no_trip_counts, no_fused_multiply_add, no_atan2_folding,
                             no_fusion};
  cpu::Workarounds others = all;
  others.erase(workaround);
  if (workaround == no_fusion) others.erase(no_atan2_folding);
  for (std::uint64_t seed = first; seed < end; ++seed) {
    const Program program(seed);
    const std::string fault = fault_with(program, others);
    if (fault.empty() || !fault_with(program, all).empty()) continue;
    std::cout << "seed " << seed << ": " << fault << '\n';
    return true;
  }
  return false;
}

class DifferentialFinds : public ::testing::Test {
  void SetUp() override {
    if (pjrt::client().compiler() != pjrt::Platform::cpu)
      GTEST_SKIP() << "the faults are the CPU plugin's";
  }
};

// To save time, each starts at the first seed that finds the fault.
TEST_F(DifferentialFinds, TheOverlapWithoutItsWorkaround) {
  EXPECT_TRUE(finds_lack_of(cpu::Workaround::no_fusion, 96, 2000));
}
TEST_F(DifferentialFinds, TheTripCountWithoutItsWorkaround) {
  EXPECT_TRUE(finds_lack_of(cpu::Workaround::no_trip_counts, 315, 2000));
}

}  // namespace
}  // namespace systole::testing::differential
