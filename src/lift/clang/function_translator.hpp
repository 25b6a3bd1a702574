// An LLVM value is a list of registers, one for each of its scalars.
#pragma once

#include "lift/clang/translate.hpp"

namespace systole::detail::lift::tool {

class FunctionTranslator {
 public:
  FunctionTranslator(Tables& tables, llvm::Function& source)
      : tables_(tables), source_(source), sizes_(source.getDataLayout()) {}

  Routine translate();

 private:
  // translate_blocks.cpp
  void translate_block(llvm::BasicBlock& block);
  void translate_end(llvm::Instruction& end);
  Edge edge(llvm::BasicBlock& from, llvm::BasicBlock& to);

  // translate_values.cpp
  Registers value(llvm::Value* given);
  std::uint32_t scalar(llvm::Value* given) { return value(given).front(); }
  std::uint32_t known(Register value);
  std::uint32_t integer(ScalarKind kind, std::uint64_t bits);
  Registers fresh(llvm::Type* type);
  ScalarKind kind(std::uint32_t index) const { return function_.registers[index].kind; }
  std::uint32_t emit(Opcode code, ScalarKind result, Registers operands, std::uint32_t detail = 0);
  void emit_effect(Opcode code, Registers operands, Registers results, std::uint32_t detail = 0);
  /// Returns undefined registers for a value of `type`.
  Registers refuse(const std::string& text, llvm::Type* type);

  // translate_arithmetic.cpp
  std::optional<Registers> arithmetic(llvm::Instruction& instruction);
  std::uint32_t compare(llvm::CmpInst::Predicate predicate, std::uint32_t a, std::uint32_t b);
  std::uint32_t convert(Opcode code, ScalarKind to, std::uint32_t from);
  Registers reinterpret(const Registers& from, llvm::Type* type);

  // translate_instructions.cpp
  Registers translate_instruction(llvm::Instruction& instruction);
  std::optional<Registers> memory(llvm::Instruction& instruction);
  std::optional<Registers> rearrange(llvm::Instruction& instruction);
  std::uint32_t offset(std::uint32_t address, std::int64_t bytes);
  std::uint32_t address(llvm::GetElementPtrInst& instruction);
  Registers call(llvm::CallInst& instruction);

  Tables& tables_;
  llvm::Function& source_;
  const llvm::DataLayout& sizes_;
  Routine function_;
  llvm::DenseMap<const llvm::Value*, Registers> values_;
  llvm::DenseMap<const llvm::BasicBlock*, std::uint32_t> positions_;
  std::map<std::tuple<ScalarKind, Register::Origin, std::uint64_t, std::uint32_t>, std::uint32_t>
      known_;
  /// Of the instruction that is being translated, into the last block of `function_`.
  std::uint32_t place_ = 0;
};

}  // namespace systole::detail::lift::tool
