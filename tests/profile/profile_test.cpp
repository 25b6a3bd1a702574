#include "systole/profile.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "profile/trace_file.hpp"
#include "support/arrays.hpp"
#include "support/process.hpp"

namespace systole::testing {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// The events whose `key` has this value. Slices, unless another phase is asked for.
std::vector<Json> events(const fs::path& file, const char* key, const std::string& value,
                         const std::string& phase = "X") {
  const Json all = Json::parse(read_file(file)).at("traceEvents");
  std::vector<Json> found;
  for (const Json& event : all) {
    if (event.at("ph") == phase && event.at(key) == value) found.push_back(event);
  }
  return found;
}

bool holds(const Json& slice, const Json& event) {
  const double start = slice.at("ts"), length = slice.at("dur"), time = event.at("ts");
  return slice.at("tid") == event.at("tid") && start <= time && time <= start + length;
}

class Profiles : public ::testing::Test {
 protected:
  std::vector<Json> named(const std::string& name) const { return events(path_, "name", name); }
  std::ptrdiff_t file_count() const {
    return std::distance(fs::directory_iterator(folder_.path()), {});
  }
  static Outcome list_devices(const fs::path& profile) {
    return Process({"systole", "devices"}, {.environment = {{"SYSTOLE_PROFILE", profile}}})
        .finish();
  }

  TemporaryFolder folder_;
  fs::path path_ = folder_.path() / "trace.json";
};

TEST_F(Profiles, ShowEachStageOfACall) {
  {
    const Profile profile(path_);
    const auto slope = jit(grad([](const Array& x) { return sum(x * x * 1234.5F); }));
    const Array x = array(std::vector(100, 1.0F));
    slope(x);
    EXPECT_EQ(slope(x).to_vector<float>()[0], 2469);
  }
  EXPECT_TRUE(holds(named("jit").at(0), named("grad").at(0)));
  for (const char* once : {"jit", "passes", "emit", "to device", "to host"})
    EXPECT_EQ(named(once).size(), 1) << once;
  EXPECT_FALSE(named("compile").empty() && named("load compiled code").empty());
  EXPECT_FALSE(named("wait").empty());
  EXPECT_EQ(named("to host").at(0)["args"], (Json{{"type", "f32[100]"}, {"bytes", 400}}));

  const auto launches = named("launch"), runs = events(path_, "cat", "run");
  const auto tails = events(path_, "cat", "run", "s"), heads = events(path_, "cat", "run", "f");
  ASSERT_EQ(runs.size(), 2);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    EXPECT_EQ(runs[i]["name"], launches.at(i)["args"]["program"]);
    EXPECT_NE(runs[i]["tid"], launches[i]["tid"]);
    EXPECT_TRUE(holds(launches[i], tails.at(i)) && holds(runs[i], heads.at(i)));
  }
  EXPECT_EQ((std::set{tails[0]["id"], tails[1]["id"]}), (std::set{heads[0]["id"], heads[1]["id"]}));
}

TEST_F(Profiles, KeepAnyNameAsText) {
  const std::string name = std::string("\"},\\\n猫") + '\0';
  {
    const Profile profile(path_);
    const ProfileSpan awkward(name), broken("a\xff");
  }
  EXPECT_EQ(named(name).size(), 1);
  EXPECT_EQ(named("a\uFFFD").size(), 1);
}

TEST_F(Profiles, GiveEachThreadATrackAndLoseNothing) {
  {
    const Profile profile(path_);
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([] {
        for (int i = 0; i < 300; ++i) const ProfileSpan span("work");
      });
    }
  }
  std::map<int, int> counts;
  for (const Json& slice : named("work")) ++counts[slice["tid"]];
  EXPECT_EQ(counts.size(), 4);
  for (const auto& [track, count] : counts) EXPECT_EQ(count, 300);
}

TEST_F(Profiles, MayOverlapAndHoldOnlyTheirOwnTime) {
  Profile outer(path_);
  std::optional<ProfileSpan> early(std::in_place, "early");
  Profile inner(path_);
  early.reset();
  inner.finish();
  inner.finish();
  outer.finish();
  EXPECT_EQ(inner.path().filename(), "trace." + std::to_string(getpid()) + ".json");
  EXPECT_EQ(named("early").size(), 1);
  EXPECT_TRUE(events(inner.path(), "name", "early").empty());
}

TEST_F(Profiles, ReplaceAnOldFileOnlyAtTheEnd) {
  folder_.write("trace.json", "old");
  Profile profile(path_);
  for (int i = 0; i < 1000; ++i) const ProfileSpan span("work");
  EXPECT_EQ(read_file(path_), "old");
  profile.finish();
  EXPECT_EQ(named("work").size(), 1000);
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Profiles, StopWithAMarkWhenTheFileIsFull) {
  namespace profile = detail::profile;
  profile::TraceFile file(path_, 1000);
  const profile::Time time = profile::now();
  for (int i = 0; i < 100; ++i) file.add({.name = "work", .track = 1, .start = time, .end = time});
  file.commit();
  EXPECT_LT(fs::file_size(path_), 1500);
  EXPECT_FALSE(named("work").empty());
  EXPECT_EQ(events(path_, "s", "p", "i").size(), 1);
}

TEST_F(Profiles, RefuseABadPathAtTheStart) {
  EXPECT_ERROR("No such file or directory", Profile(folder_.path() / "absent/trace.json"));
  EXPECT_ERROR("not a regular file", Profile(folder_.path()));
  EXPECT_TRUE(refused(list_devices(folder_.path() / "absent/trace.json"), "SYSTOLE_PROFILE"));
}

TEST_F(Profiles, TheVariableProfilesAWholeProgram) {
  EXPECT_EQ(list_devices(path_).status, 0);
  EXPECT_EQ(named("start devices").size(), 1);
  EXPECT_EQ(Profile(folder_.path() / "%p-%%p").path().filename(), std::to_string(getpid()) + "-%p");
}

TEST_F(Profiles, AChildLeavesItsParentsFileAlone) {
  Profile profile(path_);
  EXPECT_EQ(list_devices(path_).status, 0);
  const pid_t child = fork();
  if (child == 0) {
    for (int i = 0; i < 1000; ++i) const ProfileSpan span("child");
    profile.finish();
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  EXPECT_FALSE(fs::exists(path_));
  profile.finish();
  EXPECT_TRUE(named("child").empty());
  EXPECT_EQ(file_count(), 2);
}

}  // namespace
}  // namespace systole::testing
