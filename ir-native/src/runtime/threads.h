/* A pool of threads for parallel loops. The caller takes turns too and waits only for the workers
   that joined in, so a loop is right with any number of them, even none. */
extern int pthread_create(void *, const void *, void *(*)(void *), void *), pthread_join(void *, void **);
extern int pthread_attr_init(void *), pthread_attr_setstacksize(void *, __SIZE_TYPE__), pthread_attr_destroy(void *);
extern int pthread_mutex_init(void *, const void *), pthread_mutex_lock(void *), pthread_mutex_unlock(void *);
extern int pthread_cond_init(void *, const void *), pthread_cond_wait(void *, void *), pthread_cond_broadcast(void *);
extern int getpid(void), sched_getaffinity(int, __SIZE_TYPE__, void *);
extern long strtol(const char *, char **, int);
extern char *getenv(const char *);
#ifndef __linux__
#include <unistd.h>
#endif

/* Room for any system's mutex, condition or attributes. */
typedef struct { i64 words[16]; } ir_opaque;

/* Runs the turns from `first` up to `last` of one loop. */
typedef int ir_task(ir_context *cx, i64 slot, const void *captured, u64 first, u64 last);

typedef struct {
  ir_task *task;
  const void *captured;
  u64 count, chunk, next;
  ir_context *failed;
} ir_job;

enum { IR_MOST_THREADS = 1024 };

static struct {
  ir_opaque lock, wake, done;
  void *threads[IR_MOST_THREADS];
  ir_job *job;
  u64 generation;
  int process, workers, active, is_stopping;
  char is_taken;
} ir_pool;

static IR_PLAIN void ir_work(ir_job *job, ir_context *cx, i64 slot) {
  while (!__atomic_load_n(&job->failed, __ATOMIC_RELAXED)) {
    u64 chunk = __atomic_fetch_add(&job->next, 1, __ATOMIC_RELAXED), first;
    if (__builtin_mul_overflow(chunk, job->chunk, &first) || first >= job->count) return;
    u64 last = job->count - first > job->chunk ? first + job->chunk : job->count;
    if (job->task(cx, slot, job->captured, first, last) < 0)
      __atomic_store_n(&job->failed, cx, __ATOMIC_RELAXED);
  }
}

IR_COLD void *ir_worker(void *unused) {
  ir_context cx = {0};
  ir_set_stack_floor(&cx);
  pthread_mutex_lock(&ir_pool.lock);
  for (u64 seen = 0; !ir_pool.is_stopping;) {
    ir_job *job = ir_pool.job;
    if (!job || ir_pool.generation == seen) {
      pthread_cond_wait(&ir_pool.wake, &ir_pool.lock);
      continue;
    }
    seen = ir_pool.generation;
    ir_pool.active++;
    pthread_mutex_unlock(&ir_pool.lock);
    ir_work(job, &cx, 0);
    pthread_mutex_lock(&ir_pool.lock);
    if (!--ir_pool.active) pthread_cond_broadcast(&ir_pool.done);
  }
  pthread_mutex_unlock(&ir_pool.lock);
  ir_free_slots(&cx);
  return unused;
}

IR_COLD long ir_thread_count(void) {
  const char *text = getenv("IRKIT_NUM_THREADS");
  long count = text ? strtol(text, 0, 10) : 0;
  if (count > 0) return count;
#ifdef __linux__
  u8 allowed[1024] = {0};
  sched_getaffinity(0, sizeof allowed, allowed);
  count = 0;
  for (int cpu = 0; cpu < 8192; cpu++) count += allowed[cpu / 8] >> cpu % 8 & 1;
  return count;
#else
  return sysconf(_SC_NPROCESSORS_ONLN);
#endif
}

/* This runs again in the child of a fork, which has none of its parent's threads. */
IR_COLD void ir_start_pool(void) {
  long count = ir_thread_count();
  ir_opaque settings;
  ir_pool.process = getpid();
  ir_pool.workers = 0;
  pthread_mutex_init(&ir_pool.lock, 0);
  pthread_cond_init(&ir_pool.wake, 0);
  pthread_cond_init(&ir_pool.done, 0);
  pthread_attr_init(&settings);
  pthread_attr_setstacksize(&settings, 8 * IR_STACK_BYTES);
  while (ir_pool.workers + 1 < count && ir_pool.workers < IR_MOST_THREADS &&
         !pthread_create(&ir_pool.threads[ir_pool.workers], &settings, ir_worker, 0))
    ir_pool.workers++;
  pthread_attr_destroy(&settings);
}

IR_COLD __attribute__((destructor)) void ir_stop_pool(void) {
  if (__atomic_test_and_set(&ir_pool.is_taken, __ATOMIC_ACQUIRE) || ir_pool.process != getpid()) return;
  pthread_mutex_lock(&ir_pool.lock);
  ir_pool.is_stopping = 1;
  pthread_cond_broadcast(&ir_pool.wake);
  pthread_mutex_unlock(&ir_pool.lock);
  while (ir_pool.workers) pthread_join(ir_pool.threads[--ir_pool.workers], 0);
}

/* Runs `count` turns. If another loop has the pool, as around a nested one, they run in order. */
static IR_PLAIN
int ir_parallel(ir_context *cx, i64 slot, ir_task *task, const void *captured, u64 count) {
  if (!count) return 0;
  if (count == 1 || __atomic_test_and_set(&ir_pool.is_taken, __ATOMIC_ACQUIRE))
    return task(cx, slot, captured, 0, count);
  if (ir_pool.process != getpid()) ir_start_pool();
  /* With several chunks for each thread, one that is held up delays the loop only a little. */
  ir_job job = {task, captured, count, ir_pool.workers ? count / (16 * (ir_pool.workers + 1)) + 1 : count};
  pthread_mutex_lock(&ir_pool.lock);
  ir_pool.job = &job;
  ir_pool.generation++;
  pthread_mutex_unlock(&ir_pool.lock);
  pthread_cond_broadcast(&ir_pool.wake);
  ir_work(&job, cx, slot);
  pthread_mutex_lock(&ir_pool.lock);
  ir_pool.job = 0;
  while (ir_pool.active) pthread_cond_wait(&ir_pool.done, &ir_pool.lock);
  pthread_mutex_unlock(&ir_pool.lock);
  if (job.failed && job.failed != cx) cx->problem = job.failed->problem;
  __atomic_clear(&ir_pool.is_taken, __ATOMIC_RELEASE);
  return job.failed ? -1 : 0;
}
