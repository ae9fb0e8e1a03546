/* Preloaded into slurmctld, this lets a test say when the priority plugin, Slurm's or ours, makes a
 * pass and what time it then is. See testbed/passes.py.
 *
 * In the folder PASSES_FOLDER, a byte sent to the FIFO "wake" ends the sleep of the plugin's
 * thread, and the file "passes" holds a struct shared. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static struct shared {
  _Atomic int64_t frozen_time; /* 0 for the real one */
  _Atomic int64_t sleeps;
  _Atomic int64_t thread_id;
} * shared;

static pthread_cond_t* _Atomic sleeping_on;
static pthread_mutex_t* _Atomic sleeping_with;

static int open_control(const char* name) {
  const char* path = getenv("PASSES_FOLDER");
  const int folder = path != NULL ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  const int file = openat(folder, name, O_RDWR | O_CLOEXEC);
  if (file < 0) abort();
  close(folder);
  return file;
}

__attribute__((constructor)) static void attach(void) {
  if (strcmp(program_invocation_short_name, "slurmctld") != 0) return;
  const int file = open_control("passes");
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (shared == MAP_FAILED) abort();
  close(file);
}

static bool in_priority_thread(void) {
  char name[16] = "";
  prctl(PR_GET_NAME, name);
  return strcmp(name, "decay") == 0 || strcmp(name, "priority") == 0;
}

/* Slurm's plugin reads the clock once before it names its thread. */
static bool in_stock_plugin(const void* address) {
  Dl_info place;
  return dladdr(address, &place) != 0 && strstr(place.dli_fname, "priority_multifactor") != NULL;
}

time_t time(time_t* result) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  const time_t frozen = shared != NULL ? shared->frozen_time : 0;
  if (frozen != 0 && (in_priority_thread() || in_stock_plugin(__builtin_return_address(0)))) {
    now.tv_sec = frozen;
  }
  if (result != NULL) *result = now.tv_sec;
  return now.tv_sec;
}

static void* relay_wakes(void* unused) {
  prctl(PR_SET_NAME, "wakes");
  const int fifo = open_control("wake");
  for (char byte = 0; read(fifo, &byte, 1) == 1;) {
    pthread_mutex_lock(sleeping_with);
    pthread_cond_broadcast(sleeping_on);
    pthread_mutex_unlock(sleeping_with);
  }
  return unused;
}

static void note_sleep(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  if (shared == NULL || !in_priority_thread()) return;
  sleeping_with = mutex;
  pthread_t relay = 0;
  if (atomic_exchange(&sleeping_on, condition) == NULL &&
      pthread_create(&relay, NULL, relay_wakes, NULL) != 0) {
    abort();
  }
  shared->thread_id = gettid();
  ++shared->sleeps;
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                           const struct timespec* deadline) {
  __typeof__(&pthread_cond_timedwait) next = dlsym(RTLD_NEXT, "pthread_cond_timedwait");
  note_sleep(condition, mutex);
  return next(condition, mutex, deadline);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const struct timespec* deadline) {
  __typeof__(&pthread_cond_clockwait) next = dlsym(RTLD_NEXT, "pthread_cond_clockwait");
  /* Before its first pass, our plugin takes short naps until the controller is in charge. */
  struct timespec now;
  clock_gettime(clock, &now);
  if (deadline->tv_sec > now.tv_sec + 1) note_sleep(condition, mutex);
  return next(condition, mutex, clock, deadline);
}
