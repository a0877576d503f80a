/* All that threads need of the system. */
#ifndef B2C_THREADS_H
#define B2C_THREADS_H

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <process.h>
#include <windows.h>

typedef HANDLE b2c_thread;
typedef unsigned b2c_thread_result;
#define B2C_THREAD_CALL __stdcall
typedef struct {
    SRWLOCK lock;
    CONDITION_VARIABLE change;
} b2c_condition;

static inline int b2c_start_thread(b2c_thread *thread, unsigned(__stdcall *run)(void *), void *argument) {
    return (*thread = (HANDLE)_beginthreadex(NULL, 0, run, argument, 0, NULL)) != NULL;
}
static inline void b2c_join_thread(b2c_thread thread) { WaitForSingleObject(thread, INFINITE), CloseHandle(thread); }
static inline void b2c_open_condition(b2c_condition *c) { *c = (b2c_condition){SRWLOCK_INIT, CONDITION_VARIABLE_INIT}; }
static inline void b2c_close_condition(b2c_condition *c) { (void)c; }
static inline void b2c_lock(b2c_condition *c) { AcquireSRWLockExclusive(&c->lock); }
static inline void b2c_unlock(b2c_condition *c) { ReleaseSRWLockExclusive(&c->lock); }
static inline void b2c_sleep(b2c_condition *c) { SleepConditionVariableSRW(&c->change, &c->lock, INFINITE, 0); }
static inline void b2c_wake_all(b2c_condition *c) { WakeAllConditionVariable(&c->change); }

#else
#include <pthread.h>

typedef pthread_t b2c_thread;
typedef void *b2c_thread_result;
#define B2C_THREAD_CALL
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t change;
} b2c_condition;

static inline int b2c_start_thread(b2c_thread *thread, void *(*run)(void *), void *argument) {
    return !pthread_create(thread, NULL, run, argument);
}
static inline void b2c_join_thread(b2c_thread thread) { pthread_join(thread, NULL); }
static inline void b2c_open_condition(b2c_condition *c) {
    pthread_mutex_init(&c->lock, NULL), pthread_cond_init(&c->change, NULL);
}
static inline void b2c_close_condition(b2c_condition *c) {
    pthread_mutex_destroy(&c->lock), pthread_cond_destroy(&c->change);
}
static inline void b2c_lock(b2c_condition *c) { pthread_mutex_lock(&c->lock); }
static inline void b2c_unlock(b2c_condition *c) { pthread_mutex_unlock(&c->lock); }
static inline void b2c_sleep(b2c_condition *c) { pthread_cond_wait(&c->change, &c->lock); }
static inline void b2c_wake_all(b2c_condition *c) { pthread_cond_broadcast(&c->change); }
#endif

/* A moment's rest in a loop that waits. */
static inline void b2c_pause(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

#endif
