#include "drivers/driver.h"

#include <errno.h>
#include <unistd.h>

const struct driver *const drivers[] = {&sync_driver, &io_uring_driver, &libaio_driver,
                                        &worker_driver};

void driver_read_now(int fd, struct driver_request *request)
{
    const struct iovec *vectors = request->vectors;
    ssize_t bytes = request->vector_count == 1
                        ? pread(fd, vectors->iov_base, vectors->iov_len, request->offset_bytes)
                        : preadv(fd, vectors, request->vector_count, request->offset_bytes);

    request->result = bytes < 0 ? -errno : bytes;
}
