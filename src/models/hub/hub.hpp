// Models from Hugging Face's hub, through a cache.
#pragma once

#include "models/files.hpp"
#include "systole/models/hub.hpp"

namespace systole::models {

/// Asks a source for each file that a model needs, and throws if one is missing.
using GatherFiles = std::function<void(const FileSource&)>;

/// Of a repository. Each has a cache of its own.
enum class Part : std::uint8_t { model, tokenizer, adapters };

/// `source` itself if it exists; else the folder of the repository with that name, such as
/// "openai-community/gpt2". Unless a cache has it, it is downloaded, and enters the cache once all
/// its files have the hub's sizes and hashes.
std::filesystem::path find_model(const std::filesystem::path& source, Part part,
                                 const GatherFiles& gather, const HubOptions& options);

}  // namespace systole::models
