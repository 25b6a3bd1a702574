#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace check {

using Variables = std::map<std::string, std::string>;

struct Command {
  std::vector<std::string> words;
  std::filesystem::path folder;
  Variables variables;
  /// These may be one file.
  std::filesystem::path out, err;
};

/// A running program. Whatever it starts ends with it.
class Child {
 public:
  explicit Child(Command command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Does not wait: a process that is stuck in a driver may never end.
  ~Child();

  /// The status from `waitpid`, once it has ended.
  std::optional<int> poll();
  void kill() const;

 private:
  pid_t id_ = 0;
  std::optional<int> status_;
};

/// As in "status 3" or "Segmentation fault".
std::string describe_status(int status);

}  // namespace check
