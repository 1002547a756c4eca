"""The commands of the compatibility suite: who runs each, and what it must print."""

# The scripts hold programs and package files whose lines cannot be broken.
# ruff: noqa: E501

C = "printf '#include <stdio.h>\\n#include <stdlib.h>\\nint main() { char *p = malloc(8); %s free(p); puts(\"sound\"); }' "
AWAIT = "for i in $(seq 200); do {} && break; sleep 0.05; done >/dev/null 2>&1\n"

GLIBC = {
    "python": (
        "user",
        """python3 -m venv --without-pip v && v/bin/python -c "
import concurrent.futures, os, shutil, subprocess
with concurrent.futures.ProcessPoolExecutor(2) as pool: print(sum(pool.map(abs, [-1, -2])))
shutil.copy2('/etc/passwd', 'copy')
print(subprocess.check_output(['python', '-c', 'print(6 * 7)'], text=True), end='')" """,
        "3\n42\n",
    ),
    "node": (
        "user",
        'node -e \'fs.copyFileSync("/etc/passwd", "c"); console.log(os.cpus().length > 0, v8.getHeapStatistics().heap_size_limit < 1e9)\'',
        "true true\n",
    ),
    "java": (
        "user",
        """echo 'class M { public static void main(String[] a) {
          byte[][] live = new byte[1000][];
          for (int i = 0; i < 30000; i++) live[i % 1000] = new byte[100000];
          System.out.println(Runtime.getRuntime().maxMemory() >> 20 < 300); } }' > M.java
        java M.java
        echo '<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>a</artifactId><version>1</version></project>' > pom.xml
        mvn -B -o -Dmaven.repo.local=/tmp/m2 validate | grep -o 'BUILD SUCCESS'""",
        "true\nBUILD SUCCESS\n",
    ),
    "go": (
        "user",
        """printf 'package main\\nimport "os"\\nfunc main() { c := make(chan string); go func() { c <- "go\\\\n" }(); os.Stdout.WriteString(<-c) }' > m.go
        GOCACHE=/tmp/cache GOFLAGS=-mod=mod GOPROXY=off /usr/bin/go run m.go""",
        "go\n",
    ),
    "rust": (
        "user",
        """echo 'fn main() { std::thread::spawn(|| println!("{}", std::fs::copy("m.rs", "n").is_ok())).join().unwrap(); }' > m.rs
        /usr/bin/rustc m.rs && ./m""",
        "true\n",
    ),
    "sanitizers": (
        "user",
        C
        + "'' | cc -xc - -fsanitize=address,undefined && ./a.out\n"
        + C
        + "'p[8] = 1;' | cc -xc - -w -fsanitize=address && ./a.out 2>&1 | grep -om1 heap-buffer-overflow",
        "sound\nheap-buffer-overflow\n",
    ),
    "debuggers": (
        "user",
        C
        + "'' | cc -xc - -g && gdb -batch -ex 'break main' -ex run -ex bt ./a.out 2>&1 | grep -o '^#0  main'\n"
        "strace -e write ./a.out 2>&1 >/dev/null | grep -c sound",
        "#0  main\n1\n",
    ),
    "postgresql": (
        "user",
        """PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
        initdb -N db >/dev/null && pg_ctl -D db -o '-k /tmp' -l log -w start >/dev/null
        psql -h localhost -Atc 'create table t as select generate_series(1, 1000) n' -c 'select sum(n) from t' postgres
        pg_ctl -D db -w stop >/dev/null""",
        "SELECT 1000\n500500\n",
    ),
    "redis": (
        "user",
        "redis-server >/dev/null &\n"
        + AWAIT.format("redis-cli ping")
        + "redis-cli set a 1; redis-cli bgsave\n"
        + AWAIT.format("test -e dump.rdb")
        + "ls dump.rdb",
        "OK\nBackground saving started\ndump.rdb\n",
    ),
    "nginx": (
        "root",
        """mkdir -p /var/log/nginx /var/lib/nginx; seq 50000 > page
        echo 'user nobody nogroup; events {} http { sendfile on; server { root /tmp; } }' > nginx.conf
        nginx -c /tmp/nginx.conf && curl -s localhost/page | tail -1""",
        "50000\n",
    ),
    "sshd": (
        "root",
        """useradd -r sshd; mkdir -p /run/sshd; ssh-keygen -qN '' -t ed25519 -f key; cp key.pub /etc/keys
        /usr/sbin/sshd -f /dev/null -h /tmp/key -o AuthorizedKeysFile=/etc/keys -o StrictModes=no -o UsePAM=yes
        """
        + AWAIT.format("ssh-keyscan localhost | grep ssh")
        + "ssh -tt -i key -o StrictHostKeyChecking=no user@localhost 'id -un; tty' 2>/dev/null | tr -d '\\r0-9'",
        "user\n/dev/pts/\n",
    ),
    "chromium": (
        "user",
        """echo '<p id=p></p><script>p.textContent = 6 * 7</script>' > page.html
        HOME=/tmp chromium --headless --no-sandbox --disable-background-networking --dump-dom file:///tmp/page.html 2>/dev/null | grep -o '>42<'""",
        ">42<\n",
    ),
    "apt": (
        "root",
        """mkdir -p p/DEBIAN p/usr/bin repo /var/lib/dpkg /var/log/apt /var/cache/apt/archives/partial /var/lib/apt/lists/partial /etc/apt/preferences.d
        touch /var/lib/dpkg/status
        printf 'Package: p\\nVersion: 1\\nArchitecture: all\\nMaintainer: m\\nDescription: d\\n' > p/DEBIAN/control
        printf '#!/bin/sh\\nadduser --quiet --system pd' > p/DEBIAN/postinst; printf '#!/bin/sh\\nid -un pd' > p/usr/bin/p
        chmod 755 p/DEBIAN/postinst; chmod 2755 p/usr/bin/p; dpkg-deb -b p repo >/dev/null
        (cd repo; dpkg-scanpackages . > Packages); echo 'deb [trusted=yes] file:/tmp/repo ./' > /etc/apt/sources.list
        apt-get -qq update && apt-get -qqy install p >/dev/null && p && stat -c %a /usr/bin/p""",
        "pd\n2755\n",
    ),
    "accounts": (
        "root",
        """adduser --quiet --disabled-password --gecos '' ada
        su ada -c 'id -un'; su - ada -c pwd; runuser -u ada -- id -gn
        mkdir jail; cp /bin/busybox jail; chroot jail /busybox ls /
        ping -c1 127.0.0.1 | grep -c 'bytes from'""",
        "ada\n/home/ada\nada\nbusybox\n1\n",
    ),
}

# The image has musl, a program that is linked against it, and busybox.
MUSL = {
    "libc": ("root", "/bin/probe", "root 127.0.0.1 thread child\n"),
    "accounts": (
        "root",
        "echo ada:x:7:7::/:/bin/sh >> /etc/passwd; su ada -c /bin/probe; ping -c1 localhost | grep -c 'bytes from'",
        "ada 127.0.0.1 thread child\n1\n",
    ),
    "server": ("root", "echo up > f; httpd -h /tmp; wget -qO- http://localhost/f", "up\n"),
}

MUSL_PROBE = r"""
#include <netdb.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
void *speak(void *word) { printf(" %s", (char *)word); return 0; }
int main() {
  struct addrinfo wanted = {.ai_family = AF_INET}, *found;
  char address[99];
  pthread_t thread;
  getaddrinfo("localhost", 0, &wanted, &found);
  getnameinfo(found->ai_addr, found->ai_addrlen, address, sizeof address, 0, 0, NI_NUMERICHOST);
  printf("%s %s", getpwuid(getuid())->pw_name, address);
  pthread_create(&thread, 0, speak, "thread");
  pthread_join(thread, 0);
  fflush(stdout);
  return system("echo ' child'");
}
"""
