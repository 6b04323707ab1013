#include "bench/cli/console.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "bench/cli/commands.h"
#include "src/base/stop.h"
#include "src/base/text.h"

#define LINE_BYTES 2048

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool be_quiet;
static bool status_shown;

void console_set_quiet(bool quiet)
{
    be_quiet = quiet;
}

static void erase_status(void)
{
    if (status_shown)
        fputs("\r\033[K", stderr);
    status_shown = false;
}

static void print_line(const char *prefix, const char *text)
{
    char printable[4 * LINE_BYTES];

    text_printable(printable, sizeof printable, text);
    pthread_mutex_lock(&lock);
    erase_status();
    fprintf(stderr, "%s%s\n", prefix, printable);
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

void console_status(const char *text)
{
    char printable[LINE_BYTES];
    struct winsize window = {0};

    /* A line that wraps could not be erased again. */
    size_t columns = *text && ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0
                         ? (size_t)smaller(window.ws_col, LINE_BYTES)
                         : 80;
    text_printable(printable, columns, text);
    pthread_mutex_lock(&lock);
    if (*text && console_has_status()) {
        fprintf(stderr, "\r%s\033[K", printable);
        status_shown = true;
    } else {
        erase_status();
    }
    pthread_mutex_unlock(&lock);
}
