"""Files in, Markdown out. One module a format; `documents.formats` picks the right one."""
