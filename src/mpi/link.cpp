// The only code that calls MPI.
#include "processes/link.hpp"

#include <mpi.h>

#include <array>
#include <list>
#include <mutex>

#include "systole/error.hpp"

namespace systole::detail {
namespace {

void check(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int size = 0;
  MPI_Error_string(code, text.data(), &size);
  throw Error("MPI failed: " + std::string(text.data(), size));
}

struct Request final : Link::Exchange {
  bool has_ended() override {
    int ended = 0;
    check(MPI_Test(&handle, &ended, MPI_STATUS_IGNORE));
    return ended != 0;
  }

  MPI_Request handle = MPI_REQUEST_NULL;
  std::string bytes;  // Of a message that is being sent.
};

template <class Function, class... Args>
Link::Begun begin(Function function, Args... args) {
  auto request = std::make_unique<Request>();
  check(function(args..., &request->handle));
  return request;
}

class MpiLink final : public Link {
 public:
  /// A program that uses MPI itself may have started it, and then ends it too.
  MpiLink() {
    int started = 0, ended = 0, threads = 0;
    check(MPI_Finalized(&ended));
    if (ended != 0) throw Error("ProcessGroup: MPI has ended, and cannot start again");
    check(MPI_Initialized(&started));
    owns_mpi_ = started == 0;
    check(owns_mpi_ ? MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &threads)
                    : MPI_Query_thread(&threads));
    if (threads < MPI_THREAD_MULTIPLE)
      throw Error("ProcessGroup: MPI must be started with MPI_THREAD_MULTIPLE");
    check(MPI_Comm_dup(MPI_COMM_WORLD, &all_));
    check(MPI_Comm_set_errhandler(all_, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(all_, &index));
    check(MPI_Comm_size(all_, &size));
    MPI_Comm host = MPI_COMM_NULL;
    check(MPI_Comm_split_type(all_, MPI_COMM_TYPE_SHARED, index, MPI_INFO_NULL, &host));
    check(MPI_Comm_rank(host, &index_on_host));
    check(MPI_Comm_size(host, &size_on_host));
    check(MPI_Comm_free(&host));
  }

  Begun sum(void* elements, int count, DType dtype) override {
    MPI_Datatype type = dtype == f32   ? MPI_FLOAT
                        : dtype == f64 ? MPI_DOUBLE
                        : dtype == i64 ? MPI_INT64_T
                                       : MPI_UINT64_T;
    return begin(MPI_Iallreduce, MPI_IN_PLACE, elements, count, type, MPI_SUM, all_);
  }

  Begun broadcast(void* bytes, int count, int from) override {
    return begin(MPI_Ibcast, bytes, count, MPI_BYTE, from, all_);
  }

  Begun gather(void* bytes, int count) override {
    return begin(MPI_Iallgather, MPI_IN_PLACE, 0, MPI_BYTE, bytes, count, MPI_BYTE, all_);
  }

  void send(int to, std::string bytes) override {
    const std::scoped_lock lock(mutex_);
    sending_.remove_if([](Request& request) { return request.has_ended(); });
    Request& request = sending_.emplace_back();
    request.bytes = std::move(bytes);
    check(MPI_Isend(request.bytes.data(), static_cast<int>(request.bytes.size()), MPI_BYTE, to, 0,
                    all_, &request.handle));
  }

  std::optional<Message> receive() override {
    const std::scoped_lock lock(mutex_);
    if (!receiving_) {
      int found = 0, count = 0;
      MPI_Message message = MPI_MESSAGE_NULL;
      MPI_Status status;
      check(MPI_Improbe(MPI_ANY_SOURCE, 0, all_, &found, &message, &status));
      if (found == 0) return std::nullopt;
      check(MPI_Get_count(&status, MPI_BYTE, &count));
      arriving_ = {status.MPI_SOURCE, std::string(count, '\0')};
      receiving_ = begin(MPI_Imrecv, arriving_.bytes.data(), count, MPI_BYTE, &message);
    }
    if (!receiving_->has_ended()) return std::nullopt;
    receiving_ = nullptr;
    return std::move(arriving_);
  }

  void finish() override {
    if (owns_mpi_) MPI_Finalize();
  }

 private:
  bool owns_mpi_ = false;
  MPI_Comm all_ = MPI_COMM_NULL;
  std::mutex mutex_;  // Guards the rest.
  std::list<Request> sending_;
  Begun receiving_;
  Message arriving_{};
};

}  // namespace
}  // namespace systole::detail

extern "C" systole::detail::Link* systole_open_link() { return new systole::detail::MpiLink; }
