// What Systole needs of MPI. It is a module of its own, so that the library does not depend on MPI.
// Reading order for this folder: this file, peers.hpp, group.cpp.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "systole/dtype.hpp"

namespace systole::detail {

/// No function but `finish` waits for another process. Any thread may call them, and they throw
/// MPI's errors.
class Link {
 public:
  /// An exchange that has begun. Its memory must stay until it has ended.
  class Exchange {
   public:
    virtual ~Exchange() = default;
    /// It only makes progress while this is being called.
    virtual bool has_ended() = 0;
  };
  using Begun = std::unique_ptr<Exchange>;

  struct Message {
    int from;
    std::string bytes;
  };

  virtual ~Link() = default;

  /// In place, for f32, f64, i64 and u64.
  virtual Begun sum(void* elements, int count, DType dtype) = 0;
  virtual Begun broadcast(void* bytes, int count, int from) = 0;
  /// In place: `bytes` has `count` for each process, and holds this one's.
  virtual Begun gather(void* bytes, int count) = 0;

  /// Those from one process to another arrive in order.
  virtual void send(int to, std::string bytes) = 0;
  virtual std::optional<Message> receive() = 0;

  /// The end of all use. Every process must call it, or none.
  virtual void finish() = 0;

  int index = 0, size = 1, index_on_host = 0, size_on_host = 1;
};

/// The module's one symbol, a function of this type.
constexpr const char* kOpenLink = "systole_open_link";
using OpenLink = Link* (*)();

/// Null unless a launcher has started this process with others.
std::unique_ptr<Link> open_link();

}  // namespace systole::detail
