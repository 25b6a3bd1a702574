// Systole's C API: C99, designed for bindings from any language. docs/c-api.md is its guide.
//
// - A function that can fail returns a status, and `systole_last_error` has the message.
// - Outputs come first. After a failure they are NULL or 0.
// - The caller must free every handle that a function returns. Freeing NULL does nothing.
//   Handles that are passed in are borrowed, and only a `_set_` function modifies one.
// - A list is a pointer and a count. The pointer may be NULL if the count is 0.
// - Any thread may call any function, and threads may share handles.
// - Later versions add functions and constants, and change none.
#ifndef SYSTOLE_H
#define SYSTOLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "systole/math_functions.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct systole_array systole_array;
typedef struct systole_compile_options systole_compile_options;
typedef struct systole_executable systole_executable;
typedef struct systole_function systole_function;

/// Frees a callback's payload, and may be NULL. It is called exactly once: after the last use of
/// the callback, or immediately if the call that took the payload fails.
typedef void (*systole_destructor)(void* payload);

// ---- Versions and errors ------------------------------------------------------------------------

/// Incremented when functions are added.
enum { SYSTOLE_API_VERSION = 2 };

/// The loaded library's release, such as "0.1.0", and its SYSTOLE_API_VERSION.
const char* systole_version(void);
int32_t systole_api_version(void);

/// Treat every nonzero value as a failure, since more may be added.
typedef int32_t systole_status;
enum {
  SYSTOLE_OK = 0,
  /// Mismatched shapes, a malformed program, a missing file, a fault on the device, and so on.
  SYSTOLE_FAILED = 1,
  /// A NULL or wrong handle, an unknown constant, or an invalid count or index.
  SYSTOLE_INVALID_CALL = 2,
  SYSTOLE_OUT_OF_HOST_MEMORY = 3
};

/// The message of this thread's latest failure, or "". It is valid until the thread's next failure.
const char* systole_last_error(void);
/// Lets a callback say why it fails. It copies the message, and returns SYSTOLE_FAILED.
systole_status systole_fail(const char* message);

// ---- Devices ------------------------------------------------------------------------------------
// The devices of the platform that SYSTOLE_PLATFORM names, or else of the best one here: TPU, then
// GPU, then CPU. Programs run on the device at index 0. The strings are valid until the process
// ends.

systole_status systole_device_count(size_t* count);
/// Such as "cpu", "cuda" or "tpu".
systole_status systole_device_platform(const char** platform, size_t index);
/// The vendor's name for the chip.
systole_status systole_device_kind(const char** kind, size_t index);
systole_status systole_device_id(int32_t* id, size_t index);

// ---- Arrays -------------------------------------------------------------------------------------
// An array is a buffer on the device, whose value may not have been computed yet.

/// On the host, a bool is one byte, and a complex number is its real and then its imaginary part.
typedef int32_t systole_dtype;
enum {
  SYSTOLE_BOOL = 1,
  SYSTOLE_I8 = 2,
  SYSTOLE_I16 = 3,
  SYSTOLE_I32 = 4,
  SYSTOLE_I64 = 5,
  SYSTOLE_U8 = 6,
  SYSTOLE_U16 = 7,
  SYSTOLE_U32 = 8,
  SYSTOLE_U64 = 9,
  SYSTOLE_F16 = 10,
  SYSTOLE_BF16 = 11,
  SYSTOLE_F32 = 12,
  SYSTOLE_F64 = 13,
  SYSTOLE_C64 = 14,
  SYSTOLE_C128 = 15
};

/// "bool", "i32", "f32" and so on. The string is valid until the process ends.
systole_status systole_dtype_name(const char** name, systole_dtype dtype);
/// The bytes that one element takes.
systole_status systole_dtype_size(size_t* bytes, systole_dtype dtype);

/// Copies elements in row-major order, so the caller may reuse them as soon as this returns.
/// `bytes` must be their total size.
systole_status systole_array_from_host(systole_array** out, systole_dtype dtype,
                                       const int64_t* shape, size_t rank, const void* elements,
                                       size_t bytes);
/// Waits for `x`, and copies it in row-major order. `bytes` must be its size.
systole_status systole_array_to_host(void* elements, size_t bytes, const systole_array* x);
/// Waits for `x`, and converts its only element.
systole_status systole_array_item(double* value, const systole_array* x);
/// Waits for `x`, and formats it as NumPy would. Free the text with `systole_string_free`.
systole_status systole_array_to_string(char** text, const systole_array* x);
void systole_string_free(char* text);

systole_status systole_array_dtype(systole_dtype* dtype, const systole_array* x);
/// The shape is valid until the handle is freed.
systole_status systole_array_shape(const int64_t** shape, size_t* rank, const systole_array* x);
systole_status systole_array_bytes(size_t* bytes, const systole_array* x);

systole_status systole_array_load_npy(systole_array** out, const char* path);
/// The file is written atomically.
systole_status systole_array_save_npy(const char* path, const systole_array* x);

/// Another handle to the same array, which no scope owns. No element is copied.
systole_status systole_array_retain(systole_array** out, const systole_array* x);
/// It is safe to free an array that queued work still needs.
void systole_array_free(systole_array* x);

/// `systole_scope_end` frees every array handle that this thread got since the matching
/// `systole_scope_begin` and has not freed yet. Scopes nest, and are optional.
systole_status systole_scope_begin(void);
systole_status systole_scope_end(void);

// ---- Waiting ------------------------------------------------------------------------------------
// Each of these first queues the recorded operations that the arrays depend on, which may mean
// compiling. A failure on the device is reported here, or when an array is read.

systole_status systole_wait(systole_array* const* arrays, size_t count);
/// Whether the work on all of them has ended, successfully or not. `systole_wait` then tells which.
systole_status systole_is_ready(bool* ready, systole_array* const* arrays, size_t count);

/// `message` is NULL if the status is SYSTOLE_OK, and is valid until the callback returns.
typedef void (*systole_ready_callback)(systole_status status, const char* message, void* payload);
/// If this succeeds, `callback` is called once, when the work on all the arrays has ended.
/// Callbacks run one at a time on a thread that Systole owns, never on a thread of the plugin, so
/// they may call any function.
systole_status systole_on_ready(systole_array* const* arrays, size_t count,
                                systole_ready_callback callback, void* payload,
                                systole_destructor destroy);

// ---- Executables --------------------------------------------------------------------------------

/// Wherever a function takes options, NULL means the defaults.
systole_status systole_compile_options_new(systole_compile_options** out);
/// Such as "cpu", "cuda:h100" or "tpu:v5e:2x2". The platform's plugin must be installed, but its
/// hardware need not be. The default, "", is the device that programs run on here.
systole_status systole_compile_options_set_target(systole_compile_options* options,
                                                  const char* target);
/// The positions of the arguments to donate. A run consumes them, so that its results can reuse
/// their memory.
systole_status systole_compile_options_set_donate(systole_compile_options* options,
                                                  const int32_t* positions, size_t count);
void systole_compile_options_free(systole_compile_options* options);

/// Compiles the function `main` of a StableHLO module, given as text or as portable bytecode.
systole_status systole_compile_stablehlo(systole_executable** out, const void* module, size_t bytes,
                                         const systole_compile_options* options);
/// Opens what `systole_executable_save` wrote, without compiling; or compiles a file of StableHLO.
systole_status systole_executable_load(systole_executable** out, const char* path,
                                       const systole_compile_options* options);
/// The file is written atomically.
systole_status systole_executable_save(const char* path, const systole_executable* executable);

/// Queues a run, and returns without waiting for it. The results can be passed to other operations
/// at once.
systole_status systole_execute(systole_array** results, size_t result_count,
                               const systole_executable* executable,
                               systole_array* const* arguments, size_t argument_count);

// The string and the shapes that these return are valid until the handle is freed.
systole_status systole_executable_target(const char** target, const systole_executable* executable);
systole_status systole_executable_parameter_count(size_t* count,
                                                  const systole_executable* executable);
systole_status systole_executable_parameter(systole_dtype* dtype, const int64_t** shape,
                                            size_t* rank, const systole_executable* executable,
                                            size_t index);
systole_status systole_executable_result_count(size_t* count, const systole_executable* executable);
systole_status systole_executable_result(systole_dtype* dtype, const int64_t** shape, size_t* rank,
                                         const systole_executable* executable, size_t index);

/// The memory that one run needs on its device, as the compiler counts it.
typedef int32_t systole_memory_figure;
enum {
  /// The arguments, results, temporaries and code, minus what is reused.
  SYSTOLE_MEMORY_TOTAL = 1,
  SYSTOLE_MEMORY_ARGUMENTS = 2,
  SYSTOLE_MEMORY_RESULTS = 3,
  SYSTOLE_MEMORY_TEMPORARY = 4,
  SYSTOLE_MEMORY_CODE = 5,
  /// The part of the results that reuses the memory of donated arguments.
  SYSTOLE_MEMORY_REUSED = 6
};
systole_status systole_executable_memory(int64_t* bytes, const systole_executable* executable,
                                         systole_memory_figure figure);

systole_status systole_executable_retain(systole_executable** out,
                                         const systole_executable* executable);
void systole_executable_free(systole_executable* executable);

// ---- Functions and their transforms -------------------------------------------------------------
// A transform makes a new function, after which the old handle may be freed. Transforms nest in any
// order. Argument positions count from 0.

/// The callback stores a handle in each of `results`. Systole takes ownership of those, even if the
/// callback then fails. The arguments are borrowed. Under a transform they are traced: they have
/// shapes and dtypes, but no values.
///
/// It runs on the thread that calls the function, outside that thread's scopes. A scope that it
/// leaves open ends once the results have been taken.
typedef systole_status (*systole_function_body)(systole_array** results, size_t result_count,
                                                systole_array* const* arguments,
                                                size_t argument_count, void* payload);

systole_status systole_function_new(systole_function** out, size_t result_count,
                                    systole_function_body body, void* payload,
                                    systole_destructor destroy);
systole_status systole_function_result_count(size_t* count, const systole_function* f);
systole_status systole_function_call(systole_array** results, size_t result_count,
                                     const systole_function* f, systole_array* const* arguments,
                                     size_t argument_count);
systole_status systole_function_retain(systole_function** out, const systole_function* f);
void systole_function_free(systole_function* f);

/// `f` as one program, traced and compiled once for each combination of shapes and dtypes. The
/// results may reuse the memory of the arguments at the positions `donate`. After a call, all that
/// you may do with those arguments is free them.
systole_status systole_jit(systole_function** out, const systole_function* f, const int32_t* donate,
                           size_t count);
/// The new function returns the results of `f`, followed by the gradient of the first result, a
/// float scalar, with respect to the argument at each of `positions`.
systole_status systole_value_and_grad(systole_function** out, const systole_function* f,
                                      const int32_t* positions, size_t count);
/// `f` mapped over the first axis of the arguments at `positions`. The other arguments are not
/// mapped. The results have the batch as their first axis.
systole_status systole_vmap(systole_function** out, const systole_function* f,
                            const int32_t* positions, size_t count);
/// The new function takes a carry, and runs `while (keep_going(carry)) carry = body(carry)` on the
/// device.
systole_status systole_while_loop(systole_function** out, const systole_function* keep_going,
                                  const systole_function* body);
/// The new function takes `carry_count` arrays as the carry, followed by the xs. It runs
/// `step(carry, x) -> (carry, y)` for each row of the xs, and returns the last carry and the
/// stacked ys.
systole_status systole_scan(systole_function** out, const systole_function* step,
                            size_t carry_count);

/// Compiles `f` ahead of time, for the shapes and dtypes of these arguments.
systole_status systole_compile_function(systole_executable** out, const systole_function* f,
                                        systole_array* const* arguments, size_t argument_count,
                                        const systole_compile_options* options);

// ---- Operations ---------------------------------------------------------------------------------
// These are the C++ functions of the same names, with NumPy's broadcasting and JAX's promotion.
// They check shapes at once, and are recorded, to run as one cached program when a value is needed.
// A negative axis counts from the end.

// Creation. Numbers are converted to the dtype.
systole_status systole_scalar(systole_array** out, systole_dtype dtype, double value);
systole_status systole_full(systole_array** out, systole_dtype dtype, const int64_t* shape,
                            size_t rank, double value);
systole_status systole_arange(systole_array** out, systole_dtype dtype, double start, double stop,
                              double step);
systole_status systole_linspace(systole_array** out, systole_dtype dtype, double start, double stop,
                                int64_t count);
systole_status systole_eye(systole_array** out, systole_dtype dtype, int64_t size);

// Elementwise, of one array.
systole_status systole_astype(systole_array** out, const systole_array* x, systole_dtype dtype);
systole_status systole_negative(systole_array** out, const systole_array* x);
systole_status systole_abs(systole_array** out, const systole_array* x);
systole_status systole_sign(systole_array** out, const systole_array* x);
systole_status systole_floor(systole_array** out, const systole_array* x);
systole_status systole_ceil(systole_array** out, const systole_array* x);
systole_status systole_trunc(systole_array** out, const systole_array* x);
systole_status systole_round(systole_array** out, const systole_array* x);
systole_status systole_square(systole_array** out, const systole_array* x);
systole_status systole_reciprocal(systole_array** out, const systole_array* x);
// systole_sqrt, systole_exp, systole_sin and the others that systole/math_functions.h lists.
#define SYSTOLE_DECLARE(name) \
  systole_status systole_##name(systole_array** out, const systole_array* x);
SYSTOLE_MATH_FUNCTIONS(SYSTOLE_DECLARE)
#undef SYSTOLE_DECLARE
systole_status systole_exp2(systole_array** out, const systole_array* x);
systole_status systole_log2(systole_array** out, const systole_array* x);
systole_status systole_log10(systole_array** out, const systole_array* x);
systole_status systole_real(systole_array** out, const systole_array* x);
systole_status systole_imag(systole_array** out, const systole_array* x);
systole_status systole_conj(systole_array** out, const systole_array* x);
systole_status systole_isnan(systole_array** out, const systole_array* x);
systole_status systole_isinf(systole_array** out, const systole_array* x);
systole_status systole_isfinite(systole_array** out, const systole_array* x);
systole_status systole_logical_not(systole_array** out, const systole_array* x);
systole_status systole_bitwise_invert(systole_array** out, const systole_array* x);
systole_status systole_stop_gradient(systole_array** out, const systole_array* x);

// Elementwise, of several.
systole_status systole_add(systole_array** out, const systole_array* x, const systole_array* y);
systole_status systole_subtract(systole_array** out, const systole_array* x,
                                const systole_array* y);
systole_status systole_multiply(systole_array** out, const systole_array* x,
                                const systole_array* y);
systole_status systole_divide(systole_array** out, const systole_array* x, const systole_array* y);
systole_status systole_floor_divide(systole_array** out, const systole_array* x,
                                    const systole_array* y);
systole_status systole_remainder(systole_array** out, const systole_array* x,
                                 const systole_array* y);
systole_status systole_pow(systole_array** out, const systole_array* x, const systole_array* y);
systole_status systole_maximum(systole_array** out, const systole_array* x, const systole_array* y);
systole_status systole_minimum(systole_array** out, const systole_array* x, const systole_array* y);
/// The angle whose tangent is x / y.
systole_status systole_atan2(systole_array** out, const systole_array* x, const systole_array* y);
systole_status systole_hypot(systole_array** out, const systole_array* x, const systole_array* y);
systole_status systole_logaddexp(systole_array** out, const systole_array* x,
                                 const systole_array* y);
systole_status systole_equal(systole_array** out, const systole_array* x, const systole_array* y);
systole_status systole_not_equal(systole_array** out, const systole_array* x,
                                 const systole_array* y);
systole_status systole_less(systole_array** out, const systole_array* x, const systole_array* y);
systole_status systole_less_equal(systole_array** out, const systole_array* x,
                                  const systole_array* y);
systole_status systole_greater(systole_array** out, const systole_array* x, const systole_array* y);
systole_status systole_greater_equal(systole_array** out, const systole_array* x,
                                     const systole_array* y);
systole_status systole_logical_and(systole_array** out, const systole_array* x,
                                   const systole_array* y);
systole_status systole_logical_or(systole_array** out, const systole_array* x,
                                  const systole_array* y);
systole_status systole_logical_xor(systole_array** out, const systole_array* x,
                                   const systole_array* y);
systole_status systole_bitwise_and(systole_array** out, const systole_array* x,
                                   const systole_array* y);
systole_status systole_bitwise_or(systole_array** out, const systole_array* x,
                                  const systole_array* y);
systole_status systole_bitwise_xor(systole_array** out, const systole_array* x,
                                   const systole_array* y);
systole_status systole_bitwise_left_shift(systole_array** out, const systole_array* x,
                                          const systole_array* y);
systole_status systole_bitwise_right_shift(systole_array** out, const systole_array* x,
                                           const systole_array* y);
systole_status systole_where(systole_array** out, const systole_array* condition,
                             const systole_array* x, const systole_array* y);
systole_status systole_clip(systole_array** out, const systole_array* x, const systole_array* low,
                            const systole_array* high);

// Reductions over `count` axes, or over all of them if that is 0.
systole_status systole_sum(systole_array** out, const systole_array* x, const int32_t* axes,
                           size_t count, bool keepdims);
systole_status systole_prod(systole_array** out, const systole_array* x, const int32_t* axes,
                            size_t count, bool keepdims);
systole_status systole_max(systole_array** out, const systole_array* x, const int32_t* axes,
                           size_t count, bool keepdims);
systole_status systole_min(systole_array** out, const systole_array* x, const int32_t* axes,
                           size_t count, bool keepdims);
systole_status systole_mean(systole_array** out, const systole_array* x, const int32_t* axes,
                            size_t count, bool keepdims);
systole_status systole_var(systole_array** out, const systole_array* x, const int32_t* axes,
                           size_t count, bool keepdims);
systole_status systole_all(systole_array** out, const systole_array* x, const int32_t* axes,
                           size_t count, bool keepdims);
systole_status systole_any(systole_array** out, const systole_array* x, const int32_t* axes,
                           size_t count, bool keepdims);
systole_status systole_logsumexp(systole_array** out, const systole_array* x, const int32_t* axes,
                                 size_t count, bool keepdims);

// Along one axis. Indices are i32.
systole_status systole_argmax(systole_array** out, const systole_array* x, int32_t axis);
systole_status systole_argmin(systole_array** out, const systole_array* x, int32_t axis);
systole_status systole_cumulative_sum(systole_array** out, const systole_array* x, int32_t axis);
systole_status systole_sort(systole_array** out, const systole_array* x, int32_t axis);
systole_status systole_argsort(systole_array** out, const systole_array* x, int32_t axis);

// Products and linear algebra.
systole_status systole_matmul(systole_array** out, const systole_array* x, const systole_array* y);
systole_status systole_einsum(systole_array** out, const char* subscripts,
                              systole_array* const* arrays, size_t count);
/// The solution of `matmul(x, out) = y`.
systole_status systole_linalg_solve(systole_array** out, const systole_array* x,
                                    const systole_array* y);
systole_status systole_linalg_cholesky(systole_array** out, const systole_array* x);

// Shapes.
/// One size may be -1, and is then inferred.
systole_status systole_reshape(systole_array** out, const systole_array* x, const int64_t* shape,
                               size_t rank);
systole_status systole_broadcast_to(systole_array** out, const systole_array* x,
                                    const int64_t* shape, size_t rank);
/// Reverses the order of the axes.
systole_status systole_transpose(systole_array** out, const systole_array* x);
systole_status systole_permute_dims(systole_array** out, const systole_array* x,
                                    const int32_t* axes, size_t count);
systole_status systole_expand_dims(systole_array** out, const systole_array* x, int32_t axis);
systole_status systole_squeeze(systole_array** out, const systole_array* x, int32_t axis);
systole_status systole_concat(systole_array** out, systole_array* const* arrays, size_t count,
                              int32_t axis);
systole_status systole_stack(systole_array** out, systole_array* const* arrays, size_t count,
                             int32_t axis);
/// `count` parts of equal size.
systole_status systole_split(systole_array** parts, size_t count, const systole_array* x,
                             int32_t axis);

// Indexing. A block's start indices are clamped so that it lies inside the array. Reading at an
// out-of-range index gives NaN, the minimum of a signed integer or the maximum of an unsigned one.
// For bools and 8-bit integers the call fails instead.
/// Python's `start:stop:step` on one axis. INT64_MAX and INT64_MIN reach the ends.
systole_status systole_slice(systole_array** out, const systole_array* x, int32_t axis,
                             int64_t start, int64_t stop, int64_t step);
systole_status systole_take(systole_array** out, const systole_array* x,
                            const systole_array* indices, int32_t axis);
systole_status systole_take_along_axis(systole_array** out, const systole_array* x,
                                       const systole_array* indices, int32_t axis);
/// These read and replace the block at `starts`, which are integer scalars, one for each axis.
systole_status systole_dynamic_slice(systole_array** out, const systole_array* x,
                                     systole_array* const* starts, const int64_t* sizes,
                                     size_t rank);
systole_status systole_dynamic_update_slice(systole_array** out, const systole_array* x,
                                            const systole_array* block,
                                            systole_array* const* starts, size_t rank);

// Neural networks.
systole_status systole_nn_relu(systole_array** out, const systole_array* x);
systole_status systole_nn_sigmoid(systole_array** out, const systole_array* x);
systole_status systole_nn_softplus(systole_array** out, const systole_array* x);
systole_status systole_nn_silu(systole_array** out, const systole_array* x);
systole_status systole_nn_gelu(systole_array** out, const systole_array* x);
systole_status systole_nn_softmax(systole_array** out, const systole_array* x, int32_t axis);
systole_status systole_nn_log_softmax(systole_array** out, const systole_array* x, int32_t axis);
systole_status systole_nn_one_hot(systole_array** out, const systole_array* labels, int64_t classes,
                                  systole_dtype dtype);
systole_status systole_nn_cross_entropy(systole_array** out, const systole_array* logits,
                                        const systole_array* labels);

// Random numbers, the same as JAX's. The same key always gives the same numbers, so split it for
// each draw.
systole_status systole_random_key(systole_array** out, uint64_t seed);
systole_status systole_random_split(systole_array** keys, size_t count, const systole_array* key);
systole_status systole_random_fold_in(systole_array** out, const systole_array* key,
                                      const systole_array* data);
systole_status systole_random_normal(systole_array** out, const systole_array* key,
                                     systole_dtype dtype, const int64_t* shape, size_t rank);
/// These two draw from [low, high).
systole_status systole_random_uniform(systole_array** out, const systole_array* key,
                                      systole_dtype dtype, const int64_t* shape, size_t rank,
                                      double low, double high);
systole_status systole_random_randint(systole_array** out, const systole_array* key,
                                      systole_dtype dtype, const int64_t* shape, size_t rank,
                                      int64_t low, int64_t high);
systole_status systole_random_bernoulli(systole_array** out, const systole_array* key,
                                        const int64_t* shape, size_t rank, double probability);
systole_status systole_random_categorical(systole_array** out, const systole_array* key,
                                          const systole_array* logits, int32_t axis);
systole_status systole_random_permutation(systole_array** out, const systole_array* key,
                                          int64_t count);

#ifdef __cplusplus
}
#endif

#endif
