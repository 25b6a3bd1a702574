#include "lift/clang/translate.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Demangle/Demangle.h>

#include "lift/clang/function_translator.hpp"
#include "lift/clang/layout.hpp"
#include "lift/clang/markers.hpp"
#include "lift/clang/names.hpp"

namespace systole::detail::lift::tool {
namespace {

using Provenance = Register::Origin;

/// The index that `indices` has for `key`, or else that of `make()` at the end of `list`.
template <class Indices, class Key, class List, class Make>
std::uint32_t intern(Indices& indices, const Key& key, List& list, Make make) {
  if (const auto found = indices.find(key); found != indices.end()) return found->second;
  list.push_back(make());
  return indices[key] = static_cast<std::uint32_t>(list.size() - 1);
}

llvm::Type* type_of(ScalarKind kind, llvm::LLVMContext& context) {
  if (!kind.floating) return llvm::Type::getIntNTy(context, kind.bits);
  return kind == kFloat ? llvm::Type::getFloatTy(context) : llvm::Type::getDoubleTy(context);
}

void add_pointers(llvm::Type* type, std::int64_t offset, const llvm::DataLayout& sizes,
                  ir::Dims& offsets) {
  if (type->isPointerTy()) offsets.push_back(offset);
  if (auto* structure = llvm::dyn_cast<llvm::StructType>(type)) {
    for (unsigned i = 0; i < structure->getNumElements(); ++i) {
      const auto inner =
          static_cast<std::int64_t>(sizes.getStructLayout(structure)->getElementOffset(i));
      add_pointers(type->subtypes()[i], offset + inner, sizes, offsets);
    }
  } else if (type->isArrayTy()) {
    llvm::Type* element = type->getArrayElementType();
    for (std::uint64_t i = 0; i < type->getArrayNumElements(); ++i)
      add_pointers(element, offset + static_cast<std::int64_t>(i * sizes.getTypeAllocSize(element)),
                   sizes, offsets);
  }
}

}  // namespace

Tables::Tables(const llvm::DataLayout& sizes, const GlobalUses& globals, Program& program)
    : sizes_(sizes), uses_(globals), program_(program) {
  program_.places.emplace_back();
}

std::uint32_t Tables::function(llvm::Function& function) {
  return intern(indices_, &function, functions_, [&] { return &function; });
}

std::uint32_t Tables::global(llvm::GlobalVariable& global) {
  return intern(indices_, &global, globals_, [&] { return &global; });
}

std::uint32_t Tables::layout(llvm::Type* type) {
  return intern(indices_, type, program_.layouts, [&] { return layout_of(type, sizes_); });
}

std::uint32_t Tables::text(const std::string& text) {
  return intern(texts_, text, program_.texts, [&] { return text; });
}

std::uint32_t Tables::place(const llvm::DILocation* location) {
  if (location == nullptr) return 0;
  if (const auto found = indices_.find(location); found != indices_.end()) return found->second;
  const std::uint32_t caller = place(location->getInlinedAt());
  const llvm::DISubprogram* source = location->getScope()->getSubprogram();
  // Code that LLVM has merged from several lines has none.
  const bool has_line = location->getLine() != 0;
  const llvm::DIFile* file = has_line ? location->getFile() : source->getFile();
  const unsigned line = has_line ? location->getLine() : source->getLine();
  const auto make = [&] {
    if (!paths_.contains(file)) paths_[file] = path_of(file);
    return Place{paths_[file], line, qualified_name(*source), caller};
  };
  return indices_[location] =
             intern(places_, std::tuple(file, line, source, caller), program_.places, make);
}

std::optional<Register> Tables::constant(llvm::Constant& value, ScalarKind kind) {
  if (llvm::isa<llvm::UndefValue>(value) || unsupported_part(value.getType()))
    return Register{kind, Provenance::undefined};
  if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&value))
    return Register{kind, Provenance::constant, integer->getZExtValue()};
  if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&value))
    return Register{kind, Provenance::constant, real->getValue().bitcastToAPInt().getZExtValue()};
  if (value.isNullValue()) return Register{kind, Provenance::constant};

  llvm::GlobalValue* base = nullptr;
  llvm::APInt offset;
  if (kind != kWord || !llvm::IsConstantOffsetFromGlobal(&value, base, offset, sizes_))
    return std::nullopt;
  if (auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(base))
    return Register{kind, Provenance::global, offset.getZExtValue(), global(*variable)};
  auto* code = llvm::dyn_cast<llvm::Function>(base);
  if (code == nullptr || !offset.isZero()) return std::nullopt;
  return Register{kind, Provenance::function, 0, function(*code)};
}

Global Tables::translate_global(llvm::GlobalVariable& source) {
  const GlobalUse& use = uses_.at(&source);
  const llvm::StringRef own = source.getAttribute(kOwnSymbol).getValueAsString();
  Global global{own.empty() ? demangled(source) : llvm::demangle(own), use.access,
                layout(source.getValueType())};
  global.why = use.why;
  if (use.access == Global::Access::shared) {
    global.symbol = symbol_of(use.holder != nullptr ? *use.holder : source);
    global.via = use.via;
  } else if (use.access == Global::Access::hidden || use.access == Global::Access::constant) {
    global.symbol = source.getAttribute(kOwnSymbol).getValueAsString();
    global.file = source.getAttribute(kOwnFile).getValueAsString();
  }
  if (global.is_hosts()) add_pointers(source.getValueType(), 0, sizes_, global.pointers);
  for (const auto& [buffer, element] : use.buffers) {
    global.buffers.push_back(buffer);
    global.buffers.back().element = static_cast<std::uint32_t>(program_.layouts.size());
    program_.layouts.push_back(element);
  }
  if (use.initializer != nullptr) global.initializer = function(*use.initializer);
  if (use.constructor != nullptr) global.constructor = function(*use.constructor);
  if (use.access == Global::Access::variable || use.access == Global::Access::missing ||
      source.getInitializer()->isNullValue()) {
    return global;
  }
  const Layout& memory = program_.layouts[global.layout];
  for (std::int64_t element = 0; element < memory.count; ++element) {
    for (const auto& [offset, kind] : memory.scalars) {
      llvm::Constant* scalar = llvm::ConstantFoldLoadFromConst(
          source.getInitializer(), type_of(kind, source.getContext()),
          llvm::APInt(kWord.bits, element * memory.stride + offset), sizes_);
      const std::optional<Register> value = scalar ? constant(*scalar, kind) : std::nullopt;
      // Only the linker knows such a value, as the address of a label.
      if (!value) return {global.name, Global::Access::missing, global.layout};
      global.values.push_back(*value);
    }
  }
  return global;
}

void Tables::complete() {
  std::vector<Routine>& functions = program_.functions;
  std::vector<Global>& globals = program_.globals;
  while (functions.size() < functions_.size() || globals.size() < globals_.size()) {
    if (globals.size() < globals_.size()) {
      globals.push_back(translate_global(*globals_[globals.size()]));
    } else if (llvm::Function& source = *functions_[functions.size()]; source.isIntrinsic()) {
      const std::string name = llvm::Intrinsic::getBaseName(source.getIntrinsicID()).str();
      functions.push_back({name, name});
    } else if (source.isDeclaration()) {
      functions.push_back({plain_name(source), symbol_of(source)});
    } else {
      functions.push_back(FunctionTranslator(*this, source).translate());
    }
  }
}

void translate(llvm::Function& entry, const GlobalUses& globals, Program& program) {
  Tables tables(entry.getDataLayout(), globals, program);
  tables.function(entry);
  tables.complete();
  program.functions.front().name = program.name;
}

}  // namespace systole::detail::lift::tool
