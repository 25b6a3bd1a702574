// What a user sees of a device that is late, small, and apt to fail.
#include <dlpack.h>

#include <nlohmann/json.hpp>

#include "strict/fixture.hpp"
#include "support/arrays.hpp"
#include "support/process.hpp"
#include "systole/executable.hpp"
#include "systole/profile.hpp"

namespace systole::testing {
namespace {

using StrictDevice = OnStrictPlugin;

/// Too many elements for a literal, so that they are on the device.
Array filled(float value, std::size_t count = 20) { return array(std::vector(count, value)); }
float first(const Array& x) { return x.to_vector<float>()[0]; }
Array successor(const Array& x) { return x + 1; }

TEST_F(StrictDevice, CallsReturnBeforeTheDeviceHasDoneAnything) {
  const auto step = jit(successor, {.donate = {0}});
  device_->pause(true);
  Array x = filled(0);
  for (int i = 0; i < 50; ++i) x = step(x);
  device_->pause(false);
  EXPECT_EQ(first(x), 50);
}

TEST_F(StrictDevice, ALateFailureShowsOnEveryReadOfWhatDependsOnIt) {
  const auto step = jit(successor);
  const Array x = filled(1);
  device_->fail_run(1);
  const Array failed = step(x), dependent = step(failed), independent = step(x);
  EXPECT_ERROR("the device halted", first(dependent));
  EXPECT_ERROR("the device halted", first(failed));
  EXPECT_ERROR("the device halted", first(failed * 2));
  EXPECT_ERROR("the device halted", block_until_ready(failed));
  EXPECT_ERROR("the device halted", std::ignore = to_dlpack(failed));
  EXPECT_EQ(first(independent), 2);
}

TEST_F(StrictDevice, ALostUploadIsNeverTakenForData) {
  device_->fail_upload(1);
  const Array lost = filled(1);
  EXPECT_ERROR("the upload was lost", first(lost));
  EXPECT_ERROR("the upload was lost", sum(lost).item<float>());
}

TEST_F(StrictDevice, AFailedRunShowsNoLogAndSavesNoFile) {
  int shown = 0;
  const auto watched = jit([&](const Array& x) {
    debug::callback([&](const Array&) { ++shown; }, x);
    return x;
  });
  device_->fail_run(1);
  EXPECT_ERROR("the device halted", watched(filled(1)));
  EXPECT_EQ(shown, 0);

  const TemporaryFolder folder;
  device_->fail_run(1);
  EXPECT_ERROR("the device halted", io::save_npy(folder.path() / "x.npy", filled(1) + 1));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_F(StrictDevice, AnUploadThatDoesNotFitIsNamed) {
  EXPECT_ERROR("copying f32[1048576] to the device: out of memory", filled(1, kMemory));
  EXPECT_EQ(first(filled(1) + 1), 2);
}

TEST_F(StrictDevice, WorkThatFoundNoRoomRunsOnceThereIsSome) {
  constexpr std::size_t kTwoFifths = kMemory / sizeof(float) * 2 / 5;
  Array ballast = filled(0, kTwoFifths);
  const Array x = filled(1, kTwoFifths), y = x + 1;
  EXPECT_ERROR("out of memory", first(y));
  EXPECT_ERROR("out of memory", jit(successor)(x));
  ballast = {};
  EXPECT_EQ(first(y), 2);
}

TEST_F(StrictDevice, ALaunchThatIsRefusedDoesNotUseUpADonation) {
  const auto grow =
      jit([](const Array& x) { return std::pair(x + 1, ones({kMemory})); }, {.donate = {0}});
  const Array x = filled(1);
  EXPECT_ERROR("out of memory", grow(x));
  EXPECT_EQ(first(x), 1);
}

TEST_F(StrictDevice, ALackOfWorkingMemoryShowsOnReading) {
  const auto median =
      jit([](const Array& x) { return sort(tile(x, {kMemory / 20}))[kMemory / 2]; });
  const Array middle = median(filled(1));
  EXPECT_ERROR("out of memory", middle.item<float>());
}

TEST_F(StrictDevice, DonationUpdatesAnArrayThatFitsOnlyOnce) {
  const auto step = jit(successor, {.donate = {0}});
  Array x = filled(0, kMemory / sizeof(float) * 3 / 4);
  for (int i = 0; i < 5; ++i) x = step(x);
  EXPECT_EQ(first(x), 5);
}

TEST_F(StrictDevice, DLPackAndSpansGetCopiesInRowMajorOrder) {
  const Array x = array({{1, 2, 3}, {4, 5, 6}}) * 2;
  const std::vector expected{2, 4, 6, 8, 10, 12};
  DLManagedTensorVersioned* const tensor = to_dlpack(x);
  const int* const elements = static_cast<const int*>(tensor->dl_tensor.data);
  EXPECT_EQ(tensor->flags, DLPACK_FLAG_BITMASK_IS_COPIED);
  EXPECT_EQ(std::vector(elements, elements + 6), expected);
  tensor->deleter(tensor);
  std::vector<int> copy(6);
  copy_to(x, std::span(copy));
  EXPECT_EQ(copy, expected);
}

TEST_F(StrictDevice, AnExecutableIsSavedLoadedAndFreed) {
  const TemporaryFolder folder;
  compile(successor, {}, filled(0)).save(folder.path() / "a.bin");
  const std::int64_t kept = device_->live().executables;
  EXPECT_LE(kept, before_.executables + 1);
  EXPECT_EQ(first(load_executable(folder.path() / "a.bin")(filled(1))[0]), 2);
  EXPECT_EQ(device_->live().executables, kept);
}

TEST_F(StrictDevice, AProfileQueuesRunsOneAfterAnotherAndShowsTheirFailures) {
  const TemporaryFolder folder;
  const auto step = jit(successor);
  Profile profile(folder.path() / "trace.json");
  device_->pause(true);
  device_->fail_run(2);
  step(step(filled(0)));
  device_->pause(false);
  profile.finish();

  const auto file = nlohmann::json::parse(read_file(profile.path()));
  std::map<std::string, std::vector<nlohmann::json>> slices;
  for (const auto& event : file["traceEvents"]) {
    if (event["ph"] == "X") slices[event["cat"]].push_back(event);
  }
  const auto end_of = [](const nlohmann::json& slice) {
    return slice["ts"].get<double>() + slice["dur"].get<double>();
  };
  const auto& runs = slices["run"];
  ASSERT_EQ(runs.size(), 2);
  EXPECT_GT(end_of(runs[0]), end_of(slices["launch"].at(1)));
  EXPECT_NEAR(runs[1]["ts"], end_of(runs[0]), 0.01);
  EXPECT_FALSE(runs[0]["args"].contains("error"));
  EXPECT_EQ(runs[1]["args"]["error"], "running a program: the device halted");
}

TEST_F(StrictDevice, TrainingEndsInOneLineIfTheDeviceFailsOrIsTooSmall) {
  const TemporaryFolder folder;
  std::string text;
  for (int i = 0; i < 500; ++i) text += "to be or not\n";
  const auto train = [&](const std::string& variable, const std::string& value) {
    return Process({"systole-lm", "train", "--data", folder.write("text.txt", text), "--out",
                    folder.path() / variable, "--steps", "40", "--layers", "1", "--hidden", "24",
                    "--batch", "8", "--context", "12"},
                   {.environment = {{variable, value}, {"XDG_STATE_HOME", folder.path()}}})
        .finish();
  };
  EXPECT_TRUE(refused(train("STRICT_FAIL_RUN", "5"), "the device halted"));
  EXPECT_TRUE(refused(train("STRICT_MEMORY_LIMIT", "20000"), "out of memory"));
}

}  // namespace
}  // namespace systole::testing
