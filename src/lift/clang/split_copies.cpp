#include "lift/clang/prepare.hpp"

namespace systole::detail::lift::tool {
namespace {

constexpr std::uint64_t kMostBytes = 512;

/// The scalars in a stretch of a local variable, by their offsets from its start.
class Stretch {
 public:
  Stretch(const llvm::DataLayout& sizes, std::int64_t length) : sizes_(sizes), length_(length) {}

  /// Adds those of a `type` at `offset`. False if the declared types may not be those in use, as in
  /// a union or in raw storage.
  bool add(llvm::Type* type, std::int64_t offset) {
    const auto size = static_cast<std::int64_t>(sizes_.getTypeAllocSize(type));
    if (offset + size <= 0 || offset >= length_) return true;
    if (auto* structure = llvm::dyn_cast<llvm::StructType>(type)) {
      if (structure->hasName() && structure->getName().starts_with("union.")) return false;
      return llvm::all_of(llvm::seq(structure->getNumElements()), [&](unsigned i) {
        const std::uint64_t inner = sizes_.getStructLayout(structure)->getElementOffset(i);
        return add(type->subtypes()[i], offset + static_cast<std::int64_t>(inner));
      });
    }
    if (type->isArrayTy()) {
      llvm::Type* element = type->getArrayElementType();
      if (element->isIntegerTy(8)) return false;
      const auto step = static_cast<std::int64_t>(sizes_.getTypeAllocSize(element));
      for (std::int64_t at = offset; at < std::min(offset + size, length_); at += step) {
        if (!add(element, at)) return false;
      }
      return true;
    }
    scalars.emplace_back(offset, type);
    return offset >= 0 && offset + size <= length_ && size <= 8 &&
           sizes_.getTypeSizeInBits(type) == sizes_.getTypeAllocSizeInBits(type);
  }

  std::vector<std::pair<std::int64_t, llvm::Type*>> scalars;

 private:
  const llvm::DataLayout& sizes_;
  std::int64_t length_;
};

/// The instruction that reads or writes, and where.
struct Endpoint {
  llvm::Instruction* instruction;
  llvm::Value* address;
};

/// Adds a load and a store for each scalar, unless no local variable tells what they are.
bool split(const Endpoint& from, const Endpoint& to, std::int64_t length) {
  const llvm::DataLayout& sizes = from.instruction->getDataLayout();
  std::vector<std::pair<std::int64_t, llvm::Type*>> scalars;
  for (llvm::Value* address : {to.address, from.address}) {
    std::int64_t offset = 0;
    const auto* local = llvm::dyn_cast<llvm::AllocaInst>(
        llvm::GetPointerBaseWithConstantOffset(address, offset, sizes));
    if (local == nullptr || local->isArrayAllocation()) continue;
    Stretch stretch(sizes, length);
    if (!stretch.add(local->getAllocatedType(), -offset)) return false;
    // Of two types, the finer is the program's, and the other the calling convention's.
    if (stretch.scalars.size() > scalars.size()) scalars = stretch.scalars;
  }
  llvm::IRBuilder<> reader(from.instruction), writer(to.instruction);
  for (const auto& [offset, type] : scalars) {
    llvm::Value* step = reader.getInt64(offset);
    llvm::Value* scalar = reader.CreateLoad(type, reader.CreatePtrAdd(from.address, step));
    writer.CreateStore(scalar, writer.CreatePtrAdd(to.address, step));
  }
  return !scalars.empty();
}

void split(llvm::MemCpyInst& copy) {
  const auto* length = llvm::dyn_cast<llvm::ConstantInt>(copy.getLength());
  if (length != nullptr && length->getZExtValue() <= kMostBytes &&
      split({&copy, copy.getRawSource()}, {&copy, copy.getRawDest()}, length->getSExtValue())) {
    copy.eraseFromParent();
  }
}

/// An inlined call passes a small struct by loading a word and storing it.
void split(llvm::StoreInst& store) {
  auto* load = llvm::dyn_cast<llvm::LoadInst>(store.getValueOperand());
  if (load != nullptr && load->getType()->isIntegerTy(kWord.bits) &&
      split({load, load->getPointerOperand()}, {&store, store.getPointerOperand()},
            kWord.bytes())) {
    store.eraseFromParent();
    if (load->use_empty()) load->eraseFromParent();
  }
}

}  // namespace

void split_copies(llvm::Function& function) {
  std::vector<llvm::Instruction*> writes;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (llvm::isa<llvm::MemCpyInst, llvm::StoreInst>(instruction)) writes.push_back(&instruction);
  }
  for (llvm::Instruction* write : writes) {
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(write)) {
      split(*store);
    } else {
      split(*llvm::cast<llvm::MemCpyInst>(write));
    }
  }
}

}  // namespace systole::detail::lift::tool
