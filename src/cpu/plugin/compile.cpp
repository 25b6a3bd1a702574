#include "cpu/plugin/compile.hpp"

#include "cpu/plugin/pinned.hpp"

namespace systole::detail::cpu {

std::shared_ptr<const pjrt::Executable> compile_module(const std::string& module,
                                                       const pjrt::Client& client,
                                                       std::int64_t partitions, Tuning tuning) {
  if (!is_pinned_build(client.plugin())) tuning = {};
  // The partitioner adds arithmetic of its own.
  if (partitions > 1) tuning.keeps_bf16 = false;
  Workarounds needed = workarounds_for(module);
  const auto review = [&](const pjrt::Executable& made) -> std::optional<pjrt::Flags> {
    const std::size_t tried = needed.size();
    needed.merge(further_workarounds(module, [&] { return made.code().optimised(); }));
    if (needed.size() == tried) return std::nullopt;
    return flags_for(needed, tuning);
  };
  return pjrt::compile(module, client, partitions, flags_for(needed, tuning), review);
}

}  // namespace systole::detail::cpu
