"""An edit to a document does what it says, everywhere, and what it removes is in no part."""

import io
import random
import re
import zipfile
from typing import get_args

import docx
import openpyxl
import pptx
import pypdf
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from lxml import etree
from PIL import Image, PngImagePlugin
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, TextStringObject
from reportlab.pdfgen.canvas import Canvas
from test_edit_document import (
    NEW_SALES,
    deck,
    edited,
    form,
    letters,
    opened,
    parts,
    result,
    saved,
    word,
)

from mini_agent.editing.text.content import Edit
from mini_agent.errors import UserError
from mini_agent.writers import docx as docx_writer

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
TYPE = "application/vnd.openxmlformats-officedocument."
W = nsdecls("w", "r")
ALL = {"do": "replace all"}


def holders(data, text):
    """The parts that have the text, even cut into runs or in an embedded file."""
    return [
        name
        for name, part in parts(data).items()
        if text.encode() in part + re.sub(rb"<[^>]*>", b"", part)
        or zipfile.is_zipfile(io.BytesIO(part))
        and holders(part, text)
    ]


def picture(mark):
    (info := PngImagePlugin.PngInfo()).add_text("mark", mark)
    Image.new("RGB", (4, 4)).save(data := io.BytesIO(), "png", pnginfo=info)
    return data


def link(paragraph, text, address, as_field=False):
    run = f"<w:r><w:t>{text}</w:t></w:r>"
    if as_field:
        mark = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
        code = "<w:r><w:instrText>{}</w:instrText></w:r>".format
        xml = mark("begin") + code(f'HYPERLINK "{address[:9]}') + code(f'{address[9:]}"')
        xml += mark("separate") + run + mark("end")
    else:
        key = paragraph.part.relate_to(address, f"{RELATIONS}/hyperlink", is_external=True)
        xml = f'<w:hyperlink r:id="{key}">{run}</w:hyperlink>'
    paragraph._p.extend(parse_xml(f"<w:p {W}>{xml}</w:p>"))


def linked(before, text, address, after, as_field=False):
    document = docx.Document()
    link(paragraph := document.add_paragraph(before), text, address, as_field)
    paragraph.add_run(after)
    return saved(document)


def links(data):
    return [(each.text, each.url) for each in opened(data).paragraphs[0].hyperlinks if each.text]


def attach(document, name, kind, content_type, data):
    part = Part(PackURI(name), TYPE + content_type, data, document.part.package)
    return document.part.relate_to(part, f"{RELATIONS}/{kind}")


def chart_on(slide, categories, series="Revenue"):
    (data := CategoryChartData()).categories = categories
    data.add_series(series, range(1, len(categories) + 1))
    return slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 4_000_000, 3_000_000, data).chart


def setting(data, xml):
    (document := opened(data)).settings.element.append(parse_xml(xml))
    return saved(document)


def generated_document(rng):
    """With the edits that it allows: each with the marks that it must take out."""
    document, notes, choices = docx.Document(), "", []
    for n in range(6):
        own, marks = f"Own{n}x", [f"Own{n}x"]
        paragraph, cut = document.add_paragraph(), rng.randint(1, 4)
        first, last = paragraph.add_run(own[:cut]), paragraph.add_run(f"{own[cut:]} of Wrenfield.")
        if rng.random() < 0.6:
            document.add_comment([first, last], f"Remark{n}x on Wrenfield")
            marks.append(f"Remark{n}x")
        if rng.random() < 0.6:
            paragraph._p.append(parse_xml(f'<w:r {W}><w:footnoteReference w:id="{n + 1}"/></w:r>'))
            notes += f'<w:footnote w:id="{n + 1}"><w:p><w:r><w:t>Note{n}x</w:t></w:r></w:p>'
            notes += "</w:footnote>"
            marks.append(f"Note{n}x")
        if rng.random() < 0.3:
            choices.append(({"old": f"{own} of"}, [own]))
            continue
        link(paragraph, "more", f"https://a.example/Link{n}x/Wrenfield", rng.random() < 0.5)
        if rng.random() < 0.3:
            choices.append(({"old": paragraph.text.removesuffix("more") + "more"}, marks))
            continue
        paragraph.add_run().add_picture(picture(f"Picture{n}x"))
        key = attach(document, f"/word/embeddings/{n}.bin", "oleObject", "ole", b"Object%dx" % n)
        embedded = f'<w:r {W}><w:object><w:objectEmbed r:id="{key}"/></w:object></w:r>'
        paragraph._p.append(parse_xml(embedded))
        marks += [f"{kind}{n}x" for kind in ("Link", "Picture", "Object")]
        choices.append(({"old": own, "do": "remove paragraph"}, marks))
    for n, row in enumerate(document.add_table(3, 1).rows):
        (paragraph := row.cells[0].paragraphs[0]).add_run(f"Row{n}x").add_picture(
            picture(f"In{n}x")
        )
        do = rng.choice(["remove row", "remove paragraph"])
        choices.append(({"old": f"Row{n}x", "do": do}, [f"Row{n}x", f"In{n}x"]))
    xml = f"<w:footnotes {W}>{notes}</w:footnotes>".encode()
    attach(document, "/word/footnotes.xml", "footnotes", "wordprocessingml.footnotes+xml", xml)
    document.sections[0].header.paragraphs[0].text = "Wrenfield"
    return saved(document), choices


def generated_deck(rng):
    file, choices = pptx.Presentation(), []
    file.slides.add_slide(file.slide_layouts[5]).shapes.title.text = "Wrenfield"
    for n in range(5):
        slide = file.slides.add_slide(file.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = f"Own{n}x", f"Wrenfield\nLine{n}x"
        run = slide.placeholders[1].text_frame.paragraphs[1].runs[0]
        run.hyperlink.address = f"https://a.example/Link{n}x/Wrenfield"
        slide.notes_slide.notes_text_frame.text = f"Note{n}x on Wrenfield"
        slide.shapes.add_picture(picture(f"Picture{n}x"), 0, 0)
        chart_on(slide, [f"Label{n}x", "Wrenfield east"], "Wrenfield")
        kinds = ("Own", "Line", "Link", "Note", "Picture", "Label")
        possible = [
            ({"old": f"Own{n}x", "do": "remove slide"}, [f"{kind}{n}x" for kind in kinds]),
            ({"old": f"Line{n}x", "do": "remove paragraph"}, [f"Line{n}x", f"Link{n}x"]),
            ({"old": f"Own{n}x", "do": "refresh", "rows": NEW_SALES}, [f"Label{n}x"]),
            ({"old": f"Label{n}x", "new": "Other"}, [f"Label{n}x"]),
        ]
        choices.append(rng.choice(possible))
    return saved(file), choices


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("generate", [generated_document, generated_deck])
def test_removed_text_is_in_no_part_and_the_rest_stays(generate, seed):
    before, choices = generate(rng := random.Random(seed))
    rng.shuffle(choices)
    made, spared = choices[:3], choices[3:]
    made.append(({"old": "Wrenfield", "new": "Common", **ALL}, ["Wrenfield"]))
    after, notes = result(before, *(edit for edit, _ in made))
    for mark in (mark for _, marks in made for mark in marks):
        assert holders(before, mark) and holders(after, mark) == [], mark
    assert all(holders(after, mark) for _, marks in spared for mark in marks)
    assert "still stands" not in " ".join(notes)
    assert not [name for name in parts(after) if "thumbnail" in name]
    (docx.Document if generate is generated_document else pptx.Presentation)(io.BytesIO(after))


KINDS = get_args(get_args(Edit)[0])
VERBS = [
    (kind, do)
    for kind in KINDS
    for each in get_args(kind.model_fields["do"].annotation)
    for do in ([each] if isinstance(each, str) else get_args(each) or [None])
]
FIELDS = sorted({name for kind in KINDS for name in kind.model_fields} - {"do"})
FILES = {"docx": word(["Sales rose"]), "pptx": deck(), "pdf": form()}


def outcome(data, edit, **more):
    """What the file then holds, or None if the edit is refused."""
    edit = dict(edit)
    if "sql" in edit:
        edit["rows"] = [NEW_SALES[0], [edit["sql"], 1.0]]
    try:
        after = edited(data, edit, **more)
    except (UserError, ValueError):
        return None
    if after.startswith(b"%PDF"):
        return pypdf.PdfReader(io.BytesIO(after)).get_form_text_fields()
    timeless = {name: re.sub(rb'date="[^"]*"', b"", part) for name, part in parts(after).items()}
    return {name: part for name, part in timeless.items() if "embeddings" not in name}


@pytest.mark.parametrize(("kind", "do"), VERBS)
def test_every_field_of_every_edit_is_used_or_refused(kind, do):
    """A new field is tried too: with a word, a number and true."""
    worked = 0
    for ending, data in FILES.items():
        is_in_table = do in ("add row", "remove row", "refresh")
        old = "f1" if ending == "pdf" else "East" if is_in_table else "Sales rose"
        own = {name: "a|b" for name in ("new", "sql") if name in kind.model_fields}
        edit = {"old": old, "do": do, **own}
        if (plain := outcome(data, edit)) is None:
            continue
        worked += 1
        assert outcome(data, edit, track=True) != plain, ending
        assert outcome(data, dict.fromkeys(set(FIELDS) - {"sql"}) | edit) == plain
        for name in FIELDS:
            for value in ("x|y", 7, True) if name != "slide" else (7,):
                assert outcome(data, edit | {name: value}) != plain, (ending, name)
    assert worked


@pytest.mark.parametrize(
    ("old", "text", "expected"),
    [
        ("1500", "1500, 15000, 11500, 1500.25, 0.1500, A1500 $1500.", "#, 15000, 11500, 1500.25, "
         "0.1500, A1500 $#."),
        ("500", "500 1,500 1\xa0500 500,000", "# 1,500 1\xa0500 500,000"),
        ("Ann", "Ann's Annabel Ann\xadabel JoAnn Anné", "#'s Annabel Ann\xadabel JoAnn Anné"),
        ("राम", "राम रामायण", "# रामायण"),
        ("北京", "在北京市", "在#市"),
        ("1500", "费用1500元，上限15000元", "费用#元，上限15000元"),
    ],
)  # fmt: skip
def test_only_whole_words_and_numbers_match(old, text, expected):
    after = edited(word([text]), {"old": old, "new": "#", **ALL})
    assert opened(after).paragraphs[0].text == expected


def test_a_part_of_a_number_is_not_found():
    with pytest.raises(UserError, match="Only whole words"):
        edited(word(["The cap is 15000."]), {"old": "1500", "new": "1800"})


@pytest.mark.parametrize("track", [False, True])
@pytest.mark.parametrize("as_field", [False, True])
@pytest.mark.parametrize(
    "edit",
    [
        {"old": "ines@old.example", "new": "omar@new.example", **ALL},
        {"old": "Write to ines@old.example now", "new": "Mail omar@new.example today"},
    ],
)
def test_a_link_follows_the_address_that_it_spells(edit, as_field, track):
    before = linked("Write to ", "ines@old.example", "mailto:ines@old.example", " now", as_field)
    after = edited(before, edit, track=track)
    assert holders(after, "mailto:omar@new.example")
    assert bool(holders(after, "mailto:ines")) == track
    assert not track or letters(after, without="ins") == letters(before)


@pytest.mark.parametrize("as_field", [False, True])
def test_an_address_that_is_struck_out_loses_its_link(as_field):
    before = linked("To ", "ines@old.example", "mailto:ines@old.example", ".", as_field)
    after = edited(before, {"old": "ines@old.example", "new": "[removed]", **ALL})
    assert opened(after).paragraphs[0].text == "To [removed]."
    assert not holders(after, "mailto") and not holders(after, "fldChar")


def test_a_telephone_link_follows_and_a_lone_word_is_not_looked_for_in_addresses():
    before = linked("Call ", "0123 456", "tel:0123456", ".")
    after = edited(before, {"old": "0123 456", "new": "0999 111"})
    assert links(after) == [("0999 111", "tel:0999111")]
    with pytest.raises(UserError, match="matches nothing"):
        edited(before, {"old": "tel", "new": "fax"})


def test_a_link_stays_on_its_words_through_a_translation():
    before = linked("See the ", "finance portal", "https://a.example/", " for details.")
    whole = {"old": "See the finance portal for details.", "new": "Tout est sur le portail."}
    with pytest.raises(UserError, match='"finance portal" is a link'):
        edited(before, whole)
    label = {"old": "finance portal", "new": "portail"}
    after = edited(before, label, whole | {"old": "See the portail for details."})
    assert opened(after).paragraphs[0].text == whole["new"]
    assert links(after) == [("portail", "https://a.example/")]


def test_a_chart_s_labels_and_series_are_renamed_in_its_workbook_too():
    file = pptx.Presentation()
    chart_on(file.slides.add_slide(file.slide_layouts[6]), [2025, 2026], "Net sales")
    edits = {"old": "sales", "new": "income"}, {"old": "2025", "new": "2024", **ALL}
    chart = pptx.Presentation(io.BytesIO(edited(saved(file), *edits))).slides[0].shapes[0].chart
    assert (chart.series[0].name, *chart.plots[0].categories) == ("Net income", "2024", "2026")
    book = openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob))
    assert list(book.active.values) == [(None, "Net income"), (2024, 1), (2026, 2)]


def test_the_result_names_where_the_text_still_stands():
    document = docx.Document()
    paragraph = document.add_paragraph("Ann Lee signs.")
    document.add_comment(paragraph.runs, "Ask Ann Lee", author="Ann Lee")
    struck = "<w:r><w:delText>Ann </w:delText></w:r><w:r><w:delText>Lee</w:delText></w:r>"
    paragraph._p.append(parse_xml(f'<w:del {W} w:id="9" w:author="B">{struck}</w:del>'))
    document.add_picture(picture("a"))._inline.docPr.set("descr", "Ann Lee, smiling")
    document.core_properties.title = "For Ann Lee"
    after, notes = result(saved(document), {"old": "Ann Lee", "new": "X", **ALL})
    assert [each.text for each in opened(after).comments] == ["Ask X"]
    for place in ("a tracked deletion", "a property (title)", "an author's name"):
        assert place in notes[1]
    assert opened(after).inline_shapes[0]._inline.docPr.get("descr") == "X, smiling"


def test_a_document_that_tracks_its_changes_is_edited_so():
    edit, plain = {"old": "30", "new": "45"}, word(["Pay in 30 days"])
    tracking = setting(plain, f"<w:trackRevisions {W}/>")
    assert letters(edited(tracking, edit), without="ins") == letters(plain)
    assert not holders(edited(tracking, edit, track=False), "<w:ins ")
    lock = f'<w:documentProtection {W} w:edit="trackedChanges" w:enforcement="1"/>'
    assert holders(edited(setting(plain, lock), edit), "<w:ins ")
    with pytest.raises(UserError, match="locked"):
        edited(setting(plain, lock), edit, track=False)


def test_a_chart_or_a_shape_takes_no_revision_or_comment():
    file, document = pptx.Presentation(), opened(word(["North leads"]))
    chart = chart_on(file.slides.add_slide(file.slide_layouts[6]), ["North"])
    chart.chart_title.text_frame.text = "North by month"
    attach(document, "/word/charts/chart1.xml", "chart", "drawingml.chart+xml", chart.part.blob)
    shape = f"<w:drawing {nsdecls('w', 'a')}><a:p><a:r><a:t>Boxed</a:t></a:r></a:p></w:drawing>"
    document.add_paragraph().add_run()._r.append(parse_xml(shape))
    before = saved(document)
    for edit in ({"old": "by month"}, {"old": "Boxed"}, {"do": "refresh", "rows": NEW_SALES}):
        with pytest.raises(UserError, match="cannot track"):
            edited(before, {"old": "by month"} | edit, track=True)
    with pytest.raises(UserError, match="no comment"):
        edited(before, {"old": "Boxed", "comment": "Why?"})
    after, notes = result(before, {"old": "North", "new": "South", **ALL}, track=True)
    assert parts(after)["word/charts/chart1.xml"] == chart.part.blob
    assert "still stands in a chart" in notes[-1]


def test_a_removed_diagram_takes_the_drawing_that_only_its_data_names():
    document = opened(word(["Keep"], ["Drop"]))
    drawing = attach(document, "/word/diagrams/drawing1.xml", "diagramDrawing", "x", b"<a>Boss</a>")
    data = f'<a><dataModelExt relId="{drawing}"/>Boss</a>'.encode()
    key = attach(document, "/word/diagrams/data1.xml", "diagramData", "x", data)
    document.paragraphs[1].runs[0]._r.append(parse_xml(f'<w:drawing {W} r:dm="{key}"/>'))
    before = saved(document)
    assert len(holders(edited(before, {"old": "Keep", "do": "remove paragraph"}), "Boss")) == 2
    assert not holders(edited(before, {"old": "Drop", "do": "remove paragraph"}), "Boss")


def effect(shape, paragraph=None):
    span = f'<txEl><pRg st="{paragraph}" end="{paragraph}"/></txEl>' if paragraph else ""
    target = f'<tgtEl><spTgt spid="{shape.shape_id}">{span}</spTgt></tgtEl>'
    return f"<par><cTn><childTnLst><set><cBhvr>{target}</cBhvr></set></childTnLst></cTn></par>"


def test_animations_follow_what_is_removed_and_a_new_slide_s_id_is_valid():
    file = pptx.Presentation()
    slide = file.slides.add_slide(file.slide_layouts[1])
    slide.shapes.title.text, (body := slide.placeholders[1]).text = "Plan", "One\nTwo\nThree"
    (table := slide.shapes.add_table(1, 1, 0, 0, 900_000, 300_000)).table.cell(0, 0).text = "Cell"
    effects = effect(table) + effect(body, 1) + effect(body, 2)
    timing = f"<tnLst><par><cTn><childTnLst>{effects}</childTnLst></cTn></par></tnLst>"
    timing += f'<bldLst><bldGraphic spid="{table.shape_id}"/></bldLst>'
    namespace = etree.QName(slide.element).namespace
    slide.element.append(etree.fromstring(f'<timing xmlns="{namespace}">{timing}</timing>'))
    file.element.sldIdLst[0].set("id", str(2**31 - 1))
    after = edited(
        saved(file),
        {"old": "Cell", "do": "remove row"},
        {"old": "Two", "do": "remove paragraph"},
        {"old": "Plan", "do": "add slide", "new": "Next"},
    )
    first, second = pptx.Presentation(io.BytesIO(after)).slides
    assert first.element.xpath("//@spid | //@st") == [str(body.shape_id), "1"]
    assert not first.element.xpath("//p:bldLst") and second.slide_id == 256
    bare = edited(after, {"old": "Three", "do": "remove paragraph"})
    assert not pptx.Presentation(io.BytesIO(bare)).slides[0].element.xpath("p:timing")


def test_a_table_stays_on_its_slide():
    file = pptx.Presentation()
    shapes = file.slides.add_slide(file.slide_layouts[6]).shapes
    shapes.add_table(2, 1, 0, 3_000_000, 900_000, 3_000_000).table.cell(1, 0).text = "Last"
    add = {"old": "Last", "do": "add row"}
    after = edited(saved(file), add | {"new": "a\nb\nc"})
    (table,) = pptx.Presentation(io.BytesIO(after)).slides[0].shapes
    assert table.top + sum(row.height for row in table.table.rows) <= file.slide_height
    with pytest.raises(UserError, match="room for 10 rows"):
        edited(saved(file), add | {"new": "a\n" * 20})


def order_form():
    scripts = {
        "total": 'AFSimple_Calculate("SUM", new Array ("a", "b"));',
        "tax": 'event.value = this.getField("total").value * 0.2;',
    }
    canvas = Canvas(data := io.BytesIO())
    for n, (name, value) in enumerate({"a": "7771", "b": "2", "total": "3", "tax": "1"}.items()):
        canvas.acroForm.textfield(name=name, value=value, x=50, y=700 - 50 * n, width=80)
    canvas.showPage()
    canvas.save()
    writer = pypdf.PdfWriter(clone_from=data)
    settings = writer.root_object["/AcroForm"]
    settings[NameObject("/CO")] = ArrayObject(settings["/Fields"][2:])
    for field in (each.get_object() for each in settings["/CO"]):
        action = DictionaryObject({NameObject("/JS"): TextStringObject(scripts[field["/T"]])})
        field[NameObject("/AA")] = DictionaryObject({NameObject("/C"): action})
    allowed = pypdf.constants.UserAccessPermissions.FILL_FORM_FIELDS
    writer.encrypt("", "owner", permissions_flag=allowed, algorithm="AES-128")
    writer.write(data := io.BytesIO())
    return data.getvalue()


def test_a_form_has_no_stale_figure_and_keeps_its_limits():
    after, notes = result(before := order_form(), {"old": "a", "new": "10.5"})
    old, new = (pypdf.PdfReader(io.BytesIO(each)) for each in (before, after))
    assert new.get_form_text_fields() == {"a": "10.5", "b": "2", "total": "12.5", "tax": ""}
    assert "tax, which is now empty" in " ".join(notes)
    assert new.user_access_permissions == old.user_access_permissions
    objects = [new.get_object(number) for number in new.xref[0]]
    assert not any(b"7771" in each.get_data() for each in objects if hasattr(each, "get_data"))
    with pytest.raises(UserError, match="does not fit"):
        edited(before, {"old": "a", "new": "long " * 15})


def test_a_template_s_own_properties_go_and_its_label_stays():
    document = docx.Document()
    listed = '<property name="Client">Birch</property><property name="MSIP_Label_1">Own</property>'
    data = f"<Properties>{listed}</Properties>".encode()
    part = Part(PackURI("/docProps/custom.xml"), f"{TYPE}custom-properties+xml", data)
    document.part.package.relate_to(part, f"{RELATIONS}/custom-properties")
    after = docx_writer.write("Hello", [], saved(document))
    assert holders(after, "MSIP_Label_1") and not holders(after, "Birch")
