#include "src/postgres/conf_line.h"

#include <stdbool.h>
#include <string.h>

#define BLANKS " \t\r"
#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

static bool is_among(char letter, const char *set)
{
    return letter != '\0' && strchr(set, letter);
}

static bool begins_word(char letter)
{
    return is_among(letter, LETTERS "_") || (unsigned char)letter >= 0x80;
}

/* A letter, then letters, digits and `marks`. */
static size_t word_length(const char *text, const char *marks)
{
    size_t length = 0;

    if (!begins_word(*text))
        return 0;
    while (begins_word(text[length]) || is_among(text[length], DIGITS) ||
           is_among(text[length], marks))
        length++;
    return length;
}

/* Of an extension's name, such as auto_explain.log_analyze; 0 for anything else. */
static size_t dotted_length(const char *text)
{
    size_t first = word_length(text, "");
    size_t second = first > 0 && text[first] == '.' ? word_length(text + first + 1, "") : 0;

    return second > 0 ? first + 1 + second : 0;
}

static size_t bare_word_length(const char *text)
{
    return word_length(text, "-._:/");
}

/* A whole number may have letters attached, and a decimal may not. */
static size_t number_length(const char *text)
{
    size_t sign = is_among(*text, "+-");
    size_t length = sign + strspn(text + sign, DIGITS);

    if (text[length] == '.') {
        length += 1 + strspn(text + length + 1, DIGITS);
        if (!is_among(text[length], "eE"))
            return length;
        size_t start = length + 1 + is_among(text[length + 1], "+-");
        return is_among(text[start], DIGITS) ? start + strspn(text + start, DIGITS) : length;
    }
    if (length == sign)
        return 0;
    if (strncmp(text + sign, "0x", 2) == 0)
        length = sign + 2 + strspn(text + sign + 2, DIGITS "abcdefABCDEF");
    return length + strspn(text + length, LETTERS);
}

/* Reads what follows a backslash. */
static char unescape(char **text)
{
    static const char letters[] = "bfnrt";
    int code = 0;
    int digits = 0;

    for (; digits < 3 && is_among(**text, "01234567"); digits++)
        code = code * 8 + *(*text)++ - '0';
    if (digits > 0)
        return (char)code;
    char letter = *(*text)++;
    if (is_among(letter, letters))
        return "\b\f\n\r\t"[strchr(letters, letter) - letters];
    return letter;
}

/* Moves the string's content to its start. Returns what follows it, or NULL if it has no end. */
static char *unquote(char *text)
{
    char *output = text++;

    while (*text && (text[0] != '\'' || text[1] == '\'')) {
        char letter = *text++;
        if (letter == '\\' && *text)
            letter = unescape(&text);
        else if (letter == '\'')
            text++;
        *output++ = letter;
    }
    *output = '\0';
    return *text ? text + 1 : NULL;
}

static bool is_at_end(const char *text)
{
    text += strspn(text, BLANKS);
    return *text == '\0' || *text == '#';
}

static int split_value(char *text, struct error *error)
{
    if (is_at_end(text))
        return error_usage(error, "the line has no value; a setting is name = value");
    if (*text == '\'') {
        const char *rest = unquote(text);
        if (!rest)
            return error_usage(error, "the closing ' is missing");
        return is_at_end(rest) ? 0 : error_usage(error, "only a # comment may follow the value");
    }
    size_t length = begins_word(*text) ? bare_word_length(text) : number_length(text);
    if (length == 0 || length == dotted_length(text) || !is_at_end(text + length))
        return error_usage(error, "a value must be one word or number, or stand in single quotes, "
                                  "as '1.5GB' and '1 GB' do");
    text[length] = '\0';
    return 0;
}

int conf_line_split(char *text, struct conf_line *line, struct error *error)
{
    *line = (struct conf_line){0};
    text += strspn(text, BLANKS);
    if (is_at_end(text))
        return 0;

    size_t length = bare_word_length(text);
    if (length == 0 || (length != word_length(text, "") && length != dotted_length(text)))
        return error_usage(error, "the line is neither name = value nor a # comment");
    char *value = text + length + strspn(text + length, BLANKS);
    if (*value == '=')
        value += 1 + strspn(value + 1, BLANKS);
    int status = split_value(value, error);
    if (status < 0)
        return status;
    /* In name'value' nothing parts the two, but the closing quote has left room. */
    if (value == text + length)
        value = memmove(value + 1, value, strlen(value) + 1);
    text[length] = '\0';
    *line = (struct conf_line){text, value};
    return 0;
}
