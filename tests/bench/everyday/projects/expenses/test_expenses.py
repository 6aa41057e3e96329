from datetime import date
from decimal import Decimal

from main import main
from utils import parse_amount, parse_date


def test_dates():
    assert parse_date("2024-03-05") == parse_date("05/03/2024") == date(2024, 3, 5)
    assert parse_date("Total") is None


def test_amounts():
    assert parse_amount("$1,200.50") == Decimal("1200.50")


def test_one_month(tmp_path, capsys):
    path = tmp_path / "spending.csv"
    path.write_text("date,category,amount\n2024-03-05,Food,12.50\n2024-04-01,Rent,900\n")
    assert main([str(path), "--month", "2024-03"]) == 0
    assert capsys.readouterr().out.split() == ["food", "12.50"]
