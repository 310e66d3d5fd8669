/* Threads that wait for each other, and what Linux knows of this process. */
#ifndef PROCESS_H
#define PROCESS_H

#include <pthread.h>
#include <stddef.h>
#include <sys/types.h>

/* A count that threads raise and wait for. It starts as zero bytes. */
typedef struct {
    long count;
} tally_t;

void tally_add(tally_t *tally, long amount);
long tally_read(tally_t *tally);
void tally_await(tally_t *tally, long least);

typedef struct {
    void (*run)(void *argument);
    void *argument;
    pthread_t handle;
    tally_t id;
} thread_t;

void start_thread(thread_t *thread, void (*run)(void *argument), void *argument);
void join_thread(thread_t *thread);
/* Waits until the thread sleeps in the kernel, as in a call that blocks. It must not end. */
void await_asleep(thread_t *thread);

/* Fills `numbers` with the entries of a folder in /proc/self, such as "fd" or "task". */
enum { MOST_ENTRIES = 256 };
size_t list_own(const char *folder, int numbers[MOST_ENTRIES]);
size_t count_own(const char *folder);
/* A thread that was joined may stay listed for a moment. */
void await_threads(size_t count);

/* Forks. The child gets a time limit, which it would not inherit. */
pid_t start_child(void);
void expect_success(pid_t child);

#endif
