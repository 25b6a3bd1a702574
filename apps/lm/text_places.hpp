// Where this user's training texts are, by their hash. It is kept outside the runs' folders, which
// are made to be shared.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace lm {

/// It only saves typing --data, so a failure is no error, and returns false.
bool remember_place(const std::string& hash, const std::filesystem::path& file);

/// The files may since have changed or gone.
std::vector<std::filesystem::path> remembered_places(const std::string& hash);

}  // namespace lm
