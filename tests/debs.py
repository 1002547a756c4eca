"""A Debian mirror with one package."""

import subprocess

from node import write_tree


def make_mirror(mirror, name, files):
    tree = mirror.with_name(f"{name}-tree")
    control = f"Package: {name}\nVersion: 1\nArchitecture: all\nDescription: for a test\n"
    write_tree(tree, {"DEBIAN/control": control + "Maintainer: none\n", **files})
    subprocess.run(["chmod", "-R", "755", tree], check=True)
    mirror.mkdir(parents=True)
    subprocess.run(
        ["dpkg-deb", "-Zgzip", "-z1", "--build", tree, mirror], check=True, capture_output=True
    )
    index = subprocess.run(["dpkg-scanpackages", "."], cwd=mirror, check=True, capture_output=True)
    (mirror / "Packages").write_bytes(index.stdout)
