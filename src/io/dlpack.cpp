#include "systole/dlpack.hpp"

#include <dlpack.h>

#include <cstdlib>

#include "array/evaluate.hpp"
#include "array/structure.hpp"
#include "io/elements.hpp"
#include "pjrt/buffer.hpp"

namespace systole {
namespace {

using namespace detail;

DLDataType dl_dtype(DType dtype) {
  const auto code = [&] {
    if (dtype == boolean) return kDLBool;
    if (dtype == bf16) return kDLBfloat;
    if (ir::is_integer(dtype)) return ir::is_signed(dtype) ? kDLInt : kDLUInt;
    return ir::is_complex(dtype) ? kDLComplex : kDLFloat;
  }();
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(ir::bit_width(dtype)), 1};
}

/// Counts as a reader of an array, so that a donation leaves its buffer alone.
class Reader {
 public:
  explicit Reader(const Array& x) : cell_(Access::cell(x)) { ++cell_->readers; }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { --cell_->readers; }

 private:
  std::shared_ptr<Cell> cell_;
};

std::shared_ptr<void> host_copy(const Array& x) {
  constexpr std::size_t kAlignment = 256;  // What DLPack asks for.
  const std::size_t bytes = (type_of(x).bytes() / kAlignment + 1) * kAlignment;
  const std::shared_ptr<void> memory(std::aligned_alloc(kAlignment, bytes), std::free);
  if (!memory) fail("to_dlpack: there is not enough memory for a copy of {}", type_of(x));
  copy_to_host(x, memory.get());
  return memory;
}

/// Everything that an exported tensor points to.
template <class Managed>
struct Export {
  Managed managed{.dl_tensor = {.device = {kDLCPU, 0}}};
  ir::Dims shape, strides;
  std::unique_ptr<Reader> reader;  // Null for a copy.
  std::shared_ptr<void> elements;
};

template <class Managed>
Managed* export_as(const Array& x, const DLPackOptions& options) {
  require_concrete("to_dlpack", flatten(x));
  auto owner = std::make_unique<Export<Managed>>();
  owner->shape = x.shape();
  owner->strides = detail::io::row_major_strides(x.shape());
  if (!options.copy && x.size() > 0 && buffers_of({x})[0]->is_on_host()) {
    owner->reader = std::make_unique<Reader>(x);
    owner->elements = pjrt::Buffer::pin(buffers_of({x})[0]);
  } else {
    owner->elements = host_copy(x);
  }

  Managed& managed = owner->managed;
  managed.dl_tensor = {.data = x.size() > 0 ? owner->elements.get() : nullptr,
                       .device = {kDLCPU, 0},
                       .ndim = x.ndim(),
                       .dtype = dl_dtype(x.dtype()),
                       .shape = owner->shape.data(),
                       .strides = owner->strides.data()};
  if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) {
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed.flags = owner->reader ? DLPACK_FLAG_BITMASK_READ_ONLY : DLPACK_FLAG_BITMASK_IS_COPIED;
  }
  managed.deleter = [](Managed* self) { delete static_cast<Export<Managed>*>(self->manager_ctx); };
  managed.manager_ctx = owner.release();
  return &managed;
}

DType dtype_from(DLDataType given) {
  for (int index = 0; index <= static_cast<int>(c128); ++index) {
    const DLDataType ours = dl_dtype(static_cast<DType>(index));
    if (given.code == ours.code && given.bits == ours.bits && given.lanes == ours.lanes)
      return static_cast<DType>(index);
  }
  fail("from_dlpack: no dtype has code {}, {} bits and {} lanes; convert the tensor first",
       given.code, given.bits, given.lanes);
}

ir::Type type_from(const DLTensor& tensor) {
  if (tensor.ndim < 0 || std::cmp_greater(tensor.ndim, detail::io::kMaxRank))
    fail("from_dlpack: a tensor has 0 to {} axes, got {}", detail::io::kMaxRank, tensor.ndim);
  if (tensor.ndim > 0 && tensor.shape == nullptr) fail("from_dlpack: the tensor's shape is null");
  ir::Type type{dtype_from(tensor.dtype), {tensor.shape, tensor.shape + tensor.ndim}};
  ir::check_shape("from_dlpack", type.shape);
  return type;
}

/// An axis of one entry may have any stride, and gets the row-major one.
ir::Dims strides_from(const DLTensor& tensor, const Shape& shape) {
  // Beyond any address space, and small enough that sums of byte offsets cannot overflow.
  constexpr std::int64_t kMaxReach = std::int64_t{1} << 52;
  ir::Dims strides = detail::io::row_major_strides(shape);
  for (std::size_t axis = 0; tensor.strides != nullptr && axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const std::int64_t stride = tensor.strides[axis], limit = kMaxReach / shape[axis];
    if (stride > limit || stride < -limit)
      fail("from_dlpack: the stride {} of axis {} reaches beyond any memory", stride, axis);
    strides[axis] = stride;
  }
  return strides;
}

Array copy_from(const DLTensor& tensor) {
  const DLDeviceType device = tensor.device.device_type;
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
    fail("from_dlpack: needs a tensor in host memory, got device type {}; move it to the CPU first",
         static_cast<int>(device));
  }
  const ir::Type type = type_from(tensor);
  if (type.size() == 0) return from_bytes(type, nullptr);
  if (tensor.data == nullptr) fail("from_dlpack: the tensor is {}, but its data is null", type);
  const std::byte* first = static_cast<const std::byte*>(tensor.data) + tensor.byte_offset;
  const ir::Dims strides = strides_from(tensor, type.shape);
  if (type.dtype != boolean && strides == detail::io::row_major_strides(type.shape))
    return from_bytes(type, first);
  try {
    detail::io::Bytes packed = detail::io::pack(type, first, strides);
    if (type.dtype == boolean) detail::io::normalise_bools(packed);
    return from_bytes(type, packed.data());
  } catch (const std::bad_alloc&) {
    fail("from_dlpack: there is not enough memory for a copy of {}", type);
  }
}

template <class Managed>
auto take_over(Managed* tensor) {
  if (tensor == nullptr) fail("from_dlpack: the tensor is null");
  const auto release = [](Managed* taken) {
    if (taken->deleter != nullptr) taken->deleter(taken);
  };
  return std::unique_ptr<Managed, decltype(release)>(tensor, release);
}

}  // namespace

DLManagedTensorVersioned* to_dlpack(const Array& x, const DLPackOptions& options) {
  return export_as<DLManagedTensorVersioned>(x, options);
}

DLManagedTensor* to_dlpack_unversioned(const Array& x, const DLPackOptions& options) {
  return export_as<DLManagedTensor>(x, options);
}

Array from_dlpack(DLManagedTensorVersioned* tensor) {
  const auto owned = take_over(tensor);
  // Another major version may lay out everything after the deleter differently.
  if (owned->version.major != DLPACK_MAJOR_VERSION) {
    fail("from_dlpack: needs DLPack version {}.x, got {}.{}", DLPACK_MAJOR_VERSION,
         owned->version.major, owned->version.minor);
  }
  return copy_from(owned->dl_tensor);
}

Array from_dlpack(DLManagedTensor* tensor) { return copy_from(take_over(tensor)->dl_tensor); }

}  // namespace systole
