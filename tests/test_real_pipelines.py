"""Every kind of spaCy table, and running text, on trained pipelines. Run with `-m pipelines`."""

import json
import subprocess
import sys
from functools import cache

import pytest
import spacy
from planted import firsts

from spacy_vecmap import TranslationMatrix
from spacy_vecmap.inputs.dictionary import read_pairs
from spacy_vecmap.inputs.sample import FOLDER
from spacy_vecmap.inputs.sides import as_space

pytestmark = [pytest.mark.pipelines, pytest.mark.filterwarnings("ignore:.*W095")]
EN_DE = FOLDER / "en-de.tsv"
QUICK = {"method": "whitened", "max_candidates": 30_000}

# Model-labelled. The last word of each list is kept out of the fit.
ENGLISH = """water fire mountain river sea sky rain snow flower tree bird fish horse man woman child
mother father friend teacher doctor school hospital company bank house room window car train book
newspaper movie music phone time morning night summer winter world government war economy law
history science problem question price name hand eye head meat milk red white big small new old
read write buy China Japan but very cat bread wine king church island money city dog"""
OTHERS = {
    "ru_core_news_lg": """вода огонь гора река море небо дождь снег цветок дерево птица рыба лошадь
    мужчина женщина ребенок мать отец друг учитель врач школа больница компания банк дом комната
    окно машина поезд книга газета фильм музыка телефон время утро ночь лето зима мир правительство
    война экономика закон история наука проблема вопрос цена имя рука глаз голова мясо молоко
    красный белый большой маленький новый старый читать писать купить китай япония но очень кошка
    хлеб вино король церковь остров деньги город собака""",
    "fi_core_news_lg": """vesi tuli vuori joki meri taivas sade lumi kukka puu lintu kala hevonen
    mies nainen lapsi äiti isä ystävä opettaja lääkäri koulu sairaala yritys pankki talo huone
    ikkuna auto juna kirja sanomalehti elokuva musiikki puhelin aika aamu yö kesä talvi maailma
    hallitus sota talous laki historia tiede ongelma kysymys hinta nimi käsi silmä pää liha maito
    punainen valkoinen iso pieni uusi vanha lukea kirjoittaa ostaa kiina japani mutta erittäin
    kissa leipä viini kuningas kirkko saari raha kaupunki koira""",
    "ja_core_news_md": """
    水 火 山 川 海 空 雨 雪 花 木 鳥 魚 馬 男 女 子供
    母 父 友達 先生 医者 学校 病院 会社 銀行 家 部屋 窓 車 電車 本 新聞
    映画 音楽 電話 時間 朝 夜 夏 冬 世界 政府 戦争 経済 法律 歴史 科学 問題
    質問 価格 名前 手 目 頭 肉 牛乳 赤 白 大きい 小さい 新しい 古い 読む 書く
    買う 中国 日本 しかし とても 猫 パン ワイン 王 教会 島 金 都市 犬
    """,
    "zh_core_web_md": """水 火 山 河 海 天空 雨 雪 花 树 鸟 鱼 马 男人 女人 孩子 母亲 父亲 朋友 老师
    医生 学校 医院 公司 银行 房子 房间 窗户 汽车 火车 书 报纸 电影 音乐 电话 时间 早上 夜晚
    夏天 冬天 世界 政府 战争 经济 法律 历史 科学 问题 提问 价格 名字 手 眼睛 头 肉 牛奶 红色
    白色 大 小 新 旧 读 写 买 中国 日本 但是 非常 猫 面包 葡萄酒 国王 教堂 岛 钱 城市 狗""",
}


@cache
def english():
    return as_space("en_core_web_lg")


@pytest.mark.parametrize("name", OTHERS)
def test_each_kind_of_table_as_source_and_as_target(name):
    *pairs, (dog, theirs) = zip(ENGLISH.split(), OTHERS[name].split(), strict=True)
    assert theirs in TranslationMatrix(english(), name, pairs, **QUICK).translate(dog, 10)[dog]
    nlp = spacy.load(name, exclude=["lemmatizer"])  # the Russian one needs a further package
    nlp.add_pipe("vecmap", config={"topn": 10}).fit(english(), [(b, a) for a, b in pairs], **QUICK)
    assert dog in dict(nlp(theirs)[0]._.translations)


def test_russian_is_not_cut_off_in_the_alphabet():
    assert {"я", "это", "что"} <= set(as_space("ru_core_news_lg").words(100))


def test_japanese_words_are_found_by_their_normal_forms():
    japanese = as_space("ja_core_news_md")
    assert [japanese.find(word).key for word in ("りんご", "食べた")] == ["林檎", "食べる"]


def test_a_pruned_table_as_target_and_as_source():
    german = as_space("de_core_news_md")
    matrix = TranslationMatrix(english(), german, EN_DE, **QUICK)
    assert matrix.report.candidates == QUICK["max_candidates"] > len(german)
    assert matrix.translate("horse", 1) == {"horse": ["Pferd"]}
    assert matrix.reverse().translate("Pferd", 1) == {"Pferd": ["horse"]}


def test_refusals_and_diagnoses():
    with pytest.raises(ValueError, match="en_core_web_lg"):
        TranslationMatrix("en_core_web_sm", "de_core_news_md")
    with pytest.warns(UserWarning) as warned:
        TranslationMatrix("en_core_web_md", "de_core_news_md", EN_DE, **QUICK)
    assert "Use en_core_web_lg" in str(warned[0].message)
    with pytest.raises(ValueError, match="swapped"):
        TranslationMatrix(english(), "de_core_news_md", [(b, a) for a, b in read_pairs(EN_DE)[0]])


def test_the_main_job(command, tmp_path):
    command("fit", "en_core_web_lg", "de_core_news_lg", "--pairs", EN_DE, "--output", tmp_path)
    texts = ["Angela Merkel's horse doesn’t like Germany.", "The musician wrote 3 famous songs."]
    docs = list(spacy.load(tmp_path).pipe(texts))
    assert {"Merkel", "Pferd", "nicht", "Deutschland"} <= set(firsts(docs[0]))
    script = """
import json, sys, spacy
nlp = spacy.load(sys.argv[1])
docs = nlp.pipe(sys.argv[2:], n_process=2, batch_size=1)
docbin = spacy.tokens.DocBin(store_user_data=True, docs=docs)
print(json.dumps([doc._.translations for doc in docbin.get_docs(nlp.vocab)]))
"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path, *texts], text=True)
    assert output.strip() == json.dumps([doc._.translations for doc in docs])


@cache
def english_to_german():
    nlp = spacy.load("en_core_web_lg")
    senses = [("book", "buchen"), ("table", "Tabelle"), ("party", "Party"), ("party", "Partei")]
    nlp.add_pipe("vecmap").fit("de_core_news_lg", [*senses, *read_pairs(EN_DE)[0]])
    return nlp


@pytest.mark.parametrize(
    ("text", "word", "right"),
    [
        ("I left the book on the table.", "book", "Buch"),
        ("I left the book on the table.", "table", "Tisch"),
        ("Please book a room.", "book", "buchen"),
        ("The party won the election.", "party", "Partei"),
        ("We danced at the party.", "party", "Party"),
        ("The US economy is growing.", "US", "US USA"),
        ("The WHO and the IT department.", "WHO", "WHO"),
        ("The WHO and the IT department.", "IT", "IT"),
        ("On Sunday in July.", "Sunday", "Sonntag"),
        ("On Sunday in July.", "July", "Juli"),
        ("Please wait.", "Please", "bitte Bitte"),
        ("The Tenant pays.", "Tenant", "Mieter"),
        ("THE TENANT SHALL PAY THE RENT.", "RENT", "Miete"),
        ("She lives in New York.", "New", "New"),
        ("We pay by cheque.", "cheque", "Scheck"),
    ],
)
def test_the_sentence_picks_the_candidate(text, word, right):
    (token,) = (token for token in english_to_german()(text) if token.text == word)
    assert token._.translation in right.split()
