"""Files in, Markdown out. One module a format; `formats` picks the right one."""
