// A table of numbers in a text file: which row is its header, and which columns are wanted.
#pragma once

#include "io/input_file.hpp"
#include "systole/io.hpp"

namespace systole::detail::io {

/// Gives f32 where the options ask for f16 or bf16. Its errors name the file.
HostArray read_csv(const std::filesystem::path& path, const systole::io::CsvOptions& options);

}  // namespace systole::detail::io
