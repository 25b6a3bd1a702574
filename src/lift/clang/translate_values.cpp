#include "lift/clang/function_translator.hpp"
#include "lift/clang/layout.hpp"

namespace systole::detail::lift::tool {

Registers FunctionTranslator::value(llvm::Value* given) {
  auto* constant = llvm::dyn_cast<llvm::Constant>(given);
  if (constant == nullptr) return values_.at(given);

  llvm::Type* type = given->getType();
  auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(constant);
  if (!type->isAggregateType() && !type->isVectorTy()) {
    const ScalarKind scalar_kind = scalars_of(type, sizes_).front().kind;
    if (const auto simple = tables_.constant(*constant, scalar_kind)) return {known(*simple)};
    if (expression == nullptr)
      return refuse("takes the address of a label or of an ifunc; use a switch", type);
  }
  if (expression != nullptr) {
    const std::unique_ptr<llvm::Instruction, llvm::ValueDeleter> expanded(
        expression->getAsInstruction());
    return translate_instruction(*expanded);
  }
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  const std::uint64_t count = vector              ? vector->getNumElements()
                              : type->isArrayTy() ? type->getArrayNumElements()
                                                  : type->getStructNumElements();
  Registers parts;
  for (unsigned i = 0; i < count; ++i)
    llvm::append_range(parts, value(constant->getAggregateElement(i)));
  return parts;
}

std::uint32_t FunctionTranslator::known(Register value) {
  const auto [entry, is_new] = known_.try_emplace(
      {value.kind, value.origin, value.bits, value.symbol}, function_.registers.size());
  if (is_new) function_.registers.push_back(value);
  return entry->second;
}

std::uint32_t FunctionTranslator::integer(ScalarKind kind, std::uint64_t bits) {
  return known({kind, Register::Origin::constant, bits});
}

Registers FunctionTranslator::fresh(llvm::Type* type) {
  Registers made;
  for (const Layout::Scalar& part : scalars_of(type, sizes_)) {
    made.push_back(static_cast<std::uint32_t>(function_.registers.size()));
    function_.registers.push_back({part.kind});
  }
  return made;
}

std::uint32_t FunctionTranslator::emit(Opcode code, ScalarKind result, Registers operands,
                                       std::uint32_t detail) {
  const auto index = static_cast<std::uint32_t>(function_.registers.size());
  function_.registers.push_back({result});
  emit_effect(code, std::move(operands), {index}, detail);
  return index;
}

void FunctionTranslator::emit_effect(Opcode code, Registers operands, Registers results,
                                     std::uint32_t detail) {
  function_.blocks.back().instructions.push_back(
      {code, std::move(operands), std::move(results), place_, detail});
}

Registers FunctionTranslator::refuse(const std::string& text, llvm::Type* type) {
  emit_effect(Opcode::refuse, {}, {}, tables_.text(text));
  return type->isVoidTy() ? Registers() : value(llvm::UndefValue::get(type));
}

}  // namespace systole::detail::lift::tool
