"""Plain values in, Office files out. One module a format; `content` holds their input."""
