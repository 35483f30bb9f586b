"""The bounds on the trail's age and size, on each store."""

from rig.process import wait_for

MAX_BYTES = 100_000


def routes_of(replica):
    return [record["route"] for record in replica.records()]


def test_records_beyond_keep_are_deleted_and_ids_are_not_used_again(replica):
    replica.call("get_item", name="old")
    [old] = replica.wait_for_records(1)
    replica.configure('audit.keep = "1s"')
    wait_for("the record to be deleted", lambda: not replica.records())

    replica.configure()
    replica.restart()
    replica.call("get_item", name="new")
    [new] = replica.wait_for_records(1)
    assert new["route"] == "GET /items/new"
    assert new["id"] > old["id"]


def test_the_oldest_records_make_room_and_their_totals_stay(replica):
    names = [f"{number}-{'x' * 900}" for number in range(2 * MAX_BYTES // 1000)]
    for name in names:
        replica.call("get_item", name=name)
    replica.wait_for_records(len(names))
    all_routes = routes_of(replica)

    replica.configure(f"audit.max_bytes = {MAX_BYTES}")
    wait_for("records to be deleted", lambda: len(replica.records()) < len(names))
    kept = routes_of(replica)
    assert kept == all_routes[: len(kept)]
    assert MAX_BYTES / 2 < len("".join(kept)) < MAX_BYTES
    [total] = replica.get("audit/totals", by="api")["totals"]
    assert total["calls"] == len(names)


def test_keeping_nothing_stores_no_record_and_leaves_the_old_ones(replica):
    replica.call("get_item", name="before")
    replica.configure('audit.keep = "0s"')
    wait_for("the reload", lambda: not replica.get("audit")["recording"])
    replica.call("get_item", name="unrecorded")
    replica.restart()
    assert routes_of(replica) == ["GET /items/before"]
