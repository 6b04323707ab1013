#include "src/host/identity/mounts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "src/base/text.h"

enum {
    FIELD_ID,
    FIELD_PARENT,
    FIELD_DEVICE,
    FIELD_INNER,
    FIELD_POINT,
    FIELD_OPTIONS,
    FIELD_COUNT
};

int64_t mount_id_of(int fd)
{
    return sysfs_keyed_number("/proc/self/fdinfo", path_format("%d", fd).text, "mnt_id");
}

/* The kernel writes spaces, commas and the like as a backslash and three octal digits. */
static struct path unescape(const char *text, size_t length)
{
    struct path path;
    size_t used = 0;

    for (size_t index = 0; index < length && used < sizeof path.text - 1; index++) {
        const char *digits = text + index + 1;
        if (text[index] == '\\' && strspn(digits, "01234567") >= 3) {
            path.text[used++] =
                (char)((digits[0] - '0') << 6 | (digits[1] - '0') << 3 | (digits[2] - '0'));
            index += 3;
        } else {
            path.text[used++] = text[index];
        }
    }
    path.text[used] = '\0';
    return path;
}

bool mount_parse(struct mount *mount, char *line)
{
    const char *fields[FIELD_COUNT];

    line[strcspn(line, "\n")] = '\0';
    /* Any number of optional fields comes before this separator. */
    char *tail = strstr(line, " - ");
    if (!tail)
        return false;
    *tail = '\0';
    tail += strlen(" - ");

    for (int index = 0; index < FIELD_COUNT; index++) {
        if (!(fields[index] = strsep(&line, " ")))
            return false;
    }
    const char *type = strsep(&tail, " ");
    const char *source = strsep(&tail, " ");
    const char *colon = strchr(fields[FIELD_DEVICE], ':');
    if (!source || !tail || !colon)
        return false;

    mount->id = strtoll(fields[FIELD_ID], NULL, 10);
    mount->device = makedev(strtoul(fields[FIELD_DEVICE], NULL, 10), strtoul(colon + 1, NULL, 10));
    mount->inner_path = unescape(fields[FIELD_INNER], strlen(fields[FIELD_INNER]));
    mount->point = unescape(fields[FIELD_POINT], strlen(fields[FIELD_POINT]));
    mount->source = unescape(source, strlen(source));
    text_copy(mount->type, sizeof mount->type, type);
    text_format(mount->options, sizeof mount->options, "%s,%s", fields[FIELD_OPTIONS], tail);
    return true;
}

bool mount_find(struct mount *mount, const char *root, int64_t id, const char *path)
{
    FILE *table = fopen(path_format("%s/proc/self/mountinfo", root).text, "re");
    if (!table)
        return false;

    struct mount candidate;
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!(found && mount->id == id) && getline(&line, &capacity, table) > 0) {
        if (!mount_parse(&candidate, line))
            continue;
        /* Of two mounts on one folder, the later hides the earlier. */
        bool nearer = path[0] && path_below(path, candidate.point.text) &&
                      (!found || strlen(candidate.point.text) >= strlen(mount->point.text));
        if (candidate.id == id || nearer) {
            *mount = candidate;
            found = true;
        }
    }
    free(line);
    fclose(table);
    return found;
}

/* Where `ending` stands in the first option that is `start` and then `ending`; or NULL. */
static const char *find_option(const struct mount *mount, const char *start, char ending)
{
    size_t length = strlen(start);

    for (const char *option = mount->options; *option; option += *option == ',') {
        if (strncmp(option, start, length) == 0 &&
            (option[length] ? option[length] : ',') == ending)
            return option + length;
        option += strcspn(option, ",");
    }
    return NULL;
}

bool mount_has_option(const struct mount *mount, const char *option)
{
    return find_option(mount, option, ',') != NULL;
}

struct path mount_option_value(const struct mount *mount, const char *name)
{
    const char *equals = find_option(mount, name, '=');

    return equals ? unescape(equals + 1, strcspn(equals + 1, ",")) : (struct path){""};
}
