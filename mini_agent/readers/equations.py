"""Office's equations, on one line. Their brackets and signs are markup, and not text."""

from collections.abc import Callable

from mini_agent.readers.package import Node

PATTERNS = {
    "f": "({num})/({den})",
    "sSup": "{e}{sup}",
    "sSub": "{e}{sub}",
    "sSubSup": "{e}{sub}{sup}",
    "sPre": "{sub}{sup}{e}",
    "func": "{fName}({e})",
    "limLow": "{e}_({lim})",
    "limUpp": "{e}^({lim})",
    "bar": "bar({e})",
}
KINDS = {*PATTERNS, "d", "nary", "rad", "acc", "m", "mr", "eqArr"}
PARTS = ("e", "num", "den", "sub", "sup", "deg", "fName", "lim")


def written(node: Node, text_of: Callable[[Node], str]) -> str:
    def setting(name: str, default: str) -> str:
        found = node.find(f"{node.tag}Pr/{name}")
        return default if found is None else str(found.get("val", ""))

    texts = {name: [text_of(child) for child in node.findall(name)] for name in (*PARTS, "mr")}
    parts = {name: "".join(texts[name]) for name in PARTS}
    for name, mark in (("sub", "_"), ("sup", "^")):
        parts[name] = parts[name] and f"{mark}({parts[name]})"
    match node.tag:
        case "d":
            inside = setting("sepChr", "|").join(texts["e"])
            return setting("begChr", "(") + inside + setting("endChr", ")")
        case "nary":
            return f"{setting('chr', '∫')}{parts['sub']}{parts['sup']} {parts['e']}"
        case "rad":
            return f"({parts['e']})^(1/{parts['deg']})" if parts["deg"] else f"√({parts['e']})"
        case "acc":
            return parts["e"] + setting("chr", "\u0302")
        case "m" | "eqArr":
            return "; ".join(texts["mr"] or texts["e"])
        case "mr":
            return ", ".join(texts["e"])
    return PATTERNS[node.tag].format(**parts)
