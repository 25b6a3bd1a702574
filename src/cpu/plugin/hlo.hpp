// The little that Systole reads of a compiled program, from XLA's HloModuleProto.
#pragma once

#include <string_view>
#include <vector>

#include "ir/lists.hpp"

namespace systole::detail::cpu {

/// Its text points into the serialised module.
struct HloInstruction {
  std::string_view opcode;
  bool is_complex = false;
  std::int64_t elements = 1;
  /// Places in the computation, all before this one's.
  std::vector<std::size_t> operands;
};

struct HloComputation {
  std::vector<HloInstruction> instructions;
  std::size_t root = 0;
  bool is_fusion = false;
};

std::vector<HloComputation> read_hlo(std::string_view module);

}  // namespace systole::detail::cpu
