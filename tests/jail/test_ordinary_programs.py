"""Real programs do real work under the default filter."""

import pytest

PROGRAMS = {
    "python": (
        """python3 - <<'PY'
import asyncio, multiprocessing, os, socket, sqlite3, ssl, threading
with multiprocessing.Pool(2) as pool, multiprocessing.Lock():
    print(pool.map(abs, [-1, -2]))
ours, theirs = os.openpty()
os.write(theirs, b"x"); print(os.read(ours, 1))
server = socket.create_server(("localhost", 80))
threading.Thread(target=lambda: server.accept()[0].send(b"hi")).start()
print(socket.create_connection(("localhost", 80)).recv(2))
print(sqlite3.connect("db").execute("pragma journal_mode=wal").fetchone()[0])
print(asyncio.run(asyncio.sleep(0, "async")))
PY""",
        "[1, 2]\nb'x'\nb'hi'\nwal\nasync\n",
    ),
    "node": (
        """node - <<'JS'
const fs = require("fs/promises"), http = require("http"), { Worker } = require("worker_threads");
const server = http.createServer((_, reply) => reply.end("served")).listen(0, async () => {
  await fs.writeFile("f", await (await fetch(`http://127.0.0.1:${server.address().port}`)).text());
  console.log(require("child_process").execSync("cat f").toString());
  new Worker("require('worker_threads').parentPort.postMessage(42)", { eval: true })
    .on("message", (value) => { console.log(value); process.exit(); });
});
JS""",
        "served\n42\n",
    ),
    "c": (
        r"""cat > t.c <<'C'
#include <pthread.h>
#include <stdio.h>
void *work(void *word) { puts(word); return 0; }
int main() { pthread_t t; pthread_create(&t, 0, work, "threaded"); return pthread_join(t, 0); }
C
printf 't: t.c\n\tcc -O2 -pthread -o t t.c\n' > Makefile && make -s -j2 && ./t""",
        "threaded\n",
    ),
    "git": (
        "git init -q a && cd a && echo 1 > f && git add -A && git commit -qm one && "
        "git gc -q && git clone -q file://$PWD ../b && git -C ../b log --format=%s",
        "one\n",
    ),
    "tar": (
        "mkdir d && echo x > d/f && ln d/f d/g && ln -s f d/l && tar -czf d.tgz d && rm -r d && "
        "tar -xzf d.tgz && cat d/l && stat -c %h d/g",
        "x\n2\n",
    ),
    "orphans": (
        "for n in $(seq 50); do (true &); done; (exit 5); echo $?; "
        "until ! ps -eo stat= | grep -q Z; do sleep 0.05; done",
        "5\n",
    ),
    "pipes": ('seq 999999 | head -n1; echo "${PIPESTATUS[0]}"', "1\n141\n"),
    "dev": (
        "echo a > /dev/stdout; cat <(echo b) /dev/null; echo c | cat /dev/stdin; "
        "echo d > /dev/shm/f; cat /dev/shm/f; head -c3 /dev/urandom | wc -c; "
        "! echo > /dev/full 2>/dev/stderr",
        "a\nb\nc\nd\n3\n",
    ),
    "names": (
        'getent hosts localhost "$(hostname)" | wc -l; id -un; id -gn',
        "2\nuser\nuser\n",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_works(box, name):
    command, expected = PROGRAMS[name]
    assert box.sh(f"cd $(mktemp -d -p ~)\n{command}") == expected


def test_root_unpacks_foreign_owners_and_renames_the_images_directories(sandbox):
    command = """
        cd /opt && touch f && tar -cf f.tar --owner=4321 --group=8765 f && rm f && tar -xf f.tar
        stat -c %u:%g f
        python3 -c "from os import *; rename('/usr/share/base-files', '/usr/b')"
        python3 -c "from os import *; rename('/etc', '/c')"
        test -f /usr/b/profile -a -d /c/ssl"""
    assert sandbox().sh(command, user="root") == "4321:8765\n"
