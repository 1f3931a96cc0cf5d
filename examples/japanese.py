"""Annotate Japanese text with English candidates, and write the gloss to japanese.html.

    python examples/japanese.py [JA-EN-DICTIONARY]

Needs ja_core_news_md, en_core_web_lg and `pip install "spacy[ja]"`. The model-labelled pairs below
are enough to start from; a real dictionary gives better candidates.
"""

import sys
from pathlib import Path

import spacy

from spacy_vecmap import gloss

SEEDS = """
    水 water 火 fire 山 mountain 川 river 海 sea 空 sky 雨 rain
    雪 snow 花 flower 木 tree 鳥 bird 魚 fish 馬 horse 男 man
    女 woman 子供 child 母 mother 父 father 友達 friend 先生 teacher 医者 doctor
    学校 school 病院 hospital 会社 company 銀行 bank 駅 station 家 house 部屋 room
    窓 window 車 car 電車 train 本 book 新聞 newspaper 映画 movie 音楽 music
    写真 photo 電話 phone 時間 time 朝 morning 夜 night 夏 summer 冬 winter
    今日 today 世界 world 政府 government 戦争 war 経済 economy 法律 law 歴史 history
    科学 science 問題 problem 質問 question 理由 reason 価格 price 仕事 job 名前 name
    手 hand 目 eye 頭 head 肉 meat 牛乳 milk 卵 egg 赤 red
    白 white 大きい big 小さい small 新しい new 古い old 難しい difficult 美しい beautiful
    飲む drink 読む read 書く write 買う buy 歩く walk 話す speak 日本 Japan
    中国 China しかし but とても very 私 I 彼 he
""".split()  # noqa: SIM905

nlp = spacy.load("ja_core_news_md")
pairs = sys.argv[1] if sys.argv[1:] else zip(SEEDS[::2], SEEDS[1::2], strict=True)
print(nlp.add_pipe("vecmap", config={"topn": 3}).fit("en_core_web_lg", pairs))

doc = nlp("昨日、東京の公園で犬がりんごを食べた。")
for token in doc:
    print(token.text, *(f"{word} {score:.2f}" for word, score in token._.translations), sep="\t")
Path("japanese.html").write_text(str(gloss(doc)), "utf-8")
