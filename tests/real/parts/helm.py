"""Helm and kubectl, in a namespace of their own that enforces the restricted Pod Security level."""

import json
import secrets
from pathlib import Path
from typing import Any

from parts.kubernetes import Kubernetes
from rig.client import Json
from rig.process import output_of


class Namespace:
    def __init__(self, cluster: Kubernetes, root: Path) -> None:
        self.name, self._root = f"test-{secrets.token_hex(4)}", root
        settings = {
            "clusters": [
                {"name": "test", "cluster": {"server": cluster.url, "certificate-authority": str(cluster.ca)}}
            ],
            "users": [{"name": "test", "user": {"token": cluster.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": self.name}}],
            "current-context": "test",
        }
        self._env = ["env", f"HOME={root}", f"KUBECONFIG={self._file('kubeconfig', settings)}"]
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name, "labels": labels}})
        # No controller runs here to make it.
        self.kubectl("create", "serviceaccount", "default")

    def helm(self, *arguments: str | Path, values: Json | None = None) -> str:
        given = [] if values is None else [f"--values={self._file('values.json', values)}"]
        return output_of([*self._env, "helm", *arguments, *given])

    def kubectl(self, *arguments: str) -> str:
        return output_of([*self._env, "kubectl", "--warnings-as-errors", *arguments])

    def apply(self, manifest: Json, *flags: str) -> None:
        self.kubectl("apply", f"--filename={self._file('manifest.json', manifest)}", *flags)

    def get(self, kind: str, name: str) -> Any:
        return json.loads(self.kubectl("get", kind, name, "--output=json"))

    def admit(self, pod: Json) -> None:
        """Fails unless the API server would accept a pod with this spec."""
        self.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": pod}, "--dry-run=server")

    def define(self, kind: str, group: str) -> None:
        """A custom resource that takes any content."""
        plural, anything = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        name, approval = f"{plural}.{group}", {"api-approved.kubernetes.io": "unapproved, for a test"}
        version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": anything}}
        spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]}
        definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
        self.apply({**definition, "metadata": {"name": name, "annotations": approval}})
        self.kubectl("wait", "--for=condition=Established", f"crd/{name}")

    def _file(self, name: str, content: Json) -> Path:
        path = self._root / name
        path.touch(0o600)
        path.write_text(json.dumps(content))
        return path
