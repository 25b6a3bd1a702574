// gcc hello.c $(pkg-config --cflags --libs systole) -o hello
//
// Multiplies two matrices on the best device here: a TPU, else a GPU, else the CPU.
#include <stdio.h>
#include <systole.h>

int main(void) {
  const float left[2][3] = {{1, 2, 3}, {4, 5, 6}};
  const float right[3][2] = {{7, 8}, {9, 10}, {11, 12}};
  const char* platform = NULL;
  systole_array *a = NULL, *b = NULL, *product = NULL;
  char* text = NULL;

  // A status of 0 is success, so the chain stops at the first failure.
  const int failed =
      systole_device_platform(&platform, 0) ||
      systole_array_from_host(&a, SYSTOLE_F32, (int64_t[]){2, 3}, 2, left, sizeof left) ||
      systole_array_from_host(&b, SYSTOLE_F32, (int64_t[]){3, 2}, 2, right, sizeof right) ||
      systole_matmul(&product, a, b) || systole_array_to_string(&text, product);
  if (failed) {
    fprintf(stderr, "hello: %s\n", systole_last_error());
  } else {
    printf("On the %s:\n%s\n", platform, text);
  }

  systole_string_free(text);
  systole_array_free(product);
  systole_array_free(b);
  systole_array_free(a);
  return failed;
}
