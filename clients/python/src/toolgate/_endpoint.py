"""Where a server is, and how to connect to it."""

import ipaddress
import os
import re
from pathlib import Path

import grpc

StrPath = str | os.PathLike[str]

_ADDRESS = re.compile(r"(?:(https?)://)?([\w.-]+|\[[\w:.]+\])(?::(\d{1,5}))?/?", re.ASCII | re.IGNORECASE)
_PORTS = {"": 7411, "http": 80, "https": 443}
_OPTIONS = (
    # Sanitized arguments can make an answer larger than any request.
    ("grpc.max_receive_message_length", -1),
    # Find a restarted server within a second, where gRPC's default takes up to two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Drop a connection whose peer has vanished, which TCP would keep for many minutes.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    # A service config in DNS could turn on retries of a redemption.
    ("grpc.service_config_disable_resolution", 1),
    # A new client does not inherit another's failed connection.
    ("grpc.use_local_subchannel_pool", 1),
)


class Endpoint:
    """An address, a key and TLS files, each read from its variable if it is not given."""

    def __init__(
        self,
        server: str | None,
        key: str | None,
        server_ca: StrPath | None,
        client_cert: StrPath | None,
        client_key: StrPath | None,
    ) -> None:
        server = server or os.getenv("TOOLGATE_SERVER") or "127.0.0.1:7411"
        server_ca = server_ca or os.getenv("TOOLGATE_SERVER_CA")
        client_cert = client_cert or os.getenv("TOOLGATE_CLIENT_CERT")
        client_key = client_key or os.getenv("TOOLGATE_CLIENT_KEY")
        key = (key or os.getenv("TOOLGATE_KEY") or "").strip()

        parts = _ADDRESS.fullmatch(server.strip())
        if parts is None or parts[2].isdigit():  # A bare number is a port with no host.
            raise ValueError(
                f"the server's address is host:port, http://host:port or https://host:port, not {server!r}"
            )
        scheme = (parts[1] or "").lower()
        port = int(parts[3] or _PORTS[scheme])
        if not 1 <= port <= 65535:
            raise ValueError(f"the port of {server} is not between 1 and 65535")
        has_files = server_ca or client_cert or client_key
        if scheme == "http" and has_files:
            raise ValueError(f"TLS files are given, but {server} is not https")
        if bool(client_cert) != bool(client_key):
            raise ValueError("mutual TLS needs both the client certificate and its key")
        if not (key.isascii() and key.isprintable()):
            raise ValueError("the key has a character that is not printable ASCII")

        self.target = f"dns:///{parts[2]}:{port}"
        # gRPC would send even a call to this machine, and its key, to the proxy that http_proxy names.
        self._options = (*_OPTIONS, ("grpc.enable_http_proxy", int(not _is_loopback(parts[2]))))
        self.metadata = (("authorization", f"Bearer {key}"),) if key else ()
        self._credentials = None
        if scheme == "https" or has_files:
            self._credentials = grpc.ssl_channel_credentials(
                _pem(server_ca, "certificate"), _pem(client_key, "private key"), _pem(client_cert, "certificate")
            )

    def channel(self) -> grpc.Channel:
        if self._credentials is None:
            return grpc.insecure_channel(self.target, self._options)
        return grpc.secure_channel(self.target, self._credentials, self._options)

    def async_channel(self) -> grpc.aio.Channel:
        if self._credentials is None:
            return grpc.aio.insecure_channel(self.target, self._options)
        return grpc.aio.secure_channel(self.target, self._credentials, self._options)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _pem(path: StrPath | None, kind: str) -> bytes | None:
    if not path:
        return None
    text = Path(path).read_bytes()
    if f"{kind.upper()}-----".encode() not in text:
        raise ValueError(f"{path} holds no PEM {kind}")
    return text
