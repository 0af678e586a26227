"""Makes sets for the retrieval benchmark of public FAQs.

Usage: faqs.py ROOT OUT

ROOT holds Debian's perl-doc, python3.11-doc, debian-faq and debian-faq-*, installed
(ROOT is /) or unpacked with dpkg -x. Each question must find its own whole answer,
which lacks the question. So their authors labelled them. Needs beautifulsoup4.
"""

import json
import re
import sys
from pathlib import Path

from bs4 import BeautifulSoup


def perl(root):
    for file in sorted(root.glob("usr/share/perl/*/pod/perlfaq[1-9].pod")):
        for part in file.read_text(errors="replace").split("\n=head2 ")[1:]:
            yield re.sub(r"\b[A-Z]<([^>]*)>", r"\1", part.split("\n=head1")[0]).split("\n\n", 1)


def paragraphs(elements):
    return "\n\n".join(" ".join(e.get_text().split()) for e in elements)


def python(root):
    for file in sorted(root.glob("usr/share/doc/python3.11/html/faq/*.html")):
        for heading in BeautifulSoup(file.read_text(), "html.parser").select("section > h2, section > h3"):
            yield heading.get_text().rstrip("¶"), paragraphs(s for s in heading.find_next_siblings() if s.name != "section")


def debian(root, language):
    for file in sorted(root.glob(f"usr/share/doc/debian/FAQ/**/*.{language}.html")):
        for title in BeautifulSoup(file.read_text(), "html.parser").select("div.section > div.titlepage"):
            answer = paragraphs(s for s in title.find_next_siblings() if s.get("class") != ["section"])
            yield title.get_text().strip().lstrip("0123456789."), answer


def save(path, entries):
    kept = [{"context": a, "qas": [{"question": " ".join(q.split())}]} for q, a in entries if re.search("[?？]", q) and len(a) > 40]
    path.write_text(json.dumps({"data": [{"paragraphs": kept}]}, ensure_ascii=False))


root, out = Path(sys.argv[1]), Path(sys.argv[2])
out.mkdir(exist_ok=True)
save(out / "perl.en.json", perl(root))
save(out / "python.en.json", python(root))
for language in "en de fr it ja ko nl pt ru zh-cn".split():
    save(out / f"debian.{language[:2]}.json", debian(root, language))
