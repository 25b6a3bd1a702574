#include "pjrt/diagnosis.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pjrt/cuda.hpp"
#include "support/errors.hpp"
#include "support/machine.hpp"

namespace systole::detail::pjrt {
namespace {

using Strings = std::vector<std::string>;
using std::filesystem::perms;

class Examined : public ::testing::Test, protected testing::MadeUpMachine {
 protected:
  void SetUp() override {
    add("cache/plugins/cpu-0.0.1/xla_cpu_pjrt.so");
    add("cache/plugins/tpu-0.0.53.3/libtpu.so");
  }

  Strings problems() const { return examine(root()).problems; }

  /// Root may open anything, so it looks with the real ID of nobody.
  Strings problems_of_a_user() const {
    const bool is_root = getuid() == 0;
    if (is_root && setreuid(65534, -1) != 0) return {"cannot become nobody"};
    Strings found = problems();
    if (is_root && setreuid(0, -1) != 0) return {"cannot become root again"};
    return found;
  }

  static ::testing::AssertionResult is_one(const Strings& found, std::string_view cause,
                                           std::string_view remedy) {
    if (found.size() == 1 && found[0].find(cause) != std::string::npos &&
        found[0].find(remedy) != std::string::npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << ::testing::PrintToString(found);
  }
};

TEST_F(Examined, SoundMachinesHaveNoProblem) {
  EXPECT_EQ(problems(), Strings{});
  add_gpu();
  const auto plugin = install_cuda("cuda");
  const Diagnosis gpu = examine(root());
  EXPECT_EQ(gpu.platform, "cuda");
  EXPECT_EQ(gpu.plugin, plugin);
  EXPECT_EQ(gpu.problems, Strings{});
  add_tpu();
  const Diagnosis both = examine(root());
  EXPECT_EQ(both.platform, "tpu");
  EXPECT_EQ(both.accelerators, (Strings{"TPU v5e", "NVIDIA H100 80GB HBM3"}));
  EXPECT_EQ(both.problems, Strings{});
}

TEST_F(Examined, NoPlugin) {
  add_gpu();
  EXPECT_TRUE(is_one(problems(), "the cuda plugin is not in", "`systole plugins install cuda`,"));
  add_tpu();
  remove(root() / "cache/plugins/tpu-0.0.53.3/libtpu.so");
  EXPECT_TRUE(is_one(problems(), "the tpu plugin is not in", "`systole plugins install tpu`"));
  EXPECT_EQ(examine(root()).plugin, "");
}

TEST_F(Examined, NoPermission) {
  add_pci("04", "0x1ae0", "0x005e");
  const auto node = add("dev/accel0");
  permissions(node, perms{0444});
  EXPECT_TRUE(is_one(problems_of_a_user(), "may not read and write /dev/accel0",
                     "sudo chmod a+rw /dev/accel0"));
  permissions(node, perms{0666});
  EXPECT_EQ(problems_of_a_user(), Strings{});
  permissions(add("tmp/libtpu_lockfile"), perms{0444});
  EXPECT_TRUE(is_one(problems_of_a_user(), "another user left", "sudo rm /tmp/libtpu_lockfile"));
}

TEST_F(Examined, ANodeOfAGroupIsHadByJoiningIt) {
  add_gpu();
  install_cuda("cuda");
  permissions(root() / "dev/nvidia0", perms{0660});
  // Group 1 has a name on every Linux.
  if (chown((root() / "dev/nvidia0").c_str(), 0, 1) != 0)
    GTEST_SKIP() << "only root can give a file away";
  EXPECT_TRUE(is_one(problems_of_a_user(), "/dev/nvidia0", "sudo usermod -aG"));
}

TEST_F(Examined, ATpuWithNoNodeOfItsOwn) {
  add_tpu();
  rename(root() / "dev/vfio/7", root() / "dev/vfio/8");
  add("dev/accel/accel0");  // Another maker's
  EXPECT_TRUE(is_one(problems(), "there is a TPU v5e, but no node", "--privileged"));
}

TEST_F(Examined, ATpuThatAnotherProcessHasOpen) {
  add_tpu();
  link("proc/self", "100");
  link("proc/100/fd/5", "/dev/vfio/7");
  link("proc/200/fd/5", "/dev/vfio/70");
  EXPECT_EQ(problems(), Strings{});
  link("proc/412/fd/9", "/dev/vfio/7");
  add("proc/412/comm", "python3\n");
  EXPECT_TRUE(is_one(problems(), "held by process 412 (python3),", "end that process"));
}

TEST_F(Examined, ATpuWhoseLockAnotherUserHolds) {
  add_tpu();
  struct stat status{};
  ASSERT_EQ(stat(add("tmp/libtpu_lockfile").c_str(), &status), 0);
  const std::string inode = std::to_string(status.st_ino);
  add("proc/locks", "1: FLOCK  ADVISORY  WRITE 77 08:01:1" + inode + " 0 EOF\n");
  EXPECT_EQ(problems(), Strings{});
  add("proc/locks", "2: POSIX  ADVISORY  WRITE 913 08:01:" + inode + " 0 EOF\n");
  add("proc/913/comm", "train\n");
  EXPECT_TRUE(is_one(problems(), "held by process 913 (train),", "end that process"));
}

TEST_F(Examined, AGpuOutOfReach) {
  add_pci("05", "0x10de", "0x2330", "0x030200");
  EXPECT_EQ(examine(root()).platform, "cpu");
  EXPECT_TRUE(is_one(problems(), "driver is not loaded", "version 580"));
  add("proc/driver/nvidia/version",
      "NVRM version: NVIDIA UNIX x86_64 Kernel Module  580.95.05  Tue Sep 23\n");
  EXPECT_TRUE(is_one(problems(), "no /dev/nvidiactl", "--gpus all"));
}

TEST_F(Examined, MissingCudaLibraries) {
  add_gpu();
  install_cuda("cuda-compiler");
  EXPECT_TRUE(is_one(problems(),
                     "lacks libcudart.so.13, libcublasLt.so.13, libcublas.so.13, libcudnn.so.9;",
                     "`systole plugins install cuda`"));
  set("LD_LIBRARY_PATH", "/opt/other:/opt/cuda");
  for (const char* name : {"libcudart.so.13", "libcublasLt.so.13"})
    add(std::string("opt/cuda/") + name);
  using namespace std::string_literals;
  add("etc/ld.so.cache", "\0/opt/a/libcublas.so.13\0/opt/a/libcudnn.so.90\0"s);
  EXPECT_TRUE(is_one(problems(), "lacks libcudnn.so.9;", "install cuda"));

  install_cuda("cuda");
  remove(root() / "usr/lib/x86_64-linux-gnu/libcuda.so.1");
  EXPECT_TRUE(is_one(problems(), "libcuda.so.1 is missing", "LD_LIBRARY_PATH"));
}

TEST_F(Examined, ABrokenCudaLibraryIsRefusedBeforeThePluginNeedsIt) {
  const auto plugin = install_cuda("cuda");
  EXPECT_ERROR("libcudart.so.13: it is not a shared library", load_cuda_libraries(plugin));
}

TEST_F(Examined, ADriverOrGpuThatIsTooOld) {
  install_cuda("cuda");
  add_gpu("550.54.15");
  EXPECT_TRUE(is_one(problems(), "needs driver 580, and this one is 550", "gets CUDA 12"));
  add_gpu("580.65.06", "0x1db4");
  EXPECT_TRUE(is_one(problems(), "needs a GPU from Turing on", "gets CUDA 12"));
  install_cuda("cuda12");
  EXPECT_EQ(problems(), Strings{});
  add_gpu("470.256.02");
  EXPECT_TRUE(is_one(problems(), "driver is version 470", "version 525 or later"));
}

TEST_F(Examined, VariablesThatKeepProgramsOffTheAccelerator) {
  add_gpu();
  install_cuda("cuda");
  set("CUDA_VISIBLE_DEVICES", "");
  EXPECT_TRUE(is_one(problems(), "CUDA_VISIBLE_DEVICES= hides every GPU", "unset it"));
  set("CUDA_VISIBLE_DEVICES", "0");
  set("SYSTOLE_PLATFORM", "cpu");
  EXPECT_TRUE(
      is_one(problems(), "SYSTOLE_PLATFORM=cpu keeps programs off the NVIDIA H100", "unset it"));
  set("SYSTOLE_PLATFORM", "tpu");
  EXPECT_TRUE(is_one(problems(), "has no TPU", "unset SYSTOLE_PLATFORM"));
}

TEST_F(Examined, AFailedStartIsExplainedFirst) {
  add_gpu();
  install_cuda("cuda");
  link("proc/412/fd/9", "/dev/nvidia0");
  EXPECT_EQ(problems(), Strings{});
  EXPECT_EQ(explain_failure(Platform::cuda, "out of memory", root()),
            "the GPU may be held or filled by process 412. out of memory. SYSTOLE_PLATFORM=cpu "
            "does without the accelerator");
  add_pci("04", "0x1ae0", "0x006f");
  EXPECT_TRUE(explain_failure(Platform::tpu, "no device", root())
                  .starts_with("there is a TPU v6e, but no node"));
  EXPECT_EQ(explain_failure(Platform::cpu, "no device", root()), "no device");
}

}  // namespace
}  // namespace systole::detail::pjrt
