#include "lift/clang/fields.hpp"
#include "lift/clang/prepare.hpp"

namespace systole::detail::lift::tool {
namespace {

using GlobalAccess = Global::Access;

/// What may become of the memory behind an address, from best to worst.
enum class Fate : std::uint8_t { read, returned, unknown };

class Fates {
 public:
  Fate of(const llvm::Value& address) {
    // A recursive function meets its own parameter here.
    const auto [known, is_new] = known_.try_emplace(&address, Fate::unknown);
    if (!is_new) return known->second;
    Fate fate = Fate::read;
    llvm::SetVector<const llvm::Value*> derived;
    derived.insert(&address);
    for (std::size_t next = 0; next < derived.size(); ++next) {
      for (const llvm::Use& use : derived[next]->uses()) {
        const llvm::User* user = use.getUser();
        if (llvm::isa<llvm::GEPOperator, llvm::PHINode, llvm::SelectInst>(user)) {
          derived.insert(user);
        } else if (llvm::isa<llvm::ReturnInst>(user)) {
          fate = Fate::returned;
        } else if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user)) {
          const Fate inside = of_argument(*call, use);
          if (inside == Fate::unknown) return inside;
          if (inside == Fate::returned) derived.insert(call);
        } else if (!llvm::isa<llvm::LoadInst, llvm::ICmpInst>(user)) {
          return Fate::unknown;
        }
      }
    }
    return known->second = fate;
  }

 private:
  Fate of_argument(const llvm::CallBase& call, const llvm::Use& use) {
    if (!call.isArgOperand(&use)) return Fate::unknown;
    const unsigned position = call.getArgOperandNo(&use);
    if (call.isByValArgument(position) ||
        (call.onlyReadsMemory(position) && call.doesNotCapture(position))) {
      return Fate::read;
    }
    const llvm::Function* callee = call.getCalledFunction();
    if (!callee || callee->isDeclaration() || position >= callee->arg_size()) return Fate::unknown;
    return of(*callee->getArg(position));
  }

  std::map<const llvm::Value*, Fate> known_;
};

/// The global's type, if it is declared as a reference.
const llvm::DIDerivedType* reference_type(const llvm::GlobalVariable& global) {
  llvm::SmallVector<llvm::DIGlobalVariableExpression*> sources;
  global.getDebugInfo(sources);
  const llvm::DIType* type = sources.empty() ? nullptr : bare(sources[0]->getVariable()->getType());
  if (type == nullptr || type->getTag() != llvm::dwarf::DW_TAG_reference_type) return nullptr;
  return llvm::cast<llvm::DIDerivedType>(type);
}

/// Clang follows the initialization of a const object with llvm.invariant.start. Only its
/// initialization stores to a reference.
llvm::Function* filler_of(llvm::GlobalVariable& global) {
  for (llvm::User* user : global.users()) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(user);
    if ((call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::invariant_start) ||
        (llvm::isa<llvm::StoreInst>(user) && reference_type(global) != nullptr)) {
      return llvm::cast<llvm::Instruction>(user)->getFunction();
    }
  }
  return nullptr;
}

/// The reference to const that keeps this temporary alive, or else the global itself.
llvm::GlobalVariable& owner_of(llvm::GlobalVariable& global) {
  if (!global.getName().starts_with("_ZGR")) return global;
  for (llvm::User* user : global.users()) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
    if (store == nullptr || store->getValueOperand() != &global) continue;
    auto* owner = llvm::dyn_cast<llvm::GlobalVariable>(store->getPointerOperand());
    const llvm::DIDerivedType* type = owner ? reference_type(*owner) : nullptr;
    if (type != nullptr && is_const(type->getBaseType())) return *owner;
  }
  return global;
}

/// Code outside the sources cannot name it, or would have to repeat the function that it is in.
bool is_private(const llvm::GlobalVariable& global) {
  return global.hasLocalLinkage() || global.getName().starts_with("_ZZ");
}

/// Eigen sizes the blocks of its products by this. The host may set it, but to tune for its own
/// processor, and any value gives the same results but for rounding. So the defaults will do.
bool only_tunes_the_host(const llvm::GlobalVariable& global) {
  return global.getName().starts_with("_ZZN5Eigen8internal20manage_caching_sizes");
}

GlobalUse classify(llvm::GlobalVariable& global, Fates& fates) {
  if (global.isDeclaration()) return {GlobalAccess::missing};
  if (global.isConstant()) return {GlobalAccess::constant};
  if (global.isThreadLocal()) return {GlobalAccess::variable};
  if (global.getName().starts_with("_ZGV")) return {GlobalAccess::guard};
  if (only_tunes_the_host(global)) return {GlobalAccess::guarded};
  if (llvm::Function* filler = filler_of(owner_of(global))) {
    if (filler->getName().starts_with("__cxx_global_var_init"))
      return {GlobalAccess::initialized, filler};
    return {GlobalAccess::guarded};
  }
  if (!is_private(global) || fates.of(global) != Fate::read) return {GlobalAccess::variable};
  global.setConstant(true);
  return {GlobalAccess::constant};
}

}  // namespace

GlobalUses classify_globals(llvm::Module& module) {
  Fates fates;
  GlobalUses uses;
  for (llvm::GlobalVariable& global : module.globals()) {
    global.removeDeadConstantUsers();
    uses[&global] = classify(global, fates);
  }
  return uses;
}

}  // namespace systole::detail::lift::tool
