"""A real AArch64 kernel under qemu-system, with tally and some programs at their usual paths."""

import base64
import os
import re
import select
import shlex
import shutil
import subprocess
from pathlib import Path

from harness import PREFIX, TALLY, run

WORK = Path(os.environ["TALLY_AARCH64_DIR"])
SYSROOT = WORK / "sysroot"
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev
stty raw -echo
echo @@ready@@
while read -r line; do (eval "$line"); echo "@@$?@@"; done
"""


def add_with_libraries(file, root):
    place = root / file.relative_to(SYSROOT if file.is_relative_to(SYSROOT) else "/")
    if place.exists():
        return
    place.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(file, place)
    folders = [SYSROOT / "lib/aarch64-linux-gnu", SYSROOT / "usr/lib/aarch64-linux-gnu",
               PREFIX / "lib/tally"]
    for name in re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", file).stdout):
        add_with_libraries(next(folder / name for folder in folders if (folder / name).exists()),
                           root)


class VirtualMachine:
    def __init__(self, kernel, files, folder):
        root = folder / "root"
        for file in [TALLY, SYSROOT / "bin/busybox", SYSROOT / "lib/ld-linux-aarch64.so.1", *files]:
            add_with_libraries(file, root)
        for name in "proc", "sys", "dev", "tmp":
            (root / name).mkdir(exist_ok=True)
        (root / "init").write_text(INIT)
        (root / "init").chmod(0o755)
        run("sh", "-c", "find . | cpio -o -H newc >../initrd", cwd=root)
        self.qemu = subprocess.Popen(
            ["qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off",
             "-smp", "2", "-m", "1G", "-nodefaults", "-display", "none", "-serial", "stdio",
             "-no-reboot", "-kernel", WORK / "kernels" / kernel, "-initrd", folder / "initrd",
             "-append", "console=ttyAMA0 loglevel=1 panic=-1 cryptomgr.notests"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def reply(self):
        """Return what the console shows up to the next mark, and the mark."""
        text = b""
        while not (mark := re.search(rb"@@(\w+)@@\r?\n$", text)):
            assert select.select([self.qemu.stdout], [], [], 600)[0], f"no answer after {text}"
            more = self.qemu.stdout.read(65536)
            assert more, f"the machine stopped after {text}"
            text += more
        return text[:mark.start()].decode(errors="replace"), mark[1].decode()

    def run(self, *command, status=0):
        """Return the output of a command, and check its exit status."""
        self.qemu.stdin.write(f"cd /tmp; {shlex.join(map(str, command))} </dev/null\n".encode())
        output, ending = self.reply()
        assert ending == str(status), f"{command} ended with {ending}: {output}"
        return output

    def fetch(self, name):
        Path(name).write_bytes(base64.b64decode(self.run("base64", name)))

    def stop(self):
        self.qemu.kill()
        self.qemu.communicate()
