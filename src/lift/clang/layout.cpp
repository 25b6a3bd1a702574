#include "lift/clang/layout.hpp"

namespace systole::detail::lift::tool {
namespace {

std::optional<ScalarKind> kind_of(const llvm::Type* type) {
  if (type->isPointerTy()) return kWord;
  if (type->isFloatTy()) return kFloat;
  if (type->isDoubleTy()) return kDouble;
  if (!type->isIntegerTy() || type->getIntegerBitWidth() > kWord.bits) return std::nullopt;
  return ScalarKind{static_cast<std::uint8_t>(type->getIntegerBitWidth())};
}

/// Whether its bytes are all its own, and as many as a layout allows.
bool is_regular(const llvm::Type* type) {
  const std::optional<ScalarKind> kind = kind_of(type);
  return kind && kind->bits >= 8 && llvm::isPowerOf2_32(kind->bits);
}

struct Flattener {
  const llvm::DataLayout& sizes;
  /// For memory, whose irregular parts are bytes.
  bool is_memory;
  std::vector<Layout::Scalar> scalars;

  void add(llvm::Type* type, std::uint64_t offset) {
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
    if (auto* structure = llvm::dyn_cast<llvm::StructType>(type)) {
      for (unsigned i = 0; i < structure->getNumElements(); ++i)
        add(type->subtypes()[i], offset + sizes.getStructLayout(structure)->getElementOffset(i));
    } else if (type->isArrayTy()) {
      repeat(type->getArrayElementType(), type->getArrayNumElements(), offset);
    } else if (is_memory && type->isIntegerTy(2 * kWord.bits)) {
      repeat(llvm::Type::getInt64Ty(type->getContext()), 2, offset);
    } else if (is_memory && !is_regular(type->getScalarType())) {
      repeat(llvm::Type::getInt8Ty(type->getContext()), sizes.getTypeAllocSize(type), offset);
    } else if (vector != nullptr) {
      repeat(vector->getElementType(), vector->getNumElements(), offset);
    } else if (!type->isVoidTy()) {
      scalars.push_back({static_cast<std::int64_t>(offset), kind_of(type).value_or(kWord)});
    }
  }

  void repeat(llvm::Type* element, std::uint64_t count, std::uint64_t offset) {
    for (std::uint64_t i = 0; i < count; ++i)
      add(element, offset + i * sizes.getTypeAllocSize(element));
  }
};

}  // namespace

llvm::Type* unsupported_part(llvm::Type* type) {
  if (!type->isAggregateType() && !llvm::isa<llvm::FixedVectorType>(type))
    return type->isVoidTy() || kind_of(type) ? nullptr : type;
  for (llvm::Type* part : type->subtypes()) {
    if (llvm::Type* found = unsupported_part(part)) return found;
  }
  return nullptr;
}

std::vector<Layout::Scalar> scalars_of(llvm::Type* type, const llvm::DataLayout& sizes) {
  Flattener flattener{sizes, /*is_memory=*/false};
  flattener.add(type, 0);
  return flattener.scalars;
}

Layout layout_of(llvm::Type* type, const llvm::DataLayout& sizes) {
  if (!type->isSized()) return {.scalars = {{0, kByte}}, .stride = 1, .count = 0};
  Layout layout;
  // A struct of one member, such as std::array, is peeled too.
  while (type->isArrayTy() || (type->isStructTy() && type->getStructNumElements() == 1)) {
    if (type->isArrayTy()) layout.count *= static_cast<std::int64_t>(type->getArrayNumElements());
    type = type->subtypes().front();
  }
  Flattener flattener{sizes, /*is_memory=*/true};
  flattener.add(type, 0);
  layout.scalars = std::move(flattener.scalars);
  layout.stride = static_cast<std::int64_t>(sizes.getTypeAllocSize(type));
  if (layout.scalars.empty()) return {.scalars = {{0, kByte}}, .stride = 1, .count = 0};

  // Clang makes a struct of an array whose last elements are zero.
  const ScalarKind kind = layout.scalars.front().kind;
  const auto is_same = [&](const Layout::Scalar& scalar) { return scalar.kind == kind; };
  if (layout.count == 1 && llvm::all_of(layout.scalars, is_same) &&
      std::ssize(layout.scalars) * kind.bytes() == layout.stride) {
    return {.scalars = {{0, kind}}, .stride = kind.bytes(), .count = std::ssize(layout.scalars)};
  }
  return layout;
}

}  // namespace systole::detail::lift::tool
