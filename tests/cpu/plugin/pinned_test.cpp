#include "cpu/plugin/pinned.hpp"

#include <gtest/gtest.h>

namespace systole::detail::cpu {
namespace {

// It fails when scripts/wheels.txt moves to another build, whose patches must then be reviewed.
TEST(PinnedBuild, IsTheOneThatTheBuildFetches) {
  EXPECT_TRUE(is_pinned_build(pjrt::Plugin(SYSTOLE_CPU_PLUGIN_DIR "/xla_cpu_pjrt.so")));
}

TEST(PinnedBuild, IsNoOtherPlugin) {
  EXPECT_FALSE(is_pinned_build(pjrt::Plugin(SYSTOLE_STRICT_PLUGIN)));
}

}  // namespace
}  // namespace systole::detail::cpu
