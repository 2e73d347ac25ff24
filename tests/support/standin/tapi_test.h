/* Stands in for TE's test API: it logs each step as "depth text", and checks formats. */
#include <stdarg.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wformat-zero-length"

typedef int te_bool;

static int depth;
static int pushes;

static void __attribute__((format(printf, 3, 4)))
log_step(int new_depth, int pushed, const char *format, ...)
{
    va_list arguments;

    depth = new_depth;
    pushes += pushed;
    if (format[0] == '\0')
        return;
    printf("%d ", depth);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n");
}

#define TEST_STEP(...)      log_step(1, 0, __VA_ARGS__)
#define TEST_SUBSTEP(...)   log_step(2, 0, __VA_ARGS__)
#define TEST_STEP_PUSH(...) log_step(depth + 1, 1, __VA_ARGS__)
#define TEST_STEP_NEXT(...) log_step(depth, 0, __VA_ARGS__)
#define TEST_STEP_POP(...)  log_step(depth - 1, -1, __VA_ARGS__)

#define UNUSED(name)   (void)(name)
#define TEST_START     int rc = argc, result = 1; UNUSED(rc); UNUSED(argv)
#define TEST_SUCCESS   do { result = 0; goto cleanup; } while (0)
#define TEST_SKIP(why) do { result = 77; goto cleanup; } while (0)
#define TEST_END       return pushes == 0 ? result : 99

#define TEST_GET_BOOL_PARAM(name)   (name) = 1
#define TEST_GET_INT_PARAM(name)    (name) = -1
#define TEST_GET_UINT_PARAM(name)   (name) = 1u
#define TEST_GET_DOUBLE_PARAM(name) (name) = 0.5
#define TEST_GET_STRING_PARAM(name) (name) = #name
