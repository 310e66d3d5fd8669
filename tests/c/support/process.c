#include "process.h"

#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t raised = PTHREAD_COND_INITIALIZER;

void tally_add(tally_t *tally, long amount) {
    pthread_mutex_lock(&mutex);
    tally->count += amount;
    pthread_cond_broadcast(&raised);
    pthread_mutex_unlock(&mutex);
}

long tally_read(tally_t *tally) {
    pthread_mutex_lock(&mutex);
    long count = tally->count;
    pthread_mutex_unlock(&mutex);
    return count;
}

void tally_await(tally_t *tally, long least) {
    pthread_mutex_lock(&mutex);
    while (tally->count < least) {
        pthread_cond_wait(&raised, &mutex);
    }
    pthread_mutex_unlock(&mutex);
}

static void *run_thread(void *argument) {
    thread_t *thread = argument;
    tally_add(&thread->id, syscall(SYS_gettid));
    thread->run(thread->argument);
    return NULL;
}

void start_thread(thread_t *thread, void (*run)(void *argument), void *argument) {
    *thread = (thread_t){.run = run, .argument = argument};
    CHECK(pthread_create(&thread->handle, NULL, run_thread, thread) == 0);
    tally_await(&thread->id, 1);
}

void join_thread(thread_t *thread) {
    CHECK(pthread_join(thread->handle, NULL) == 0);
}

void await_asleep(thread_t *thread) {
    char path[64], state = 'R';
    snprintf(path, sizeof path, "/proc/self/task/%ld/stat", tally_read(&thread->id));
    /* Many times in a row, so that a short wait for a lock is not mistaken for it. */
    for (int times = 0; times < 100; times = state == 'S' ? times + 1 : 0) {
        FILE *file = fopen(path, "r");
        bool is_still_there = file && fscanf(file, "%*d (%*[^)]) %c", &state) == 1;
        CHECK(is_still_there);
        fclose(file);
        sched_yield();
    }
}

size_t list_own(const char *folder, int numbers[MOST_ENTRIES]) {
    char path[64];
    size_t count = 0;
    snprintf(path, sizeof path, "/proc/self/%s", folder);
    DIR *entries = opendir(path);
    CHECK(entries);
    for (struct dirent *entry; (entry = readdir(entries));) {
        bool is_the_listing = strcmp(folder, "fd") == 0 && atoi(entry->d_name) == dirfd(entries);
        if (entry->d_name[0] != '.' && !is_the_listing) {
            CHECK(count < MOST_ENTRIES);
            numbers[count++] = atoi(entry->d_name);
        }
    }
    closedir(entries);
    return count;
}

size_t count_own(const char *folder) {
    int numbers[MOST_ENTRIES];
    return list_own(folder, numbers);
}

void await_threads(size_t count) {
    while (count_own("task") != count) {
        sched_yield();
    }
}

pid_t start_child(void) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(30);
    }
    return child;
}

void expect_success(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    EQUAL(status, 0);
}
