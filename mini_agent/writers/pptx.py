"""Write a PowerPoint deck, on a template or in the house style. All lengths are in points."""

import io
from typing import Any

from pptx import Presentation
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE
from pptx.util import Pt

from mini_agent.errors import UserError, prefixed
from mini_agent.writers import cards, charts, house_style, layouts, slide_tables, table, templates
from mini_agent.writers.content import Slide
from mini_agent.writers.inks import add_runs
from mini_agent.writers.table import Column
from mini_agent.writers.text_sizes import ENDS, Box, Type, paginate

LEAST_TITLE, LEAST_BULLET, LEAD_SIZE, CHART_SIZE = 14, 18, 18, 14
FOOTNOTE, FOOTNOTE_ROOM = Type(12), 44
MAX_ROWS = 500


def write(slides: list[Slide], template: bytes | None = None) -> bytes:
    if not slides:
        raise UserError("A deck needs at least one slide.")
    writer = _Writer(template)
    writer.deck.core_properties.title = table.clean(slides[0].title)[:255]  # the most it takes
    for number, slide in enumerate(slides, 1):
        with prefixed(f"Slide {number}:"):
            writer.add(slide)
    for page in writer.deck.slides:
        for shape in list(page.placeholders):
            if not shape.has_text_frame or not shape.text_frame.text:
                page.shapes.element.remove(shape.element)
    output = io.BytesIO()
    writer.deck.save(output)
    return output.getvalue()


class _Writer:
    def __init__(self, template: bytes | None) -> None:
        if template is None:
            self.deck = house_style.new_deck()
            self.layouts = layouts.Layouts(self.deck)
        else:
            with templates.opened(template, "pptx") as file:
                self.deck = Presentation(file)
                self.layouts = layouts.Layouts(self.deck)
                templates.empty_deck(self.deck)
        self.cards = self.deck.slide_layouts.get_by_name("Cards") if template is None else None
        content = self.layouts.content
        body = layouts.body_of(content)
        self.body = layouts.type_of(body) if body else Type(20)
        self.ink = layouts.ink_of(body or layouts.placeholders(content, *layouts.TITLES)[0])

    def add(self, slide: Slide) -> None:
        bullets = [table.clean(bullet) for bullet in slide.bullets or []]
        if slide.chart and slide.total:
            raise UserError(
                "A chart has no row of totals. Leave out `total` and `sum`, or `chart`."
            )
        if slide.rows is not None or slide.chart or slide.total or slide.formats:
            self.add_data(slide, bullets)
        elif not bullets:
            self.add_cover(slide)
        elif self.cards and (plan := cards.plan(bullets, self.area(slide))):
            cards.draw(self.add_page(slide, self.cards), bullets, plan)
        else:
            self.add_bullets(slide, bullets)

    def add_cover(self, slide: Slide) -> None:
        page = self.deck.slides.add_slide(self.layouts.cover)
        title = layouts.placeholders(page, *layouts.TITLES)[0]
        _fit(title, slide.title)
        if slide.note and (subtitle := layouts.body_of(page, ("subTitle",))):
            _fit(subtitle, slide.note)
        elif slide.note:
            box = self.layouts.area(self.layouts.cover)
            _add_text(page, slide.note, box, Type(20), layouts.ink_of(title))

    def add_page(self, slide: Slide, layout: Any = None, continued: bool = False) -> Any:
        page = self.deck.slides.add_slide(layout or self.layouts.content)
        title = slide.title
        if continued:
            title += "（续）" if table.width(title) > len(title) else " (continued)"
        _fit(layouts.placeholders(page, *layouts.TITLES)[0], title)
        self.layouts.add_margins(page)
        if slide.note:
            area, whole = self.area(slide), self.layouts.area(self.layouts.content)
            box = Box(area.left, area.top + area.height, area.width, whole.height - area.height)
            note = _add_text(page, slide.note, box, FOOTNOTE, self.ink)
            note.text_frame.vertical_anchor = MSO_ANCHOR.BOTTOM
        return page

    def area(self, slide: Slide) -> Box:
        """The body's place, less what the footnote takes."""
        box = self.layouts.area(self.layouts.content)
        note = FOOTNOTE.height(slide.note, box.width, FOOTNOTE.size) + ENDS if slide.note else 0
        return box._replace(height=box.height - min(note, FOOTNOTE_ROOM))

    def add_bullets(self, slide: Slide, bullets: list[str]) -> None:
        box = self.area(slide)
        room = box.height - self.body.ends
        for size in self.body.sizes(LEAST_BULLET):
            heights = [self.body.height(bullet, box.width, size) for bullet in bullets]
            if sum(heights) <= room:
                break
        for number, part in enumerate(paginate(heights, room, room)):
            page = self.add_page(slide, continued=number > 0)
            self.write_bullets(page, [bullets[index] for index in part], box, size)

    def write_bullets(self, page: Any, bullets: list[str], box: Box, size: float) -> None:
        body = layouts.body_of(page)
        if body and box != layouts.box_of(body):
            layouts.place(body, box)
        frame = (body or _text_box(page, box)).text_frame
        for index, bullet in enumerate(bullets):
            paragraph = frame.add_paragraph() if index else frame.paragraphs[0]
            if body:
                add_runs(paragraph, bullet, None if size == self.body.size else size)
            else:
                add_runs(paragraph, bullet, size, self.ink)

    def add_data(self, slide: Slide, bullets: list[str]) -> None:
        columns, area = table.columns_of(slide), self.area(slide)
        if len(columns[0].cells) > MAX_ROWS:
            raise UserError(f"Over {MAX_ROWS} rows is too many. Sum them up, or write a workbook.")
        size = min(LEAD_SIZE, self.body.size)
        lead = sum(self.body.height(bullet, area.width, size) for bullet in bullets)
        lead += self.body.ends + ENDS if bullets else 0
        if lead > area.height * 0.4:  # too many to share a slide
            self.add_bullets(slide, bullets)
            bullets, lead = [], 0
        page = self.add_page(slide)
        if bullets:
            self.write_bullets(page, bullets, area._replace(height=lead), size)
        box = area._replace(top=area.top + lead, height=area.height - lead)
        if slide.chart:
            self.add_chart(page, slide.chart, columns, box)
        else:
            self.add_tables(page, slide, columns, box)

    def add_chart(self, page: Any, kind: str, columns: list[Column], box: Box) -> None:
        points, workbook = charts.data(kind, columns)
        chart = page.shapes.add_chart(charts.KINDS[kind], *map(Pt, box), points).chart
        chart.part.chart_workbook.update_from_xlsx_blob(workbook)
        is_roomy = len(columns[0].cells) <= 12 and box.height > 280
        charts.style(chart, kind, columns, box, CHART_SIZE if is_roomy else 12, self.ink)

    def add_tables(self, page: Any, slide: Slide, columns: list[Column], box: Box) -> None:
        look = slide_tables.Look(self.layouts.table_style, self.ink, self.layouts.ink_on_accent())
        grid, area = slide_tables.Grid(columns, slide.total, box), self.area(slide)
        header, *heights = grid.heights
        for number, part in enumerate(paginate(heights, box.height - header, area.height - header)):
            if number:
                page, box = self.add_page(slide, continued=True), area
            grid.draw(page, [0, *(index + 1 for index in part)], box, look)


def _fit(placeholder: Any, text: str) -> None:
    """Text keeps the layout's size, unless it has to shrink."""
    type = layouts.type_of(placeholder)
    size = _size(text := table.clean(text), layouts.box_of(placeholder), type, LEAST_TITLE)
    placeholder.text_frame.word_wrap = True
    add_runs(placeholder.text_frame.paragraphs[0], text, None if size == type.size else size)


def _add_text(page: Any, text: str, box: Box, type: Type, ink: str) -> Any:
    shape, text = _text_box(page, box), table.clean(text)
    add_runs(shape.text_frame.paragraphs[0], text, _size(text, box, type, least=10), ink)
    return shape


def _text_box(page: Any, box: Box) -> Any:
    shape = page.shapes.add_textbox(*map(Pt, box))
    shape.text_frame.word_wrap, shape.text_frame.auto_size = True, MSO_AUTO_SIZE.NONE
    return shape


def _size(text: str, box: Box, type: Type, least: float) -> float:
    if size := type.fit(text, box, least):
        return size
    raise UserError(f"The title or note {text[:20]!r}... is too long. Move some into bullets.")
