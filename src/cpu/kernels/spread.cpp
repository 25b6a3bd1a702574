#include "cpu/kernels/spread.hpp"

#include <atomic>
#include <mutex>

#include "cpu/kernels/matrix.hpp"
#include "cpu/plugin/compile.hpp"

namespace systole::detail::kernels {
namespace {

const pjrt::Client& workers() {
  static const auto* const instance =
      new pjrt::Client(pjrt::Platform::cpu, pjrt::client().plugin(), usable_cpus());
  return *instance;
}

/// The subprograms of loaded executables, by their modules.
struct LoadedSubprograms {
  std::mutex mutex;
  std::map<std::string, std::weak_ptr<const pjrt::Executable>, std::less<>> programs;
};

LoadedSubprograms& loaded_subprograms() {
  static auto* const instance = new LoadedSubprograms;
  return *instance;
}

std::shared_ptr<const pjrt::Executable> subprogram(std::string_view module, cpu::Tuning tuning) {
  {
    auto& [mutex, programs] = loaded_subprograms();
    const std::scoped_lock lock(mutex);
    const auto found = programs.find(module);
    if (auto loaded = found == programs.end() ? nullptr : found->second.lock()) return loaded;
  }
  return cpu::compile_module(std::string(module), workers(), 0, tuning);
}

Spread spread_of(std::span<const std::int64_t> settings) {
  return {settings[0], settings[1], {settings[2] != 0, settings[3] != 0}};
}

std::size_t bytes_of_rows(const FfiBuffer& array, Index rows) {
  return ir::unstacked(array.type()).bytes() * rows;
}

/// Fills these rows of the results. The last part starts early, to have as many steps as the rest.
void run_part(const FfiCall& call, const Spread& spread, const pjrt::Executable& program,
              Range rows, PJRT_Device* device) {
  const Index first = rows.end - spread.steps;
  pjrt::Buffers arguments;
  for (Index i = 0; i < call.argument_count(); ++i) {
    const FfiBuffer whole = call.argument(i);
    ir::Type type = whole.type();
    const bool has_rows = i >= spread.constants;
    if (has_rows) type.shape[0] = spread.steps;
    arguments.push_back(std::make_shared<const pjrt::Buffer>(
        workers(), type, whole.bytes() + (has_rows ? bytes_of_rows(whole, first) : 0), device,
        /*lent=*/true));
  }
  const pjrt::Buffers results = program.run(arguments, {}, device);
  for (Index i = 0; i < call.result_count(); ++i) {
    const FfiBuffer whole = call.result(i);
    const std::shared_ptr<void> made = pjrt::Buffer::pin(results[i]);
    std::copy_n(static_cast<const char*>(made.get()) + bytes_of_rows(whole, rows.begin - first),
                bytes_of_rows(whole, rows.size()),
                whole.bytes() + bytes_of_rows(whole, rows.begin));
  }
}

}  // namespace

ir::Dims Spread::settings() const {
  return {constants, steps, tuning.wide_vectors, tuning.older_generator};
}

Subprograms compile_subprograms(const ir::Graph& graph) {
  Subprograms programs;
  ir::contains(graph, [&](const ir::Operation& each) {
    const auto* fusion = std::get_if<ir::Fusion>(&each.attributes);
    if (fusion == nullptr || fusion->kernel.name != kSpread) return false;
    const ir::Kernel& kernel = fusion->kernel;
    programs[kernel.module] =
        cpu::compile_module(kernel.module, workers(), 0, spread_of(kernel.settings).tuning);
    return false;
  });
  return programs;
}

std::shared_ptr<const pjrt::Executable> load_subprogram(const std::string& module,
                                                        pjrt::Serialized code) {
  auto& [mutex, programs] = loaded_subprograms();
  const std::scoped_lock lock(mutex);
  std::erase_if(programs, [](const auto& each) { return each.second.expired(); });
  auto program = programs[module].lock();
  if (program == nullptr)
    programs[module] = program = std::make_shared<const pjrt::Executable>(workers(), code);
  return program;
}

// Each of XLA's threads that is free sleeps while a device works in its place.
void run_spread(FfiCall& call) {
  const Spread spread = spread_of(call.settings(4));
  const auto program = subprogram(call.module(), spread.tuning);
  const Index length = call.result(0).shape()[0];
  const std::vector<PJRT_Device*>& devices = workers().devices();
  std::atomic<Index> next = 0;
  parallel_for(call, std::min({call.count(), std::ssize(devices), divide_up(length, spread.steps)}),
               [&](Index task) {
                 for (Index row = next.fetch_add(spread.steps); row < length;
                      row = next.fetch_add(spread.steps))
                   run_part(call, spread, *program, {row, std::min(length, row + spread.steps)},
                            devices[task]);
               });
}

}  // namespace systole::detail::kernels
