// Models from Hugging Face's hub, through a cache.
#pragma once

#include "models/files.hpp"
#include "models/hub_options.hpp"

namespace systole::models {

/// Asks a source for each file that a model needs, and throws if one is missing.
using GatherFiles = std::function<void(const FileSource&)>;

/// The folder of the model with this name, such as "openai-community/gpt2". Unless a cache has it,
/// it is downloaded, and enters the cache once all its files have the hub's sizes and hashes.
std::filesystem::path fetch_model(const std::string& name, const GatherFiles& gather,
                                  const HubOptions& options);

}  // namespace systole::models
