from logstats.parser import parse_line, parse_log
from logstats.report import summary
from logstats.stats import busiest_paths, error_rate, slow_requests

LOG = """\
10.0.0.1 GET /home 200 35
10.0.0.2 GET /home?page=2 404 12

10.0.0.1 POST /orders 500 1800
10.0.0.9 GET /healthz 200 1
10.0.0.3 GET /home 200 40
"""


def test_fields():
    entry = parse_line("10.0.0.1 GET /search?q=pen 200 35")
    assert (entry.path, entry.status, entry.millis) == ("/search", 200, 35)


def test_blank_lines_and_health_checks_are_skipped():
    assert len(parse_log(LOG)) == 4


def test_share_of_errors():
    assert error_rate(parse_log(LOG)) == 0.25
    assert error_rate([]) == 0


def test_slow():
    assert [entry.path for entry in slow_requests(parse_log(LOG))] == ["/orders"]


def test_busiest():
    assert busiest_paths(parse_log(LOG))[0] == ("/home", 3)


def test_report():
    assert "Requests: 4" in summary(LOG)
    assert "Errors: 25%" in summary(LOG)
