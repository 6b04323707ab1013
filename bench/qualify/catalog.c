#include "bench/qualify/catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "src/base/text.h"

const struct builtin_profile *catalog_find(const char *name)
{
    for (const struct builtin_profile *builtin = builtin_profiles; builtin->name; builtin++)
        if (strcasecmp(builtin->name, name) == 0)
            return builtin;
    return NULL;
}

const char *catalog_nearest(const char *name)
{
    struct nearest_name nearest = {.word = name};

    for (const struct builtin_profile *builtin = builtin_profiles; builtin->name; builtin++)
        nearest_name_offer(&nearest, builtin->name);
    return nearest.name;
}

static int refuse_unknown(const char *name, struct error *error)
{
    return error_usage(error,
                       "\"%s\" is neither a file nor a built-in profile; the nearest is \"%s\", "
                       "and \"iobench profiles\" lists them",
                       name, catalog_nearest(name));
}

static int refuse_unreadable(const char *path, struct error *error)
{
    return error_system(error, ERROR_USAGE, errno, "read the profile", path, NO_OFFSET);
}

static int parse_stream(struct profile *profile, const char *path, FILE *file, struct error *error)
{
    /* One byte more than a profile may have lets the parser see that it is too large. */
    char *bytes = malloc(LARGEST_PROFILE_BYTES + 1);

    if (!bytes)
        return error_no_memory(error, "the profile");
    size_t length = fread(bytes, 1, LARGEST_PROFILE_BYTES + 1, file);
    int status = ferror(file) ? refuse_unreadable(path, error)
                              : profile_parse(profile, path, bytes, length, error);
    free(bytes);
    return status;
}

int catalog_load(struct profile *profile, const char *name_or_path, struct error *error)
{
    const struct builtin_profile *builtin = catalog_find(name_or_path);
    struct stat identity;

    if (builtin)
        return profile_parse(profile, builtin->name, builtin->text, strlen(builtin->text), error);
    if (stat(name_or_path, &identity) != 0)
        return errno == ENOENT ? refuse_unknown(name_or_path, error)
                               : refuse_unreadable(name_or_path, error);
    if (!S_ISREG(identity.st_mode) && !S_ISFIFO(identity.st_mode))
        return error_usage(error, "\"%s\" is not a file; --profile takes a name or an INI file",
                           name_or_path);

    FILE *file = fopen(name_or_path, "re");
    if (!file)
        return refuse_unreadable(name_or_path, error);
    int status = parse_stream(profile, name_or_path, file, error);
    fclose(file);
    return status;
}
