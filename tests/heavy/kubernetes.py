"""A Kubernetes API server and its etcd on loopback. No controller or kubelet runs beside them."""

import json
import os
import secrets
import ssl
import subprocess
import urllib.request
from contextlib import ExitStack, contextmanager, suppress

from tests.sdk.certificates import write_identity
from tests.support.postgres import HOST, free_port
from tests.support.replica import eventually
from tests.support.tools import require_tool


class ApiServer:
    def __init__(self, folder):
        self.folder, self.port, self.token = folder, free_port(), secrets.token_hex()
        self.identity = write_identity(folder, "api")
        self._url = f"https://{HOST}:{self.port}"
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.identity))
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), tls)
        cluster = {"server": self._url, "certificate-authority": str(self.identity)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (folder / "kubeconfig").write_text(json.dumps(config))

    def ask(self, method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self._url + path, data, headers, method=method)
        with self._opener.open(request, timeout=30) as reply:
            text = reply.read()
        return json.loads(text) if text.startswith(b"{") else text

    def is_ready(self):
        with suppress(OSError):
            return self.ask("GET", "/readyz") == b"ok"
        return False

    def helm(self, *arguments):
        """Starts it with none of the user's settings, so that it can reach no other cluster."""
        command = [require_tool("helm"), f"--kubeconfig={self.folder / 'kubeconfig'}", *arguments]
        env = {"PATH": os.defpath, "HOME": str(self.folder)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, env=env, text=True, **pipes)


@contextmanager
def api_server(folder):
    server = ApiServer(folder)
    store, peers = (f"http://{HOST}:{free_port()}" for _ in range(2))
    (folder / "tokens.csv").write_text(f"{server.token},test,test,system:masters\n")
    etcd = [
        require_tool("etcd"),
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls={store}",
        f"--advertise-client-urls={store}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
        "--log-level=error",
    ]
    kube_apiserver = [
        require_tool("kube-apiserver"),
        f"--etcd-servers={store}",
        f"--bind-address={HOST}",
        f"--advertise-address={HOST}",
        f"--secure-port={server.port}",
        f"--tls-cert-file={server.identity}",
        f"--tls-private-key-file={server.identity}",
        f"--token-auth-file={folder / 'tokens.csv'}",
        f"--service-account-key-file={server.identity}",
        f"--service-account-signing-key-file={server.identity}",
        f"--service-account-issuer=https://{HOST}",
        "--service-cluster-ip-range=10.96.0.0/24",
        "--authorization-mode=RBAC",
        "--endpoint-reconciler-type=none",
        # It waits for a controller to make each namespace's default account.
        "--disable-admission-plugins=ServiceAccount",
    ]
    with ExitStack() as running:
        for command in (etcd, kube_apiserver):
            process = running.enter_context(subprocess.Popen(command, env={}))
            running.callback(process.kill)
        eventually(server.is_ready, 120)
        yield server
