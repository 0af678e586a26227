"""Compares embedding models with BM25, on FAQs and on XQuAD.

Usage: compare.py ROOT XQUAD_FOLDER MODEL...

ROOT holds Debian's perl-doc, python3.11-doc, debian-faq, debian-faq-de, -fr, -ru
and -ja, installed (ROOT is /) or unpacked with dpkg -x. Each question of a FAQ
must find the first 1,200 characters of its own answer, which lacks the heading.
Needs torch, transformers, beautifulsoup4 and PyStemmer.
"""

import json
import math
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import Stemmer
import torch
from bs4 import BeautifulSoup
from transformers import AutoModel, AutoTokenizer

PASSAGE = 1200
WORD_WEIGHT = 0.3


def perl(root):
    for file in sorted(root.glob("usr/share/perl/*/pod/perlfaq[1-9].pod")):
        for part in file.read_text(errors="replace").split("\n=head2 ")[1:]:
            yield re.sub(r"\b[A-Z]<([^>]*)>", r"\1", part.split("\n=head1")[0]).split("\n\n", 1)


def python(root):
    for file in sorted(root.glob("usr/share/doc/python3.11/html/faq/*.html")):
        for heading in BeautifulSoup(file.read_text(), "html.parser").select("section > h2, section > h3"):
            yield heading.get_text().rstrip("¶"), " ".join(s.get_text() for s in heading.find_next_siblings() if s.name != "section")


def debian(root, language):
    for file in sorted(root.glob(f"usr/share/doc/debian/FAQ/**/*.{language}.html")):
        for title in BeautifulSoup(file.read_text(), "html.parser").select("div.section > div.titlepage"):
            answer = " ".join(s.get_text() for s in title.find_next_siblings() if s.get("class") != ["section"])
            yield title.get_text().strip().lstrip("0123456789."), answer


def faq(entries):
    entries = [(" ".join(q.split()), " ".join(a.split())[:PASSAGE]) for q, a in entries]
    return [(q, a) for q, a in entries if re.search("[?？]", q) and len(a) > 40]


def xquad(folder, language):
    articles = json.loads((folder / f"xquad.{language}.json").read_text())["data"]
    return [(p["qas"][0]["question"], p["context"]) for article in articles for p in article["paragraphs"]]


def terms(text, language):
    if language in ("ja", "th"):
        text = "".join(text.lower().split())
        return [text[i : i + 2] for i in range(len(text) - 1)]
    return Stemmer.Stemmer(language).stemWords(re.findall(r"\w+", text.lower()))


def bm25(pairs, language):
    passages = [Counter(terms(answer, language)) for _, answer in pairs]
    lengths = np.array([p.total() for p in passages])
    scores = np.zeros((len(pairs), len(pairs)))
    for row, (question, _) in zip(scores, pairs):
        for term in set(terms(question, language)):
            counts = np.array([p[term] for p in passages])
            found = np.count_nonzero(counts)
            rarity = math.log(1 + (len(pairs) - found + 0.5) / (found + 0.5))
            row += rarity * counts * 2.2 / (counts + 1.2 * (0.25 + 0.75 * lengths / lengths.mean()))
    return scores


def embedder(name):
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name, dtype=torch.bfloat16)
    limit = 256 if "all-MiniLM" in name else 512

    @torch.inference_mode()
    def embed(text, role):
        text = f"{role}: {text}" if "e5-" in name else text
        states = model(**tokenizer(text, truncation=True, max_length=limit, return_tensors="pt")).last_hidden_state[0].float()
        vector = states[0] if "granite" in name else states.mean(0)
        return (vector / vector.norm()).numpy()

    return embed


def scaled(scores):
    low, high = scores.min(1, keepdims=True), scores.max(1, keepdims=True)
    return (scores - low) / np.maximum(high - low, 1e-9)


def ndcg5(scores):
    ranks = (scores >= scores.diagonal()[:, None]).sum(1)
    return np.where(ranks <= 5, 1 / np.log2(ranks + 1), 0).mean()


def main(root, xquad_folder, *models):
    root = Path(root)
    sets = [("Perl FAQ", "en", faq(perl(root))), ("Python FAQ", "en", faq(python(root)))]
    sets += [("Debian FAQ", language, faq(debian(root, language))) for language in ("en", "de", "fr", "ru", "ja")]
    sets += [("XQuAD", language, xquad(Path(xquad_folder), language)) for language in ("en", "ru", "th")]
    for name in models:
        embed = embedder(name)
        print(name)
        for title, language, pairs in sets:
            words = bm25(pairs, language)
            meaning = np.array([embed(q, "query") for q, _ in pairs]) @ np.array([embed(a, "passage") for _, a in pairs]).T
            fused = WORD_WEIGHT * scaled(words) + (1 - WORD_WEIGHT) * scaled(meaning)
            own, others = meaning.diagonal(), meaning[~np.eye(len(pairs), dtype=bool)]
            print(
                f"  {title} {language} ({len(pairs)}): BM25 {ndcg5(words):.3f}, model {ndcg5(meaning):.3f}, both {ndcg5(fused):.3f};",
                f"cosine (5%, 50%, 95%) with own answer {np.percentile(own, [5, 50, 95]).round(2)},",
                f"with others {np.percentile(others, [5, 50, 95]).round(2)}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
