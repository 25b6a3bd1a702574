#pragma once

#include <c_api.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "cpu/kernels/registry.hpp"

namespace systole::detail::kernels {

struct FakeBuffer {
  float* data;
  std::vector<std::int64_t> shape;
  XLA_FFI_DataType dtype = XLA_FFI_DataType_F32;
};

inline XLA_FFI_Handler* find_handler(std::string_view name) {
  const auto found = std::ranges::find(handlers(), name, &Handler::name);
  return reinterpret_cast<XLA_FFI_Handler*>(found->function);
}

/// XLA's side of a call. An error is a string on the heap.
class FakeXla {
 public:
  /// With no threads there is no pool.
  explicit FakeXla(std::int64_t threads = 0) : threads_(threads) {
    api_.XLA_FFI_Error_Create = [](XLA_FFI_Error_Create_Args* args) { return fail(args->message); };
    api_.XLA_FFI_Error_Destroy = [](XLA_FFI_Error_Destroy_Args* args) { take(args->error); };
    api_.XLA_FFI_ThreadPool_NumThreads = [](XLA_FFI_ThreadPool_NumThreads_Args* args) {
      *args->num_threads = reinterpret_cast<FakeXla*>(args->ctx)->threads_;
      return *args->num_threads == 0 ? fail("no pool") : nullptr;
    };
    api_.XLA_FFI_ThreadPool_Schedule = [](XLA_FFI_ThreadPool_Schedule_Args* args) {
      reinterpret_cast<FakeXla*>(args->ctx)->pool_.emplace_back(args->task, args->data);
      return static_cast<XLA_FFI_Error*>(nullptr);
    };
  }

  /// The handler's error message, which is empty on success.
  std::string call(std::string_view name, std::vector<FakeBuffer> arguments,
                   std::vector<FakeBuffer> results) {
    Side<XLA_FFI_ArgType> in(arguments, XLA_FFI_ArgType_BUFFER);
    Side<XLA_FFI_RetType> out(results, XLA_FFI_RetType_BUFFER);
    XLA_FFI_CallFrame frame = {};
    frame.struct_size = XLA_FFI_CallFrame_STRUCT_SIZE;
    frame.api = &api_;
    frame.ctx = reinterpret_cast<XLA_FFI_ExecutionContext*>(this);
    frame.stage = XLA_FFI_ExecutionStage_EXECUTE;
    frame.args = {XLA_FFI_Args_STRUCT_SIZE, nullptr, std::ssize(arguments), in.types.data(),
                  in.pointers.data()};
    frame.rets = {XLA_FFI_Rets_STRUCT_SIZE, nullptr, std::ssize(results), out.types.data(),
                  out.pointers.data()};
    XLA_FFI_Error* error = find_handler(name)(&frame);
    return error == nullptr ? "" : take(error);
  }

 private:
  template <typename Type>
  struct Side {
    Side(std::vector<FakeBuffer>& fakes, Type type)
        : buffers(fakes.size()), pointers(fakes.size()), types(fakes.size(), type) {
      for (std::size_t n = 0; n < fakes.size(); ++n) {
        auto& [data, shape, dtype] = fakes[n];
        buffers[n] = {XLA_FFI_Buffer_STRUCT_SIZE, nullptr,     dtype, data,
                      std::ssize(shape),          shape.data()};
        pointers[n] = &buffers[n];
      }
    }
    std::vector<XLA_FFI_Buffer> buffers;
    std::vector<void*> pointers;
    std::vector<Type> types;
  };

  static XLA_FFI_Error* fail(const char* message) {
    return reinterpret_cast<XLA_FFI_Error*>(new std::string(message));
  }
  static std::string take(XLA_FFI_Error* error) {
    return *std::unique_ptr<std::string>(reinterpret_cast<std::string*>(error));
  }

  XLA_FFI_Api api_ = {};
  std::int64_t threads_;
  std::vector<std::jthread> pool_;
};

}  // namespace systole::detail::kernels
