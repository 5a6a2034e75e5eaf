#include "core/lake/disk.h"

#include <liburing.h>
#include <unistd.h>

/* Threads last as long as the process, and so do their rings. */
static _Thread_local struct io_uring ring;
static _Thread_local enum {
    UNTRIED,
    USABLE,
    DISABLED
} ring_state;

void holo_disk_avoid_ring(void)
{
    if (ring_state == USABLE)
        io_uring_queue_exit(&ring);
    ring_state = DISABLED;
}

/* Notes how much of each read is done. The kernel is through with the buffers when it returns. */
static void read_through_ring(int file, const HoloDiskRead *reads, unsigned count, size_t *done)
{
    for (unsigned i = 0; i < count; i++) {
        struct io_uring_sqe *request = io_uring_get_sqe(&ring);
        io_uring_prep_read(request, file, reads[i].to, (unsigned)reads[i].length, reads[i].offset);
        request->user_data = i;
    }
    int submitted = io_uring_submit(&ring);
    for (int left = submitted; left > 0;) {
        struct io_uring_cqe *result;
        if (io_uring_wait_cqe(&ring, &result) != 0)
            continue;
        done[result->user_data] = result->res > 0 ? (size_t)result->res : 0;
        io_uring_cqe_seen(&ring, result);
        left--;
    }
    if (submitted != (int)count)
        holo_disk_avoid_ring();
}

bool holo_disk_read(int file, const HoloDiskRead *reads, unsigned count)
{
    if (ring_state == UNTRIED)
        ring_state = io_uring_queue_init(HOLO_MOST_DISK_READS, &ring, 0) == 0 ? USABLE : DISABLED;
    size_t done[HOLO_MOST_DISK_READS] = {0};
    if (ring_state == USABLE)
        read_through_ring(file, reads, count, done);
    for (unsigned i = 0; i < count; i++)
        while (done[i] < reads[i].length) {
            ssize_t length = pread(file, (char *)reads[i].to + done[i], reads[i].length - done[i],
                                   (off_t)(reads[i].offset + done[i]));
            if (length <= 0)
                return false;
            done[i] += (size_t)length;
        }
    return true;
}
