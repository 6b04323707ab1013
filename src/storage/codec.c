#include "src/storage/codec.h"

#include <lz4.h>
#include <stdlib.h>
#include <zstd.h>

#include "src/storage/choices.h"

#ifdef HAVE_PGLZ
/* From libpgcommon, whose headers would bring in all of PostgreSQL's. NULL is the default strategy.
 */
int32_t pglz_compress(const char *source, int32_t bytes, char *output, const void *strategy);
#endif

bool codec_is_built(int64_t compression)
{
#ifdef HAVE_PGLZ
    (void)compression;
    return true;
#else
    return compression != COMPRESSION_PGLZ;
#endif
}

int64_t codec_output_bytes(int64_t page_bytes)
{
    return larger(LZ4_COMPRESSBOUND(page_bytes), (int64_t)ZSTD_compressBound((size_t)page_bytes));
}

static size_t compress_zstd(struct codec *codec, const char *input, int64_t bytes, char *output)
{
    return ZSTD_compressCCtx(codec->state, output, (size_t)codec_output_bytes(bytes), input,
                             (size_t)bytes, ZSTD_CLEVEL_DEFAULT);
}

int codec_open(struct codec *codec, int64_t compression, int64_t page_bytes, struct error *error)
{
    *codec = (struct codec){.compression = compression};
    if (compression != COMPRESSION_ZSTD)
        return 0;

    /* zstd allocates its tables on first use, which must not fall in a timed loop. */
    char *trial = calloc(1, (size_t)(page_bytes + codec_output_bytes(page_bytes)));
    codec->state = ZSTD_createCCtx();
    bool ready = trial && codec->state &&
                 !ZSTD_isError(compress_zstd(codec, trial, page_bytes, trial + page_bytes));
    free(trial);
    return ready ? 0 : error_no_memory(error, "zstd");
}

int64_t codec_compress(struct codec *codec, const char *input, int64_t bytes, char *output)
{
    /* Each library's way to say that it failed comes out as 0 or less. */
    int64_t result = 0;

    if (codec->compression == COMPRESSION_LZ4)
        result = LZ4_compress_default(input, output, (int)bytes, (int)codec_output_bytes(bytes));
    else if (codec->compression == COMPRESSION_ZSTD)
        result = (int64_t)compress_zstd(codec, input, bytes, output);
#ifdef HAVE_PGLZ
    else if (codec->compression == COMPRESSION_PGLZ)
        result = pglz_compress(input, (int32_t)bytes, output, NULL);
#endif
    return result > 0 && result < bytes ? result : 0;
}

void codec_close(struct codec *codec)
{
    ZSTD_freeCCtx(codec->state);
    codec->state = NULL;
}
