"""Fill in a PDF form."""

import io
import re
import secrets
from difflib import SequenceMatcher

from pypdf import PdfReader, PdfWriter
from pypdf.constants import UserAccessPermissions as Allowed
from pypdf.generic import ArrayObject, BooleanObject, NameObject, NumberObject, TextStringObject

from mini_agent.editing.text import appearances, fields, sums
from mini_agent.editing.text.content import Edit, Text
from mini_agent.editing.text.fields import Entry, Field, inherited
from mini_agent.editing.text.quotations import folded, quoted
from mini_agent.errors import UserError
from mini_agent.readers.file_kinds import PASSWORD
from mini_agent.readers.sheets import some
from mini_agent.writers.table import clean

YES = ("yes", "y", "true", "on", "1", "x", "checked", "☒", "☑", "✓", "是")
NO = ("no", "n", "false", "off", "0", "", "unchecked", "☐", "否")
LISTED = 60  # fields that an error names
NO_FORM = (
    "This PDF has no form fields, and a PDF's own text cannot be edited. Ask for the Word file "
    "that it was made from, or write a new document and convert it."
)
ADOBE_ONLY = "This is an XFA form, which only Adobe's programs fill in. Ask for an ordinary one."


class Form:
    def __init__(self, data: bytes) -> None:
        self.warnings: list[str] = []
        self.allowed: Allowed | None = None  # if the author has set limits
        self.writer = PdfWriter(clone_from=self._unlocked(PdfReader(io.BytesIO(data))))
        root: Entry = self.writer.root_object
        self.settings: Entry = inherited(root, "/AcroForm") or {}
        everything = fields.fields_of(self.writer, data)
        if any(each.kind == "signature" and inherited(each.entry, "/V") for each in everything):
            raise UserError(
                "This PDF is signed, and a change would void that. Ask for a blank one."
            )
        self.fields = [each for each in everything if each.kind not in ("button", "signature")]
        if not self.fields:
            raise UserError(ADOBE_ONLY if "/XFA" in self.settings else NO_FORM)
        self.shown: dict[str, str] = {}  # the text to draw in each field that changed
        self.changed: set[str] = set()

    def _unlocked(self, reader: PdfReader) -> PdfReader:
        if reader.is_encrypted:
            if not reader.decrypt(""):
                raise UserError(PASSWORD)
            filling = Allowed.FILL_FORM_FIELDS | Allowed.ADD_OR_MODIFY
            if not (reader.user_access_permissions or 0) & filling:
                raise UserError("This PDF's author forbids filling it in. Ask for an open copy.")
            self.allowed = reader.user_access_permissions
        return reader

    def edit(self, edit: Edit) -> str:
        if not isinstance(edit, Text) or edit.do or edit.comment or edit.slide:
            raise UserError("In a PDF, `old` is a field's name and `new` its value. Give no more.")
        found = self._named(edit.old)
        if len(found) != 1:
            problem = f"{len(found)} fields" if found else "no field"
            raise UserError(f"{quoted(edit.old)} names {problem}. {self._listing(found, edit.old)}")
        return f"Set {found[0].name} to {quoted(self._set(found[0], clean(edit.new or '')))}."

    def fill(self, values: dict[str, str]) -> list[str]:
        named = {column: found[0] for column in values if len(found := self._named(column)) == 1}
        if not named:
            raise UserError(
                f"No field is named as one of the columns {list(values)}. {self._listing([])}"
            )
        for column, field in named.items():
            self._set(field, clean(values[column]))
        notes = [f"Filled in {some(list(named), 20)}."]
        if unused := [column for column in values if column not in named]:
            notes.append(f"No one field is named {some(unused)}.")
        return notes

    def _named(self, name: str) -> list[Field]:
        wanted = _key(name.removeprefix("Form field "))
        tests = (
            lambda field: field.name == name,
            lambda field: wanted in (_key(field.name), _key(field.tooltip)),
            lambda field: wanted == _key(re.sub(r".*\.|\[\d+\]", "", field.name)),
            lambda field: field.kind != "radio" and wanted in map(_key, field.labels),
        )
        found = (list(filter(test, self.fields)) for test in tests if name.strip())
        return next(filter(None, found), [])

    def _listing(self, found: list[Field], name: str = "") -> str:
        lines = [_described(field) for field in found or self.fields]
        if len(lines) > LISTED:
            lines.sort(
                key=lambda line: (
                    -SequenceMatcher(None, line.lower(), name.lower()).find_longest_match().size
                )
            )
        return f"The fields are: {some(lines, LISTED)}."

    def _set(self, field: Field, value: str) -> str:
        """Returns the value as a person will see it."""
        if field.has(fields.READ_ONLY):
            raise UserError(f"The form does not let {field.name} be changed. Leave it out.")
        self.changed.add(field.name)
        if field.kind in ("checkbox", "radio"):
            return _tick(field, value)
        if field.kind == "choice":
            shown = _choose(field, value)
        elif 0 < (most := int(inherited(field.entry, "/MaxLen", 0))) < len(value):
            raise UserError(
                f"{field.name} takes {most} characters, and {value!r} has {len(value)}."
            )
        else:
            _store(field, TextStringObject(shown := value))
        self.shown[field.name] = shown
        return shown

    def _calculate(self) -> None:
        """In the form's own order. A viewer does so only when a person next types in it."""
        given = set(self.changed)
        for field in sums.in_order(self.fields, self.settings):
            if field.name in given or not sums.reads(field, self.changed):
                continue
            stored, self.shown[field.name] = sums.value(field, self.fields)
            _store(field, TextStringObject(stored))
            self.changed.add(field.name)
            self.warnings.append(
                f"The form works out {field.name} as {self.shown[field.name]}."
                if stored
                else f"A script works out {field.name}, which is now empty. Give its value too."
            )

    def saved(self) -> bytes:
        self._calculate()
        if getattr(self.settings.get("/NeedAppearances"), "value", False):
            # A viewer that draws the values itself uses the form's font, which has no Chinese.
            self.settings[NameObject("/NeedAppearances")] = BooleanObject(False)
            for field in self.fields:
                value = inherited(field.entry, "/V")
                is_undrawn = any("/AP" not in widget for widget in field.widgets)
                if field.kind in ("text", "choice") and isinstance(value, str) and is_undrawn:
                    self.shown.setdefault(field.name, value)
        self.settings.pop("/XFA", None)  # a second copy of the form, which would show as blank
        self.writer.root_object.pop("/Perms", None)  # rights that only the exact old bytes had
        texts = [
            (field, self.shown[field.name]) for field in self.fields if field.name in self.shown
        ]
        self.warnings += appearances.draw(self.writer, self.settings, texts, self.changed)
        self.writer.compress_identical_objects(remove_duplicates=False)  # drops the old drawings
        if self.allowed is not None:
            self.writer.encrypt(
                "", secrets.token_hex(16), permissions_flag=self.allowed, algorithm="AES-256"
            )
            self.warnings.append("The PDF keeps its limits, but its owner's password is now void.")
        self.writer.write(output := io.BytesIO())
        return output.getvalue()


def _key(name: str) -> str:
    return folded(name.replace("_", " ")).strip(" :：*").casefold()


def _described(field: Field) -> str:
    label = field.tooltip or (field.labels[0] if field.kind != "radio" else "")
    details = [quoted(label, 50)] if label and _key(label) != _key(field.name) else []
    if field.kind != "text":
        details.append(_offered(field))
    return f"{field.name} ({'; '.join(details)})" if details else field.name


def _option(field: Field, value: str) -> int | None:
    for side in (1, 0):
        for index, option in enumerate(field.options()):
            if _key(option[side]) == _key(value.removeprefix("/")):
                return index
    return None


def _offered(field: Field, most: int = 8) -> str:
    if field.kind == "checkbox" and len(field.widgets) == 1:
        return "yes or no"
    return "one of " + some([shown for _, shown in field.options()], most)


def _not_offered(field: Field, value: str) -> UserError:
    return UserError(f"{field.name} cannot be {value!r}. Give {_offered(field, LISTED)}.")


def _store(field: Field, value: Entry) -> None:
    """Separate fields of one name are one field."""
    for entry in [field.entry, *(each for each in field.widgets if "/T" in each or "/V" in each)]:
        entry[NameObject("/V")] = value
        for stale in ("/RV", "/I"):
            entry.pop(stale, None)


def _tick(field: Field, value: str) -> str:
    options, index = field.options(), _option(field, value)
    is_single = len({state for state, _ in options}) == 1
    if is_single and _key(value) in YES + NO:
        index = 0 if _key(value) in YES else None
    elif index is None and _key(value) not in ("", "off"):
        raise _not_offered(field, value)
    state = "/Off" if index is None else f"/{options[index][0]}"
    _store(field, NameObject(state))
    for widget in field.widgets:
        widget[NameObject("/AS")] = NameObject(
            state if fields.on_state(widget) == state else "/Off"
        )
    return "not ticked" if index is None else "ticked" if is_single else options[index][1]


def _choose(field: Field, value: str) -> str:
    is_several = field.has(fields.MULTIPLE) and _option(field, value) is None
    chosen = [
        _option(field, each) for each in (re.split("[,;\n]", value) if is_several else [value])
    ]
    if None in chosen:
        if value and not field.has(fields.EDITABLE):
            raise _not_offered(field, value)
        _store(field, TextStringObject(value))
        return value
    places = sorted(index for index in chosen if index is not None)
    stored = [TextStringObject(field.options()[index][0]) for index in places]
    _store(field, ArrayObject(stored) if len(stored) > 1 else stored[0])
    field.entry[NameObject("/I")] = ArrayObject(map(NumberObject, places))
    return ", ".join(field.options()[index][1] for index in places)
