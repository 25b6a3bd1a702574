#pragma once

#include <dlfcn.h>
#include <gtest/gtest.h>

#include "strict/plugin/controls.hpp"
#include "systole/devices.hpp"

namespace systole::testing {

/// For tests that need the strict plugin to be the platform. Each must give back all that it took,
/// but for executables, which Systole keeps.
class OnStrictPlugin : public ::testing::Test {
 protected:
  void SetUp() override {
    if (devices()[0].platform != "strict") GTEST_SKIP() << "needs the strict plugin";
    device_ = static_cast<const strict::Controls*>(
        dlsym(dlopen(plugin_info().path.c_str(), RTLD_NOW), "strict_controls"));
    device_->drain();
    before_ = device_->live();
    limit_ = device_->limit_memory(before_.bytes + kMemory);
  }

  void TearDown() override {
    if (device_ == nullptr) return;
    device_->pause(false);
    device_->drain();
    device_->limit_memory(limit_);
    const strict::Live after = device_->live();
    EXPECT_EQ(after.errors, before_.errors);
    EXPECT_EQ(after.events, before_.events);
    EXPECT_EQ(after.buffers, before_.buffers);
    EXPECT_EQ(after.others, before_.others);
    EXPECT_EQ(after.bytes, before_.bytes);
    EXPECT_EQ(device_->take_misuses(), 0);
  }

  /// How much memory is free when a test starts.
  static constexpr std::int64_t kMemory = 1 << 20;

  const strict::Controls* device_ = nullptr;
  strict::Live before_;

 private:
  std::int64_t limit_ = 0;
};

}  // namespace systole::testing
