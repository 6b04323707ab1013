#include "src/base/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include "src/base/stop.h"
#include "src/base/units.h"

int memory_map(struct memory *memory, int64_t bytes, const char *purpose, struct error *error)
{
    int64_t system_page_bytes = sysconf(_SC_PAGESIZE);

    bytes = round_up(larger(bytes, 1), system_page_bytes);
    char *start =
        mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return error_set(error, ERROR_IO, ENOMEM, "out of memory for %s (%s)", purpose,
                         size_text(bytes).text);
    *memory = (struct memory){start, bytes};

    /* Only a hint: huge pages are quicker to touch, and to pin for direct I/O. */
    madvise(start, (size_t)bytes, MADV_HUGEPAGE);
    for (int64_t offset = 0; offset < bytes; offset += system_page_bytes) {
        if (stop_requested()) {
            memory_unmap(memory);
            return error_interrupted(error);
        }
        ((volatile char *)start)[offset] = 0;
    }
    return 0;
}

void memory_unmap(struct memory *memory)
{
    if (memory->start)
        munmap(memory->start, (size_t)memory->bytes);
    *memory = (struct memory){0};
}
