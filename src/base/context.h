/* Threads, the choice of kernels, and the monitor. Every function here takes a NULL context as the default one. */
#ifndef WK_BASE_CONTEXT_H
#define WK_BASE_CONTEXT_H

#include "base/error.h"

typedef enum wk_isa { WK_BASELINE, WK_AVX2, WK_AVX512 } wk_isa;

struct wilks_context {
    size_t threads;
    wk_isa isa;
    wilks_monitor *monitor;
    void *monitor_user;
};

wk_isa wk_context_isa(const wilks_context *ctx);
size_t wk_context_threads(const wilks_context *ctx);

/* The context for work inside a parallel task: one thread, no monitor. */
wilks_context wk_context_serial(const wilks_context *ctx);

/* Tells the monitor, and fails if it asks to stop. Only on the thread that called the library. */
wilks_status wk_progress(const wilks_context *ctx, const char *task, uint64_t done, uint64_t total, wilks_error *error);

/* A *.simd.c file defines one table of kernels per instruction set, named WK_KERNELS_HERE(name). Its header declares
 * them with WK_DECLARE_KERNELS, and callers pick one with WK_KERNELS. */
#define WK_DECLARE_KERNELS(name) extern const struct name name##_baseline, name##_avx2, name##_avx512
#define WK_JOIN_(a, b) a##_##b
#define WK_JOIN(a, b) WK_JOIN_(a, b)
#define WK_KERNELS_HERE(name) WK_JOIN(name, WK_ISA)
#ifdef __x86_64__
#define WK_KERNELS(isa, name) ((isa) == WK_AVX512 ? &name##_avx512 : (isa) == WK_AVX2 ? &name##_avx2 : &name##_baseline)
#else
#define WK_KERNELS(isa, name) ((void)(isa), &name##_baseline)
#endif

#endif
