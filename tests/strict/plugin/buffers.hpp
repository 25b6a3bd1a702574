// Buffers that only a transfer can read, and whose own order is column-major.
#pragma once

#include "stream.hpp"
#include "wrapped.hpp"

namespace strict {

/// A buffer of the CPU plugin's.
struct Contents {
  explicit Contents(PJRT_Buffer* owned = nullptr) : handle(owned) {}
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;
  ~Contents();

  /// Null until an upload that reads the host's memory late has done so.
  std::atomic<PJRT_Buffer*> handle;
};

}  // namespace strict

struct PJRT_Buffer {
  PJRT_Buffer_Type type;
  std::vector<std::int64_t> dims, minor_to_major;
  std::shared_ptr<strict::Work> filling;
  /// Both are null once the buffer has been donated or deleted.
  std::shared_ptr<strict::Contents> contents;
  std::shared_ptr<strict::Allocation> memory;
};

namespace strict {

/// Takes over a result of the CPU plugin's.
PJRT_Buffer* wrap(PJRT_Buffer* result, std::shared_ptr<Work> filling);

/// The CPU plugin's buffer behind one of ours, which must be fit for use.
PJRT_Buffer* unwrap(PJRT_Buffer* buffer);

/// Frees the buffer's memory, and leaves its handle to be destroyed.
void use_up(PJRT_Buffer* buffer);

void buffer_from_host(PJRT_Client_BufferFromHostBuffer_Args& args);
void buffer_to_host(PJRT_Buffer_ToHostBuffer_Args& args);
void buffer_destroy(PJRT_Buffer_Destroy_Args& args);
void buffer_delete(PJRT_Buffer_Delete_Args& args);
void buffer_is_deleted(PJRT_Buffer_IsDeleted_Args& args);
void buffer_ready_event(PJRT_Buffer_ReadyEvent_Args& args);
void buffer_element_type(PJRT_Buffer_ElementType_Args& args);
void buffer_dimensions(PJRT_Buffer_Dimensions_Args& args);
void buffer_layout(PJRT_Buffer_GetMemoryLayout_Args& args);
void buffer_size(PJRT_Buffer_OnDeviceSizeInBytes_Args& args);
void buffer_device(PJRT_Buffer_Device_Args& args);
void buffer_is_on_cpu(PJRT_Buffer_IsOnCpu_Args& args);

}  // namespace strict
