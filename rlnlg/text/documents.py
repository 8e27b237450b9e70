"""Documents as passages: text, Markdown, JSON Lines, WikiExtractor output, PDF, Word and HTML."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from rlnlg.errors import UserError
from rlnlg.text.files import data_files, file_type, report_skipped, stream_lines
from rlnlg.text.labels import read_records

# A longer paragraph becomes several passages, which share a sentence where they meet.
PASSAGE_CHARACTERS = 4000

_TEXT_FIELDS = ("text", "context", "content", "body")
_RECORDS = ("json", "jsonl", "ndjson", "csv", "tsv")
_CONVERTED = ("pdf", "docx", "html", "htm")
_PLAIN = ("", "txt", "text", "md", "markdown", "rst")
_WRAPPED_LINE = 200  # no editor wraps this late, so a longer line is a paragraph of its own
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]?\s+|[。！？।]")
_HEADING = re.compile(r" {0,3}#{1,6} +(.*)")
_FENCE = re.compile(r" *(`{3,}(?!.*`)|~{3,})(.*)")
_ARTICLE = re.compile(r'<doc [^>]*?title="(.*)">\s*')


class Passage(NamedTuple):
    source: str  # the file, and the line or entry in it
    title: str  # of its article or section
    text: str  # as it stands in the file
    is_code: bool = False  # inside one of Markdown's fences


def read_passages(path: Path | None, encoding: str | None = None) -> Iterator[Passage]:
    """The passages of a file, of the documents in a folder or, given None, of standard input."""
    files: list[Path] | list[None] = [None] if path is None else _document_files(path)
    for file in files:
        yield from as_passages(_paragraphs(file, encoding))


def as_passages(documents: str | Iterable[str | Passage]) -> Iterator[Passage]:
    """Passages of a bounded length, from one text, from several, or from longer passages."""
    for number, document in enumerate([documents] if isinstance(documents, str) else documents, 1):
        if isinstance(document, str):
            yield from as_passages(_prose(enumerate(document.split("\n"), 1), f"text {number}"))
        else:
            yield from (document._replace(text=text) for text in _pieces(document.text))


def without_code_or_tables(passages: Iterable[Passage]) -> Iterator[Passage]:
    """Leaves out, and counts, the passages that hold Markdown's fenced code or are its tables."""
    skipped = 0
    for passage in passages:
        if passage.is_code or all(x.lstrip().startswith("|") for x in passage.text.split("\n")):
            skipped += 1
        else:
            yield passage
    report_skipped(skipped, "passages of code and tables")


def sentences(text: str) -> list[str]:
    """Rough sentences that join up to the text again."""
    ends = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(ends) if end > start]


def _document_files(path: Path) -> list[Path]:
    files = data_files(path)
    if not path.is_dir():
        return files
    known = [file for file in files if file_type(file) in _RECORDS + _CONVERTED + _PLAIN]
    report_skipped(len(files) - len(known), "files of other kinds than documents", path)
    return known


def _paragraphs(path: Path | None, encoding: str | None) -> Iterator[Passage]:
    if path and file_type(path) in _CONVERTED:
        return (x._replace(source=str(path)) for x in _prose(enumerate(_convert(path)), ""))
    if path and file_type(path) in _RECORDS:
        return _from_records(read_records(path, _TEXT_FIELDS, encoding))
    name = str(path or "standard input")
    lines: Iterator[tuple[int, str]] = enumerate(stream_lines(path, encoding), 1)
    first = next((line for line in lines if line[1].strip()), (0, ""))
    if _ARTICLE.fullmatch(first[1]):
        return _articles(chain([first], lines), name)
    if path and not file_type(path) and _is_json_object(first[1]):  # WikiExtractor's --json
        return _from_records(read_records(path, _TEXT_FIELDS, encoding))
    return _prose(chain([first], lines), name)


def _prose(lines: Iterable[tuple[int, str]], name: str) -> Iterator[Passage]:
    """Paragraphs end at blank lines, at Markdown headings and fences, and after unwrapped lines."""
    title = fence = ""
    block: list[tuple[int, str]] = []
    for number, line in chain(lines, [(0, "")]):
        heading = None if fence else _HEADING.fullmatch(line)
        next_fence = _fence_after(line, fence, follows_text=bool(block))
        is_text = line.strip() and not heading and next_fence == fence
        if block and (not is_text or len(block[-1][1]) > _WRAPPED_LINE):
            text = "\n".join(x for _, x in block)
            yield Passage(f"{name}, line {block[0][0]}", title, text, bool(fence))
            block = []
        if is_text:
            block.append((number, line))
        title, fence = heading[1].strip(" #") if heading else title, next_fence


def _fence_after(line: str, fence: str, follows_text: bool) -> str:
    """The marks that opened the code that goes on after this line, if any does."""
    if not (found := _FENCE.fullmatch(line)):
        return fence
    marks, is_bare = found[1], not found[2].strip()
    if fence:
        return "" if is_bare and marks.startswith(fence) else fence
    underlines = follows_text and is_bare and marks[0] == "~"  # a title, in reStructuredText
    return "" if underlines else marks


def _articles(lines: Iterable[tuple[int, str]], name: str) -> Iterator[Passage]:
    """WikiExtractor writes a paragraph a line, after a line that repeats the title."""
    title = ""
    for number, line in lines:
        if opening := _ARTICLE.fullmatch(line):
            title = html.unescape(opening[1])
        elif line.strip() not in ("", "</doc>", title):
            yield Passage(f"{name}, line {number}", title, line)


def _from_records(records: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[Passage]:
    previous = None
    for place, record in records:
        field = next((field for field in _TEXT_FIELDS if field in record), None)
        if field is None or not isinstance(text := record[field] or "", str):
            raise UserError(f"{place}: expected text under one of {', '.join(_TEXT_FIELDS)}.")
        if text != previous:  # a file of labels repeats a paragraph for each of its questions
            for passage in _prose(enumerate(text.split("\n")), ""):
                yield passage._replace(
                    source=place, title=str(record.get("title") or passage.title)
                )
        previous = text


def _is_json_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except ValueError, RecursionError:
        return False


def _convert(path: Path) -> list[str]:
    try:
        from markitdown import MarkItDown, MarkItDownException
    except ImportError as error:
        raise UserError(f"{path}: reading it needs `pip install 'rlnlg[documents]'`.") from error
    try:
        return MarkItDown().convert_local(path).markdown.split("\n")
    except MarkItDownException as error:
        raise UserError(f"{path} cannot be read as a {file_type(path)} file.") from error


def _pieces(text: str) -> Iterator[str]:
    if len(text) <= PASSAGE_CHARACTERS:
        yield text
        return
    half = PASSAGE_CHARACTERS // 2
    breaks = re.compile(rf"(?s).{{1,{half}}}(?:\Z|(?<=\s))|.{{{half}}}")
    piece = last = ""
    for part in chain.from_iterable(map(breaks.findall, sentences(text))):
        if len(piece) + len(part) > PASSAGE_CHARACTERS:
            yield piece
            piece = last
        piece, last = piece + part, part
    yield piece
