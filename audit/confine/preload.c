// Launch scripts set PYTHONPATH anew. Preloaded, this puts the observer back on it as each Python starts.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((constructor)) static void put_observer_first(void) {
  char program[4096] = "";
  if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
  const char* name = strrchr(program, '/');
  if (name == NULL || strncmp(name, "/python", strlen("/python")) != 0) return;

  const char* observer = getenv("TUNEFORK_OBSERVER");
  const char* path = getenv("PYTHONPATH");
  if (observer == NULL || (path != NULL && strncmp(path, observer, strlen(observer)) == 0)) return;
  char* joined = NULL;
  if (path == NULL || *path == '\0') {
    setenv("PYTHONPATH", observer, 1);
  } else if (asprintf(&joined, "%s:%s", observer, path) >= 0) {
    setenv("PYTHONPATH", joined, 1);
    free(joined);
  }
}
