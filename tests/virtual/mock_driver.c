// NVIDIA's libcuda or libnvidia-ml on a machine with one GPU. Notes in $DRIVER_LOG that it was loaded, and each call.
#include <stdio.h>
#include <stdlib.h>

static int note(const char* event) {
  FILE* log = fopen(getenv("DRIVER_LOG"), "a");
  fprintf(log, "%s %s\n", NAME, event);
  return fclose(log);
}

__attribute__((constructor)) static void loaded(void) { note("loaded"); }

int cuInit(unsigned flags) { return note(__func__); }
int cuDriverGetVersion(int* version) { return *version = 13020, note(__func__); }
int cuDeviceGetCount(int* count) { return *count = 1, note(__func__); }
int nvmlInit(void) { return note(__func__); }
int nvmlInit_v2(void) { return note(__func__); }
int nvmlDeviceGetCount_v2(unsigned* count) { return *count = 1, note(__func__); }
