#include "core/segment/window.h"

/* A read costs as much as this many more bytes would, so smaller gaps do not end a streak. */
#define PAGE ((size_t)8 << 10)

/* Large enough to spread the cost of a read, and small enough for many windows to stay cached. */
#define MAX_READ_AHEAD ((size_t)96 << 10)

void holo_window_open(HoloWindow *window, const HoloSegmentFile *file, uint64_t start, size_t size)
{
    window->file = file;
    window->start = start;
    window->size = size;
    window->held_start = window->held_end = window->streak = 0;
}

void holo_window_free(HoloWindow *window)
{
    holo_buffer_free(&window->buffer, window->memory);
}

static void move_window(HoloWindow *window, size_t start, size_t end)
{
    bool goes_on =
        window->held_end > 0 && start >= window->held_start && start <= window->held_end + PAGE;
    window->streak = goes_on ? window->streak + window->held_end - window->held_start : 0;
    size_t ahead = goes_on ? HOLO_MIN(window->streak + PAGE / 2, MAX_READ_AHEAD) : 0;
    end = HOLO_MIN(end + ahead, window->size);

    size_t kept = goes_on && start < window->held_end ? window->held_end - start : 0;
    if (kept > 0)
        memmove(window->buffer.data, (char *)window->buffer.data + (start - window->held_start),
                kept);
    window->held_start = window->held_end = 0;
    char *data = holo_buffer_reserve(&window->buffer, window->memory, end - start, kept);
    window->file->read(window->file, window->start + start + kept, end - start - kept, data + kept);
    window->held_start = start;
    window->held_end = end;
}

HoloInput holo_window_view(HoloWindow *window, size_t start, size_t end)
{
    holo_check_segment(start <= end && end <= window->size);
    if (start == end)
        return holo_input(holo_empty_bytes.data, 0);
    if (start < window->held_start || end > window->held_end)
        move_window(window, start, end);
    return holo_input((char *)window->buffer.data + (start - window->held_start), end - start);
}
