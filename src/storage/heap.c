#include "src/storage/heap.h"

#include <fcntl.h>
#include <unistd.h>

#include "src/base/random.h"
#include "src/base/text.h"
#include "src/base/units.h"
#include "src/storage/bulk.h"

/* Room for one page of any size. */
union any_page {
    struct page_header header;
    char bytes[64 * KIB];
};

struct heap_format heap_new_format(const struct settings *settings)
{
    return (struct heap_format){
        .id = random_fresh_seed(), .page_bytes = settings->page_bytes, .fill = settings->fill};
}

struct page_source {
    const struct heap_format *format;
    const struct heap_writing *writing;
    uint64_t random_state;
};

static void make_pages(void *context, char *chunk, int64_t offset_bytes, int64_t bytes)
{
    struct page_source *source = context;
    int64_t page_bytes = source->format->page_bytes;

    for (int64_t done = 0; done < bytes; done += page_bytes) {
        int64_t page_number = (offset_bytes + done) / page_bytes;
        page_init(chunk + done, source->format, page_number, &source->random_state);
        if (source->writing->furnish)
            source->writing->furnish(source->writing->context, chunk + done, page_number);
        page_seal(chunk + done, page_bytes);
    }
}

static int write_pages(struct file *file, const struct heap_format *format,
                       const struct heap_writing *writing, struct error *error)
{
    /* Never from --seed: two runs must not write the same blocks to deduplicating storage. */
    struct page_source source = {format, writing, random_fresh_seed()};
    struct bulk_range range = {writing->first_page * format->page_bytes,
                               writing->pages * format->page_bytes, writing->done_bytes};

    return bulk_write(file, range, make_pages, &source, error);
}

int heap_write(const struct heap *heap, struct heap_writing writing, struct error *error)
{
    struct file file;

    int status = file_open(&file, &heap->place, O_WRONLY | O_CREAT, error);
    if (status == 0)
        status = write_pages(&file, &heap->format, &writing, error);
    file_close(&file);
    return status;
}

static int read_first_page(struct file *file, const struct heap_format *format,
                           union any_page *page, struct error *error)
{
    int status = file_read(file, page, format->page_bytes, 0, error);

    if (status == 0 && !page_is_sound(page, format, 0, true))
        return page_report(page, format, 0, file->path, 0, error);
    return status;
}

static int label_complete(struct file *file, const struct heap_format *format, int64_t lsn_ceiling,
                          struct error *error)
{
    union any_page page;

    int status = read_first_page(file, format, &page, error);
    if (status < 0)
        return status;
    page.header.state = HEAP_COMPLETE;
    page.header.lsn_ceiling = htole64((uint64_t)lsn_ceiling);
    page_seal(&page, format->page_bytes);
    status = file_write(file, &page, format->page_bytes, 0, error);
    return status < 0 ? status : file_sync(file, true, error);
}

int heap_prepare(struct file *file, const struct settings *settings, _Atomic int64_t *done_bytes,
                 struct error *error)
{
    struct heap_format format = heap_new_format(settings);
    struct heap_writing writing = {.pages = settings->size_pages, .done_bytes = done_bytes};

    format.state = HEAP_UNFINISHED;
    format.pages = settings->size_pages;
    int status = write_pages(file, &format, &writing, error);
    /* A heap that just fits must not be lost over the rewrite of one page. */
    file->takes_space = false;
    return status < 0 ? status : label_complete(file, &format, 0, error);
}

int heap_identify(const struct target *target, enum heap_standing *standing,
                  struct heap_format *format, struct error *error)
{
    struct brake no_brake = {0};
    struct file file = {.fd = target->fd, .place.brake = &no_brake};
    struct page_header header;

    *standing = HEAP_FILE_FOREIGN;
    if (target->size_bytes < (int64_t)sizeof header)
        return 0;
    text_copy(file.path, sizeof file.path, target->path);
    /* Without this the kernel would read ahead, and change the cache of someone else's file. */
    posix_fadvise(target->fd, 0, 0, POSIX_FADV_RANDOM);
    int status = file_read(&file, &header, sizeof header, 0, error);
    if (status < 0)
        return status;

    if (le64toh(header.magic) == PAGE_MAGIC && le16toh(header.version) > PAGE_FORMAT_VERSION)
        *standing = HEAP_FILE_NEWER;
    else if (!page_read_format(&header, sizeof header, format) || format->state == HEAP_SCRATCH)
        *standing = HEAP_FILE_FOREIGN;
    else if (format->state == HEAP_UNFINISHED)
        *standing = HEAP_FILE_UNFINISHED;
    else if (format->pages * format->page_bytes != target->size_bytes)
        *standing = HEAP_FILE_RESIZED;
    else
        *standing = HEAP_FILE_COMPLETE;
    return 0;
}

bool heap_find_on_device(const struct target *target, const struct settings *settings,
                         struct heap_format *format)
{
    int64_t page_bytes = settings->page_bytes;
    int64_t ends[] = {settings->offset_pages, settings->offset_pages + settings->size_pages - 1};
    union any_page page;

    for (size_t end = 0; end < COUNT_OF(ends); end++) {
        if (pread(target->fd, &page, (size_t)page_bytes, ends[end] * page_bytes) != page_bytes)
            return false;
        if (end == 0 && !page_read_format(&page, sizeof page, format))
            return false;
        if (format->page_bytes != page_bytes || !page_is_sound(&page, format, ends[end], true))
            return false;
    }
    return true;
}

int heap_get_lsn_ceiling(const struct heap *heap, int64_t *lsn, struct error *error)
{
    struct file file;
    union any_page page;

    int status = file_open(&file, &heap->place, O_RDONLY, error);
    if (status == 0)
        status = read_first_page(&file, &heap->format, &page, error);
    if (status == 0)
        *lsn = (int64_t)le64toh(page.header.lsn_ceiling);
    file_close(&file);
    return status;
}

int heap_set_lsn_ceiling(const struct heap *heap, int64_t lsn, struct error *error)
{
    struct file file;

    int status = file_open(&file, &heap->place, O_RDWR, error);
    if (status == 0)
        status = label_complete(&file, &heap->format, lsn, error);
    file_close(&file);
    return status;
}
