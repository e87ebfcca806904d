import pytest

from ledger_core.importing.amounts import DecimalMark
from ledger_core.importing.csv_file import InputError
from ledger_core.importing.progress import Progress
from tests.adoption.conftest import UNIT, csv_file

HEADER = "owner_id,currency,amount\n"


def read(text, mark=None, exact=True):
    rows = csv_file(text, mark).rows(["owner_id"], exact, Progress())
    return [(*row.ids, row.currency, row.micros) for row in rows]


def amounts(*texts, **options):
    rows = "".join(f'p{n},GEM,"{text}"\n' for n, text in enumerate(texts))
    return [micros for _, _, micros in read(HEADER + rows, **options)]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "Zoë,GEM,1200.5\n007,GEM,3",
        "owner_id;currency;amount\r\nZoë;GEM;1.200,50\r\n007;GEM;3,00\r\n",
        HEADER + "Zoë,GEM,1200.5\n007,\uff27\uff25\uff2d,\uff13",
        "\ufeff" + HEADER + "Zoë,GEM,1200.5\n007,GEM,3\n",
        "owner_id\tcurrency\tamount\rZoë\tGEM\t1\u00a0200,5\r007\tGEM\t3\r",
        ' Owner ID , CURRENCY ,Amount\n Zoë , gem , "1,200.50"\n007,Gem, +3 \n',
        'Wallets; "as of today\nsep=,\n,,\n' + HEADER + "\nZoë,GEM,1200.5\n,,\n \n007,GEM,3\n,,\n",
        'amount,note,currency,owner_id,,\n1200.5,"two\nlines",GEM,Zoë,,\n3,,GEM,007\n',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text):
    assert read(text) == [("Zoë", "GEM", 1_200_500_000), ("007", "GEM", 3 * UNIT)]


@pytest.mark.parametrize(
    ("texts", "micros"),
    [
        (["0.125"], [125_000]),
        (["1234.567"], [1_234_567_000]),
        (["1.000", "12.5"], [UNIT, 12_500_000]),
        (["1,000", "12.5"], [1_000 * UNIT, 12_500_000]),
        (["1,000", "12,5"], [UNIT, 12_500_000]),
        (["1.000", "2.000.000"], [1_000 * UNIT, 2_000_000 * UNIT]),
        (["1,00,000.5", "1'000", ".5"], [100_000_500_000, 1_000 * UNIT, 500_000]),
        (["999999999.999999", "1.50000000"], [10**15 - 1, 1_500_000]),
        (["1.25E+01", "1,25E-01", "1e-06", "3E+00"], [12_500_000, 125_000, 1, 3 * UNIT]),
        (["1.0E7", "1.2345678E7", "1e+05"], [10**13, 12_345_678 * UNIT, 10**11]),
        (["19.999999999999996", "0.30000000000000004"], [20 * UNIT, 300_000]),
        (["123456789.10000001", "5.551115123125783e-17"], [123_456_789_100_000, 0]),
        (["999999999999.999999", "1000000000000"], [10**18 - 1, 10**18]),
        (["-1", "\u22121", "(1)", "1-", "0"], [-UNIT] * 4 + [0]),
    ],
)
def test_amounts_are_exact_and_the_file_settles_its_own_mark(texts, micros):
    assert amounts(*texts) == micros


@pytest.mark.parametrize("text", ["1,000", "1.000", "-12.345"])
def test_an_ambiguous_amount_names_its_line_and_the_option(text):
    with pytest.raises(InputError, match=f"line 3: the amount '{text}' .* two ways.* --decimal"):
        amounts("5", text)


def test_the_option_settles_the_mark():
    assert amounts("1,000", mark=DecimalMark.POINT) == [1_000 * UNIT]
    assert amounts("1,000", mark=DecimalMark.COMMA) == [UNIT]


def test_reconciliation_rounds_where_import_refuses():
    assert amounts("0.0000015", "-0.0000004", exact=False) == [2, 0]
    with pytest.raises(InputError, match="more than six decimal places"):
        amounts("0.0000015")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "a,GEM,1,000\n", "line 2: there are more cells"),
        ("owner_id,currency,amount,\na,GEM,1,000\n", "line 2: there are more cells"),
        ("owner_id,currency,amount,note\na,GEM,1,000,\n", "line 2: there are more cells"),
        (HEADER + 'a,GEM,1.5\nb,GEM,"1,5"\n', "line 3: .* point that '1.5' on line 2 shows"),
        (HEADER + "a,GEM,1.23457E+11\n", "line 2: .* scientific notation"),
        (HEADER + "a,GEM,1.00E+07\n", "line 2: .* scientific notation"),
        (HEADER + "a,GEM,0.3333333333333333\n", "line 2: .* more than six decimal places"),
        (HEADER + "a,GEM,1000000000000.5\n", "line 2: .* above 10"),
        (HEADER + '="",GEM,1\n', "line 2: owner_id is empty"),
        (HEADER + "a,GEM,$5\n", "line 2: .* is not a number"),
        (HEADER + "a,GEM,-\n", "line 2: .* is not a number"),
        (HEADER + "a,GEM,1 5\n", "line 2: .* is not a number"),
        (HEADER + "a,GEM," + "9" * 5_000, "line 2: .* above 10"),
        ("Title\n" + HEADER + "\na,GEM\n", "line 4: amount is empty"),
        (HEADER + 'a,GEM,"1\nb,GEM,2\n', "line 2: this is not valid CSV"),
        (HEADER + "x" * 200_000, "line 2: a line must be under"),
        ("owner_id,currency,amount,Amount\n", "line 1: there are two columns named amount"),
        ("owner_id,currency,balance\n", "no column is named amount$"),
        ("", "needs a header"),
        ((HEADER + "Zoë,GEM,1\n").encode("cp1252"), "is not utf-8 text; .* --encoding"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_a_bad_file_stops_with_the_line_and_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)
