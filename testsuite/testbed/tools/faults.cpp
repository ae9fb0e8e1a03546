// Preloaded into slurmctld, this lets a test step the clocks, and make the planner's allocations
// fail or hang, and measure the heap. The file named by FAULTS_FILE holds a Shared: see
// testbed/faults.py.
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <new>
#include <string_view>

#define EXPORT __attribute__((visibility("default")))
#define NEXT(function) \
  static const auto next = reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace {

struct Shared {
  std::atomic<std::int64_t> wall_step_s;
  std::atomic<std::int64_t> steady_step_s;
  std::atomic<std::int64_t> fail_one_in;  // 0 for none
  std::atomic<std::int64_t> failures;
  // 1 stops the planner at its next allocation outside Slurm's locks, and 2 at the first one after
  // it has let go of a write lock, which is between its snapshot and its first start. 3 is as 2,
  // but whenever `hanging` is cleared, the planner goes on to the next such place.
  std::atomic<std::int64_t> hang;
  std::atomic<std::int64_t> hanging;
  std::atomic<std::int64_t> only_in_select;  // whether failures spare the rest of a cycle
  std::atomic<std::int64_t> heap_kb;         // -1 asks the next thread that reads the time for it
};

Shared no_faults;
Shared* shared = &no_faults;
thread_local int locks_held = 0;
thread_local bool has_written = false;

__attribute__((constructor)) void attach() {
  const char* path = getenv("FAULTS_FILE");
  const int file = path != nullptr ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return;
  void* memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) abort();
  shared = static_cast<Shared*>(memory);
  close(file);
}

bool in_planner() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  return std::string_view(name.data()) == "dovetail-plan";
}

bool in_select_plugin() {
  std::array<void*, 64> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  return std::any_of(frames.begin(), frames.begin() + depth, [](void* frame) {
    Dl_info place{};
    return dladdr(frame, &place) != 0 && strstr(place.dli_fname, "/select_") != nullptr;
  });
}

void disturb_planner() {
  if (const std::int64_t hang = shared->hang;
      locks_held == 0 && (hang == 1 || (hang >= 2 && has_written))) {
    shared->hanging = 1;
    while (shared->hang != 0 && shared->hanging != 0) usleep(10000);
    shared->hanging = 0;
    has_written = false;
  }
  if (shared->only_in_select != 0 && !in_select_plugin()) return;
  static unsigned seed = 1;
  if (const std::int64_t one_in = shared->fail_one_in; one_in > 0 && rand_r(&seed) % one_in == 0) {
    ++shared->failures;
    throw std::bad_alloc();
  }
}

void measure_heap() {
  const struct mallinfo2 heap = mallinfo2();
  shared->heap_kb = static_cast<std::int64_t>((heap.uordblks + heap.hblkhd) / 1024);
}

std::int64_t step_of(clockid_t clock) {
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) return shared->wall_step_s;
  return clock == CLOCK_MONOTONIC ? shared->steady_step_s.load() : 0;
}

timespec for_kernel(clockid_t clock, timespec deadline) {
  deadline.tv_sec -= step_of(clock);
  return deadline;
}

}  // namespace

// NOLINTBEGIN(cert-dcl54-cpp,misc-new-delete-overloads,readability-inconsistent-declaration-*)
EXPORT void* operator new(std::size_t size) {
  static const auto next = reinterpret_cast<void* (*)(std::size_t)>(dlsym(RTLD_NEXT, "_Znwm"));
  if ((shared->hang != 0 || shared->fail_one_in != 0) && in_planner()) disturb_planner();
  return next(size);
}

extern "C" {

EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  NEXT(pthread_rwlock_rdlock);
  ++locks_held;
  return next(lock);
}

EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  NEXT(pthread_rwlock_wrlock);
  ++locks_held;
  has_written = shared->hang != 0;
  return next(lock);
}

EXPORT int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept {
  NEXT(pthread_rwlock_unlock);
  --locks_held;
  return next(lock);
}

EXPORT int clock_gettime(clockid_t clock, timespec* now) noexcept {
  NEXT(clock_gettime);
  const int result = next(clock, now);
  if (result == 0) now->tv_sec += step_of(clock);
  return result;
}

EXPORT time_t time(time_t* result) noexcept {
  if (shared->heap_kb < 0) measure_heap();
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  if (result != nullptr) *result = now.tv_sec;
  return now.tv_sec;
}

EXPORT int gettimeofday(timeval* result, void* /*zone*/) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  *result = {now.tv_sec, now.tv_nsec / 1000};
  return 0;
}

EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                  const timespec* deadline) {
  NEXT(pthread_cond_timedwait);
  const timespec real = for_kernel(CLOCK_REALTIME, *deadline);
  return next(condition, mutex, &real);
}

EXPORT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                  clockid_t clock, const timespec* deadline) {
  NEXT(pthread_cond_clockwait);
  const timespec real = for_kernel(clock, *deadline);
  return next(condition, mutex, clock, &real);
}

// A controller learns from its host's name whether it is the primary or the backup.
EXPORT int gethostname(char* name, size_t size) noexcept {
  NEXT(gethostname);
  const char* given = getenv("FAULTS_HOST");
  return given == nullptr ? next(name, size) : snprintf(name, size, "%s", given) < 0 ? -1 : 0;
}
}
// NOLINTEND(cert-dcl54-cpp,misc-new-delete-overloads,readability-inconsistent-declaration-*)
