"""Runs a script under runc, with Docker's capabilities, on the files of a node's image."""

import json
import subprocess
import uuid

DOCKERS_CAPABILITIES = [
    f"CAP_{name}"
    for name in [
        "CHOWN",
        "DAC_OVERRIDE",
        "FSETID",
        "FOWNER",
        "MKNOD",
        "NET_RAW",
        "SETGID",
        "SETUID",
        "SETFCAP",
        "SETPCAP",
        "NET_BIND_SERVICE",
        "SYS_CHROOT",
        "KILL",
        "AUDIT_WRITE",
    ]
]
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
MOUNTS = [
    ("/proc", "proc", []),
    ("/dev", "tmpfs", ["mode=755"]),
    ("/dev/pts", "devpts", ["newinstance", "ptmxmode=0666", "mode=0620", "gid=5"]),
    ("/dev/shm", "tmpfs", ["mode=1777"]),
    ("/sys", "sysfs", ["ro"]),
    ("/sys/fs/cgroup", "cgroup", ["ro"]),
]
# The bundle's own mounts end with the mount namespace.
RUN = """cd "$1"; mkdir root rw; mount -t tmpfs -o mode=755 rw rw; mkdir rw/a rw/b rw/c rw/d
mount -t overlay -o "lowerdir=$2,upperdir=rw/a,workdir=rw/b" root root
[ -z "$3" ] || mount -t overlay -o "lowerdir=$3,upperdir=rw/c,workdir=rw/d" usr root/usr
exec runc --root state run "$4"
"""


def run_in_runc(bundle, root, usr, script, user, memory):
    """`root` and `usr` are the lower directories of overlays. Returns the status and the output."""
    name, uid = f"compat-{uuid.uuid4().hex[:8]}", 0 if user == "root" else 1000
    home = "/root" if user == "root" else "/home/user"
    held = dict.fromkeys(
        ["bounding", "effective", "permitted"][: 1 if uid else 3], DOCKERS_CAPABILITIES
    )
    sysctl = {"net.ipv4.ping_group_range": "0 65535", "net.ipv4.ip_unprivileged_port_start": "0"}
    config = {
        "ociVersion": "1.0.2",
        "hostname": "sandbox",
        "root": {"path": "root"},
        "process": {
            "user": {"uid": uid, "gid": uid},
            "cwd": "/tmp",
            "env": [f"PATH={PATH}", f"HOME={home}", "LANG=C.UTF-8"],
            # The first shell stands in for `docker run --init`.
            "args": ["sh", "-c", 'sh -c "$0"; exit', script],
            "capabilities": held,
        },
        "mounts": [
            {"destination": at, "type": kind, "source": kind, "options": options}
            for at, kind, options in MOUNTS
        ],
        "linux": {
            "namespaces": [{"type": kind} for kind in ("mount", "pid", "network", "ipc", "uts")],
            "cgroupsPath": name,  # Being relative, it stays below our own cgroup.
            "resources": {"memory": {"limit": memory}},
            "sysctl": sysctl,
        },
    }
    (bundle / "config.json").write_text(json.dumps(config))
    argv = ["unshare", "--mount", "sh", "-ec", RUN, "sh", bundle, root, usr, name]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=600)
    return done.returncode, done.stdout.decode(), done.stderr.decode()
