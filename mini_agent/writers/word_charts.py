"""Put a native chart in a Word file. Its XML is the same as on a slide."""

from typing import Any

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Pt
from pptx import oxml
from pptx.chart.chart import Chart
from pptx.opc.oxml import serialize_part_xml

from mini_agent.writers import charts
from mini_agent.writers.table import Column
from mini_agent.writers.text_sizes import Box

HEIGHT, MAX_HEIGHT, BAR, FONT_SIZE = 230, 420, 14, 10  # in points
FRAME = f"""<w:drawing {nsdecls("w", "wp", "a", "c", "r")}><wp:inline>
<wp:extent cx="{{width}}" cy="{{height}}"/><wp:docPr id="{{id}}" name="Chart {{id}}"/>
<a:graphic><a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/chart">
<c:chart r:id="{{link}}"/></a:graphicData></a:graphic></wp:inline></w:drawing>"""
NO_BORDER = f"<c:spPr {nsdecls('a', 'c')}><a:noFill/><a:ln><a:noFill/></a:ln></c:spPr>"


def add(paragraph: Any, kind: str, columns: list[Column], width: float) -> None:
    points, workbook = charts.data(kind, columns)
    bars = len(columns[0].cells) * {"bar": len(points), "stacked bar": 1}.get(kind, 0)
    box = Box(0, 0, width, min(max(HEIGHT, bars * BAR), MAX_HEIGHT))
    space: Any = oxml.parse_xml(points.xml_bytes(charts.KINDS[kind]))
    charts.style(Chart(space, None), kind, columns, box, FONT_SIZE)
    space.chart.addnext(oxml.parse_xml(NO_BORDER))

    main, package = paragraph.part, paragraph.part.package
    name = package.next_partname("/word/embeddings/Microsoft_Excel_Sheet%d.xlsx")
    sheet = Part(name, CONTENT_TYPE.SML_SHEET, workbook, package)
    name = package.next_partname("/word/charts/chart%d.xml")
    chart = Part(name, CONTENT_TYPE.DML_CHART, None, package)
    space.get_or_add_externalData().rId = chart.relate_to(sheet, RELATIONSHIP_TYPE.PACKAGE)
    chart._blob = serialize_part_xml(space)

    link = main.relate_to(chart, RELATIONSHIP_TYPE.CHART)
    number = max(main.next_id, 1000)  # clear of the pictures in a header
    frame = parse_xml(FRAME.format(width=Pt(width), height=Pt(box.height), id=number, link=link))
    frame[0][1].set("descr", ", ".join(series.name for series in points))
    paragraph.add_run().element.append(frame)
