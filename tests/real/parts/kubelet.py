"""A stand-in for the kubelet: lays out a pod's volumes as one does, and runs its toolgate container as a process.

The process has the rendered arguments, variables and user, and sees each volume at its mount path. It needs root.
"""

import base64
import os
import shlex
import shutil
import tempfile
from pathlib import Path

from parts.helm import Namespace
from rig.client import Json
from rig.process import Process
from rig.web import fetch


def project(directory: Path, files: dict[str, bytes]) -> None:
    """Each name is a link through `..data`, which is swapped for a new directory in one step."""
    directory.mkdir(exist_ok=True)
    outdated = list(directory.glob("..version*"))
    version = Path(tempfile.mkdtemp(prefix="..version", dir=directory))
    version.chmod(0o755)
    for name, content in files.items():
        (version / name).write_bytes(content)
    (directory / "..data_tmp").symlink_to(version.name)
    (directory / "..data_tmp").replace(directory / "..data")
    linked = {link.name for link in directory.glob("[!.]*")}
    for name in files.keys() - linked:
        (directory / name).symlink_to(f"..data/{name}")
    for name in linked - files.keys():
        (directory / name).unlink()
    for old in outdated:
        shutil.rmtree(old)


class Pod:
    def __init__(self, namespace: Namespace, deployment: str, root: Path) -> None:
        self._namespace, self._root = namespace, root
        self._spec = namespace.get("deployment", deployment)["spec"]["template"]["spec"]
        containers = [*self._spec.get("initContainers", []), *self._spec["containers"]]
        self.container: Json = next(container for container in containers if container["name"] == "toolgate")

    def start(self) -> Process:
        self.sync_volumes()
        # The mount points are made in memory, in a mount namespace that only this process has.
        script = [f"mount -t tmpfs -o mode=755 pod {top}" for top in ("/etc", "/run", "/var/lib")]
        script += ['touch /run/toolgate && mount --bind "$0" /run/toolgate']
        for mount in self.container["volumeMounts"]:
            volume, options = str(self._root / mount["name"]), "ro" if mount.get("readOnly") else "rw"
            script += [shlex.join(["mount", "--bind", "--mkdir", "-o", options, volume, mount["mountPath"]])]
        user = "setpriv --reuid={runAsUser} --regid={runAsGroup} --clear-groups".format(
            **self.container["securityContext"]
        )
        variables = [f"{variable['name']}={variable['value']}" for variable in self.container["env"]]
        script += [f"exec {user} " + shlex.join(["env", "-i", *variables, "/run/toolgate", *self.container["args"]])]
        command = ["unshare", "--mount", "sh", "-ec", "\n".join(script), os.environ["TOOLGATE"]]
        return Process(command, self._root / "pod.log")

    def passes(self, probe: str) -> bool:
        get = self.container[probe]["httpGet"]
        return fetch(f"http://127.0.0.1:{get['port']}{get['path']}").status == 200

    def sync_volumes(self) -> None:
        for volume in self._spec["volumes"]:
            directory = self._root / volume["name"]
            if "emptyDir" in volume or "persistentVolumeClaim" in volume:
                directory.mkdir(exist_ok=True)
                directory.chmod(0o777)
            else:
                sources = volume.get("projected", {}).get("sources", [volume])
                project(directory, {name: data for source in sources for name, data in self._files(source).items()})

    def _files(self, source: Json) -> dict[str, bytes]:
        if "secret" in source:
            text, encoded = {}, self._namespace.get("secret", source["secret"]["secretName"])["data"]
        else:
            found = self._namespace.get("configmap", source["configMap"]["name"])
            text, encoded = found.get("data", {}), found.get("binaryData", {})
        binary = {name: base64.b64decode(content) for name, content in encoded.items()}
        return {name: content.encode() for name, content in text.items()} | binary
