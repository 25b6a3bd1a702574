#include "lift/clang/verify.hpp"

#include <algorithm>

#include "ir/fail.hpp"

namespace systole::detail::lift::tool {
namespace {

class FunctionCheck {
 public:
  explicit FunctionCheck(const Routine& function)
      : function_(function), ends_(function.registers.size()) {}

  void run() {
    for (; position_ < function_.blocks.size(); ++position_) {
      const CodeBlock& block = function_.blocks[position_];
      while (!loops_.empty() && scope_end() == position_) loops_.pop_back();
      if (block.loop_end != 0) {
        invariant(position_ < block.loop_end && block.loop_end <= scope_end(), "loops overlap");
        loops_.push_back(position_);
      }
      define(block.parameters);
      for (const Statement& instruction : block.instructions) {
        use(instruction.operands);
        define(instruction.results);
      }
      use(block.operands);
      invariant(block.end != CodeBlock::End::fail || block.instructions.empty(),
                "a block that fails has instructions");
      for (const Edge& edge : block.edges) check(edge);
    }
  }

 private:
  std::size_t scope_end() const {
    return loops_.empty() ? function_.blocks.size() : function_.blocks[loops_.back()].loop_end;
  }

  bool is_computed(std::uint32_t index) const {
    return function_.registers.at(index).origin == Register::Origin::computed;
  }

  void define(const Registers& registers) {
    for (const std::uint32_t index : registers) {
      invariant(is_computed(index) && ends_[index] == 0, "a register is set twice");
      ends_[index] = scope_end();
    }
  }

  void use(const Registers& registers) const {
    for (const std::uint32_t index : registers) {
      invariant(!is_computed(index) || position_ < ends_[index],
                "a register is used before it is set, or outside its loop");
    }
  }

  void check(const Edge& edge) const {
    use(edge.arguments);
    invariant(edge.block != 0, "an edge leads to the first block");
    invariant(edge.block > position_ || std::ranges::count(loops_, edge.block) != 0,
              "an edge leads back to what is not the header of its loop");
    for (std::size_t between = position_ + 1; between < edge.block; ++between)
      invariant(function_.blocks[between].loop_end <= edge.block, "a loop has a second entrance");
    const auto kind = [&](std::uint32_t index) { return function_.registers[index].kind; };
    invariant(std::ranges::equal(edge.arguments, function_.blocks.at(edge.block).parameters, {},
                                 kind, kind),
              "an edge's arguments do not fit its block");
  }

  const Routine& function_;
  std::size_t position_ = 0;
  /// The headers of the loops that the block is in.
  std::vector<std::size_t> loops_;
  /// For each register, the first block that cannot see it. It is 0 until the register is set.
  std::vector<std::size_t> ends_;
};

}  // namespace

void verify(const Program& program) {
  for (const Routine& function : program.functions) FunctionCheck(function).run();
  for (const Layout& layout : program.layouts) {
    std::int64_t end = 0;
    for (const auto& [offset, kind] : layout.scalars) {
      invariant(offset >= end && kind.bits % 8 == 0, "a layout's scalars overlap");
      end = offset + kind.bytes();
    }
    invariant(end <= layout.stride, "a layout's scalars exceed its stride");
  }
  for (const Global& global : program.globals) {
    const Layout& layout = program.layouts.at(global.layout);
    invariant(global.values.empty() ||
                  std::ssize(global.values) == layout.count * std::ssize(layout.scalars),
              "a global's values do not fit its layout");
  }
}

}  // namespace systole::detail::lift::tool
