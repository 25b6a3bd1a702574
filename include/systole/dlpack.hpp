// Arrays to and from other libraries in the same process. To look inside the structs, include
// DLPack's own header.
#pragma once

#include "systole/array.hpp"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace systole {

struct DLPackOptions {
  /// Whether the consumer gets a copy of its own, which it may write to.
  bool copy = false;
};

/// Waits for `x`, and exports its elements in host memory. On the CPU that is the array's own
/// memory, marked read-only; from other devices it is a copy. It stays valid and unchanged, even if
/// `x` is destroyed or donated, until the consumer calls the deleter, once, from any thread.
[[nodiscard]] DLManagedTensorVersioned* to_dlpack(const Array& x,
                                                  const DLPackOptions& options = {});

/// For consumers older than DLPack 1.0. This struct cannot say that its memory is read-only.
[[nodiscard]] DLManagedTensor* to_dlpack_unversioned(const Array& x,
                                                     const DLPackOptions& options = {});

/// Imports a tensor in host memory. It is copied, since its producer could still change it. This
/// takes ownership: the tensor's deleter has been called by the time this returns or throws.
Array from_dlpack(DLManagedTensorVersioned* tensor);
Array from_dlpack(DLManagedTensor* tensor);

}  // namespace systole
