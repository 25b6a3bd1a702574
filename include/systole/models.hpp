// Pretrained language models. Link `systole::models`, or use pkg-config's `systole-models`.
#pragma once

#include "systole/models/generator.hpp"
#include "systole/models/pretrained.hpp"
#include "systole/systole.hpp"
