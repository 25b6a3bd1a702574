#include "lift/clang/function_translator.hpp"
#include "lift/clang/layout.hpp"

namespace systole::detail::lift::tool {
namespace {

std::optional<Opcode> code_of(unsigned opcode) {
  using I = llvm::Instruction;
  // clang-format off
  switch (opcode) {
    case I::Add: case I::FAdd: return Opcode::add;
    case I::Sub: case I::FSub: return Opcode::subtract;
    case I::Mul: case I::FMul: return Opcode::multiply;
    case I::SDiv: case I::FDiv: return Opcode::divide;
    case I::SRem: case I::FRem: return Opcode::remainder;
    case I::FNeg: return Opcode::negate;
    case I::UDiv: return Opcode::unsigned_divide;
    case I::URem: return Opcode::unsigned_remainder;
    case I::Shl: return Opcode::shift_left;
    case I::AShr: return Opcode::shift_right;
    case I::LShr: return Opcode::unsigned_shift_right;
    case I::And: return Opcode::bit_and;
    case I::Or: return Opcode::bit_or;
    case I::Xor: return Opcode::bit_xor;
    case I::Select: return Opcode::select;
    case I::SExt: case I::FPToSI: case I::SIToFP: case I::FPExt: case I::FPTrunc:
      return Opcode::convert;
    case I::Trunc: case I::ZExt: case I::FPToUI: case I::UIToFP: case I::PtrToInt: case I::IntToPtr:
      return Opcode::unsigned_convert;
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace

std::optional<Registers> FunctionTranslator::arithmetic(llvm::Instruction& instruction) {
  if (llvm::isa<llvm::BitCastInst>(instruction))
    return reinterpret(value(instruction.getOperand(0)), instruction.getType());
  const auto* comparison = llvm::dyn_cast<llvm::CmpInst>(&instruction);
  const std::optional<Opcode> code = code_of(instruction.getOpcode());
  if (!code && !comparison) return std::nullopt;

  std::vector<Registers> operands;
  for (llvm::Value* operand : instruction.operands()) operands.push_back(value(operand));
  Registers results;
  for (const Layout::Scalar& part : scalars_of(instruction.getType(), sizes_)) {
    Registers lane;
    // One condition may choose between whole vectors.
    for (const Registers& operand : operands)
      lane.push_back(operand[operand.size() == 1 ? 0 : results.size()]);
    if (!code) {
      results.push_back(compare(comparison->getPredicate(), lane[0], lane[1]));
    } else if (instruction.isCast()) {
      results.push_back(convert(*code, part.kind, lane[0]));
    } else {
      results.push_back(emit(*code, part.kind, lane));
    }
  }
  return results;
}

std::uint32_t FunctionTranslator::compare(llvm::CmpInst::Predicate predicate, std::uint32_t a,
                                          std::uint32_t b) {
  using P = llvm::CmpInst;
  const auto test = [&](Opcode code, std::uint32_t x, std::uint32_t y) {
    return emit(code, kBool, {x, y});
  };
  // clang-format off
  switch (predicate) {
    case P::ICMP_EQ: case P::FCMP_OEQ: return test(Opcode::equal, a, b);
    case P::ICMP_SLT: case P::FCMP_OLT: return test(Opcode::less, a, b);
    case P::ICMP_SLE: case P::FCMP_OLE: return test(Opcode::less_equal, a, b);
    case P::ICMP_SGT: case P::FCMP_OGT: return test(Opcode::less, b, a);
    case P::ICMP_SGE: case P::FCMP_OGE: return test(Opcode::less_equal, b, a);
    case P::ICMP_ULT: return test(Opcode::unsigned_less, a, b);
    case P::ICMP_ULE: return test(Opcode::unsigned_less_equal, a, b);
    case P::ICMP_UGT: return test(Opcode::unsigned_less, b, a);
    case P::ICMP_UGE: return test(Opcode::unsigned_less_equal, b, a);
    case P::FCMP_ONE:
      return emit(Opcode::bit_or, kBool, {test(Opcode::less, a, b), test(Opcode::less, b, a)});
    case P::FCMP_ORD:
      return emit(Opcode::bit_and, kBool, {test(Opcode::equal, a, a), test(Opcode::equal, b, b)});
    case P::FCMP_FALSE: return integer(kBool, 0);
    default:
      return emit(Opcode::bit_xor, kBool,
                  {compare(P::getInversePredicate(predicate), a, b), integer(kBool, 1)});
  }
  // clang-format on
}

std::uint32_t FunctionTranslator::convert(Opcode code, ScalarKind to, std::uint32_t from) {
  return kind(from) == to ? from : emit(code, to, {from});
}

/// The first lane has the lowest bits.
Registers FunctionTranslator::reinterpret(const Registers& from, llvm::Type* type) {
  const unsigned width = kind(from.front()).bits;
  Registers results;
  for (const Layout::Scalar& part : scalars_of(type, sizes_)) {
    if (part.kind.bits == width) {
      results.push_back(convert(Opcode::bitcast, part.kind, from[results.size()]));
      continue;
    }
    const ScalarKind narrow{kind(from.front()).bits}, wanted{part.kind.bits};
    const std::size_t start = results.size() * wanted.bits;
    std::uint32_t bits = 0;
    for (std::size_t lane = start / width; lane * width < start + wanted.bits; ++lane) {
      const std::size_t first = lane * width;
      std::uint32_t piece = convert(Opcode::bitcast, narrow, from[lane]);
      if (first < start)
        piece = emit(Opcode::unsigned_shift_right, narrow, {piece, integer(narrow, start - first)});
      piece = convert(Opcode::unsigned_convert, wanted, piece);
      if (first > start) {
        piece = emit(Opcode::shift_left, wanted, {piece, integer(wanted, first - start)});
        piece = emit(Opcode::bit_or, wanted, {bits, piece});
      }
      bits = piece;
    }
    results.push_back(convert(Opcode::bitcast, part.kind, bits));
  }
  return results;
}

}  // namespace systole::detail::lift::tool
