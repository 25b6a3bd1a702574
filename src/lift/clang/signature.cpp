#include "lift/clang/signature.hpp"

#include "lift/clang/fields.hpp"
#include "lift/clang/names.hpp"

namespace systole::detail::lift::tool {
namespace {

namespace dwarf = llvm::dwarf;

std::string parameter_name(const llvm::DISubprogram& source, unsigned number) {
  for (const llvm::DINode* node : source.getRetainedNodes()) {
    const auto* variable = llvm::dyn_cast<llvm::DILocalVariable>(node);
    if (variable != nullptr && variable->getArg() == number && !variable->getName().empty())
      return variable->getName().str();
  }
  return fmt::format("parameter{}", number);
}

Passing describe_parameter(const llvm::DIType* type, Argument& argument) {
  Passing passing = bare(type)->isTypePassByReference() ? Passing::copy : Passing::value;
  if (const auto* indirect = llvm::dyn_cast<llvm::DIDerivedType>(bare(type))) {
    type = indirect->getBaseType();
    if (bare(type) == nullptr) fail("is a pointer to void; point to the elements' own type");
    if (llvm::isa<llvm::DISubroutineType>(bare(type)) ||
        indirect->getTag() == dwarf::DW_TAG_ptr_to_member_type) {
      fail("refers to a function or a member; lift a function that passes a particular one");
    }
    if (llvm::isa<llvm::DIDerivedType>(bare(type)))
      fail("refers to a pointer; use one flat array, or a pointer to arrays of a fixed size");
    const bool is_temporary = indirect->getTag() == dwarf::DW_TAG_rvalue_reference_type;
    argument.pointer = indirect->getTag() == dwarf::DW_TAG_pointer_type;
    argument.writable = !is_temporary && !is_const(type);
    passing = is_temporary ? Passing::copy : Passing::address;
  }
  argument.size = size_of(type);
  argument.fields = fields_of(type);
  return passing;
}

void describe_result(const llvm::DIType* type, Argument& result) {
  if (bare(type) == nullptr) return;
  if (llvm::isa<llvm::DIDerivedType>(bare(type)))
    fail("is a pointer or a reference; return a value or an index");
  result.size = size_of(type);
  result.fields = fields_of(type);
}

}  // namespace

CallSignature signature_of(const llvm::Function& function) {
  const llvm::DISubprogram& source = *function.getSubprogram();
  const llvm::DITypeRefArray types = source.getType()->getTypeArray();
  CallSignature signature{.result = Argument{.name = "result"}};
  std::string subject = "its result";
  try {
    describe_result(types[0], signature.result);
    for (unsigned number = 1; number < types.size() && types[number] != nullptr; ++number) {
      Argument& parameter = signature.parameters.emplace_back();
      parameter.name = parameter_name(source, number);
      subject = fmt::format("its parameter `{}`", parameter.name);
      signature.passing.push_back(describe_parameter(types[number], parameter));
    }
  } catch (const Error& error) {
    fail("{}: {} {}", heading(function), subject, error.what());
  }
  return signature;
}

}  // namespace systole::detail::lift::tool
