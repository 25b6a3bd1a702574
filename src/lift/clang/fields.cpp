#include "lift/clang/fields.hpp"

#include "lift/clang/names.hpp"

namespace systole::detail::lift::tool {
namespace {

namespace dwarf = llvm::dwarf;
using Composite = llvm::DICompositeType;

bool is_transparent(const llvm::DIType* type) {
  return type != nullptr &&
         llvm::is_contained(
             {dwarf::DW_TAG_typedef, dwarf::DW_TAG_template_alias, dwarf::DW_TAG_const_type,
              dwarf::DW_TAG_volatile_type, dwarf::DW_TAG_restrict_type, dwarf::DW_TAG_atomic_type},
             type->getTag());
}

const llvm::DIType* type_argument(const Composite& type, unsigned position) {
  return type.getTemplateParams()[position]->getType();
}

std::int64_t number_argument(const Composite& type, unsigned position) {
  const auto* argument =
      llvm::cast<llvm::DITemplateValueParameter>(type.getTemplateParams()[position]);
  return llvm::mdconst::extract<llvm::ConstantInt>(argument->getValue())->getSExtValue();
}

/// Its bases and its non-static data members.
std::vector<const llvm::DIDerivedType*> parts_of(const Composite& type) {
  std::vector<const llvm::DIDerivedType*> parts;
  for (const llvm::DINode* element : type.getElements()) {
    const auto* part = llvm::dyn_cast<llvm::DIDerivedType>(element);
    if (part != nullptr && !part->isStaticMember() &&
        (part->getTag() == dwarf::DW_TAG_member || part->getTag() == dwarf::DW_TAG_inheritance)) {
      parts.push_back(part);
    }
  }
  return parts;
}

Field inside(Field field, llvm::StringRef name, std::uint64_t bits = 0) {
  field.path += (field.path.empty() || name.empty() ? "" : ".") + name.str();
  field.offset += static_cast<std::int64_t>(bits / 8);
  return field;
}

Field repeated(Field field, std::int64_t extent, std::int64_t stride) {
  field.shape.push_back(extent);
  field.strides.push_back(stride);
  return field;
}

[[noreturn]] void refuse(const Field& at, std::string_view what, std::string_view remedy) {
  fail("{} {}; {}", at.path.empty() ? "is" : fmt::format("has a member `{}` that is", at.path),
       what, remedy);
}

DType dtype_of(const llvm::DIType& type, const Field& at) {
  const auto* basic = llvm::dyn_cast<llvm::DIBasicType>(&type);
  const auto sized = [&](std::initializer_list<DType> choices) {
    for (const DType choice : choices) {
      if (itemsize(choice) * 8 == type.getSizeInBits() && !type.getName().contains("BitInt"))
        return choice;
    }
    refuse(at, fmt::format("of type {}", type.getName().str()),
           "use float, double, or an integer of 8, 16, 32 or 64 bits");
  };
  switch (basic ? basic->getEncoding() : 0) {
    case dwarf::DW_ATE_boolean:
      return boolean;
    case dwarf::DW_ATE_signed:
    case dwarf::DW_ATE_signed_char:
      return sized({i8, i16, i32, i64});
    case dwarf::DW_ATE_unsigned:
    case dwarf::DW_ATE_unsigned_char:
    case dwarf::DW_ATE_UTF:
      return sized({u8, u16, u32, u64});
    case dwarf::DW_ATE_float:
      return sized({f32, f64});
    case dwarf::DW_ATE_complex_float:
      return sized({c64, c128});
    default:
      return sized({});
  }
}

/// Each `at` is the field that the value would be if it were one number.
struct Walk {
  std::vector<Field> fields;

  void number(Field at, DType dtype) {
    at.dtype = dtype;
    fields.push_back(std::move(at));
  }

  void value(const llvm::DIType* given, const Field& at) {
    const llvm::DIType* type = bare(given);
    if (llvm::isa<llvm::DIDerivedType>(type))
      refuse(at, "a pointer or a reference", "pass what it refers to as a parameter of its own");
    const auto* composite = llvm::dyn_cast<Composite>(type);
    if (composite == nullptr) return number(at, dtype_of(*type, at));
    if (type->getTag() == dwarf::DW_TAG_enumeration_type)
      return composite->getBaseType() ? value(composite->getBaseType(), at) : number(at, i32);
    if (type->getTag() == dwarf::DW_TAG_array_type) return array(*composite, at);
    if (type->getTag() == dwarf::DW_TAG_union_type) refuse(at, "a union", "use a struct");
    if (type->isForwardDecl()) {
      refuse(at, fmt::format("of the incomplete type {}", qualified_name(*type)),
             "include its definition, and instantiate it if it is a template");
    }
    if (!library_type(*composite, at)) members(*composite, at);
  }

  void array(const Composite& type, Field at) {
    Shape extents;
    for (const llvm::DINode* range : type.getElements()) {
      const auto* count = llvm::dyn_cast_if_present<llvm::ConstantInt*>(
          llvm::cast<llvm::DISubrange>(range)->getCount());
      if (count == nullptr || count->isNegative())
        refuse(at, "an array of unknown length", "give it a constant length, or use a pointer");
      extents.push_back(count->getSExtValue());
    }
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      const std::int64_t inner = ir::Type{.shape = ir::drop(extents, axis + 1)}.size();
      at = repeated(at, extents[axis], inner * size_of(type.getBaseType()));
    }
    value(type.getBaseType(), at);
  }

  void members(const Composite& type, const Field& at) {
    for (const llvm::DIDerivedType* part : parts_of(type)) {
      if (part->isVirtual() || part->isArtificial())
        refuse(at, "a class with virtual functions or bases", "pass its data in a plain struct");
      Field inner = inside(at, part->getName(), part->getOffsetInBits());
      if (part->isBitField()) refuse(inner, "a bit-field", "use a whole integer");
      // Unlike a class derived from one of Eigen's, one derived from these is not one array.
      const std::string name = qualified_name(*bare(part->getBaseType()));
      if (part->getName().empty() && (name == "std::array" || name == "std::complex"))
        inner = inside(inner, "base");
      value(part->getBaseType(), inner);
    }
  }

  /// False if the type is to be taken as any other struct.
  bool library_type(const Composite& type, const Field& at) {
    const std::string name = qualified_name(type);
    if (name == "std::complex") {
      const DType part = dtype_of(*bare(type_argument(type, 0)), at);
      if (part != f32 && part != f64) refuse(at, "a std::complex of integers", "use a struct");
      number(at, part == f32 ? c64 : c128);
    } else if (name == "std::array") {
      const llvm::DIType* element = type_argument(type, 0);
      value(element, repeated(at, number_argument(type, 1), size_of(element)));
    } else if (name == "Eigen::Matrix" || name == "Eigen::Array") {
      matrix(type, at);
    } else if (name == "Eigen::Quaternion") {
      value(type_argument(type, 0), repeated(at, 4, size_of(type_argument(type, 0))));
    } else if (name == "std::optional") {
      hidden(type, at, {"_M_engaged", "__engaged_"}, "has_value");
      hidden(type, at, {"_M_value", "__val_"}, "value");
    } else if (name == "std::tuple") {
      std::map<std::int64_t, std::pair<const llvm::DIType*, Field>> found;
      tuple_elements(type, at, found);
      for (const auto& [position, element] : found) value(element.first, element.second);
    } else if (name == "std::vector" || name == "std::basic_string" || name == "std::valarray") {
      refuse(at, fmt::format("a {}, which allocates", name), "use std::array or a pointer");
    } else {
      return false;
    }
    return true;
  }

  void matrix(const Composite& type, const Field& at) {
    const llvm::DIType* element = type_argument(type, 0);
    const std::int64_t rows = number_argument(type, 1), columns = number_argument(type, 2);
    if (rows < 0 || columns < 0)
      refuse(at, "an Eigen type of dynamic size", "use a fixed size, or a pointer");
    const std::int64_t size = size_of(element);
    if (rows == 1 || columns == 1) return value(element, repeated(at, rows * columns, size));
    const bool by_rows = (number_argument(type, 3) & 1) != 0;
    value(element, repeated(repeated(at, rows, by_rows ? columns * size : size), columns,
                            by_rows ? size : rows * size));
  }

  /// Takes the shallowest member with one of the names, which are libstdc++'s and libc++'s.
  void hidden(const Composite& type, const Field& at, std::initializer_list<llvm::StringRef> names,
              llvm::StringRef path) {
    std::vector<std::pair<const Composite*, Field>> queue{{&type, at}};
    for (std::size_t next = 0; next < queue.size(); ++next) {
      for (const llvm::DIDerivedType* part : parts_of(*queue[next].first)) {
        const Field inner = inside(queue[next].second, "", part->getOffsetInBits());
        if (llvm::is_contained(names, part->getName()))
          return value(part->getBaseType(), inside(inner, path));
        if (const auto* composite = llvm::dyn_cast<Composite>(bare(part->getBaseType())))
          queue.emplace_back(composite, inner);
      }
    }
    refuse(at, "of an unknown standard library's type", "use a plain struct");
  }

  /// Each element is the member of a base whose first template argument is its position.
  static void tuple_elements(const Composite& type, const Field& at, auto& found) {
    const std::string name = qualified_name(type);
    for (const llvm::DIDerivedType* part : parts_of(type)) {
      const Field inner = inside(at, "", part->getOffsetInBits());
      if (name == "std::_Head_base" || name == "std::__tuple_leaf") {
        const std::int64_t position = number_argument(type, 0);
        found[position] = {part->getBaseType(), inside(inner, std::to_string(position))};
      } else {
        tuple_elements(*llvm::cast<Composite>(bare(part->getBaseType())), inner, found);
      }
    }
  }
};

}  // namespace

const llvm::DIType* bare(const llvm::DIType* type) {
  while (is_transparent(type)) type = llvm::cast<llvm::DIDerivedType>(type)->getBaseType();
  return type;
}

bool is_const(const llvm::DIType* type) {
  for (; is_transparent(type); type = llvm::cast<llvm::DIDerivedType>(type)->getBaseType()) {
    if (type->getTag() == dwarf::DW_TAG_const_type) return true;
  }
  return type != nullptr && type->getTag() == dwarf::DW_TAG_array_type &&
         is_const(llvm::cast<Composite>(type)->getBaseType());
}

std::int64_t size_of(const llvm::DIType* type) {
  return static_cast<std::int64_t>(bare(type)->getSizeInBits() / 8);
}

std::vector<Field> fields_of(const llvm::DIType* type) {
  Walk walk;
  walk.value(type, {});
  std::set<std::string> paths;
  for (const Field& field : walk.fields) {
    if (field.path.empty() && walk.fields.size() > 1)
      fail("adds members to an Eigen type; make that type a member instead of a base");
    if (!paths.insert(field.path).second)
      fail("has two members named `{}`; rename one", field.path);
  }
  return walk.fields;
}

}  // namespace systole::detail::lift::tool
