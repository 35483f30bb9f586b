"""A Kubernetes API server, served from its own description."""

import shutil

import pytest

from parts.sdks import SdkClient
from rig.client import body_of, failure_of

CREATE, READ = "create_core_v1_namespaced_config_map", "read_core_v1_namespaced_config_map"


@pytest.fixture
def endpoint(gateway, kubernetes):
    shutil.copy(kubernetes.ca, gateway.directory / "ca.crt")
    pair = f"""
        spec = "{kubernetes.url}/openapi/v3/api/v1"
        base_url = "{kubernetes.url}"
        tls = {{ ca = "ca.crt" }}
        auth = {{ type = "bearer", token = {gateway.secret_reference(kubernetes.token)} }}
        tools.{CREATE}.enabled = true
        tools.{READ}.enabled = true
    """
    gateway.write({"cluster.toml": pair})
    gateway.start()
    return gateway.wait_for_api("cluster")


@pytest.mark.parametrize("sdk", ["typescript-2", "python-1"])
def test_a_client_creates_and_reads_a_config_map(endpoint, kubernetes, sdk):
    name, data = f"made-by-{sdk}", {"greeting": "Grüße", "settings.ini": "a = 1\nb = 2\n"}
    creation = {"namespace": "default", "body": {"metadata": {"name": name}, "data": data}}
    with SdkClient(sdk, endpoint) as client:
        assert {CREATE, READ} <= client.tools().keys()
        created = body_of(client.call(CREATE, creation))
        read = body_of(client.call(READ, {"namespace": "default", "name": name}))
        conflict = failure_of(client.call(CREATE, creation))

    assert read == created == kubernetes.get(f"/api/v1/namespaces/default/configmaps/{name}").json()
    assert read["data"] == data
    assert (conflict["status"], conflict["body"]["reason"]) == (409, "AlreadyExists")
