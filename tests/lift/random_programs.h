/* What write_programs.cpp generates. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  double total, last;
  /* A hash of the path that was taken. */
  uint32_t path;
  uint32_t word;
  int32_t number;
} Outcome;

/* x and y are in [-1, 1]. Program i is named after its seed, which is kFirstSeed + i. */
typedef Outcome RandomProgram(double x, double y, uint32_t u, int32_t n);
extern RandomProgram* const kRandomPrograms[];
extern const int kFirstSeed, kProgramCount;

#ifdef __cplusplus
}
#endif
