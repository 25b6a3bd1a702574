#include "cpu/plugin/hlo.hpp"

#include <protozero/pbf_reader.hpp>
#include <unordered_map>

namespace systole::detail::cpu {
namespace {

/// From a ShapeProto.
void read_shape(protozero::pbf_reader shape, HloInstruction& instruction) {
  constexpr int kC64 = 15, kC128 = 18;
  while (shape.next()) {
    if (shape.tag() == /*element_type*/ 2) {
      const int type = shape.get_enum();
      instruction.is_complex = type == kC64 || type == kC128;
    } else if (shape.tag() == /*dimensions*/ 3) {
      for (const std::int64_t extent : shape.get_packed_int64()) instruction.elements *= extent;
    } else {
      shape.skip();
    }
  }
}

class HloReader {
 public:
  /// A computation comes before those that call it.
  void read_computation(protozero::pbf_reader message) {
    HloComputation computation;
    places_.clear();
    std::int64_t id = 0, root = 0;
    while (message.next()) {
      if (message.tag() == /*instructions*/ 2) {
        computation.instructions.push_back(read_instruction(message.get_message()));
      } else if (message.tag() == /*id*/ 5) {
        id = message.get_int64();
      } else if (message.tag() == /*root_id*/ 6) {
        root = message.get_int64();
      } else {
        message.skip();
      }
    }
    computation.root = places_.at(root);
    by_id_[id] = computations.size();
    computations.push_back(std::move(computation));
  }

  std::vector<HloComputation> computations;

 private:
  HloInstruction read_instruction(protozero::pbf_reader message) {
    HloInstruction instruction;
    std::int64_t id = 0;
    while (message.next()) {
      if (message.tag() == /*opcode*/ 2) {
        const protozero::data_view name = message.get_view();
        instruction.opcode = {name.data(), name.size()};
      } else if (message.tag() == /*shape*/ 3) {
        read_shape(message.get_message(), instruction);
      } else if (message.tag() == /*id*/ 35) {
        id = message.get_int64();
      } else if (message.tag() == /*operand_ids*/ 36) {
        for (const std::int64_t operand : message.get_packed_int64())
          instruction.operands.push_back(places_.at(operand));
      } else if (message.tag() == /*called_computation_ids*/ 38 && instruction.opcode == "fusion") {
        computations[by_id_.at(*message.get_packed_int64().begin())].is_fusion = true;
      } else {
        message.skip();
      }
    }
    places_.emplace(id, places_.size());
    return instruction;
  }

  std::unordered_map<std::int64_t, std::size_t> places_, by_id_;
};

}  // namespace

std::vector<HloComputation> read_hlo(std::string_view module) {
  HloReader reader;
  for (protozero::pbf_reader message(module.data(), module.size());
       message.next(/*computations*/ 3);)
    reader.read_computation(message.get_message());
  return std::move(reader.computations);
}

}  // namespace systole::detail::cpu
