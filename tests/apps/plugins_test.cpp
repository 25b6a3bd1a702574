// `systole plugins`, run from a copy whose table pins small wheels in a local folder.
#include <fmt/core.h>

#include "support/machine.hpp"
#include "support/process.hpp"

namespace systole::testing {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

class Plugins : public ::testing::Test, protected MadeUpMachine {
 protected:
  void SetUp() override {
    const fs::path built = fs::path(SYSTOLE_PROGRAMS).parent_path();
    for (const char* file : {"bin/systole", "libexec/systole/fetch"}) {
      create_directories((root() / file).parent_path());
      copy_file(built / file, root() / file);
    }
    // The paths are those in the vendors' wheels.
    for (const char* file : {"libtpu/libtpu.so", "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so",
                             "jax_plugins/xla_cuda12/xla_cuda_plugin.so",
                             "jax_plugins/xla_cuda13/xla_cuda_plugin.so"}) {
      add(fs::path("source") / file, "a plugin");
    }
    add("source/small-1.0.dist-info/METADATA",
        "Metadata-Version: 2.1\nName: small\nVersion: 1.0\n");
    add("source/small-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n");
    const Outcome made = script("make", R"(mkdir wheels
        python3 -m zipfile -c wheels/small-1.0-py3-none-any.whl source/* && sha256sum wheels/*)")
                             .finish();
    ASSERT_EQ(made.status, 0) << made.out;
    pin("any small==1.0 any 7 " + made.out.substr(0, 64));

    set("SYSTOLE_PLATFORM", "tpu");
    set("PIP_NO_INDEX", "1");
    set("PIP_FIND_LINKS", root() / "wheels");
  }

  /// Keeps the real table's names and folders, and gives each the one row.
  void pin(const std::string& row) const {
    std::istringstream real(read_file(SYSTOLE_PROGRAMS "/../libexec/systole/wheels.txt"));
    std::string table;
    for (std::string line; std::getline(real, line);) {
      if (!line.empty() && std::islower(line[0]) != 0) {
        table += fmt::format("{}\n  {}{}\n", line, row,
                             line.ends_with("flat") ? " *pjrt.so *tpu.so" : "");
      }
    }
    add("libexec/systole/wheels.txt", table);
  }

  void add_script(const std::string& name, const std::string& body) const {
    permissions(add(name, "#!/bin/sh\ncd \"$SYSTOLE_CACHE_DIR/..\"\nexec 2>&1\n" + body + "\n"),
                fs::perms{0755});
    create_directories(root() / "cache");
  }
  Process start(const std::string& program, Words words = {}) const {
    words.insert(words.begin(), relative(root() / program, SYSTOLE_PROGRAMS));
    return Process(words);
  }
  Process script(const std::string& name, const std::string& body) const {
    add_script(name, body);
    return start(name);
  }
  Outcome plugins(Words words) const {
    words.insert(words.begin(), "plugins");
    return start("bin/systole", words).finish();
  }

  /// Puts a quicker downloader in pip's place, which counts its calls and first does `prelude`.
  void replace_pip(const std::string& prelude = "") {
    add_script("tools/python3",
               "printf x >>downloads\n" + prelude + "\ncp wheels/* \"$TMPDIR/wheel\"");
    set("PATH", fmt::format("{}/tools:{}", root().string(), std::getenv("PATH")));
  }
  std::size_t downloads() const { return read_file(root() / "downloads").size(); }

  /// The folders under plugins/, whole or partial.
  Words folders() const {
    Words names;
    for (const auto& entry : fs::directory_iterator(root() / "cache/plugins")) {
      if (entry.is_directory()) names.push_back(entry.path().filename());
    }
    std::sort(names.begin(), names.end());
    return names;
  }

  const std::string tpu_ = "tpu-0.0.53.3";
  const fs::path libtpu_ = root() / "cache/plugins" / tpu_ / "libtpu.so";
};

TEST_F(Plugins, InstallsWithPipThenListsAndRemoves) {
  const Outcome installed = plugins({"install", "tpu"});
  ASSERT_EQ(installed.status, 0) << installed.err;
  EXPECT_TRUE(installed.err.starts_with("Downloading tpu-plugin, 7 MB, into ")) << installed.err;
  EXPECT_EQ(installed.out, canonical(libtpu_).parent_path().string() + "\n");
  EXPECT_EQ(read_file(libtpu_), "a plugin");

  add("cache/plugins/tpu-0.0.1/libtpu.so", std::string(2048, 'x'));
  add("cache/plugins/tpu-0.0.2.partial-123456/libtpu.so");
  const std::string listed = plugins({"list"}).out;
  EXPECT_TRUE(has(listed, "\n  tpu            0.0.1        2.0 KiB  /")) << listed;
  EXPECT_TRUE(has(listed, "\n* tpu            0.0.53.3 ")) << listed;
  EXPECT_FALSE(has(listed, "0.0.2")) << listed;

  remove_all(root() / "cache/plugins/tpu-0.0.2.partial-123456");
  EXPECT_EQ(plugins({"remove", "tpu"}).status, 0);
  EXPECT_EQ(folders(), Words{});
  EXPECT_TRUE(refused(plugins({"remove", "tpu"}), "the cache has no tpu plugin"));
}

TEST_F(Plugins, TheLibraryFindsEachOneWhereTheTablePutsIt) {
  replace_pip();
  for (const std::string name : {"cpu", "tpu", "cuda-compiler", "cuda12"}) {
    set("SYSTOLE_PLATFORM", name.starts_with("cuda") ? "cuda" : name);
    ASSERT_EQ(plugins({"install", name}).status, 0);
    EXPECT_TRUE(has(plugins({"list"}).out, "\n* " + name + " ")) << name;
  }
  EXPECT_EQ(plugins({"remove", "cuda"}).status, 0);
  ASSERT_EQ(start("libexec/systole/fetch", {"cuda-plugin"}).finish().status, 0);
  EXPECT_TRUE(has(plugins({"list"}).out, "\n* cuda "));
}

TEST_F(Plugins, WithNoNameInstallsWhatThePlatformLacks) {
  replace_pip();
  EXPECT_EQ(plugins({"install"}).status, 0);
  EXPECT_EQ(plugins({"install", "auto"}).status, 0);
  set("SYSTOLE_PLATFORM", "cuda");
  set("SYSTOLE_CUDA_PLUGIN", add("own.so"));
  EXPECT_EQ(plugins({"install"}).out, (root() / "own.so").string() + "\n");
  EXPECT_TRUE(has(plugins({"list"}).out, "\n* (by path)"));
  EXPECT_EQ(folders(), Words{tpu_});
  EXPECT_EQ(downloads(), 1);
}

TEST_F(Plugins, ADamagedInstallIsMended) {
  replace_pip();
  plugins({"install", "tpu"});
  resize_file(libtpu_, 3);
  EXPECT_EQ(plugins({"install"}).status, 0);
  EXPECT_EQ(read_file(libtpu_), "a plugin");
  EXPECT_EQ(folders(), Words{tpu_});
}

TEST_F(Plugins, AFailedDownloadLeavesNothing) {
  remove_all(root() / "wheels");
  const Outcome outcome = plugins({"install", "tpu"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(has(outcome.err, "\nsystole: pip could not download small==1.0: ")) << outcome.err;
  EXPECT_EQ(folders(), Words{});
}

TEST_F(Plugins, AWrongHashLeavesNothing) {
  replace_pip();
  pin("any small==1.0 any 7 " + std::string(64, '0'));
  const Outcome outcome = plugins({"install", "tpu"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(has(outcome.err, "not the pinned 0000")) << outcome.err;
  EXPECT_EQ(folders(), Words{});
}

TEST_F(Plugins, WhatCannotBeInstalledIsOneLine) {
  EXPECT_TRUE(refused(plugins({"install", "abacus"}), "abacus not in {cpu,tpu,cuda"));
  set("SYSTOLE_CACHE_DIR", add("file") / "cache");
  EXPECT_TRUE(refused(plugins({"install", "tpu"}), "cannot write to"));
  pin("pdp11 small==1.0 any 7 0");
  EXPECT_TRUE(refused(plugins({"install", "tpu"}), "tpu-plugin is not published for"));
}

TEST_F(Plugins, OfTwoInstallsAtOnceOneDownloads) {
  replace_pip("while [ -d wheels ] && [ ! -e go ]; do sleep 0.01; done");
  Process first = script("install", "exec bin/systole plugins install tpu");
  ASSERT_TRUE(first.wait_for_output("Downloading"));
  Process second = start("install");
  ASSERT_TRUE(second.wait_for_output("Waiting for another process"));
  EXPECT_FALSE(exists(libtpu_.parent_path()));
  add("go");
  EXPECT_EQ(first.finish().status, 0);
  EXPECT_EQ(second.finish().status, 0);
  EXPECT_EQ(downloads(), 1);
  EXPECT_EQ(folders(), Words{tpu_});
}

TEST_F(Plugins, TheNextInstallCleansUpAfterAKilledOne) {
  replace_pip("[ -e spare ] || kill -KILL $PPID");
  const Outcome killed = plugins({"install", "tpu"});
  EXPECT_EQ(killed.status, 1);
  EXPECT_TRUE(has(killed.err, "was stopped")) << killed.err;
  ASSERT_EQ(folders().size(), 1);
  EXPECT_TRUE(has(folders()[0], ".partial-"));
  add("spare");
  EXPECT_EQ(plugins({"install", "tpu"}).status, 0);
  EXPECT_EQ(folders(), Words{tpu_});
}

}  // namespace
}  // namespace systole::testing
