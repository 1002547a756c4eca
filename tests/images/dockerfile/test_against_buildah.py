"""The same Dockerfile gives the same files and config here and with buildah."""

import gzip
import json
import os
import subprocess

import pytest
from archives import directory, entry, hard_link, symlink, tar

pytestmark = pytest.mark.peers

FILES = {
    ".dockerignore": "**/*.log\nsrc/skipped\n!src/skipped/kept\nDockerfile\n",
    "one.txt": "1",
    "two.txt": "2",
    "año y día": "3",
    "src/main": "m",
    "src/.hidden": "h",
    "src/deep/a.log": "l",
    "src/deep/b": "b",
    "src/skipped/gone": "g",
    "src/skipped/kept": "k",
    "bundle.tgz": gzip.compress(
        tar(
            directory("d", 0o750),
            entry("d/f", b"f"),
            entry("d/private", b"p", mode=0o600),
            symlink("l", "d/f"),
            hard_link("h", "d/f"),
        )
    ),
    "fake.tgz": gzip.compress(b"no archive"),
}

CASES = {
    "copy": """
        WORKDIR /out
        COPY one.txt renamed
        COPY *.txt texts/
        COPY src tree
        COPY ["año y día", "./"]
        COPY link followed
        COPY --chown=shop:staff --chmod=640 two.txt owned
        COPY --chown=7:8 src/deep numbered
        COPY . all/""",
    "add": """
        ADD bundle.tgz /out/unpacked/
        ADD fake.tgz one.txt /out/
        COPY bundle.tgz /out/""",
    "run": """
        RUN mkdir -p /out/d && cd /out && echo a > f && ln f g && ln -s f l
        RUN cd /out && mkfifo p && chmod 4711 f
        RUN cd /out && rm g && mv d e && chown 1000:1234 e
        RUN echo other:x:1001: >> /etc/group && rm /srv/shop/stock
        USER shop
        RUN id > /out/e/id; echo $HOME $PWD >> /out/e/id; echo t > /tmp/kept
        USER root
        SHELL ["/bin/env", "MARK=shell", "sh", "-c"]
        RUN echo $MARK > /out/shell; cp /tmp/kept /out; ls /srv/shop /home > /out/listed
        RUN ["cp", "/out/shell", "/out/$MARK"]
        RUN --mount=type=cache,target=/var/x echo c > /var/x/c; cp /var/x/c /out""",
    "variables": r"""
        ARG TAG
        ARG GIVEN=default EMPTY=
        ENV A=1 B="two words" C=three\ words
        ENV D $A and "$B"
        ENV A=2 E=$A F=${EMPTY:-fallback} G=${GIVEN:+set} H='$A' I=\$A PATH=/out:$PATH
        WORKDIR /out
        WORKDIR sub/$GIVEN
        RUN echo "$A|$B|$C|$D|$E|$F|$G|$H|$I|$TAG|$GIVEN|$BASE" > seen
        LABEL a=b "c d"="$B"
        EXPOSE 80 53/udp
        STOPSIGNAL SIGQUIT
        HEALTHCHECK --interval=1m30s --retries=2 CMD test -e seen
        ENTRYPOINT ["env"]""",
    "stages": """
        RUN mkdir -p /made/d && echo m > /made/d/m && echo n > /made/n && chown -R 5:6 /made
        CMD echo first
        FROM first AS second
        RUN echo s > /made/s
        FROM shop
        COPY --from=first /made/d /out/d
        COPY --from=1 --chown=0:0 /made/[ns] /out/
        COPY --from=shop /srv/shop/stock /out/
        CMD echo "last"
        VOLUME /out/volume""",
}

SURVEY = """cd /out; find . -mindepth 1 | sort | while read -r f; do
  stat -c '%N %F %a %u:%g' "$f"; test ! -f "$f" || md5sum < "$f"
done"""
COMPARED = [
    "Env",
    "Cmd",
    "Entrypoint",
    "WorkingDir",
    "User",
    "ExposedPorts",
    "Volumes",
    "StopSignal",
    "Healthcheck",
    "Labels",
]

BUILDAH = """
b() { buildah --root "$TMPDIR/root" --runroot "$TMPDIR/run" --storage-driver vfs "$@"; }
b tag "$(b pull -q "oci:$1")" shop
b build -q --pull-never --isolation chroot --format docker --identity-label=false \\
  --build-arg GIVEN=given -t app "$2" >&2
b inspect app > "$TMPDIR/inspected"
b run --isolation chroot --user root "$(b from app)" sh -ec "$3"
"""


@pytest.mark.parametrize("case", CASES)
def test_the_image_is_the_same(node, project, tmp_path, case):
    project.write("ARG TAG=latest\nFROM shop:$TAG AS first" + CASES[case], FILES)
    (project.path / "link").symlink_to("one.txt")
    (project.path / "src/link").symlink_to("../absent")
    (project.path / "src/main").chmod(0o751)
    argv = [
        "unshare",
        "--mount",
        "--net",
        "sh",
        "-ec",
        BUILDAH,
        "sh",
        node.layout,
        project.path,
        SURVEY,
    ]
    theirs = subprocess.check_output(argv, env={**os.environ, "TMPDIR": str(tmp_path)}, text=True)
    project.build("--build-arg", "GIVEN=given")
    assert project.sh(SURVEY).splitlines() == theirs.splitlines() != []

    def settings(config):
        return {
            key: sorted(config[key]) if key == "Env" else config[key]
            for key in COMPARED
            if config.get(key)
        }

    inspected = json.loads((tmp_path / "inspected").read_text())["Docker"]["config"]
    assert settings(node.json("image", "inspect", "app")["config"]) == settings(inspected)
