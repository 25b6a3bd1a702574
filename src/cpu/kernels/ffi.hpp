#pragma once

#include <c_api.h>

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "cpu/kernels/threads.hpp"
#include "ir/type.hpp"

// XLA's foreign function interface, reduced to what our kernels need.

namespace systole::detail::kernels {

/// A dense argument or result. Its methods throw `std::invalid_argument`.
class FfiBuffer {
 public:
  /// `role` is "argument" or "result".
  FfiBuffer(const XLA_FFI_Buffer& buffer, const char* role, std::int64_t index);

  std::span<const std::int64_t> shape() const;
  /// The shape, which must have the given rank and no zero.
  std::span<const std::int64_t> positive_shape(std::int64_t rank) const;

  /// The elements, which must have the given shape, and be f32 or f64 as `Float` says.
  template <typename Float = float>
  Float* data(std::span<const std::int64_t> expected) const;
  template <typename Float = float>
  Float* data(std::initializer_list<std::int64_t> expected) const {
    return data<Float>(std::span(expected));
  }
  /// The same for panels, which must start on a cache line as XLA's buffers do.
  template <typename Float = float>
  Float* aligned(std::initializer_list<std::int64_t> expected) const;
  /// The elements, which must be an i32 vector of the given size.
  const std::int32_t* indices(std::int64_t size) const;
  /// The elements, which must be an f32 vector of at least the given size.
  float* scratch(std::int64_t size) const;

  /// For a kernel that takes any dtype.
  ir::Type type() const;
  bool holds_doubles() const { return buffer_->dtype == XLA_FFI_DataType_F64; }
  char* bytes() const { return static_cast<char*>(buffer_->data); }
  /// The elements, which must be of the given type.
  void* elements(const ir::Type& expected) const;

 private:
  [[noreturn]] void refuse(const std::string& need) const;

  const XLA_FFI_Buffer* buffer_;
  const char* role_;
  std::int64_t index_;
};

/// One execution of a handler, whose threads are those of XLA's pool.
class FfiCall : public Threads {
 public:
  explicit FfiCall(const XLA_FFI_CallFrame& frame);

  std::int64_t argument_count() const { return frame_->args.size; }
  std::int64_t result_count() const { return frame_->rets.size; }
  FfiBuffer argument(std::int64_t index) const;
  FfiBuffer result(std::int64_t index) const;
  /// The kernel's settings, of which there must be so many.
  std::span<const std::int64_t> settings(std::size_t count) const;
  bool has_settings() const { return attribute(XLA_FFI_AttrType_ARRAY) != nullptr; }
  std::string_view module() const;

  std::int64_t count() const override { return threads_; }
  bool schedule(void (*function)(void*), void* data) override;

 private:
  /// Null if there is none of that type.
  const void* attribute(XLA_FFI_AttrType type) const;

  const XLA_FFI_CallFrame* frame_;
  std::int64_t threads_;
};

struct FfiKernel {
  static constexpr std::int64_t kAnyNumber = -1;

  const char* name;
  std::int64_t arguments, results;
  void (*run)(FfiCall& call);
};

/// Answers XLA's question about versions, or else runs the kernel. Exceptions become errors.
XLA_FFI_Error* handle(const FfiKernel& kernel, XLA_FFI_CallFrame* frame) noexcept;

}  // namespace systole::detail::kernels
