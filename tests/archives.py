"""Tar archives and OCI layouts, written entry by entry."""

import gzip
import hashlib
import io
import json
import platform
import tarfile
from pathlib import Path

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
APPLETS = "sh cat ls id stat find env mv rm mkdir echo sleep ln wget readlink chmod touch sort true"


def entry(name, data=b"", kind=tarfile.REGTYPE, mode=0o644, **attributes):
    info = tarfile.TarInfo(name)
    info.type, info.mode, info.size = kind, mode, len(data)
    for key, value in attributes.items():
        setattr(info, key, value)
    return info, data


def directory(name, mode=0o755, **attributes):
    return entry(name, kind=tarfile.DIRTYPE, mode=mode, **attributes)


def symlink(name, target):
    return entry(name, kind=tarfile.SYMTYPE, linkname=target)


def hard_link(name, target):
    return entry(name, kind=tarfile.LNKTYPE, linkname=target)


def tar(*entries):
    with tarfile.open(fileobj=(written := io.BytesIO()), mode="w") as archive:
        for info, data in entries:
            archive.addfile(info, io.BytesIO(data))
    return written.getvalue()


BUSYBOX = (
    entry("bin/busybox", Path("/bin/busybox").read_bytes(), mode=0o755),
    *(symlink(f"bin/{name}", "busybox") for name in APPLETS.split()),
)


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


class Layout:
    def __init__(self, path):
        self.path, self.tagged = path, []
        (path / "blobs/sha256").mkdir(parents=True)
        (path / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')

    def file_of(self, descriptor):
        return self.path / "blobs" / descriptor["digest"].replace(":", "/")

    def blob(self, kind, data):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        media_type = f"application/vnd.oci.image.{kind}"
        descriptor = {"mediaType": media_type, "digest": digest(data), "size": len(data)}
        self.file_of(descriptor).write_bytes(data)
        return descriptor

    def manifest(self, *layers, env=(), architecture=ARCHITECTURE, **config):
        described = {"os": "linux", "architecture": architecture}
        rootfs = {"type": "layers", "diff_ids": [digest(layer) for layer in layers]}
        self.config = self.blob(
            "config.v1+json", {**described, "rootfs": rootfs, "config": {"Env": env, **config}}
        )
        self.layers = [self.blob("layer.v1.tar+gzip", gzip.compress(layer, 1)) for layer in layers]
        document = {"schemaVersion": 2, "config": self.config, "layers": self.layers}
        return {**self.blob("manifest.v1+json", document), "platform": described}

    def index(self, *manifests):
        return self.blob("index.v1+json", {"schemaVersion": 2, "manifests": manifests})

    def tag(self, descriptor, name="latest"):
        self.tagged += [{**descriptor, "annotations": {"org.opencontainers.image.ref.name": name}}]
        index = {"schemaVersion": 2, "manifests": self.tagged}
        (self.path / "index.json").write_text(json.dumps(index))
        return self.path
