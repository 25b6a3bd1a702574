#include "buffers.hpp"

#include <cstring>
#include <numeric>
#include <span>

namespace strict {
namespace {

using Dims = std::vector<std::int64_t>;

std::int64_t item_size(PJRT_Buffer_Type type) {
  switch (type) {
    case PJRT_Buffer_Type_S16:
    case PJRT_Buffer_Type_U16:
    case PJRT_Buffer_Type_F16:
    case PJRT_Buffer_Type_BF16:
      return 2;
    case PJRT_Buffer_Type_S32:
    case PJRT_Buffer_Type_U32:
    case PJRT_Buffer_Type_F32:
      return 4;
    case PJRT_Buffer_Type_S64:
    case PJRT_Buffer_Type_U64:
    case PJRT_Buffer_Type_F64:
    case PJRT_Buffer_Type_C64:
      return 8;
    case PJRT_Buffer_Type_C128:
      return 16;
    default:
      return 1;
  }
}

std::int64_t bytes_of(PJRT_Buffer_Type type, const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), item_size(type), std::multiplies());
}

/// The device's memory comes in blocks.
std::int64_t padded(std::int64_t bytes) {
  constexpr std::int64_t kBlock = 512;
  return (bytes + kBlock - 1) / kBlock * kBlock;
}

PJRT_Buffer* make_buffer(PJRT_Buffer_Type type, const Dims& dims,
                         std::shared_ptr<Contents> contents, std::shared_ptr<Work> filling) {
  Dims column_major(dims.size());
  std::iota(column_major.begin(), column_major.end(), 0);
  return hand_out(&Live::buffers,
                  PJRT_Buffer{type, dims, column_major, std::move(filling), std::move(contents),
                              std::make_shared<Allocation>(padded(bytes_of(type, dims)))});
}

PJRT_Buffer& checked(PJRT_Buffer* buffer) {
  check_live(&Live::buffers, buffer);
  return *buffer;
}

PJRT_Buffer& usable(PJRT_Buffer* buffer) {
  if (!checked(buffer).contents) misuse("a buffer was used after it was donated or deleted");
  return *buffer;
}

Dims order_wanted(const PJRT_Buffer& buffer, const PJRT_Buffer_MemoryLayout* layout) {
  if (layout == nullptr) return buffer.minor_to_major;
  check_size(*layout);
  if (layout->type != PJRT_Buffer_MemoryLayout_Type_Tiled || layout->tiled.num_tiles != 0)
    refuse(PJRT_Error_Code_UNIMPLEMENTED, "a host layout may have neither strides nor tiles");
  const std::span order(layout->tiled.minor_to_major, layout->tiled.minor_to_major_size);
  if (!std::ranges::is_permutation(order, buffer.minor_to_major))
    misuse("a host layout does not name each axis once");
  return {order.begin(), order.end()};
}

void reorder(const std::string& row_major, const Dims& dims, std::int64_t item,
             const Dims& minor_to_major, char* out) {
  if (std::is_sorted(minor_to_major.rbegin(), minor_to_major.rend())) {
    row_major.copy(out, row_major.size());
    return;
  }
  Dims strides(dims.size(), item);
  for (std::size_t axis = dims.size() - 1; axis > 0; --axis)
    strides[axis - 1] = strides[axis] * dims[axis];
  for (std::int64_t place = 0; place * item < std::ssize(row_major); ++place) {
    std::int64_t rest = place, offset = 0;
    for (const std::int64_t axis : minor_to_major) {
      offset += rest % dims[axis] * strides[axis];
      rest /= dims[axis];
    }
    row_major.copy(out + place * item, item, offset);
  }
}

}  // namespace

Contents::~Contents() {
  PJRT_Buffer_Destroy_Args args{.struct_size = sizeof args, .buffer = handle};
  wrapped::api().PJRT_Buffer_Destroy(&args);
}

PJRT_Buffer* wrap(PJRT_Buffer* result, std::shared_ptr<Work> filling) {
  const auto shape = wrapped::call(&PJRT_Api::PJRT_Buffer_Dimensions, {.buffer = result});
  return make_buffer(wrapped::call(&PJRT_Api::PJRT_Buffer_ElementType, {.buffer = result}).type,
                     {shape.dims, shape.dims + shape.num_dims}, std::make_shared<Contents>(result),
                     std::move(filling));
}

PJRT_Buffer* unwrap(PJRT_Buffer* buffer) {
  if (usable(buffer).contents->handle == nullptr) wait_for(*buffer->filling);
  return buffer->contents->handle;
}

void use_up(PJRT_Buffer* buffer) {
  buffer->contents = nullptr;
  buffer->memory = nullptr;
}

void buffer_from_host(PJRT_Client_BufferFromHostBuffer_Args& args) {
  if (args.device == nullptr && args.memory == nullptr) misuse("an upload names no device");
  if (args.device_layout != nullptr)
    refuse(PJRT_Error_Code_UNIMPLEMENTED, "the device chooses its own layouts");
  const Dims dims(args.dims, args.dims + args.num_dims);
  Allocation::check_room(padded(bytes_of(args.type, dims)));

  const auto contents = std::make_shared<Contents>();
  auto read_host =
      [contents, copy = args, dims,
       strides = Dims(args.byte_strides, args.byte_strides + args.num_byte_strides)]() mutable {
        copy.dims = dims.data();
        copy.byte_strides = strides.data();
        copy.host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableOnlyDuringCall;
        const auto made = wrapped::call(&PJRT_Api::PJRT_Client_BufferFromHostBuffer, copy);
        wrapped::await(made.done_with_host_buffer);
        contents->handle = made.buffer;
      };
  const bool is_late =
      args.host_buffer_semantics != PJRT_HostBufferSemantics_kImmutableOnlyDuringCall;
  if (!is_late) read_host();
  const auto upload = submit([=, fails = failing_upload.is_next()]() mutable {
    if (is_late) read_host();
    if (fails) refuse(PJRT_Error_Code_DATA_LOSS, "the upload was lost");
  });
  args.done_with_host_buffer = event_for(upload);
  args.buffer = make_buffer(args.type, dims, contents, upload);
}

void buffer_to_host(PJRT_Buffer_ToHostBuffer_Args& args) {
  const PJRT_Buffer& buffer = usable(args.src);
  const Dims order = order_wanted(buffer, args.host_layout);
  const auto bytes = static_cast<std::size_t>(bytes_of(buffer.type, buffer.dims));
  if (args.dst == nullptr) {
    args.dst_size = bytes;
    args.event = nullptr;
    return;
  }
  if (args.dst_size < bytes) misuse("the host's memory is too small for the buffer");
  // The CPU plugin is asked now, since the buffer may be donated before the transfer's turn.
  const auto staged = std::make_shared<std::string>(bytes, '\0');
  PJRT_Event* const read =
      wrapped::call(&PJRT_Api::PJRT_Buffer_ToHostBuffer,
                    {.src = unwrap(args.src), .dst = staged->data(), .dst_size = bytes})
          .event;
  args.event = event_for(submit([=, filling = buffer.filling, dims = buffer.dims,
                                 item = item_size(buffer.type), out = args.dst] {
    wrapped::await(read);
    wait_for(*filling);
    reorder(*staged, dims, item, order, static_cast<char*>(out));
  }));
}

void buffer_destroy(PJRT_Buffer_Destroy_Args& args) { take_back(&Live::buffers, args.buffer); }

void buffer_delete(PJRT_Buffer_Delete_Args& args) { use_up(&checked(args.buffer)); }

void buffer_is_deleted(PJRT_Buffer_IsDeleted_Args& args) {
  args.is_deleted = !checked(args.buffer).contents;
}

void buffer_ready_event(PJRT_Buffer_ReadyEvent_Args& args) {
  args.event = event_for(usable(args.buffer).filling);
}

void buffer_element_type(PJRT_Buffer_ElementType_Args& args) {
  args.type = checked(args.buffer).type;
}

void buffer_dimensions(PJRT_Buffer_Dimensions_Args& args) {
  args.dims = checked(args.buffer).dims.data();
  args.num_dims = args.buffer->dims.size();
}

void buffer_layout(PJRT_Buffer_GetMemoryLayout_Args& args) {
  const Dims& order = checked(args.buffer).minor_to_major;
  args.layout.type = PJRT_Buffer_MemoryLayout_Type_Tiled;
  args.layout.tiled = {.minor_to_major = order.data(), .minor_to_major_size = order.size()};
}

void buffer_size(PJRT_Buffer_OnDeviceSizeInBytes_Args& args) {
  args.on_device_size_in_bytes = usable(args.buffer).memory->bytes();
}

void buffer_device(PJRT_Buffer_Device_Args& args) {
  args.device =
      wrapped::call(&PJRT_Api::PJRT_Buffer_Device, {.buffer = unwrap(args.buffer)}).device;
}

void buffer_is_on_cpu(PJRT_Buffer_IsOnCpu_Args& args) {
  checked(args.buffer);
  args.is_on_cpu = false;
}

}  // namespace strict
