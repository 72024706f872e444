"""Parquet on S3 and GCS, against servers that these tests start on loopback."""

import contextlib
import logging
import os
import pickle
import shutil
import socket
import socketserver
import subprocess
import threading
import time
import traceback

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import leanboost as lb

HOST = "127.0.0.1"
KEY, SECRET = "dummy-access-key", "dummy-secret-4f1c9a"
# Set before the libraries are imported, so that none looks for credentials, asks a metadata
# service where it is running, or checks for updates.
OFFLINE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "BOTO_CONFIG": os.devnull,
    "NO_GCE_CHECK": "true",
    "GCSFS_NO_TELEMETRY": "true",
    "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",  # gRPC, which the emulator does not speak
    "MINIO_UPDATE": "off",
    "MINIO_BROWSER": "off",
    "MINIO_CALLHOME_ENABLE": "off",
    "no_proxy": HOST,
}


@pytest.fixture(scope="module", autouse=True)
def _offline():
    """Also refuses, and reports, any attempt by Python code to reach another host."""
    strays = []
    connect, resolve = socket.socket.connect, socket.getaddrinfo

    def allow(host):
        if host != HOST:
            strays.append(host)
            raise OSError(f"a test tried to reach {host}")

    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "GOOGLE_", "GCE_", "MINIO_", "STORAGE_EMULATOR")):
                patch.delenv(name)
        for name, value in OFFLINE.items():
            patch.setenv(name, value)
        patch.setattr(socket.socket, "connect", lambda own, to: allow(to[0]) or connect(own, to))
        patch.setattr(socket, "getaddrinfo", lambda h, *a, **k: allow(h) or resolve(h, *a, **k))
        yield
    assert not strays


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def s3_options(port, secret=SECRET):
    return {
        "key": KEY,
        "secret": secret,
        "endpoint_url": f"http://{HOST}:{port}",
        "client_kwargs": {"region_name": "us-east-1"},
    }


def gcs_options(port):
    return {"token": "anon", "project": "tests", "endpoint_url": f"http://{HOST}:{port}"}


OPTIONS = {"s3": s3_options, "gs": gcs_options}


@pytest.fixture(scope="module")
def s3(_offline, tmp_path_factory):
    pytest.importorskip("s3fs")
    if shutil.which("minio") is None:
        pytest.skip("MinIO is not installed")
    port, home = free_port(), tmp_path_factory.mktemp("minio")
    account = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(home)}
    command = ["minio", "server", "--quiet", "--address", f"{HOST}:{port}", home / "data"]
    with subprocess.Popen(command, env={"PATH": os.environ["PATH"]} | OFFLINE | account) as server:
        try:
            deadline = time.monotonic() + 60
            while not is_listening(port):
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            fsspec.filesystem("s3", **s3_options(port)).call_s3("create_bucket", Bucket="logs")
            yield port
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@pytest.fixture(scope="module")
def gs(_offline):
    pytest.importorskip("gcsfs")
    emulator = pytest.importorskip("gcp_storage_emulator.server")
    port = free_port()
    with emulator.create_server(HOST, port, in_memory=True, default_bucket="logs"):
        yield port


class Proxy(socketserver.ThreadingTCPServer):
    """Relays to a port, counts the replies' bytes, and cuts the first `cuts` long ones short."""

    daemon_threads = True

    def __init__(self, target, cuts):
        super().__init__((HOST, 0), Relay)
        self.target, self.cuts, self.relayed = target, cuts, 0
        self.port = self.server_address[1]


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        proxy = self.server
        with socket.create_connection((HOST, proxy.target)) as up, contextlib.suppress(OSError):
            threading.Thread(target=self.pass_requests, args=[up], daemon=True).start()
            while reply := up.recv(1 << 16):
                if len(reply) > 10_000 and proxy.cuts > 0:
                    proxy.cuts -= 1
                    self.request.sendall(reply[:5000])
                    break
                proxy.relayed += len(reply)
                self.request.sendall(reply)
            self.request.shutdown(socket.SHUT_RDWR)

    def pass_requests(self, up):
        with contextlib.suppress(OSError):
            while request := self.request.recv(1 << 16):
                up.sendall(request)
            up.shutdown(socket.SHUT_WR)


@contextlib.contextmanager
def proxied(port, cuts=0):
    with Proxy(port, cuts) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


class Bucket:
    def __init__(self, protocol, port, folder):
        rng = np.random.default_rng(3)
        self.protocol, self.port, self.options = protocol, port, OPTIONS[protocol](port)
        self.url = f"{protocol}://logs/{folder}"
        self.system = fsspec.filesystem(protocol, **self.options)
        n, site = rng.poisson(3, 2000), rng.choice(list("abc"), 2000)
        unused = [rng.bytes(2000) for _ in n]
        self.table = pa.table({"n": n, "site": site, "unused": unused, "y": n + (site == "a")})
        for index in range(2):
            self.put(index, self.table[1000 * index : 1000 * (index + 1)])

    def put(self, index, table):
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink)
        self.system.pipe_file(f"{self.url}/{index}.parquet", sink.getvalue().to_pybytes())

    def dataset(self, options, paths=None):
        return lb.Dataset.from_parquet(
            paths or self.url, "y", columns=["n", "site"], storage_options=options
        )

    def expected(self):
        with lb.Dataset(self.table.select(["n", "site"]), self.table["y"]) as dataset:
            return lb.train({}, dataset, 2)


@pytest.fixture(params=["s3", "gs"])
def bucket(request):
    return Bucket(request.param, request.getfixturevalue(request.param), request.function.__name__)


def test_only_the_named_columns_are_fetched(bucket):
    with proxied(bucket.port) as proxy:
        options = OPTIONS[bucket.protocol](proxy.port)
        with bucket.dataset(options) as dataset:
            model = lb.train({}, dataset, 2)
        predicted = model.predict(
            lb.scan_parquet(f"{bucket.url}/*.parquet", storage_options=options)
        )
    assert model.save_raw() == bucket.expected().save_raw()
    assert np.array_equal(predicted, model.predict(bucket.table))
    # All the passes together, each of which fetches the footers again.
    assert 0 < proxy.relayed < bucket.table["unused"].nbytes / 2


def test_dropped_connections_are_retried(bucket):
    with proxied(bucket.port, cuts=2) as proxy:
        with bucket.dataset(OPTIONS[bucket.protocol](proxy.port)) as dataset:
            assert lb.train({}, dataset, 2).save_raw() == bucket.expected().save_raw()
        assert proxy.cuts == 0


def test_a_missing_or_changed_object_is_named(bucket):
    with pytest.raises(lb.FileError, match=r"7\.parquet"):
        bucket.dataset(bucket.options, f"{bucket.url}/7.parquet")
    source = lb.scan_parquet(bucket.url, storage_options=bucket.options)
    bucket.put(1, bucket.table[:1000])
    with pytest.raises(lb.InvalidArgumentError, match=r"://logs/.*/1\.parquet' has changed"):
        bucket.expected().predict(source)


def test_credentials_go_nowhere(s3, caplog, capfd):
    caplog.set_level(logging.INFO)
    bucket = Bucket("s3", s3, "credentials")
    with bucket.dataset(bucket.options) as dataset:
        model = lb.LeanBoostRegressor(n_estimators=2).fit(dataset)
        shown = [vars(dataset), vars(dataset.get_data()), vars(model), model.plan(dataset)]
        for holder in (dataset, dataset.get_data()):
            with pytest.raises(TypeError, match="pickled"):
                pickle.dumps(holder)
    shown += [pickle.dumps(model), model.get_booster().save_raw()]
    wrong = SECRET + "-wrong"
    for options, paths in [
        (s3_options(s3, wrong), None),
        (bucket.options | {"config_kwargs": {"signature_version": wrong}}, None),  # is quoted
        (bucket.options, f"s3://{KEY}:{SECRET}/{SECRET}@logs/a.parquet"),
        (bucket.options, f"nowhere://{KEY}:{SECRET}@{HOST}/a.parquet?signature={SECRET}"),
    ]:
        with pytest.raises(lb.FileError) as caught:
            bucket.dataset(options, paths)
        assert caught.value.__context__ is None
        shown += traceback.format_exception(caught.value)
    everything = repr(shown) + caplog.text + "".join(capfd.readouterr())
    assert "***" in everything
    assert SECRET not in everything
    assert KEY not in everything
