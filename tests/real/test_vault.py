"""A Vault, served from its own spec, whose paths have slashes and whose folders end with one."""

import pytest

from parts.sdks import SdkClient
from parts.vault import running_vault
from rig.client import body_of, failure_of

ENTRIES = ["top", "pay", "pay/bank", "pay/cards/visa", "pay/cards/eu/old/2019", "équipe d'été/50% off", "a?b#c/d"]


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    with running_vault(tmp_path_factory.mktemp("vault")) as vault:
        for path in ENTRIES:
            vault.store(path, {"stored_at": path})
        yield vault


@pytest.fixture
def client(gateway, vault):
    token = gateway.secret_reference(vault.token)
    pair = f"""
        spec = "{vault.url}/sys/internal/specs/openapi"
        base_url = "{vault.url}"
        auth = {{ type = "api_key", in = "header", name = "X-Vault-Token", value = {token} }}
        tools.kv_v2_list = {{ enabled = true, allow_slashes = ["path"] }}
        tools.kv_v2_read = {{ enabled = true, allow_slashes = ["path"] }}
    """
    gateway.write({"vault.toml": pair})
    gateway.start()
    with SdkClient("typescript-2", gateway.wait_for_api("vault")) as client:
        yield client


def entries_below(client, folder):
    """Joins each key to its folder just as Vault gave it, so a folder's name keeps its last slash."""
    for key in body_of(client.call("kv_v2_list", {"path": folder, "list": "true"}))["data"]["keys"]:
        if key.endswith("/"):
            yield from entries_below(client, folder + key)
        else:
            yield folder + key


def test_a_client_walks_every_folder_from_the_root(client):
    found = list(entries_below(client, ""))

    assert sorted(found) == sorted(ENTRIES)
    for path in found:
        assert body_of(client.call("kv_v2_read", {"path": path}))["data"]["data"] == {"stored_at": path}


@pytest.mark.parametrize("path", ["../../sys/mounts/", "pay/../../config", "pay//"])
def test_no_folder_lies_outside_the_store(client, path):
    assert failure_of(client.call("kv_v2_list", {"path": path, "list": "true"}))["code"] == "INVALID_ARGUMENTS"
