"""Writes reference.json: what Hugging Face's libraries make of some texts.

Usage: python reference.py > reference.json (needs torch and transformers)
"""

import json

import torch
from tokenizers import Tokenizer
from transformers import AutoModel

NAME, REVISION = "ibm-granite/granite-embedding-107m-multilingual", "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"
TEXTS = [
    "Holidays",
    "Everyone has 28 days of paid vacation a year.\n\n| Band | Days |\n|---|---|\n| A | 28 |\nSee https://hr.example/leave?x=1",
    "Wie viele Urlaubstage habe ich? Größe, café, cafe\u0301, ﬁnal ＡＢＣ ½ x²",
    "Сколько дней отпуска мне положено?",
    "ฉันมีวันลาพักร้อนกี่วัน ทำงาน",
    "有給休暇は何日ありますか。我有几天年假？",
    "كم يوم إجازة لدي؟ मुझे कितनी छुट्टियाँ मिलती हैं? 휴가는 며칠인가요?",
    "tab\there\u00a0and\u200bthere\x01 🙂 ᏣᎳᎩ end",
    "Expenses over 50 euros need a receipt. " * 12 + "Ask finance.",
]

tokenizer = Tokenizer.from_pretrained(NAME, revision=REVISION)
model = AutoModel.from_pretrained(NAME, revision=REVISION, dtype=torch.float32)
cases = []
for text in TEXTS:
    tokens = tokenizer.encode(text).ids
    state = model(torch.tensor([tokens])).last_hidden_state[0, 0]
    sample = [round(x, 6) for x in (state / state.norm())[::24].tolist()]
    cases.append(json.dumps({"text": text, "tokens": tokens[1:-1], "every24th": sample}, ensure_ascii=False))
print("[\n" + ",\n".join(cases) + "\n]")
