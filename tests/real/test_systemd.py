"""The Debian package and its units, under a real systemd."""

import gzip
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event
from zipfile import ZipFile

import pytest

from parts.deployed import ACCESS, KEY, REPOSITORY, orders_client, orders_config, orders_spec, serves_orders
from parts.systemd import running_machine
from rig.client import Client, text_of
from rig.process import PATIENCE, free_port, installed, output_of, wait_for
from rig.upstream import Reply
from rig.web import fetch

SERVICE = "toolgate.service"
# The machine has the host's libraries, but no record of their packages.
INSTALL = ["dpkg", "--force-depends", "--install", "/tmp/toolgate.deb"]
QUOTA = '[[quotas]]\nper = "caller"\nlimit = 1_000_000\nwindow = "1h"\n'

HOME = "/var/cache/private/toolgate"
CHILD_PATH = "/opt/parts/conda/bin:/opt/parts/prefect/bin:/opt/python/bin:/usr/bin"
FILES_SERVER = "/opt/parts/npm/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
PYTHON_ENV = {
    "PYTHONPATH": f"/opt/parts/python/lib/python3.{sys.version_info.minor}/site-packages",
    "LD_LIBRARY_PATH": "/opt/python/lib",
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    build = [REPOSITORY / "packaging/build-deb", os.environ["TOOLGATE"], tmp_path_factory.mktemp("deb")]
    return Path(output_of(build).strip())


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def client(port):
    return orders_client(port)


@pytest.fixture
def machine(tmp_path, package, upstream, port):
    """With the package installed and configured, and nothing started."""
    with running_machine(tmp_path, parts=installed(""), python=Path(sys.base_prefix)) as machine:
        machine.write("/tmp/toolgate.deb", package.read_bytes())
        machine.run(*INSTALL)
        machine.write("/etc/toolgate/gateway.toml", f'listen = "127.0.0.1:{port}"\n{ACCESS}{QUOTA}')
        machine.write("/etc/toolgate/secrets/orders", "first-token\n", 0o600)
        machine.write("/etc/toolgate/orders.json", orders_spec())
        config = orders_config(upstream, "/run/credentials/toolgate.service/secret_orders")
        machine.write("/etc/toolgate/orders.toml", config)
        yield machine
        print(machine.journal()[-6000:])  # pytest shows this only beside a failure.


def override(machine, unit, text):
    machine.write(f"/etc/systemd/system/{unit}.d/override.conf", text)
    machine.run("systemctl", "daemon-reload")


def start_socket(machine, *ports):
    addresses = "".join(f"ListenStream=127.0.0.1:{port}\n" for port in ports)
    override(machine, "toolgate.socket", f"[Socket]\nListenStream=\n{addresses}")
    machine.run("systemctl", "enable", "--now", "toolgate.socket")


def wait_for_property(machine, name, value):
    wait_for(f"{name}={value}", lambda: machine.show(SERVICE, name) == value)


def test_the_units_are_valid_and_expose_little(machine):
    machine.run("systemd-analyze", "verify", "--recursive-errors=no", "--man=no", SERVICE, "toolgate.socket")
    report = machine.run("systemd-analyze", "security", SERVICE)
    assert float(re.search(r"exposure level for toolgate.service: ([\d.]+)", report)[1]) <= 1.5


def test_it_serves_once_started_as_a_dynamic_user_with_a_credential_that_only_root_can_read(machine, client, upstream):
    machine.run("systemctl", "start", SERVICE)
    assert serves_orders(client)
    assert upstream.requests[-1].headers["Authorization"] == "Bearer first-token"
    assert machine.show(SERVICE, "StatusText") == "1 API, 1 tool"
    assert {file.stat().st_uid for file in machine.path("/var/lib/private/toolgate").iterdir()} == {
        int(machine.show(SERVICE, "UID"))
    }
    assert machine.show(SERVICE, "UID") != "0"

    machine.write("/etc/toolgate/secrets/orders", "second-token\n", 0o600)
    machine.run("systemctl", "restart", SERVICE)
    assert serves_orders(client)
    assert upstream.requests[-1].headers["Authorization"] == "Bearer second-token"
    assert "-token" not in machine.journal()


def test_it_starts_without_a_directory_of_secrets(machine, client, upstream):
    machine.run("rm", "-r", "/etc/toolgate/secrets")
    machine.write("/etc/toolgate/orders.toml", orders_config(upstream))
    machine.run("systemctl", "start", SERVICE)
    assert serves_orders(client)


def test_it_refuses_to_start_without_access(machine, port):
    machine.write("/etc/toolgate/gateway.toml", f'listen = "127.0.0.1:{port}"\n')
    assert not machine.succeeds("systemctl", "start", SERVICE)
    wait_for("the reason", lambda: "--require-access forbids" in machine.journal())


def test_a_good_reload_applies_and_a_bad_one_fails_while_the_same_process_serves_on(machine, client):
    machine.run("systemctl", "start", SERVICE)
    process = machine.show(SERVICE, "MainPID")
    machine.write("/etc/toolgate/orders.json", orders_spec("list_refunds"))
    machine.run("systemctl", "reload", SERVICE)
    wait_for_property(machine, "StatusText", "1 API, 2 tools")
    wait_for_property(machine, "ActiveState", "active")
    assert "list_refunds" in client.tools()

    good = machine.path("/etc/toolgate/orders.toml").read_text()
    machine.write("/etc/toolgate/orders.toml", good.replace("expose", "expoze"))
    assert not machine.succeeds("systemctl", "reload", SERVICE)
    wait_for_property(machine, "StatusText", "1 API, 2 tools, 1 stale")
    wait_for("validate's report", lambda: re.search(r"orders.toml:3(.|\n)*1 error", machine.journal()))
    assert serves_orders(client)

    machine.write("/etc/toolgate/orders.toml", good)
    machine.run("systemctl", "reload", SERVICE)
    wait_for_property(machine, "StatusText", "1 API, 2 tools")
    assert machine.show(SERVICE, "MainPID") == process


@pytest.mark.parametrize("flag", ["--dir ", "--dir="])
def test_a_reload_checks_with_the_program_and_paths_of_a_changed_command(machine, port, flag):
    machine.run("mv", "/usr/bin/toolgate", "/etc/moved")
    machine.run("cp", "-r", "/etc/toolgate", "/etc/other apis")
    command = f'/etc/moved serve --port {port} {flag}"other apis" --require-access'
    override(machine, SERVICE, f"[Service]\nWorkingDirectory=/etc\nExecStart=\nExecStart={command}\n")
    machine.run("systemctl", "start", SERVICE)
    machine.run("systemctl", "reload", SERVICE)
    machine.write("/etc/other apis/gateway.toml", "")
    assert not machine.succeeds("systemctl", "reload", SERVICE)
    wait_for("validate's report", lambda: "1 error" in machine.journal())


def test_a_reload_checks_with_the_rights_of_the_service_and_no_more(machine):
    override(machine, SERVICE, "[Service]\nSupplementaryGroups=adm\n")
    machine.run("systemctl", "start", SERVICE)
    machine.run("chmod", "640", "/etc/toolgate/orders.json")
    assert not machine.succeeds("systemctl", "reload", SERVICE)
    machine.run("chgrp", "adm", "/etc/toolgate/orders.json")
    machine.run("systemctl", "reload", SERVICE)


def test_it_says_that_it_is_reloading_until_the_specs_are_fetched(machine, client, upstream):
    upstream.routes["/spec"] = Reply(orders_spec().encode())
    machine.write("/etc/toolgate/orders.toml", orders_config(upstream, spec=f"{upstream.url}/spec"))
    machine.run("systemctl", "start", SERVICE)
    wait_for_property(machine, "StatusText", "1 API, 1 tool")
    release = Event()
    upstream.routes["/spec"] = lambda _: release.wait(PATIENCE) and Reply(orders_spec("list_refunds").encode())
    machine.run("systemctl", "kill", "--signal=HUP", SERVICE)
    wait_for_property(machine, "ActiveState", "reloading")
    release.set()
    wait_for_property(machine, "ActiveState", "active")
    wait_for_property(machine, "StatusText", "1 API, 2 tools")


def test_it_says_that_it_is_stopping_and_lets_a_call_finish(machine, client, upstream):
    machine.run("systemctl", "start", SERVICE)
    release, reply = Event(), upstream.routes["/list_orders"]
    upstream.routes["/list_orders"] = lambda _: release.wait(PATIENCE) and reply
    with ThreadPoolExecutor() as pool:
        call = pool.submit(serves_orders, client)
        wait_for("the call", lambda: upstream.requests)
        # Unlike after `systemctl stop`, systemd can then know only from the process.
        machine.run("systemctl", "kill", "--signal=TERM", SERVICE)
        wait_for_property(machine, "ActiveState", "deactivating")
        release.set()
        assert call.result()
    wait_for_property(machine, "ActiveState", "inactive")
    assert machine.show(SERVICE, "Result") == "success"


def test_the_watchdog_is_fed_and_a_stuck_process_is_replaced(machine, client):
    override(machine, SERVICE, "[Service]\nWatchdogSec=6s\n")
    machine.run("systemctl", "start", SERVICE)
    feedings = set()
    wait_for("feedings", lambda: feedings.add(machine.show(SERVICE, "WatchdogTimestampMonotonic")) or len(feedings) > 2)
    assert machine.show(SERVICE, "NRestarts") == "0"

    machine.run("systemctl", "kill", "--signal=STOP", SERVICE)
    wait_for_property(machine, "NRestarts", "1")
    wait_for_property(machine, "ActiveState", "active")
    assert "Watchdog timeout" in machine.journal()
    assert serves_orders(client)


def test_the_socket_starts_the_service_and_a_second_address_is_the_admin_listener(machine):
    mcp, admin = free_port(), free_port()
    start_socket(machine, mcp, admin)
    assert machine.show(SERVICE, "ActiveState") == "inactive"
    assert serves_orders(orders_client(mcp))
    assert b"toolgate_tool_calls_total" in fetch(f"http://127.0.0.1:{admin}/metrics").body


def test_with_the_socket_restarts_and_an_upgrade_under_load_fail_no_call(machine, client, port, upstream):
    start_socket(machine, port)
    done = Event()

    def call_until_done():
        while not done.is_set():
            assert serves_orders(client)

    def wait_for_more_calls():
        goal = len(upstream.requests) + 50
        wait_for("calls", lambda: len(upstream.requests) > goal or any(caller.done() for caller in callers))

    with ThreadPoolExecutor(8) as pool:
        callers = [pool.submit(call_until_done) for _ in range(8)]
        processes = set()
        try:
            # More restarts than systemd allows in a row by default.
            for command in [["systemctl", "restart", SERVICE]] * 6 + [INSTALL]:
                wait_for_more_calls()
                machine.run(*command)
                processes.add(machine.show(SERVICE, "MainPID"))
            wait_for_more_calls()
        finally:
            done.set()
        assert [caller.exception() for caller in callers] == [None] * 8
    assert len(processes) == 7


def test_removing_the_package_stops_the_service_and_only_a_purge_drops_its_state(machine, client, port):
    start_socket(machine, port)
    assert serves_orders(client)
    machine.run("dpkg", "--remove", "toolgate")
    with pytest.raises(ConnectionRefusedError):
        client.tools()
    assert machine.path("/var/lib/private/toolgate").exists()
    machine.run("dpkg", "--purge", "toolgate")
    assert not machine.path("/var/lib/private/toolgate").exists()
    assert machine.path("/etc/toolgate/orders.toml").exists()


def test_the_package_has_completions_a_man_page_and_its_dependencies(machine, package):
    complete = "source /usr/share/bash-completion/completions/toolgate; COMP_WORDS=(toolgate val) COMP_CWORD=1"
    assert machine.run("bash", "-c", complete + '; _toolgate toolgate val toolgate; echo "$COMPREPLY"') == "validate\n"
    assert "#compdef toolgate" in machine.path("/usr/share/zsh/vendor-completions/_toolgate").read_text()
    assert "complete -c toolgate" in machine.path("/usr/share/fish/vendor_completions.d/toolgate.fish").read_text()
    assert b".TH toolgate 1" in gzip.decompress(machine.path("/usr/share/man/man1/toolgate.1.gz").read_bytes())
    assert output_of(["dpkg-deb", "--field", package, "Depends"]).startswith("ca-certificates, libc6 (>= ")


def allow_children(machine):
    """These are the steps of docs/systemd.md."""
    machine.run("mkdir", "-p", f"/etc/systemd/system/{SERVICE}.d")
    machine.run("ln", "-s", "/usr/share/toolgate/children.conf", f"/etc/systemd/system/{SERVICE}.d/")
    machine.run("systemctl", "daemon-reload")


def add_child(machine, port, api, command, **env):
    """Gives a client of the new API."""
    variables = "".join(f'mcp.env.{name} = "{value}"\n' for name, value in {"PATH": CHILD_PATH, **env}.items())
    machine.write(f"/etc/toolgate/{api}.toml", f'expose = "write"\nmcp.command = {json.dumps(command)}\n{variables}')
    settings = machine.path("/etc/toolgate/gateway.toml").read_text()
    machine.write("/etc/toolgate/gateway.toml", settings.replace("scopes = [", f'scopes = ["{api}:write", '))
    return Client(f"http://127.0.0.1:{port}/mcp/{api}", headers={"Authorization": f"Bearer {KEY}"})


def wait_for_tools(client):
    wait_for("the child's tools", lambda: client.send("tools/list", {}).status == 200 and client.tools())


def processes_of_the_service(machine):
    return machine.path(f"/sys/fs/cgroup/system.slice/{SERVICE}/cgroup.procs").read_text().split()


def npx_command(machine):
    """The package only names the real server, so npx installs and runs it without a registry."""
    manifest = {"name": "files", "version": "1.0.0", "type": "module", "bin": "main.js"}
    machine.write("/opt/package/package.json", json.dumps(manifest))
    machine.write("/opt/package/main.js", f'#!/usr/bin/env node\nimport "{FILES_SERVER}";\n')
    machine.run("tar", "--directory=/opt", "--create", "--gzip", "--file=/opt/files.tgz", "package")
    return ["npx", "--offline", "--no-update-notifier", "--yes", "--package=/opt/files.tgz", "files", HOME]


def uvx_command(machine):
    """The wheel only names the real server, so uvx installs and runs it without a registry."""
    path = "/opt/clock-1-py3-none-any.whl"
    with ZipFile(machine.path(path), "w") as wheel:
        wheel.writestr("clock-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: clock\nVersion: 1\n")
        wheel.writestr("clock-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("clock-1.dist-info/entry_points.txt", "[console_scripts]\nclock = mcp_server_time:main\n")
        wheel.writestr("clock-1.dist-info/RECORD", "")
    return ["uvx", "--offline", "--python=/opt/python/bin/python3", f"--from={path}", "clock", "--local-timezone=UTC"]


def test_npx_and_uvx_run_children_with_the_drop_in_and_not_without_it(machine, client, port):
    files = add_child(machine, port, "files", npx_command(machine))
    clock = add_child(machine, port, "clock", uvx_command(machine), **PYTHON_ENV)
    machine.run("systemctl", "start", SERVICE)
    wait_for("Node to fail", lambda: "Fatal error" in machine.journal())
    wait_for("uvx to fail", lambda: "Read-only file system" in machine.journal())
    assert serves_orders(client)

    allow_children(machine)
    machine.run("systemctl", "restart", SERVICE)
    wait_for_tools(files)
    wait_for_tools(clock)

    text_of(files.call("create_directory", {"path": f"{HOME}/notes"}))
    assert machine.path(f"{HOME}/notes").stat().st_uid == int(machine.show(SERVICE, "UID"))
    noon = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    assert "T21:00:00+09:00" in text_of(clock.call("convert_time", noon))
    # The gateway's own state has not moved to the new home.
    assert {entry.name for entry in machine.path(HOME).iterdir()} <= {".cache", ".local", ".npm", "notes"}
    assert not list(machine.path(HOME).glob(".*/**/toolgate"))

    machine.run("dpkg", "--purge", "toolgate")
    assert not machine.path(HOME).exists()


def test_the_drop_in_is_valid_and_exposes_little_more(machine):
    allow_children(machine)
    machine.run("systemd-analyze", "verify", "--recursive-errors=no", "--man=no", SERVICE)
    report = machine.run("systemd-analyze", "security", SERVICE)
    assert float(re.search(r"exposure level for toolgate.service: ([\d.]+)", report)[1]) <= 1.5
    assert machine.show(SERVICE, "OOMPolicy") == "continue"
    assert machine.show(SERVICE, "MemoryMax") == str(4 << 30)


def test_a_stop_lets_a_child_finish_its_call_and_then_leaves_no_process(machine, port):
    allow_children(machine)
    files = add_child(machine, port, "files", ["node", FILES_SERVER, HOME])
    machine.run("systemctl", "start", SERVICE)
    wait_for_tools(files)
    machine.run("mkfifo", "--mode=644", f"{HOME}/pipe")
    processes = processes_of_the_service(machine)

    def open_once_it_is_read():
        with suppress(OSError):
            return os.open(machine.path(f"{HOME}/pipe"), os.O_WRONLY | os.O_NONBLOCK)

    with ThreadPoolExecutor() as pool:
        call = pool.submit(files.call, "read_text_file", {"path": f"{HOME}/pipe"})
        with os.fdopen(wait_for("the child to read", open_once_it_is_read), "w") as pipe:
            processes += processes_of_the_service(machine)
            machine.run("systemctl", "stop", "--no-block", SERVICE)
            wait_for("the drain", lambda: "stopping" in machine.journal())
            pipe.write("Just in time.")
        assert text_of(call.result()) == "Just in time."

    wait_for_property(machine, "ActiveState", "inactive")
    assert machine.show(SERVICE, "Result") == "success"
    assert [process for process in processes if Path("/proc", process).exists()] == []
    # The gateway has ended its children, and systemd had to signal none.
    assert "a child process has ended" not in machine.journal()
    assert "Killing process" not in machine.journal()


def test_a_reload_starts_no_command(machine, client, port):
    allow_children(machine)
    command = ["sh", "-c", f"echo started >>{HOME}/starts; exec node {FILES_SERVER} {HOME}"]
    files = add_child(machine, port, "files", command)
    machine.run("systemctl", "start", SERVICE)
    wait_for_tools(files)
    text_of(files.call("list_allowed_directories"))
    starts = machine.path(f"{HOME}/starts").read_text()

    machine.run("systemctl", "reload", SERVICE)
    machine.write("/etc/toolgate/orders.json", orders_spec("list_refunds"))
    wait_for("a later change", lambda: "list_refunds" in client.tools())
    wait_for_property(machine, "ActiveState", "active")

    text_of(files.call("list_allowed_directories"))
    assert machine.path(f"{HOME}/starts").read_text() == starts


def test_a_child_gets_neither_the_sockets_nor_the_variables_of_the_service(machine, port):
    allow_children(machine)
    record = f"ls -l /proc/self/fd/ >{HOME}/descriptors; env >{HOME}/variables"
    files = add_child(machine, port, "files", ["sh", "-c", f"{record}; exec node {FILES_SERVER} {HOME}"])
    start_socket(machine, port, free_port())
    wait_for_tools(files)

    assert "socket:" not in machine.path(f"{HOME}/descriptors").read_text()
    names = {line.partition("=")[0] for line in machine.path(f"{HOME}/variables").read_text().splitlines()}
    # The shell sets PWD itself.
    assert names == {"HOME", "PATH", "PWD"}
    assert machine.show(SERVICE, "NotifyAccess") == "main"
