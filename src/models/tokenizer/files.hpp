// A tokenizer, in the files that Hugging Face's libraries write.
#pragma once

#include <map>

#include "models/files.hpp"
#include "systole/models/tokenizer.hpp"

namespace systole::models {

/// By name: tokenizer.json, or else vocab.json and merges.txt; and those that add to them.
using TokenizerFiles = std::map<std::string, std::filesystem::path>;

TokenizerFiles find_tokenizer_files(const FileSource& source);

/// `size` is the number of tokens that the model has.
Tokenizer read_tokenizer(const TokenizerFiles& files, std::optional<std::int64_t> size);

}  // namespace systole::models
