#pragma once

// Chooses the instruction sets that Highway compiles for, so it comes before any Highway header.
// Register tiles are arrays of vectors, which the sizeless vectors of SVE and RVV cannot form.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3)
