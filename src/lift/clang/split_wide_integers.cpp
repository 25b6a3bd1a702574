// An integer of 65 to 128 bits becomes two words. What has no rule here still takes or gives the
// whole integer, and is refused if some argument reaches it.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/IntegerDivision.h>

#include "lift/clang/markers.hpp"
#include "lift/clang/prepare.hpp"

namespace systole::detail::lift::tool {
namespace {

constexpr unsigned kBits = kWord.bits;

bool is_wide(const llvm::Type* type) {
  return type->isIntegerTy() && type->getIntegerBitWidth() > kBits &&
         type->getIntegerBitWidth() <= 2 * kBits;
}

/// LLVM's long division is a loop of shifts and subtractions, which gives 0 for a divisor of 0.
void expand_divisions(llvm::Function& function) {
  std::vector<llvm::BinaryOperator*> divisions;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (instruction.isIntDivRem() && is_wide(instruction.getType()))
      divisions.push_back(llvm::cast<llvm::BinaryOperator>(&instruction));
  }
  for (llvm::BinaryOperator* division : divisions) {
    llvm::Value* by_zero = llvm::IRBuilder<>(division).CreateIsNull(division->getOperand(1));
    llvm::Instruction* end =
        llvm::SplitBlockAndInsertIfThen(by_zero, division, /*Unreachable=*/true);
    add_marker(kFailure, "divides an integer by zero", *end).setDebugLoc(division->getDebugLoc());
    if (division->getOpcode() == llvm::Instruction::UDiv ||
        division->getOpcode() == llvm::Instruction::SDiv) {
      llvm::expandDivision(division);
    } else {
      llvm::expandRemainder(division);
    }
  }
}

/// Two words. The bits of `high` beyond the integer's width are arbitrary.
struct Halves {
  llvm::Value *low, *high;
};

class Splitter {
 public:
  explicit Splitter(llvm::Function& function)
      : function_(function), build_(function.getContext()), word_(build_.getInt64Ty()) {}

  void run() {
    std::vector<llvm::Instruction*> instructions;
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function_)) {
      for (llvm::Instruction& instruction : *block) instructions.push_back(&instruction);
    }
    for (llvm::Instruction* instruction : instructions) {
      build_.SetInsertPoint(instruction);
      if (is_wide(instruction->getType())) {
        if (const auto result = wide_result(*instruction)) halves_[instruction] = *result;
      } else if (llvm::any_of(instruction->operands(),
                              [](const llvm::Use& use) { return is_wide(use->getType()); })) {
        if (llvm::Value* result = narrow_result(*instruction)) {
          instruction->replaceAllUsesWith(result);
          instruction->eraseFromParent();
        }
      }
    }
    for (llvm::PHINode* phi : phis_) fill(*phi);
    for (const auto& [whole, halves] : halves_) rejoin(*whole, halves);
  }

 private:
  llvm::Value* word(std::uint64_t bits) { return build_.getInt64(bits); }
  llvm::Value* sign_of(llvm::Value* x) { return build_.CreateAShr(x, kBits - 1); }
  llvm::Type* high_type(const llvm::Value* whole) {
    return build_.getIntNTy(whole->getType()->getIntegerBitWidth() - kBits);
  }
  llvm::Value* high_address(llvm::Value* address) {
    return build_.CreatePtrAdd(address, word(kWord.bytes()));
  }

  /// Of an integer of any width, extended to 128 bits.
  Halves split(llvm::Value* whole, bool is_signed = false) {
    if (whole->getType()->getIntegerBitWidth() <= kBits) {
      llvm::Value* low = build_.CreateIntCast(whole, word_, is_signed);
      return {low, is_signed ? sign_of(low) : word(0)};
    }
    const auto found = halves_.find(llvm::dyn_cast<llvm::Instruction>(whole));
    const auto [low, high] = found != halves_.end() ? found->second
                                                    : Halves{build_.CreateTrunc(whole, word_),
                                                             build_.CreateLShr(whole, kBits)};
    llvm::Type* type = is_wide(whole->getType()) ? high_type(whole) : word_;
    return {low, build_.CreateIntCast(build_.CreateTrunc(high, type), word_, is_signed)};
  }

  Halves choose(llvm::Value* condition, Halves x, Halves y) {
    return {build_.CreateSelect(condition, x.low, y.low),
            build_.CreateSelect(condition, x.high, y.high)};
  }

  /// The upper word of the unsigned product, from products of 32 bits. No sum here overflows.
  llvm::Value* upper_product(llvm::Value* x, llvm::Value* y) {
    const auto lower = [&](llvm::Value* v) { return build_.CreateAnd(v, 0xffffffff); };
    const auto upper = [&](llvm::Value* v) { return build_.CreateLShr(v, kBits / 2); };
    const Halves a{lower(x), upper(x)}, b{lower(y), upper(y)};
    llvm::Value* carry = upper(build_.CreateMul(a.low, b.low));
    llvm::Value* first = multiply_add(a.high, b.low, carry);
    llvm::Value* second = multiply_add(a.low, b.high, lower(first));
    llvm::Value* top = multiply_add(a.high, b.high, upper(first));
    return build_.CreateAdd(top, upper(second));
  }
  llvm::Value* multiply_add(llvm::Value* x, llvm::Value* y, llvm::Value* z) {
    return build_.CreateAdd(build_.CreateMul(x, y), z);
  }

  Halves shift(llvm::Instruction::BinaryOps code, Halves x, llvm::Value* count) {
    llvm::Value* whole_word = build_.CreateIsNotNull(build_.CreateAnd(count, kBits));
    llvm::Value* by = build_.CreateAnd(count, kBits - 1);
    // The bits that change words move in two steps, as a shift by 64 is undefined.
    llvm::Value* rest = build_.CreateSub(word(kBits - 1), by);
    if (code == llvm::Instruction::Shl) {
      llvm::Value* low = build_.CreateShl(x.low, by);
      llvm::Value* moved = build_.CreateLShr(build_.CreateLShr(x.low, 1), rest);
      return choose(whole_word, {word(0), low},
                    {low, build_.CreateOr(build_.CreateShl(x.high, by), moved)});
    }
    llvm::Value* high = build_.CreateBinOp(code, x.high, by);
    llvm::Value* moved = build_.CreateShl(build_.CreateShl(x.high, 1), rest);
    const Halves far{high, code == llvm::Instruction::AShr ? sign_of(x.high) : word(0)};
    return choose(whole_word, far, {build_.CreateOr(build_.CreateLShr(x.low, by), moved), high});
  }

  /// It is no division.
  Halves binary(llvm::Instruction::BinaryOps code, Halves x, Halves y) {
    if (llvm::Instruction::isShift(code)) return shift(code, x, y.low);
    llvm::Value* low = build_.CreateBinOp(code, x.low, y.low);
    if (code == llvm::Instruction::Mul) {
      llvm::Value* high = multiply_add(x.low, y.high, upper_product(x.low, y.low));
      return {low, multiply_add(x.high, y.low, high)};
    }
    llvm::Value* high = build_.CreateBinOp(code, x.high, y.high);
    if (llvm::Instruction::isBitwiseLogicOp(code)) return {low, high};
    llvm::Value* carry = code == llvm::Instruction::Add ? build_.CreateICmpULT(low, x.low)
                                                        : build_.CreateICmpULT(x.low, y.low);
    return {low, build_.CreateBinOp(code, high, build_.CreateZExt(carry, word_))};
  }

  Halves leading_zeros(llvm::Value* whole) {
    const auto count = [&](llvm::Value* x) {
      return build_.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, x, build_.getFalse());
    };
    const Halves x = split(whole);
    llvm::Value* below = build_.CreateAdd(count(x.low), word(kBits));
    llvm::Value* above = count(x.high);
    return {build_.CreateSub(build_.CreateSelect(build_.CreateIsNull(x.high), below, above),
                             word(2 * kBits - whole->getType()->getIntegerBitWidth())),
            word(0)};
  }

  std::optional<Halves> wide_result(llvm::Instruction& instruction) {
    const auto operand = [&](unsigned i) {
      const unsigned code = instruction.getOpcode();
      return split(instruction.getOperand(i),
                   code == llvm::Instruction::SExt || code == llvm::Instruction::AShr);
    };
    if (const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(&instruction)) {
      const Halves x = operand(0);
      return binary(operation->getOpcode(), x, operand(1));
    }
    if (llvm::isa<llvm::ZExtInst, llvm::SExtInst, llvm::TruncInst, llvm::FreezeInst>(instruction))
      return operand(0);
    if (llvm::isa<llvm::SelectInst>(instruction)) {
      const Halves x = operand(1);
      return choose(instruction.getOperand(0), x, operand(2));
    }
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
      phis_.push_back(phi);
      return Halves{build_.CreatePHI(word_, 2), build_.CreatePHI(word_, 2)};
    }
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      llvm::Value* address = load->getPointerOperand();
      return Halves{
          build_.CreateLoad(word_, address),
          build_.CreateZExt(build_.CreateLoad(high_type(load), high_address(address)), word_)};
    }
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::ctlz)
      return leading_zeros(call->getArgOperand(0));
    return std::nullopt;
  }

  /// What takes the place of an instruction that has a wide operand, or null.
  llvm::Value* narrow_result(llvm::Instruction& instruction) {
    llvm::Value* first = instruction.getOperand(0);
    if (llvm::isa<llvm::TruncInst>(instruction))
      return build_.CreateTrunc(split(first).low, instruction.getType());
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      const Halves x = split(first);
      build_.CreateStore(x.low, store->getPointerOperand());
      llvm::Value* high = build_.CreateTrunc(x.high, high_type(first));
      return build_.CreateStore(high, high_address(store->getPointerOperand()));
    }
    const auto* test = llvm::dyn_cast<llvm::ICmpInst>(&instruction);
    if (test == nullptr) return nullptr;
    const Halves x = split(first, test->isSigned());
    const Halves y = split(test->getOperand(1), test->isSigned());
    llvm::Value* by_low = build_.CreateICmp(test->getUnsignedPredicate(), x.low, y.low);
    llvm::Value* by_high = build_.CreateICmp(test->getPredicate(), x.high, y.high);
    return build_.CreateSelect(build_.CreateICmpEQ(x.high, y.high), by_low, by_high);
  }

  void fill(llvm::PHINode& phi) {
    const Halves parts = halves_.lookup(&phi);
    // A block that has several edges here gives the same value along each.
    std::map<llvm::BasicBlock*, Halves> given;
    for (llvm::BasicBlock* before : phi.blocks()) {
      build_.SetInsertPoint(before->getTerminator());
      if (!given.contains(before)) given[before] = split(phi.getIncomingValueForBlock(before));
      llvm::cast<llvm::PHINode>(parts.low)->addIncoming(given[before].low, before);
      llvm::cast<llvm::PHINode>(parts.high)->addIncoming(given[before].high, before);
    }
  }

  /// This is dead code unless a user has no rule.
  void rejoin(llvm::Instruction& whole, Halves parts) {
    build_.SetInsertPoint(llvm::isa<llvm::PHINode>(whole) ? whole.getParent()->getFirstNonPHI()
                                                          : &whole);
    build_.SetCurrentDebugLocation(whole.getDebugLoc());
    llvm::Value* high = build_.CreateShl(build_.CreateZExt(parts.high, whole.getType()), kBits);
    whole.replaceAllUsesWith(build_.CreateOr(high, build_.CreateZExt(parts.low, whole.getType())));
    whole.eraseFromParent();
  }

  llvm::Function& function_;
  llvm::IRBuilder<> build_;
  llvm::Type* word_;
  llvm::MapVector<llvm::Instruction*, Halves> halves_;
  std::vector<llvm::PHINode*> phis_;
};

}  // namespace

void split_wide_integers(llvm::Function& function) {
  llvm::removeUnreachableBlocks(function);
  expand_divisions(function);
  Splitter(function).run();
}

}  // namespace systole::detail::lift::tool
