#include "reports/render/prose.h"

#include <string.h>

#define MOST_PAGE_ROWS 500

void html_element(struct text_buffer *out, const char *tag, const char *text)
{
    text_buffer_format(out, "<%s>", tag);
    text_buffer_add_markup(out, text);
    text_buffer_format(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

static void begin_block(struct prose *prose)
{
    bool follows_heading =
        prose->medium == MEDIUM_TERMINAL && prose->out->length == prose->heading_end;

    if (prose->medium != MEDIUM_HTML && prose->out->length > 0 && !follows_heading)
        text_buffer_add(prose->out, "\n");
}

static void write_line(struct prose *prose, const char *tag, const char *lead, const char *text)
{
    if (prose->medium == MEDIUM_HTML) {
        html_element(prose->out, tag, text);
        return;
    }
    text_buffer_add(prose->out, lead);
    if (prose->medium == MEDIUM_MARKDOWN)
        markdown_add(prose->out, text);
    else
        text_buffer_add_printable(prose->out, text);
    text_buffer_add(prose->out, "\n");
}

void prose_heading(struct prose *prose, int level, const char *text)
{
    static const char *const forms[][2] = {{"h1", "# "}, {"h2", "## "}, {"h3", "### "}};
    bool plain = prose->medium == MEDIUM_TERMINAL;

    if (plain && level == 3)
        return;
    begin_block(prose);
    write_line(prose, forms[level - 1][0], plain ? "" : forms[level - 1][1], text);
    prose->heading_end = level > 1 ? prose->out->length : 0;
}

void prose_paragraph(struct prose *prose, const char *text)
{
    if (!*text)
        return;
    begin_block(prose);
    write_line(prose, "p", "", text);
}

void prose_note(struct prose *prose, const char *text)
{
    if (!*text)
        return;
    if (prose->medium == MEDIUM_MARKDOWN)
        begin_block(prose);
    write_line(prose, "p class=\"quiet\"", "", text);
}

void prose_list(struct prose *prose, const char *heading, struct sentences items)
{
    const char *lead = prose->medium == MEDIUM_MARKDOWN ? "- " : heading ? "  " : "";
    bool is_page = prose->medium == MEDIUM_HTML;
    int64_t count = is_page ? smaller(items.count, MOST_PAGE_ROWS) : items.count;

    if (count == 0)
        return;
    if (heading)
        prose_heading(prose, 2, heading);
    begin_block(prose);
    text_buffer_add(prose->out, is_page ? "<ul>\n" : "");
    for (int index = 0; index < count; index++)
        write_line(prose, "li", lead, items.items[index]);
    if (count < items.count)
        text_buffer_format(prose->out, "<li>%d more are left out.</li>\n",
                           items.count - (int)count);
    text_buffer_add(prose->out, is_page ? "</ul>\n" : "");
}

void prose_grid(struct prose *prose, const struct grid *grid)
{
    begin_block(prose);
    if (prose->medium == MEDIUM_HTML)
        grid_write_html(prose->out, grid, MOST_PAGE_ROWS);
    else if (prose->medium == MEDIUM_MARKDOWN)
        grid_write_markdown(prose->out, grid);
    else
        grid_write_text(prose->out, grid, prose->width);
}
