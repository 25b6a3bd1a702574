#include "pjrt/target.hpp"

#include "pjrt/gpu_models.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace systole::detail::pjrt {
namespace {

TEST(Target, GetsTheTopologyOfOneHost) {
  EXPECT_EQ(to_string(parse_target("TPU:v4")), "tpu:v4:2x2x1");
  EXPECT_EQ(to_string(parse_target("tpu:v5e:4x4")), "tpu:v5e:4x4");
  EXPECT_EQ(to_string(parse_target("cuda:H100")), "cuda:h100");
}

TEST(Target, NonsenseIsRefusedWithAnExample) {
  for (const char* text : {"", "gpu", "cuda", "cuda:", "cpu:x", "tpu", "tpu:v4:2x2x1:1"})
    EXPECT_ERROR("like cpu, cuda:h100 or tpu:v5e:2x2", parse_target(text));
  EXPECT_ERROR("choose one of v2 v3 v4 v5e", parse_target("tpu:v9"));
  for (const char* text : {"tpu:v5e:2", "tpu:v5e:2x2x1", "tpu:v5e:0x2", "tpu:v5e:-2x2",
                           "tpu:v5e:9999x9999", "tpu:v5e:99999999999999999999x1", "tpu:v5e:"})
    EXPECT_ERROR("written like 2x2", parse_target(text));
}

TEST(Target, NamesAChipByItsKind) {
  EXPECT_EQ(chip_of(Platform::tpu, "TPU v5 lite"), "v5e");
  EXPECT_EQ(chip_of(Platform::tpu, "TPU v5"), "v5p");
  EXPECT_EQ(chip_of(Platform::tpu, "TPU v6e"), "v6e");
  EXPECT_EQ(chip_of(Platform::cuda, "NVIDIA H100 80GB HBM3"), "h100");
  EXPECT_EQ(chip_of(Platform::cuda, "NVIDIA A100-SXM4-40GB"), "a100");
}

TEST(Target, CodeSuitsTheSameChipInAnyTopology) {
  EXPECT_TRUE(same_device("tpu:v5e:2x2", "tpu:v5e"));
  EXPECT_FALSE(same_device("tpu:v5e:2x2", "tpu:v5p"));
  EXPECT_FALSE(same_device("cpu", "cuda:h100"));
}

TEST(GpuModels, AreTheLargestOfEachChipThatThePluginDescribes) {
  const auto model = [](const std::string& name, int cores, const std::string& maker = "cuda") {
    return fmt::format(
        "\ngpu_device_info {{\n core_count: {}\n {}_compute_capability {{}}\n}}\n"
        "device_description_str: \"{}\"\n",
        cores, maker, name);
  };
  // The first lies across the border of two blocks.
  std::string bytes((1 << 22) - 5, 'x');
  for (const std::string& each : {model("Big Z9 SXM", 100), model("Big Z9 PCIe", 80),
                                  model("Other Q1", 300, "rocm"), model("Small-Y2", 4)})
    bytes += each + '\0';
  const testing::TemporaryFolder folder;
  const std::map<std::string, std::string> expected{{"z9", model("Big Z9 SXM", 100)},
                                                    {"y2", model("Small-Y2", 4)}};
  EXPECT_EQ(gpu_models(folder.write("plugin.so", bytes)), expected);
}

}  // namespace
}  // namespace systole::detail::pjrt
