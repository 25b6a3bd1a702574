// The parts of <string.h> that lifted code may call and that only read memory.
#include <stddef.h>

int memcmp(const void* first, const void* second, size_t size) {
  const unsigned char* x = first;
  const unsigned char* y = second;
  // With no early exit, the length of the loop does not depend on the bytes.
  int difference = 0;
  for (size_t i = 0; i < size; ++i) {
    const int here = x[i] - y[i];
    if (difference == 0) difference = here;
  }
  return difference;
}

int bcmp(const void* first, const void* second, size_t size) { return memcmp(first, second, size); }

size_t strlen(const char* text) {
  size_t length = 0;
  while (text[length] != '\0') ++length;
  return length;
}

int strcmp(const char* first, const char* second) {
  size_t i = 0;
  while (first[i] != '\0' && first[i] == second[i]) ++i;
  return (unsigned char)first[i] - (unsigned char)second[i];
}
