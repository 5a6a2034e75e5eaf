"""Runs MinIO behind the proxy, until standard input ends. Usage: store.py FOLDER

It prints one line of JSON, with the ports, the key and the certificate. The environment variable
MINIO names the program.
"""
import json
import os
import socket
import ssl
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

from proxy import Proxy

KEY = {"access_key_id": "holo-test", "secret_access_key": "not/a+real-secret"}
BUCKET = "lake"
PATIENCE_SECONDS = 120


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def is_ready(port: int) -> bool:
    try:
        connection = HTTPConnection("127.0.0.1", port, timeout=5)
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    except OSError:
        return False


def start_minio(folder: Path, port: int) -> "subprocess.Popen[bytes]":
    (folder / "data" / BUCKET).mkdir(parents=True, exist_ok=True)
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "MINIO_ROOT_USER": KEY["access_key_id"],
        "MINIO_ROOT_PASSWORD": KEY["secret_access_key"],
        "MINIO_DOMAIN": "localhost",
        "MINIO_UPDATE": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CI_CD": "on",
    }
    with open(folder / "minio.log", "wb") as log:
        return subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", os.environ["MINIO"], "server", "--address",
             f"127.0.0.1:{port}", str(folder / "data")],
            env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def make_tls(certificate: Path) -> ssl.SSLContext:
    key = certificate.with_suffix(".key")
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-nodes", "-subj", "/CN=holo test", "-addext", "subjectAltName=IP:127.0.0.1",
         "-keyout", str(key), "-out", str(certificate)], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    port = free_port()
    minio = start_minio(folder, port)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_ready(port):
            if minio.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"MinIO did not start: see {folder}/minio.log")
            time.sleep(0.05)
        proxy = Proxy(port)
        certificate = folder / "certificate.pem"
        print(json.dumps({
            "endpoint": f"http://127.0.0.1:{proxy.listen()}",
            "tls_endpoint": f"https://127.0.0.1:{proxy.listen(make_tls(certificate))}",
            "direct_endpoint": f"http://127.0.0.1:{port}",
            "ca_file": str(certificate),
            "bucket": BUCKET,
            **KEY}), flush=True)
        sys.stdin.read()
    finally:
        minio.kill()
        minio.wait()


if __name__ == "__main__":
    main()
