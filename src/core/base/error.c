#include "core/base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/host.h"

typedef struct Catch {
    sigjmp_buf jump;
    HoloStatus *status;
} Catch;

HoloHost holo_host;

static _Thread_local Catch *innermost;

void holo_raise(HoloCode code, const char *format, ...)
{
    HoloStatus status = {.code = code, .is_data_error = code == HOLO_OUT_OF_RANGE};
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized)
    (void)vsnprintf(status.message, sizeof status.message, format, arguments);
    va_end(arguments);
    holo_reraise(&status);
}

void holo_reraise(const HoloStatus *status)
{
    if (innermost != NULL) {
        *innermost->status = *status;
        siglongjmp(innermost->jump, 1);
    }
    if (holo_host.report != NULL)
        holo_host.report(status);
    (void)fprintf(stderr, "uncaught failure: %s\n", status->message);
    abort();
}

bool holo_catch(HoloTask task, void *argument, HoloStatus *status)
{
    Catch *outer = innermost;
    Catch frame;
    frame.status = status;
    if (sigsetjmp(frame.jump, 0) != 0) {
        innermost = outer;
        return false;
    }
    innermost = &frame;
    task(argument);
    innermost = outer;
    return true;
}

bool holo_catch_host(HoloTask task, void *argument, HoloStatus *status)
{
    if (holo_host.guard == NULL)
        return holo_catch(task, argument, status);
    Catch *outer = innermost;
    innermost = NULL;
    bool succeeded = holo_host.guard(task, argument, status);
    innermost = outer;
    return succeeded;
}

bool holo_is_catching(void)
{
    return innermost != NULL;
}
