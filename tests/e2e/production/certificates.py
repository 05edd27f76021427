"""A certificate authority for one test run."""

import datetime
import ipaddress
import secrets
import ssl
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
DAY = datetime.timedelta(days=1)
LOOPBACK = ("127.0.0.1", "127.0.0.2")


@dataclass(frozen=True)
class Identity:
    cert: Path
    key: Path
    # The key and then the certificate, as the databases want them.
    both: Path

    @property
    def settings(self):
        return {"cert": str(self.cert), "key": str(self.key)}


class Authority:
    def __init__(self, folder):
        self._folder = folder
        self._key, self._name = _new_subject()
        constraints = x509.BasicConstraints(ca=True, path_length=None)
        self.file = folder / f"{secrets.token_hex(4)}.ca"
        self.file.write_bytes(self._sign(self._name, self._key, constraints, DAY))

    def issue(self, hosts=LOOPBACK, lasts=DAY):
        key, name = _new_subject()
        names = x509.SubjectAlternativeName(map(_alternative_name, hosts))
        cert = self._sign(name, key, names, lasts)
        secret = key.private_bytes(
            PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        stem = self._folder / secrets.token_hex(4)
        files = {".crt": cert, ".key": secret, ".pem": secret + cert}
        for suffix, content in files.items():
            stem.with_suffix(suffix).write_bytes(content)
        return Identity(*map(stem.with_suffix, files))

    def _sign(self, name, key, extension, lasts):
        now = datetime.datetime.now(datetime.UTC)
        builder = x509.CertificateBuilder(
            self._name,
            name,
            key.public_key(),
            x509.random_serial_number(),
            now - 2 * DAY,
            now + lasts,
        )
        certificate = builder.add_extension(extension, False).sign(self._key, hashes.SHA256())
        return certificate.public_bytes(PEM)


@dataclass(frozen=True)
class Trust:
    """Whom one side of a connection believes, and who it says that it is."""

    authority: Authority
    identity: Identity | None = None

    def context(self, protocol=ssl.PROTOCOL_TLS_CLIENT):
        context = ssl.SSLContext(protocol)
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(self.authority.file)
        if self.identity:
            context.load_cert_chain(self.identity.both)
        return context


def _new_subject():
    name = x509.Name.from_rfc4514_string(f"CN={secrets.token_hex(4)}")
    return ec.generate_private_key(ec.SECP256R1()), name


def _alternative_name(host):
    return x509.IPAddress(ipaddress.ip_address(host)) if host[0].isdigit() else x509.DNSName(host)
