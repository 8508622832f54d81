#include "view/legend.h"

enum { ROW = 24, MARK_WIDTH = 20, MARK_GAP = 7, ENTRY_GAP = 22 };

static void draw_mark(canvas *c, spot at, const legend_entry *entry)
{
    box square = {at.x + 3, at.y - 7, at.x + MARK_WIDTH - 3, at.y + 7};
    switch (entry->mark) {
    case MARK_AREA:
        canvas_box(c, square, entry->paint);
        canvas_frame(c, square);
        break;
    case MARK_LINE:
        canvas_line_to(c, (spot){at.x + 1, at.y});
        canvas_line_to(c, (spot){at.x + MARK_WIDTH - 1, at.y});
        canvas_stroke(c, 3.5, entry->paint);
        break;
    case MARK_DOTS:
        for (int i = 0; i < 3; i++)
            canvas_disc(c, (spot){at.x + 3 + 7 * i, at.y}, 2.5, entry->paint);
        break;
    case MARK_DISC:
        canvas_disc(c, (spot){at.x + MARK_WIDTH / 2.0, at.y}, 7, entry->paint);
        break;
    }
}

double legend_draw(canvas *c, box area, const legend_entry *entries, size_t count)
{
    text_style style = {14, COLOUR_INK,
                        .max_width = area.right - area.left - MARK_WIDTH - MARK_GAP};
    spot at = {area.left, area.top + ROW / 2.0};
    for (size_t i = 0; i < count; i++) {
        double width = MARK_WIDTH + MARK_GAP + canvas_measure(entries[i].text, style);
        if (i && at.x + width > area.right)
            at = (spot){area.left, at.y + ROW};
        if (c) {
            draw_mark(c, at, &entries[i]);
            canvas_text(c, (spot){at.x + MARK_WIDTH + MARK_GAP, at.y}, entries[i].text, style);
        }
        at.x += width + ENTRY_GAP;
    }
    return count ? at.y + ROW / 2.0 - area.top : 0;
}
