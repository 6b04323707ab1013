#include "tests/unit/saved_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "src/base/text.h"

struct path temporary_folder(void)
{
    /* /tmp is often a tmpfs, which has no cache to evict. */
    const char *parent = getenv("TMPDIR");
    struct path folder = path_format("%s/iobench-test-XXXXXX", parent ? parent : "/var/tmp");

    assert_non_null(mkdtemp(folder.text));
    return path_resolve("%s", folder.text);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void temporary_folder_remove(const char *folder)
{
    assert_int_equal(nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
}

static void make_parents(struct path path)
{
    for (char *slash = path.text; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        assert_true(mkdir(path.text, 0755) == 0 || errno == EEXIST);
        *slash = '/';
    }
}

static void make_link(struct path link, const char *destination)
{
    make_parents(link);
    assert_int_equal(symlink(destination, link.text), 0);
}

static void write_text(const char *folder, char *name, const char *text)
{
    char *place = strstr(name, " @");
    if (place)
        *place = '\0';
    struct path path = path_format("%s/%s", folder, name);
    make_parents(path);
    int fd = open(path.text, O_WRONLY | O_CREAT, 0644);
    lseek(fd, place ? strtol(place + 2, NULL, 10) : 0, place ? SEEK_SET : SEEK_END);

    for (; *text; text++) {
        char byte = *text;
        if (text[0] == '\\' && text[1] == 'x') {
            byte = (char)strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
            text += 3;
        }
        assert_int_equal(write(fd, &byte, 1), 1);
    }
    if (!place)
        assert_int_equal(write(fd, "\n", 1), 1);
    close(fd);
}

static void expand_line(const char *root, struct path *folder, char *line)
{
    char *equals = strstr(line, " = ");
    char *arrow = strstr(line, " -> ");

    if (line[0] == '[') {
        *folder = path_format("%s%.*s/", root, (int)strlen(line) - 2, line + 1);
        make_parents(*folder);
        *folder = path_resolve("%s", folder->text);
    } else if (equals) {
        *equals = '\0';
        write_text(folder->text, line, equals + strlen(" = "));
    } else if (arrow) {
        *arrow = '\0';
        const char *destination = arrow + strlen(" -> ");
        make_link(path_format("%s/%s", folder->text, line),
                  path_format("%s%s", destination[0] == '/' ? root : "", destination).text);
    } else if (strstr(line, "bus ") == line) {
        struct path bus = path_format("%s/sys/bus/%s/", root, line + strlen("bus "));
        make_parents(bus);
        make_link(path_format("%s/subsystem", folder->text), bus.text);
    } else if (strstr(line, "block ") == line) {
        make_link(path_format("%s/sys/class/block/%s", root, path_last_name(folder->text)),
                  folder->text);
        if (strchr(line, ':'))
            make_link(path_format("%s/sys/dev/block/%s", root, line + strlen("block ")),
                      folder->text);
    } else {
        fail_msg("not a line of a saved tree: %s", line);
    }
}

struct path saved_tree_expand(const char *name)
{
    struct path root = temporary_folder();
    struct path folder = root;
    FILE *tree = fopen(path_format("%s/%s.tree", SAVED_TREES, name).text, "r");
    char line[512];

    assert_non_null(tree);
    while (fgets(line, sizeof line, tree)) {
        char *trimmed = text_trim(line);
        if (trimmed[0] && trimmed[0] != '#')
            expand_line(root.text, &folder, trimmed);
    }
    fclose(tree);
    return root;
}
