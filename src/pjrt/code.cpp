#include "pjrt/code.hpp"

#include <memory>
#include <protozero/pbf_reader.hpp>

namespace systole::detail::pjrt {
namespace {

constexpr std::string_view kInspecting = "inspecting a compiled program";

using Message = protozero::pbf_reader;

/// Empty if there is no such field.
Message field_of(Message message, protozero::pbf_tag_type number) {
  return message.next(number) ? message.get_message() : Message();
}

// XLA's PrimitiveType, which numbers them otherwise than PJRT does.
constexpr int kTuple = 13, kToken = 17;

DType dtype_of(int primitive, const std::string& what) {
  constexpr std::array<std::pair<int, DType>, 15> kTypes{{{1, boolean},
                                                          {2, i8},
                                                          {3, i16},
                                                          {4, i32},
                                                          {5, i64},
                                                          {6, u8},
                                                          {7, u16},
                                                          {8, u32},
                                                          {9, u64},
                                                          {10, f16},
                                                          {11, f32},
                                                          {12, f64},
                                                          {15, c64},
                                                          {16, bf16},
                                                          {18, c128}}};
  for (const auto& [number, dtype] : kTypes) {
    if (number == primitive) return dtype;
  }
  if (primitive == kToken)
    fail("{} is a token; export the function without callbacks and printing", what);
  if (primitive == kTuple) fail("{} is a tuple; pass its arrays one by one", what);
  fail("{} has a dtype that Systole lacks, such as an 8-bit float; convert it inside the module",
       what);
}

/// A ShapeProto.
struct XlaShape {
  explicit XlaShape(Message message) {
    while (message.next()) {
      if (message.tag() == /*element_type*/ 2) {
        primitive = message.get_enum();
      } else if (message.tag() == /*dimensions*/ 3) {
        for (const std::int64_t extent : message.get_packed_int64()) extents.push_back(extent);
      } else if (message.tag() == /*tuple_shapes*/ 4) {
        parts.push_back(message.get_message());
      } else if (message.tag() == /*is_dynamic_dimension*/ 6) {
        for (const int varies : message.get_packed_bool()) is_dynamic = is_dynamic || varies != 0;
      } else {
        message.skip();
      }
    }
  }

  ir::Type type(const std::string& what) const {
    if (is_dynamic) fail("{} has no fixed shape; export the function for one", what);
    return {dtype_of(primitive, what), extents};
  }

  int primitive = 0;
  Shape extents;
  std::vector<Message> parts;
  bool is_dynamic = false;
};

/// From a ProgramShapeProto.
Signature signature_in(Message shapes) {
  Signature signature;
  const auto add = [](ir::Types& types, std::string_view role, const Message& shape) {
    types.push_back(XlaShape(shape).type(fmt::format("the module's {} {}", role, types.size())));
  };
  for (Message each = shapes; each.next(/*parameters*/ 1);)
    add(signature.parameters, "parameter", each.get_message());
  const Message result = field_of(shapes, /*result*/ 2);
  const XlaShape all(result);
  for (const Message& part : all.primitive == kTuple ? all.parts : std::vector{result})
    add(signature.results, "result", part);
  return signature;
}

}  // namespace

Code::~Code() { plugin_.release(&PJRT_Api::PJRT_Executable_Destroy, {.executable = handle_}); }

std::size_t Code::result_count() const {
  return plugin_.call(kInspecting, &PJRT_Api::PJRT_Executable_NumOutputs, {.executable = handle_})
      .num_outputs;
}

std::string Code::optimised() const {
  Padded<PJRT_Program> program({});
  const auto ask = [&] {
    plugin_.call(kInspecting, &PJRT_Api::PJRT_Executable_OptimizedProgram,
                 {.executable = handle_, .program = &program.args});
  };
  ask();
  std::string bytes(program.args.code_size, '\0');
  program.args.code = bytes.data();
  ask();
  const std::string_view format(program.args.format, program.args.format_size);
  if (format != "hlo" && format != "hlo_with_config")
    fail("{}: the plugin describes it as {:?}, which Systole cannot read", kInspecting, format);
  Message with_config(bytes);
  if (format == "hlo") return bytes;
  return with_config.next(/*hlo_module*/ 1) ? with_config.get_bytes() : "";
}

// PJRT tells the parameters only as part of the whole optimised module.
Signature Code::signature() const {
  const std::string module = optimised();
  return signature_in(field_of(Message(module), /*host_program_shape*/ 4));
}

MemoryUse Code::memory() const {
  const auto use = plugin_.call(kInspecting, &PJRT_Api::PJRT_Executable_GetCompiledMemoryStats,
                                {.executable = handle_});
  return {.arguments = use.argument_size_in_bytes,
          .results = use.output_size_in_bytes,
          .temporary = use.temp_size_in_bytes,
          .code = use.generated_code_size_in_bytes,
          .reused = use.alias_size_in_bytes};
}

std::string Code::serialize() const {
  const auto made = plugin_.call("storing a compiled program", &PJRT_Api::PJRT_Executable_Serialize,
                                 {.executable = handle_});
  const std::unique_ptr<PJRT_SerializedExecutable, void (*)(PJRT_SerializedExecutable*)> owner(
      made.serialized_executable, made.serialized_executable_deleter);
  return {made.serialized_bytes, made.serialized_bytes_size};
}

}  // namespace systole::detail::pjrt
