// That the plugin really is strict. Otherwise, passing through it would prove nothing.
#include "pjrt/executable.hpp"
#include "strict/fixture.hpp"
#include "support/errors.hpp"

namespace systole::detail::pjrt {
namespace {

using Matrix = std::array<int, 6>;
constexpr Matrix kRows{1, 2, 3, 4, 5, 6};
constexpr std::array<std::int64_t, 2> kDims{2, 3};

constexpr const char* kDouble = R"(
  func.func @main(%a: tensor<2x3xi32> {tf.aliasing_output = 0 : i32}) -> tensor<2x3xi32> {
    %b = stablehlo.add %a, %a : tensor<2x3xi32>
    return %b : tensor<2x3xi32>
  })";

class StrictPlugin : public testing::OnStrictPlugin {
 protected:
  static const Plugin& plugin() { return client().plugin(); }
  static ir::Type type() { return {i32, {2, 3}}; }

  static const PJRT_Api& api() {
    void* library = dlopen(plugin().path().c_str(), RTLD_NOW);
    return *reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"))();
  }
  static std::shared_ptr<const Buffer> upload() {
    return std::make_shared<const Buffer>(client(), type(), kRows.data());
  }
  static Matrix download(const Buffer& buffer) {
    Matrix rows{};
    buffer.copy_to_host(type(), rows.data());
    return rows;
  }
};

TEST_F(StrictPlugin, ShowsTheHostNoMemory) {
  const auto buffer = upload();
  PJRT_Buffer* const handle = buffer->handle();
  EXPECT_FALSE(plugin().call("", &PJRT_Api::PJRT_Buffer_IsOnCpu, {.buffer = handle}).is_on_cpu);
  EXPECT_ERROR("share no memory",
               plugin().call("", &PJRT_Api::PJRT_Buffer_UnsafePointer, {.buffer = handle}));
  EXPECT_ERROR("share no memory", Buffer::pin(buffer));
  EXPECT_ERROR("share no memory",
               plugin().call("", &PJRT_Api::PJRT_Client_CreateViewOfDeviceBuffer, {}));
}

TEST_F(StrictPlugin, WritesLateAndInItsOwnOrderUnlessGivenALayout) {
  const auto buffer = upload();
  Matrix read{};
  device_->pause(true);
  const Event done(plugin(), "",
                   plugin()
                       .call("", &PJRT_Api::PJRT_Buffer_ToHostBuffer,
                             {.src = buffer->handle(), .dst = read.data(), .dst_size = sizeof read})
                       .event);
  EXPECT_FALSE(done.is_ready());
  EXPECT_EQ(read, Matrix{});
  device_->pause(false);
  done.wait();
  EXPECT_EQ(read, (Matrix{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(download(*buffer), kRows);
}

TEST_F(StrictPlugin, ReadsTheHostsMemoryAsLateAsItMay) {
  Matrix host = kRows;
  device_->pause(true);
  const auto made = plugin().call(
      "", &PJRT_Api::PJRT_Client_BufferFromHostBuffer,
      {.client = client().handle(),
       .data = host.data(),
       .type = PJRT_Buffer_Type_S32,
       .dims = kDims.data(),
       .num_dims = kDims.size(),
       .host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes,
       .device = client().devices()[0]});
  const Buffer late(client(), made.buffer), prompt(client(), type(), host.data());
  host[0] = 9;
  device_->pause(false);
  plugin().await("", made.done_with_host_buffer);
  EXPECT_EQ(download(late)[0], 9);
  EXPECT_EQ(download(prompt)[0], 1);
}

TEST_F(StrictPlugin, RefusesStructsOfOurVersionAndGarbageAfterThem) {
  EXPECT_GT(plugin().version().minor_version, PJRT_API_MINOR);
  EXPECT_GT(api().struct_size, sizeof(PJRT_Api));
  Padded<PJRT_Plugin_Attributes_Args> padded({});
  padded.zeros[strict::kGrowth - 1] = 1;
  EXPECT_ERROR("garbage", plugin().check("", api().PJRT_Plugin_Attributes(&padded.args)));
  PJRT_Plugin_Attributes_Args bare{.struct_size = sizeof bare};
  EXPECT_ERROR("a struct has 32 bytes", plugin().check("", api().PJRT_Plugin_Attributes(&bare)));
  EXPECT_EQ(device_->take_misuses(), 2);
}

TEST_F(StrictPlugin, HasNothingThatIsTheCpusOwn) {
  EXPECT_EQ(api().extension_start, nullptr);
  EXPECT_ERROR("no client option cpu_device_count", Client(Platform::cpu, plugin()));
  EXPECT_ERROR("no compile option xla_cpu_",
               Executable(client(), Request(Platform::cpu, kDouble,
                                            {{"xla_cpu_enable_fast_min_max", false}})));
  EXPECT_ERROR("custom call lapack_sgetrf is not known", compile(R"(
    func.func @main() -> tensor<f32> {
      %a = stablehlo.custom_call @lapack_sgetrf() : () -> tensor<f32>
      return %a : tensor<f32>
    })"));
  EXPECT_ERROR("another platform", Executable(client(), Serialized{"the CPU's code"}));
}

TEST_F(StrictPlugin, RefusesABufferThatWasDonatedOrDestroyed) {
  const auto twice = compile(kDouble);
  auto donated = upload();
  EXPECT_EQ(download(*twice->run({donated})[0]), (Matrix{2, 4, 6, 8, 10, 12}));
  EXPECT_ERROR("after it was donated", twice->run({donated}));
  EXPECT_ERROR("after it was donated", download(*donated));
  PJRT_Buffer* const stale = std::exchange(donated, nullptr)->handle();
  EXPECT_ERROR("destroyed already",
               plugin().call("", &PJRT_Api::PJRT_Buffer_Destroy, {.buffer = stale}));
  EXPECT_EQ(device_->take_misuses(), 3);
}

TEST_F(StrictPlugin, CountsWhatItHandsOut) {
  const auto buffer = upload();
  const Executable twice(client(), Request(Platform::other, kDouble));
  const Event ready(
      plugin(), "",
      plugin().call("", &PJRT_Api::PJRT_Buffer_ReadyEvent, {.buffer = buffer->handle()}).event);
  Padded<PJRT_Buffer_UnsafePointer_Args> refused({});
  PJRT_Error* const error = api().PJRT_Buffer_UnsafePointer(&refused.args);
  EXPECT_EQ(device_->live(), (strict::Live{.errors = 1,
                                           .events = 1,
                                           .buffers = before_.buffers + 1,
                                           .executables = before_.executables + 1,
                                           .bytes = before_.bytes + 512}));
  EXPECT_ERROR("share no memory", plugin().check("", error));
  const auto memory =
      plugin().call("", &PJRT_Api::PJRT_Device_MemoryStats, {.device = client().devices()[0]});
  EXPECT_EQ(memory.bytes_limit - memory.bytes_in_use, kMemory - 512);
}

TEST_F(StrictPlugin, FailsAProcessThatLeaksAnEvent) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leak = [] {
    plugin().call("", &PJRT_Api::PJRT_Buffer_ReadyEvent, {.buffer = upload()->handle()});
    std::exit(0);
  };
  EXPECT_EXIT(leak(), ::testing::ExitedWithCode(strict::kExitStatus), "1 leaked events");
}

TEST_F(StrictPlugin, ABufferCallsBackOnceItsWorkHasEnded) {
  const auto twice = compile(kDouble);
  std::vector<std::string> told;
  const auto tell = [&](const std::exception_ptr& failure) {
    try {
      if (failure) std::rethrow_exception(failure);
      told.emplace_back("ready");
    } catch (const Error& error) {
      told.emplace_back(error.what());
      throw;
    }
  };
  device_->pause(true);
  device_->fail_run(2);
  const auto good = twice->run({upload()})[0];
  good->on_ready(tell);
  twice->run({upload()})[0]->on_ready(tell);
  EXPECT_FALSE(good->is_ready());
  EXPECT_TRUE(told.empty());
  device_->pause(false);
  device_->drain();
  EXPECT_TRUE(good->is_ready());
  good->on_ready(tell);
  EXPECT_EQ(told,
            (std::vector<std::string>{"ready", "computing an array: the device halted", "ready"}));
}

}  // namespace
}  // namespace systole::detail::pjrt
