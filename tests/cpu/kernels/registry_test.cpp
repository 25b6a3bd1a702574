#include "cpu/kernels/registry.hpp"

#include "fake_xla.hpp"
#include "lstm_problem.hpp"

namespace systole::detail::kernels {
namespace {

using Buffers = std::vector<FakeBuffer>;

Buffers join(std::initializer_list<Buffers> lists) {
  Buffers all;
  for (const Buffers& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

class LstmHandlers : public ::testing::Test {
 protected:
  static Buffers as_arguments(ArgumentArrays<float>& a) {
    return {{a[0].data(), {5, 20, 30}}, {a[1].data(), {20, 70}},  {a[2].data(), {20, 70}},
            {a[3].data(), {30, 280}},   {a[4].data(), {70, 280}}, {a[5].data(), {280}}};
  }
  static Buffers as_results(ResultArrays<float>& a) {
    return {{a[0].data(), {5, 20, 70}}, {a[1].data(), {20, 70}}, {a[2].data(), {20, 70}}};
  }
  static FakeBuffer as_gates(Floats& gates) { return {gates.data(), {5, 20, 280}}; }

  FakeBuffer scratch(std::int64_t size) {
    scratch_ = poisoned(size);
    return {scratch_.data(), {size}};
  }
  Buffers saved_results() {
    return join({as_results(outcome_.results),
                 {as_gates(outcome_.gates), {outcome_.cells.data(), {5, 20, 70}}}});
  }
  std::string forward(const Buffers& arguments, std::int64_t scratch_size) {
    return FakeXla().call(kLstm, arguments,
                          join({as_results(outcome_.results), {scratch(scratch_size)}}));
  }
  std::string forward(const Buffers& arguments) {
    return forward(arguments, lstm_scratch(problem_.sizes));
  }
  void forward_and_back(Floats& gates_again) {
    FakeXla xla(3);
    ASSERT_EQ(xla.call(kLstmSaving, arguments_,
                       join({saved_results(), {scratch(lstm_saving_scratch(problem_.sizes))}})),
              "");
    const Buffers working = {scratch(lstm_gradient_scratch(problem_.sizes)), as_gates(gates_again)};
    ASSERT_EQ(
        xla.call(kLstmGradient, join({arguments_, saved_results(), as_results(problem_.d_results)}),
                 join({as_arguments(outcome_.gradient), working})),
        "");
  }

  LstmProblem problem_{{5, 20, 30, 70}};
  Buffers arguments_ = as_arguments(problem_.arguments);
  LstmOutcome outcome_ = problem_.blank_outcome();
  Floats scratch_;
};

TEST(KernelRegistry, EveryHandlerReportsItsVersion) {
  for (const Handler& handler : handlers()) {
    XLA_FFI_Metadata metadata = {XLA_FFI_Metadata_STRUCT_SIZE, {0, nullptr, -1, -1}, 1, {0}};
    XLA_FFI_Metadata_Extension extension = {
        {XLA_FFI_Metadata_Extension_STRUCT_SIZE, XLA_FFI_Extension_Metadata, nullptr}, &metadata};
    XLA_FFI_CallFrame frame = {};
    frame.extension_start = &extension.extension_base;
    EXPECT_EQ(find_handler(handler.name)(&frame), nullptr);
    EXPECT_EQ(metadata.api_version.major_version, 0);
    EXPECT_EQ(metadata.api_version.minor_version, 2);
    EXPECT_EQ(metadata.traits, 0U);
  }
}

TEST(KernelRegistry, ProbeAddsOne) {
  Floats input = {1, -2.5};
  Floats output = poisoned(2);
  EXPECT_EQ(FakeXla().call(kProbe, {{input.data(), {2}}}, {{output.data(), {2}}}), "");
  EXPECT_EQ(output, (Floats{2, -1.5}));
}

TEST_F(LstmHandlers, ForwardRunsWithoutAPool) {
  EXPECT_EQ(forward(arguments_), "");
  EXPECT_TRUE(outcome_.results == problem_.forward_only());
}

TEST_F(LstmHandlers, GradientWorksInPlaceOnAliasedGates) {
  forward_and_back(outcome_.gates);
  EXPECT_TRUE(outcome_.gradient == problem_.run().gradient);
}

TEST_F(LstmHandlers, GradientSparesGatesThatAreNotAliased) {
  Floats gates_again = problem_.blank_outcome().gates;
  forward_and_back(gates_again);
  EXPECT_TRUE(outcome_ == problem_.run());
}

TEST_F(LstmHandlers, RefuseAMissingArgument) {
  arguments_.pop_back();
  EXPECT_EQ(forward(arguments_), "systole_lstm: needs 6 arguments, got 5");
}

TEST_F(LstmHandlers, RefuseAnotherElementType) {
  arguments_[2].dtype = XLA_FFI_DataType_F64;
  EXPECT_EQ(forward(arguments_), "systole_lstm: argument 2 must be f32, got XLA's element type 12");
}

TEST_F(LstmHandlers, RefuseShapesThatDisagree) {
  arguments_[3].shape = {280, 30};
  EXPECT_EQ(forward(arguments_), "systole_lstm: argument 3 must be f32[30,280], got f32[280,30]");
}

TEST_F(LstmHandlers, RefuseAnEmptySequence) {
  arguments_[0].shape = {0, 20, 30};
  EXPECT_EQ(forward(arguments_),
            "systole_lstm: argument 0 must be of rank 3 and not empty, got f32[0,20,30]");
}

TEST_F(LstmHandlers, RefuseTooLittleScratch) {
  EXPECT_EQ(forward(arguments_, 7), "systole_lstm: result 3 must be at least f32[" +
                                        std::to_string(lstm_scratch(problem_.sizes)) +
                                        "], got f32[7]");
}

}  // namespace
}  // namespace systole::detail::kernels
