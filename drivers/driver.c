#include "drivers/driver.h"

#include <errno.h>
#include <unistd.h>

const struct driver *const drivers[] = {&sync_driver, &io_uring_driver, &libaio_driver,
                                        &worker_driver};

void driver_perform(struct driver_request *request)
{
    const struct iovec *vectors = request->vectors;
    bool writes = request->operation == DRIVER_WRITE;
    ssize_t bytes;

    if (request->vector_count > 1)
        bytes = (writes ? pwritev : preadv)(request->fd, vectors, request->vector_count,
                                            request->offset_bytes);
    else if (writes)
        bytes = pwrite(request->fd, vectors->iov_base, vectors->iov_len, request->offset_bytes);
    else
        bytes = pread(request->fd, vectors->iov_base, vectors->iov_len, request->offset_bytes);
    request->result = bytes < 0 ? -errno : bytes;
}
