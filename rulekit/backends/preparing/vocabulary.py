"""What a column's name says that it holds, and whether some text reads as people's names."""

import enum
import functools
import re
import unicodedata


class Hint(enum.Enum):
    NONE = enum.auto()
    PERSON = enum.auto()  # a person or an account: `ssn`, `customer`, `patient_name`
    RECORD = enum.auto()  # the number of a record, or else a count of them: `claim_number`, `device`
    KEY = enum.auto()  # an id of something else: `campaign_id`, or a bare `name`
    NUMBERED = enum.auto()  # the number of something else, or else a count: `batch_no`, `calls_number`
    SERIAL = enum.auto()  # an id, or else a label or a measurement: `row`, `error_code`, `heat_index`
    CATEGORY = enum.auto()  # `shop`, `product_id`
    MEASURE = enum.auto()  # `age`, `account_balance`


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CONTACTS = _words("""
    email iban msisdn mrn nino passport phone ssn surname tel telephone username firstname lastname fullname
    apellido cpf dni nachname prenom telefon telefono vorname cid hhid imei pid uid vin kennzeichen
    姓名 电话 手机 身份证 账号 帐号 卡号 学号 工号 氏名 電話 телефон фио фамилия 车牌 이름 성명 전화
""")
_PERSONS = _words("""
    acc account acct applicant borrower buyer caller cardholder client cust customer emp employee holder
    member participant patient person policyholder respondent student subscriber surgeon user usr
    cliente compte conto cuenta klant konto kunde paciente usuario 고객 회원 계좌
    客户 用户 账户 帐户 会员 患者 员工 学生 顧客 клиент клиента
""")
# These mean a person or an account only in names such as `card_no` and `first_name`.
_WHEN_NUMBERED = _words("card contract driver kunden mobile national policy security subject tax")
_WHEN_NAMED = _words("agent contact doctor family first full given last middle owner")
_RECORDS = _words("""
    application booking case claim device household invoice loan order plate receipt session subject ticket
    transaction auftrags bestell commande contrato facture factura pedido rechnungs vertrags 订单 合同 주문
""")
_BARE_RECORDS = _words("device household plate subject ticket")  # a bare `loan` or `claim` is an amount
_KEYS = _words("id uuid guid key rowid pk")
_NUMBERS = _words("no nr num number nummer numero ref reference serial 号 号码 编号 序号 番号 번호 номер")
_SERIALS = _NUMBERS | _words("name nom nombre code index idx row rownames")
_CATEGORIES = _words("""
    area branch brand category city class country county department dept diagnosis district ean group item
    industry merchant model occupation outlet plan plz postal postcode prod product province region segment
    shop site sku state station store type upc zip zipcode zone
    article flight hospital office part route school supplier vendor warehouse
    artikel filial filiale magasin post produit producto produkt tienda
    产品 商品 门店 店铺 城市 省份 地区 邮编 郵便 店舗 매장 상품 우편
""")
_MEASURES = _words("""
    age amount amt area balance cents cost count date day days depth distance dose duration epoch height hour
    hours income km length level limit mileage minute minutes month months odometer percent period population
    pressure price quantity qty quarter revenue salary sales score second seconds size speed spend temp
    temperature tenure time timestamp total ts value volume week weeks weight width
    wk year years yr altitude angle elevation frequency rpm voltage wavelength
    alter annee ano betrag drehzahl edad gewicht jahr monat montant precio preis prix
    年龄 年份 金额 价格 收入 重量 温度 时间 日期 天数 возраст год сумма цена
""")
TIME_WORDS = _words("""
    date datetime day ds dt epoch month period quarter time timestamp ts unix week wk year yr
    annee ano data datum fecha jahr mes mois monat zeit 年 月 年份 月份 日期 时间 год дата месяц
""")
_KNOWN = _CONTACTS | _PERSONS | _WHEN_NUMBERED | _RECORDS | _KEYS | _SERIALS | _CATEGORIES | _MEASURES
# Compounds such as customerid, Kundennummer and 客户编号 end in one of these.
_ENDINGS = sorted(_KEYS | _SERIALS, key=lambda word: (-len(word), word))
_SURE_ENDINGS = _words("nummer 号码 编号 番号 번호")  # no other word ends so by accident, as `casino` does
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_a-zA-Z]+")

_LONGEST_NAME = 4  # words
_GIVEN_NAMES = _words("""
    aaron adam ahmed aisha alan alex alexander ali alice amanda amir amy ana andrea andrew angela ann anna
    anne anthony antonio ashley barbara ben benjamin betty bob brenda brian carl carlos carmen carol carla
    catherine charles chen chloe chris christine christopher claire cynthia dan daniel david deborah dennis
    diana diego donald donna dorothy edward elena elizabeth ella emily emma eric erin eva eve fatima francesco
    frank gary george giulia grace hannah hans harry heather helen henry hiroshi hugo ian isabel ivan jack
    jacob james jan jane janet jason jean jeffrey jennifer jessica joao joe john jonathan jorge jose joseph
    joshua juan julia julie justin karen kate kathleen kelly kenneth kevin kimberly larry laura lauren lena
    leo liam linda lisa luca lucas lucia lucy luis lukas marco margaret maria marie mark marta martin mary
    matthew megan mei melissa mia michael michelle miguel mohamed mohammed muhammad nancy natalia nicholas
    nicole nina noah olga oliver olivia omar pablo pamela patricia patrick paul pedro peter pierre priya
    rachel rahul raj rebecca richard robert ronald rosa ruth ryan sam samantha samuel sandra sara sarah scott
    sharon sofia sophie stefan stephanie stephen steven susan thomas timothy tom tyler wei william yuki zoe
""")
_TITLED_NAME = re.compile(  # A. Dubois, Dr Lind, or Dubois, A.
    r"((Dr|Mrs?|Ms|Prof)\.? |([A-ZÀ-ÞА-Я]\.[ -]?){1,3})[A-ZÀ-ÞА-Я][^\W\d]+([ '-]\w+)?"
    r"|[^\W\d]{3,},? ([A-ZÀ-ÞА-Я]\. ?){1,2}"
)
_CHINESE_NAME = re.compile(
    "[王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘于蒋蔡余杜叶程苏魏吕丁任沈姚卢"
    "張劉陳楊黃趙吳孫][一-鿿]{1,2}"
)


@functools.lru_cache(maxsize=4096)
def hint_of(name: str) -> Hint:
    """The last word that is known decides: `customer_age` is an age, and `store_customer_id` a customer."""
    words = [part for word in words_of(name) for part in _parted(word)]
    ending = set()
    while words and words[-1] in _KEYS | _SERIALS:
        ending.add(words.pop())
    last = words[-1] if words else ""
    # As in id_customer and numero_de_compte, but not no_of_calls.
    if len(words) > 1 and words[0] in _KEYS | _SERIALS - {"num", "number"} and words[1] != "of":
        ending.add(words[0])
    if (
        last in _CONTACTS
        or (last in _PERSONS and (ending or _PERSONS.issuperset(words)))
        or (last in _WHEN_NUMBERED and ending)
        or (last in _WHEN_NAMED and "name" in ending)
        or (last in _RECORDS and ending & _KEYS)
    ):
        return Hint.PERSON
    if (last in _RECORDS and ending & _NUMBERS) or (last in _BARE_RECORDS and len(words) == 1):
        return Hint.RECORD
    if last in _CATEGORIES and (ending or last not in _MEASURES):
        return Hint.CATEGORY
    if name in ("x", "t") or (_MEASURES.intersection(words) and (last in _MEASURES or not ending)):
        return Hint.MEASURE
    if ending & _KEYS:
        return Hint.KEY if words else Hint.PERSON
    if ending == {"name"} and not words:
        return Hint.KEY
    return Hint.NUMBERED if ending & _NUMBERS else Hint.SERIAL if ending else Hint.NONE


def is_personal_name(text: str) -> bool:
    if _CHINESE_NAME.fullmatch(text) or _TITLED_NAME.fullmatch(text):
        return True
    words = words_of(text)
    return len(words) <= _LONGEST_NAME and not _GIVEN_NAMES.isdisjoint(words)


def words_of(text: str) -> list[str]:
    """In lower case and without accents."""
    plain = "".join(char for char in unicodedata.normalize("NFD", text) if not unicodedata.combining(char))
    return [word.lower() for word in _WORD.findall(unicodedata.normalize("NFC", plain))]


def _parted(word: str) -> tuple[str, ...]:
    for ending in () if word in _KNOWN else _ENDINGS:
        stem = word.removesuffix(ending)
        if stem != word and (stem in _KNOWN or ending in _SURE_ENDINGS):
            return stem, ending
    return (word,)
