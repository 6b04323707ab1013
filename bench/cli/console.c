#include "bench/cli/console.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench/cli/commands.h"
#include "reports/render/grid.h"
#include "src/base/stop.h"
#include "src/base/text.h"

#define LINE_BYTES 2048
#define READER_PATIENCE_MS 200

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool be_quiet;
static bool status_shown;

static int wait_for_room(int fd)
{
    static atomic_bool abandoned[STDERR_FILENO + 1];
    struct pollfd stream = {.fd = fd, .events = POLLOUT};

    while (!abandoned[fd]) {
        bool last_try = stop_requested();
        int ready = poll(&stream, 1, READER_PATIENCE_MS);
        if (ready > 0 || (ready < 0 && errno != EINTR))
            return 0; /* if anything is wrong, the write will say what */
        abandoned[fd] = last_try && ready == 0;
    }
    return -EINTR;
}

int console_write(int fd, const char *bytes, size_t length)
{
    struct stat file;
    bool has_reader =
        fstat(fd, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || isatty(fd));

    while (length > 0) {
        if (has_reader && wait_for_room(fd) < 0)
            return -EINTR;
        /* A pipe that has room takes this much without blocking. */
        ssize_t count = write(fd, bytes, has_reader && length > PIPE_BUF ? PIPE_BUF : length);
        if (count < 0 && (errno == EINTR || (errno == EAGAIN && has_reader)))
            continue;
        if (count <= 0)
            return count < 0 ? error_status(errno) : -EIO;
        bytes += count;
        length -= (size_t)count;
    }
    return 0;
}

/* There is nowhere to report a failure of this. */
static void show(const char *before, const char *text, const char *after)
{
    char line[5 * LINE_BYTES];

    text_format(line, sizeof line, "%s%s%s", before, text, after);
    console_write(STDERR_FILENO, line, strlen(line));
}

void console_set_quiet(bool quiet)
{
    be_quiet = quiet;
}

static void erase_status(void)
{
    if (status_shown)
        show("\r", "", "\033[K");
    status_shown = false;
}

static void print_line(const char *prefix, const char *text)
{
    char printable[4 * LINE_BYTES];

    text_printable(printable, sizeof printable, text);
    pthread_mutex_lock(&lock);
    erase_status();
    show(prefix, printable, "\n");
    pthread_mutex_unlock(&lock);
}

void console_note(const char *format, ...)
{
    char text[LINE_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!be_quiet)
        print_line("", text);
}

void console_warn(const char *format, ...)
{
    char text[LINE_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_line("iobench: warning: ", text);
}

int console_fail(const struct error *error)
{
    print_line("iobench: ", error->message);
    switch (error->kind) {
    case ERROR_USAGE:
        return EXIT_USAGE;
    case ERROR_WRITE_LIMIT:
        return EXIT_LIMIT_MISSED;
    case ERROR_INTERRUPTED:
        return EXIT_SIGNAL_BASE + stop_signal();
    default:
        return EXIT_IO;
    }
}

bool console_has_status(void)
{
    const char *terminal = getenv("TERM");
    return !be_quiet && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

static int terminal_columns(int fd, int if_unknown)
{
    struct winsize window = {0};

    return ioctl(fd, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : if_unknown;
}

void console_status(const char *text)
{
    char printable[LINE_BYTES] = "";

    /* A line that wraps could not be erased again. */
    if (*text)
        text_printable(printable, (size_t)smaller(terminal_columns(STDERR_FILENO, 80), LINE_BYTES),
                       text);
    pthread_mutex_lock(&lock);
    if (*text && console_has_status()) {
        /* Back at the start, so that a program later in the pipe prints over it. */
        show("\r", printable, "\033[K\r");
        status_shown = true;
    } else {
        erase_status();
    }
    pthread_mutex_unlock(&lock);
}

int console_table_width(void)
{
    return (int)smaller(terminal_columns(STDOUT_FILENO, TERMINAL_COLUMNS), TERMINAL_COLUMNS);
}
