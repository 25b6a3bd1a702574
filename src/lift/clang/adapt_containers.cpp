#include "lift/clang/fields.hpp"
#include "lift/clang/names.hpp"
#include "lift/clang/prepare.hpp"

namespace systole::detail::lift::tool {
namespace {

constexpr std::int64_t kPointerBytes = 8, kVectorBytes = 3 * kPointerBytes;

/// The element type of a vector of libstdc++'s, or of its base, if it uses std::allocator.
const llvm::DIType* element_of(const llvm::DIScope* scope) {
  const auto* type = llvm::dyn_cast_or_null<llvm::DICompositeType>(scope);
  if (type == nullptr || type->getTemplateParams().size() != 2 || size_of(type) != kVectorBytes)
    return nullptr;
  const llvm::DIType* allocator = bare(type->getTemplateParams()[1]->getType());
  return qualified_name(*allocator) == "std::allocator" ? type->getTemplateParams()[0]->getType()
                                                        : nullptr;
}

llvm::Value* pointer_number(llvm::IRBuilder<>& builder, llvm::Value* vector, int number) {
  return builder.CreatePtrAdd(vector, builder.getInt64(number * kPointerBytes));
}

void erase_stores(llvm::Function& constructor) {
  for (llvm::Instruction& each : llvm::make_early_inc_range(llvm::instructions(constructor))) {
    if (llvm::isa<llvm::StoreInst>(each)) each.eraseFromParent();
  }
}

void start_with_a_block(llvm::Function& constructor) {
  // An array of vectors would be known to hold null pointers, even once these are overwritten.
  erase_stores(constructor);
  llvm::IRBuilder<> builder(&constructor.back().back());
  llvm::Value* block = builder.CreateCall(constructor.getParent()->getOrInsertFunction(
                                              "_Znwm", builder.getPtrTy(), builder.getInt64Ty()),
                                          builder.getInt64(0));
  for (const int number : {0, 1, 2})
    builder.CreateStore(block, pointer_number(builder, constructor.getArg(0), number));
}

void allocate_even_nothing(llvm::Function& function) {
  auto* branch = llvm::dyn_cast<llvm::BranchInst>(&function.getEntryBlock().back());
  if (branch == nullptr || !branch->isConditional()) return;
  const auto* test = llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition());
  if (test != nullptr && test->getPredicate() == llvm::ICmpInst::ICMP_NE)
    branch->setCondition(llvm::ConstantInt::getTrue(function.getContext()));
}

/// The branch by which a method turns to moving the elements to a larger block, and which side that
/// is.
std::pair<llvm::BranchInst*, unsigned> branch_to_moving(llvm::Function& method) {
  const llvm::DominatorTree dominators(method);
  for (llvm::Instruction& instruction : llvm::instructions(method)) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call == nullptr || call->getCalledFunction() == nullptr) continue;
    const std::string name =
        llvm::StringRef(plain_name(*call->getCalledFunction())).rsplit("::").second.str();
    if (!llvm::is_contained({"_M_realloc_insert", "_M_realloc_append", "_M_check_len",
                             "_M_allocate", "_M_allocate_and_copy", "_M_swap_data"},
                            llvm::StringRef(name)))
      continue;
    for (const auto* node = dominators.getNode(instruction.getParent());
         node != nullptr && node->getIDom() != nullptr; node = node->getIDom()) {
      auto* branch = llvm::dyn_cast<llvm::BranchInst>(node->getIDom()->getBlock()->getTerminator());
      if (branch == nullptr || !branch->isConditional()) continue;
      const unsigned side = branch->getSuccessor(0) == node->getBlock() ? 0 : 1;
      return {branch->getSuccessor(side) == node->getBlock() ? branch : nullptr, side};
    }
    break;
  }
  return {nullptr, 0};
}

/// Whether a method's first template argument is a pointer to elements of this size, or a vector's
/// iterator, which is one in registers.
bool takes_own_iterators(const llvm::DISubprogram& method, std::int64_t size) {
  const llvm::DIType* type =
      method.getTemplateParams().empty() ? nullptr : bare(method.getTemplateParams()[0]->getType());
  if (type != nullptr && qualified_name(*type) == "__gnu_cxx::__normal_iterator")
    type = bare(llvm::cast<llvm::DICompositeType>(type)->getTemplateParams()[0]->getType());
  const auto* pointer = llvm::dyn_cast_or_null<llvm::DIDerivedType>(type);
  return pointer != nullptr && size_of(pointer->getBaseType()) == size;
}

/// The bytes that the vector will hold after the method, or null if it is not one that may grow it.
llvm::Value* bytes_after(llvm::IRBuilder<>& builder, llvm::Function& method, llvm::StringRef name,
                         std::int64_t size) {
  const auto word = [&](llvm::Value* x) { return builder.CreatePtrToInt(x, builder.getInt64Ty()); };
  const auto bytes_in = [&](unsigned vector) {
    const auto end = [&](int number) {
      return word(builder.CreateLoad(builder.getPtrTy(),
                                     pointer_number(builder, method.getArg(vector), number)));
    };
    llvm::Value* start = end(0);
    return builder.CreateSub(end(1), start);
  };
  const auto elements = [&](unsigned count) {
    return builder.CreateMul(method.getArg(count), builder.getInt64(size));
  };
  const auto more = [&](llvm::Value* bytes) { return builder.CreateAdd(bytes_in(0), bytes); };
  const auto between = [&](unsigned first) {
    return builder.CreateSub(word(method.getArg(first + 1)), word(method.getArg(first)));
  };
  if (llvm::is_contained(
          {"push_back", "emplace_back", "insert", "_M_insert_rval", "_M_emplace_aux"}, name))
    return more(builder.getInt64(size));
  if (name == "reserve" || name == "_M_fill_assign") return elements(1);
  if (name == "_M_default_append") return more(elements(1));
  if (name == "_M_fill_insert") return more(elements(2));
  if (name == "operator=") return bytes_in(1);
  if (name == "_M_range_insert" && takes_own_iterators(*method.getSubprogram(), size))
    return more(between(2));
  if (name == "_M_assign_aux" && takes_own_iterators(*method.getSubprogram(), size))
    return between(1);
  return nullptr;
}

void ask_for_room(llvm::Function& method, llvm::StringRef name, std::int64_t size) {
  const auto [branch, side] = branch_to_moving(method);
  if (branch == nullptr) return;
  llvm::IRBuilder<> builder(branch);
  llvm::Value* bytes = bytes_after(builder, method, name, size);
  if (bytes == nullptr) return;
  llvm::Type* pointer = builder.getPtrTy();
  llvm::Value* place_of_end = pointer_number(builder, method.getArg(0), 2);
  llvm::Value* end = builder.CreateLoad(pointer, place_of_end);
  llvm::CallInst* new_end = builder.CreateCall(
      method.getParent()->getOrInsertFunction("__systole_vector_room", pointer, pointer, pointer,
                                              builder.getInt64Ty(), builder.getInt64Ty()),
      {builder.CreateLoad(pointer, method.getArg(0)), end, bytes, builder.getInt64(size)});
  new_end->setDoesNotThrow();
  llvm::Value* has_room = builder.CreateIsNotNull(new_end);
  builder.CreateStore(builder.CreateSelect(has_room, new_end, end), place_of_end);
  branch->setCondition(
      builder.CreateSelect(has_room, builder.getInt1(side == 1), branch->getCondition()));
}

/// libstdc++ destroys a tree by a recursion, whose depth would depend on the data.
void destroy_by_a_loop(llvm::Function& erase) {
  llvm::Function* drop = nullptr;
  for (llvm::Instruction& instruction : llvm::instructions(erase)) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (callee != nullptr && plain_name(*callee) == "std::_Rb_tree::_M_drop_node") drop = callee;
  }
  llvm::Function* destroy = erase.getParent()->getFunction("__systole_destroy_tree");
  if (drop == nullptr || destroy == nullptr) return;
  llvm::DISubprogram* source = erase.getSubprogram();
  llvm::IRBuilder<> builder(
      llvm::BasicBlock::Create(erase.getContext(), "", &erase, &erase.getEntryBlock()));
  builder.SetCurrentDebugLocation(
      llvm::DILocation::get(erase.getContext(), source->getLine(), 0, source));
  builder.CreateCall(destroy, {erase.getArg(0), erase.getArg(1), drop});
  builder.CreateRetVoid();
  llvm::removeUnreachableBlocks(erase);
}

}  // namespace

void adapt_containers(llvm::Module& module) {
  for (llvm::Function& function : module) {
    const llvm::DISubprogram* source = function.getSubprogram();
    if (function.isDeclaration() || source == nullptr) continue;
    const std::string name = qualified_name(*source);
    if (name == "std::_Vector_base::_Vector_impl_data::_Vector_impl_data") {
      if (function.arg_size() == 1 && element_of(source->getScope()->getScope()) != nullptr)
        start_with_a_block(function);
    } else if (name == "std::_Vector_base::_M_allocate") {
      if (element_of(source->getScope()) != nullptr) allocate_even_nothing(function);
    } else if (name == "std::vector::_Temporary_value::_Storage::_Storage") {
      // It clears a byte that is overwritten at once. LLVM would cut a float in two there.
      erase_stores(function);
    } else if (llvm::StringRef method = name; method.consume_front("std::vector::")) {
      if (const llvm::DIType* element = element_of(source->getScope()))
        ask_for_room(function, method, size_of(element));
    } else if (name == "std::_Rb_tree::_M_erase") {
      destroy_by_a_loop(function);
    }
  }
}

}  // namespace systole::detail::lift::tool
