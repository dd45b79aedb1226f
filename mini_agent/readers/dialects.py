"""Templates, macro files and the Strict dialect, as the ordinary kind that libraries open."""

import io
import re
import zipfile

STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
MAIN_TYPES = {
    rb"application/vnd\.(?:ms-powerpoint|[\w.-]+presentationml)\.[\w.]+\.main\+xml": (
        b"application/vnd.openxmlformats-officedocument.presentationml.presentation.main+xml"
    ),
    rb"application/vnd\.(?:ms-word|[\w.-]+wordprocessingml)\.[\w.]+\.main\+xml": (
        b"application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    ),
}


def ordinary(data: bytes) -> io.BytesIO:
    """A Word file or a deck. The dialects differ in the names of their namespaces."""
    source = zipfile.ZipFile(io.BytesIO(data))
    strict = STRICT.search(source.read("_rels/.rels"))
    types = source.read("[Content_Types].xml")
    if not strict and any(plain in types for plain in MAIN_TYPES.values()):
        return io.BytesIO(data)
    for pattern, plain in MAIN_TYPES.items():
        types = re.sub(pattern, plain, types)
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
        for name in source.namelist():
            part = types if name == "[Content_Types].xml" else source.read(name)
            if strict and name.endswith((".xml", ".rels")):
                part = STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", part)
            target.writestr(name, part)
    return copy
