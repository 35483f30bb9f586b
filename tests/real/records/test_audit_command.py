"""`toolgate audit`, on each store."""

import csv
import io
import json

from rig.process import Process, wait_for


def routes_in(json_lines):
    return [json.loads(line)["route"] for line in json_lines.splitlines()]


def test_json_is_the_page_of_the_api_and_exports_have_all_pages(replica):
    for number in range(110):
        replica.call("get_item", "ann" if number % 2 else "eve", name=str(number))
    records = replica.wait_for_records(110)
    first_page = replica.get("audit", "auditor")
    assert len(first_page["calls"]) == 100

    for query in ({}, {"cursor": first_page["next"]}, {"caller": "key:eve", "tool": "get_item", "limit": 7}):
        flags = [f"--{name}={value}" for name, value in query.items()]
        assert json.loads(replica.run("audit", "--json", *flags)) == replica.get("audit", "auditor", **query)

    replica.stop()
    assert [json.loads(line) for line in replica.run("audit", "--jsonl").splitlines()] == records
    rows = list(csv.DictReader(io.StringIO(replica.run("audit", "--csv"))))
    for row in rows:
        # A whole number has no decimal point in CSV.
        row["duration_ms"] = str(float(row["duration_ms"]))
    assert rows == [{name: "" if value is None else str(value) for name, value in each.items()} for each in records]
    [line] = replica.run("audit", "--since", "1d", "--limit", "1").splitlines()
    assert line.split("  ")[1:] == [f"key:ann ({replica.shop.url}#alice)", "shop/get_item", "GET /items/109", "ok"]


def test_a_callers_text_stays_text_in_a_terminal_and_a_spreadsheet(replica, shop):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", 'a,"b"', "one\ntwo", "\x1b[2J\u202e"]
    for name in names:
        replica.call("get_item", shop.issue_token(sub=name, name=name), name="a")
    replica.wait_for_records(len(names))

    text = replica.run("audit")
    table = replica.run("audit", "--csv")
    assert len(text.splitlines()) == len(names)
    assert all(line.isprintable() for line in (text + table).split("\n"))
    cells = [row["name"] for row in csv.DictReader(io.StringIO(table))][::-1]
    assert cells[:6] == ["'=1+1", "'+1", "'-1", "'@SUM(A1)", 'a,"b"', "one\\ntwo"]
    assert [json.loads(line)["name"] for line in replica.run("audit", "--jsonl").splitlines()] == names[::-1]


def test_names_in_any_script_are_printed_as_they_are(replica, shop):
    name = "हिन्दी ชื่อ O'Brien José"
    replica.call("get_item", shop.issue_token(sub="a", name=name), name="a")
    replica.wait_for_records(1)
    assert name in replica.run("audit")
    assert name in replica.run("audit", "--csv")


def test_follow_prints_the_latest_ten_and_then_each_new_record_once(replica, tmp_path):
    for number in range(12):
        replica.call("get_item", name=str(number))
    replica.wait_for_records(12)

    command = replica.command("audit", "--follow", "--jsonl", "--caller", "key:ann")
    with Process(command, tmp_path / "followed", replica.env | {"TOOLGATE_LOG": "off"}) as follower:
        follower.wait_until(lambda: "/items/11" in follower.log())
        replica.call("get_item", name="12")
        replica.call("get_item", "bob", name="other")
        replica.restart()
        replica.call("get_item", name="13")
        wait_for("the last record", lambda: "/items/13" in follower.log())
    assert routes_in(follower.log()) == [f"GET /items/{number}" for number in range(2, 14)]


def test_a_bad_flag_is_refused_by_name(replica):
    for flag, value in (("--since", "yesterday"), ("--kind", "calls"), ("--cursor", "x"), ("--limit", "0")):
        done = replica.attempt("audit", flag, value)
        assert (done.returncode != 0, done.stdout) == (True, "")
        assert flag in done.stderr
