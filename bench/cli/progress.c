#include "bench/cli/progress.h"

#include <inttypes.h>
#include <pthread.h>

#include "bench/cli/console.h"
#include "src/base/clock.h"
#include "src/base/text.h"

#define BAR_WIDTH 20

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    char description[256];
    int64_t step, steps;
    int64_t first_timed_ns; /* leaves the one-off preparation out of the estimate */
} current;

void progress_begin_step(const char *description, int64_t step, int64_t steps)
{
    pthread_mutex_lock(&lock);
    text_copy(current.description, sizeof current.description, description);
    current.step = step;
    current.steps = steps;
    if (step == 0)
        current.first_timed_ns = 0;
    pthread_mutex_unlock(&lock);
}

static void append_bar(char *line, size_t size, double fraction, int64_t elapsed_ns)
{
    int filled = (int)(fraction * BAR_WIDTH);

    text_append(line, size, "[%.*s%*s] %3d%%", filled, "####################", BAR_WIDTH - filled,
                "", (int)(fraction * 100));
    if (fraction > 0.001) {
        int64_t left_ns = (int64_t)((double)elapsed_ns * (1 - fraction) / fraction);
        text_append(line, size, ", %s left",
                    duration_text(round_up(larger(left_ns, 1), NS_PER_SECOND)).text);
    }
}

void progress_show(void *context, const struct progress *progress)
{
    char line[512] = "";

    (void)context;
    if (!console_has_status())
        return;
    pthread_mutex_lock(&lock);
    if (progress->timed && current.step < current.steps) {
        int64_t now_ns = clock_now_ns();
        if (current.first_timed_ns == 0)
            current.first_timed_ns = current.step == 0 ? now_ns - progress->elapsed_ns : now_ns;
        append_bar(line, sizeof line,
                   ((double)current.step + progress->fraction) / (double)current.steps,
                   now_ns - current.first_timed_ns);
        text_append(line, sizeof line, "  %" PRId64 "/%" PRId64 " %s %s", current.step + 1,
                    current.steps, current.description, progress->activity);
    } else {
        append_bar(line, sizeof line, progress->fraction, progress->elapsed_ns);
        text_append(line, sizeof line, "  %s, %s", progress->activity, progress->target);
    }
    pthread_mutex_unlock(&lock);
    console_status(line);
}
