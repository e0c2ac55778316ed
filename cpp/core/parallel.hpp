// The one parallel loop. Only parallel.cpp knows how threads are made.
#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "core/views.hpp"

namespace shallownet {

struct Parallel {
  size_t threads = 1;
  // Runs on the calling thread about every 50 ms, with the fraction of the tasks that have been
  // handed out. It cancels the loop by throwing, which is how Ctrl-C gets through. May be empty.
  std::function<void(double)> poll;

  // How many threads a loop over this many tasks uses.
  size_t threads_for(size_t tasks) const;
};

// One thread's handle on a running loop.
class Worker {
 public:
  class Loop;
  Worker(Loop& loop, size_t index, size_t team_size)
      : loop_(loop), index_(index), team_size_(team_size) {}

  // Below Parallel::threads_for(tasks). The calling thread is 0.
  size_t index() const { return index_; }

  // How many threads run the body, which OpenMP may make fewer than were asked for.
  size_t team_size() const { return team_size_; }

  // The lowest task that no thread has taken; none when all are taken or the loop is cancelled.
  std::optional<size_t> next_task();

  // For use inside a task that may outlast a few milliseconds.
  bool cancelled();

  // Waits for a lower task to raise a flag. False if the loop is cancelled first.
  bool wait_for(const std::atomic<bool>& flag);

  // In run_team: waits until every thread has come here. False if the loop is cancelled.
  bool meet();

  // In run_team: tells the poll that one more round is done.
  void count_round();

 private:
  Loop& loop_;
  size_t index_;
  size_t team_size_;
};

// Runs `body` once on each thread, with denormal results flushed to zero. A body keeps its
// scratch space in local variables and takes tasks until none is left. The first exception, from
// any thread, cancels the loop and is rethrown here. The process may fork between loops.
void run_workers(const Parallel& parallel, size_t tasks, const std::function<void(Worker&)>& body);

// Like run_workers, for threads that go through `rounds` rounds together and take no tasks.
void run_team(const Parallel& parallel, size_t rounds, const std::function<void(Worker&)>& body);

// Calls body(begin, end) for consecutive ranges of `grain` items that cover 0 .. size - 1.
void parallel_ranges(const Parallel& parallel, size_t size, size_t grain,
                     const std::function<void(size_t, size_t)>& body);

// The grain at which a pass over rows of this length repays the waking of a thread.
constexpr size_t rows_per_task(size_t columns) { return (size_t{1} << 17) / (columns + 1) + 1; }

// Python ends a daemon thread at shutdown by unwinding its stack, which a destructor or an OpenMP
// region must not let through. A handler that has caught that unwinding calls this.
[[noreturn]] void wait_for_process_exit();

// The calling thread's OpenMP setting, which threadpoolctl changes. 0 without OpenMP.
int openmp_limit();
void set_openmp_limit(int threads);

// "openmp" or "std::thread".
const char* threading_backend();

}  // namespace shallownet
