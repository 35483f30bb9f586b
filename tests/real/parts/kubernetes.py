"""A Kubernetes API server on its own etcd. It has no kubelet, so pods never run."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import trustme

from rig.process import Command, Process, free_port
from rig.web import Response, fetch


@dataclass(frozen=True)
class Kubernetes:
    url: str
    ca: Path
    token: str
    """A cluster administrator's."""

    def get(self, path: str) -> Response:
        return fetch(self.url + path, {"Authorization": f"Bearer {self.token}"}, ca=self.ca)


@contextmanager
def running_kubernetes(root: Path, more_flags: Command = ()) -> Iterator[Kubernetes]:
    port, etcd_url = free_port(), f"http://127.0.0.1:{free_port()}"
    cluster = Kubernetes(f"https://127.0.0.1:{port}", root / "ca.crt", secrets.token_hex())
    authority = trustme.CA()
    authority.cert_pem.write_to_path(cluster.ca)
    serving = authority.issue_cert("127.0.0.1")
    serving.cert_chain_pems[0].write_to_path(root / "tls.crt")
    serving.private_key_pem.write_to_path(root / "tls.key")
    (root / "tokens.csv").write_text(f"{cluster.token},admin,admin,system:masters\n")
    etcd = [
        "etcd",
        f"--data-dir={root}/etcd",
        f"--listen-client-urls={etcd_url}",
        f"--advertise-client-urls={etcd_url}",
        "--listen-peer-urls=http://127.0.0.1:0",
    ]
    api_server = [
        "kube-apiserver",
        f"--etcd-servers={etcd_url}",
        "--bind-address=127.0.0.1",
        f"--secure-port={port}",
        # The reconciler refuses a loopback address, and there is no pod to need it.
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.0.0.0/24",
        f"--tls-cert-file={root}/tls.crt",
        f"--tls-private-key-file={root}/tls.key",
        f"--token-auth-file={root}/tokens.csv",
        "--authorization-mode=RBAC",
        f"--service-account-issuer={cluster.url}",
        f"--service-account-key-file={root}/tls.key",
        f"--service-account-signing-key-file={root}/tls.key",
        *more_flags,
    ]
    with Process(etcd, root / "etcd.log"), Process(api_server, root / "kube-apiserver.log") as server:
        needed = ["/readyz", "/api/v1/namespaces/default", "/openapi/v3/api/v1"]
        server.wait_until(lambda: all(cluster.get(path).status == 200 for path in needed), interval=0.25)
        yield cluster
