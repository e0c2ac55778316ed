#include "core/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <vector>

#ifdef _OPENMP
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#endif
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace shallownet {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kPollInterval = 50ms;

#if defined(__x86_64__)
constexpr uint64_t kFlushToZero = _MM_FLUSH_ZERO_ON;
uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushToZero = 1 << 24;
uint64_t float_mode() {
  uint64_t mode;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr uint64_t kFlushToZero = 0;
uint64_t float_mode() { return 0; }
void set_float_mode(uint64_t) {}
#endif

class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(uint64_t mode) { set_float_mode(mode); }
  ~ScopedFloatMode() { set_float_mode(saved_); }

 private:
  const uint64_t saved_ = float_mode();
};

}  // namespace

class Worker::Loop {
 public:
  Loop(const Parallel& parallel, size_t tasks) : parallel_(parallel), tasks_(tasks) {}

  void run(size_t index, size_t team_size, const std::function<void(Worker&)>& body) noexcept {
    ++running_;
    try {
      const ScopedFloatMode mode(float_mode() | kFlushToZero);
      Worker worker(*this, index, team_size);
      body(worker);
    } catch (...) {
      cancel();
    }
    --running_;
    if (index == 0) poll_until_done();
  }

  std::optional<size_t> take_task() {
    const size_t task = next_task_.fetch_add(1, std::memory_order_relaxed);
    return task < tasks_ ? std::optional(task) : std::nullopt;
  }

  // Returns what has_met takes. The count only grows, so a meeting needs no reset.
  size_t arrive(size_t team_size) {
    return (arrivals_.fetch_add(1, std::memory_order_acq_rel) / team_size + 1) * team_size;
  }

  bool has_met(size_t arrivals) const {
    return arrivals_.load(std::memory_order_acquire) >= arrivals;
  }

  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }

  void poll() noexcept {
    if (!parallel_.poll || cancelled() || Clock::now() < next_poll_) return;
    try {
      const ScopedFloatMode mode(callers_float_mode_);
      parallel_.poll(static_cast<double>(std::min(next_task_.load(), tasks_)) / tasks_);
    } catch (...) {
      cancel();
    }
    next_poll_ = Clock::now() + kPollInterval;
  }

  // Called while an exception is being handled.
  void cancel() noexcept {
    const std::exception_ptr error = std::current_exception();
    if (!cancelled_.exchange(true)) error_ = error;
    if (!error) wait_for_process_exit();  // no C++ exception: the thread is being ended
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  // Another thread's last task may be a long one, and a plain join would not hear Ctrl-C.
  void poll_until_done() {
    const auto end_of_spinning = Clock::now() + 2ms;
    while (running_ > 0) {
      poll();
      if (Clock::now() < end_of_spinning) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(200us);
      }
    }
  }

  const Parallel& parallel_;
  const size_t tasks_;
  const uint64_t callers_float_mode_ = float_mode();
  Clock::time_point next_poll_ = Clock::now() + kPollInterval;
  std::exception_ptr error_;
  std::atomic<bool> cancelled_ = false;
  alignas(kCacheLineBytes) std::atomic<size_t> next_task_ = 0;
  std::atomic<size_t> running_ = 0;
  alignas(kCacheLineBytes) std::atomic<size_t> arrivals_ = 0;
};

namespace {

#ifdef _OPENMP
// Null if the runtime is too old to have it. Other wheels load copies of their own, so it is sought
// in the one that this module is bound to.
void* own_openmp_symbol(const char* name) {
  Dl_info info;
  if (!dladdr(reinterpret_cast<void*>(&omp_get_max_threads), &info)) return nullptr;
  void* const library = dlopen(info.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  return library ? dlsym(library, name) : nullptr;
}

// A forked child inherits libgomp's record of its pool but not the threads, and would wait for
// them forever.
void release_threads_before_fork() {
  constexpr int kSoftPause = 1;  // the hard pause hangs LLVM's runtime
  static const auto pause =
      reinterpret_cast<int (*)(int)>(own_openmp_symbol("omp_pause_resource_all"));
  if (pause) pause(kSoftPause);
}

// On loading, as another library may start the same pool before the first loop here.
[[maybe_unused]] const int registered =
    pthread_atfork(release_threads_before_fork, nullptr, nullptr);

void start_threads(Worker::Loop& loop, size_t threads, const std::function<void(Worker&)>& body) {
#pragma omp parallel num_threads(static_cast<int>(threads))
  loop.run(static_cast<size_t>(omp_get_thread_num()), static_cast<size_t>(omp_get_num_threads()),
           body);
}
#else
void start_threads(Worker::Loop& loop, size_t threads, const std::function<void(Worker&)>& body) {
  std::vector<std::thread> team;
  try {
    for (size_t index = 1; index < threads; ++index) {
      team.emplace_back([&, index] { loop.run(index, threads, body); });
    }
  } catch (...) {
    loop.cancel();
  }
  loop.run(0, threads, body);
  for (std::thread& thread : team) thread.join();
}
#endif

void run_loop(const Parallel& parallel, size_t tasks, size_t threads,
              const std::function<void(Worker&)>& body) {
  if (tasks == 0) return;
  Worker::Loop loop(parallel, tasks);
  if (threads > 1) {
    start_threads(loop, threads, body);
  } else {
    loop.run(0, 1, body);
  }
  loop.rethrow();
}

}  // namespace

size_t Parallel::threads_for(size_t tasks) const {
  return std::max<size_t>(1, std::min(threads, tasks));
}

bool Worker::cancelled() {
  if (index_ == 0) loop_.poll();
  return loop_.cancelled();
}

bool Worker::wait_for(const std::atomic<bool>& flag) {
  while (!flag.load(std::memory_order_acquire)) {
    if (cancelled()) return false;
    std::this_thread::yield();
  }
  return true;
}

std::optional<size_t> Worker::next_task() { return cancelled() ? std::nullopt : loop_.take_task(); }

bool Worker::meet() {
  // The others are usually a few microseconds behind. If not, they may need this core.
  constexpr size_t kSpins = 4096;
  const size_t arrivals = loop_.arrive(team_size_);
  for (size_t spin = 0; !loop_.has_met(arrivals); ++spin) {
    if (spin < kSpins) continue;
    if (cancelled()) return false;
    std::this_thread::yield();
  }
  return !cancelled();
}

void Worker::count_round() {
  if (index_ == 0) loop_.take_task();
}

void run_workers(const Parallel& parallel, size_t tasks, const std::function<void(Worker&)>& body) {
  run_loop(parallel, tasks, parallel.threads_for(tasks), body);
}

void run_team(const Parallel& parallel, size_t rounds, const std::function<void(Worker&)>& body) {
  run_loop(parallel, rounds, parallel.threads, body);
}

void parallel_ranges(const Parallel& parallel, size_t size, size_t grain,
                     const std::function<void(size_t, size_t)>& body) {
  run_workers(parallel, ceil_div(size, grain), [&](Worker& worker) {
    while (const auto task = worker.next_task()) {
      body(*task * grain, std::min(size, (*task + 1) * grain));
    }
  });
}

void wait_for_process_exit() {
  for (;;) std::this_thread::sleep_for(1h);
}

#ifdef _OPENMP
int openmp_limit() { return omp_get_max_threads(); }
void set_openmp_limit(int threads) { omp_set_num_threads(threads); }
const char* threading_backend() { return "openmp"; }
#else
int openmp_limit() { return 0; }
void set_openmp_limit(int) {}
const char* threading_backend() { return "std::thread"; }
#endif

}  // namespace shallownet
