"""A thumbnail of a 12-megapixel JPEG beside vipsthumbnail, of a PDF beside pdftoppm, and serving a stored one."""

import json
import statistics
import subprocess
import zlib
from functools import partial
from pathlib import Path

from harness import KEY, TENANT, Server, seconds, serve
from load import wrk
from load.machine import program, scratch_directory
from load.report import print_table

RECORD = f"{TENANT}/records/job/1"
RUNS = 15


def photo(path: Path) -> None:
    """With detail and grain, so that it weighs what a phone's does."""
    picture = "mandelbrot=s=4000x3000,noise=alls=14"
    subprocess.run(
        [
            "ffmpeg",
            "-v",
            "error",
            "-f",
            "lavfi",
            "-i",
            picture,
            "-frames:v",
            "1",
            "-q:v",
            "3",
            "-pix_fmt",
            "yuvj420p",
            path,
        ],
        check=True,
    )


def letter(path: Path) -> None:
    """An A4 page with 55 lines of text and a ruled table."""
    lines = b"".join(
        b"(%d. The contractor keeps the site tidy and reports each delay in writing.) '\n" % n
        for n in range(55)
    )
    rules = b"".join(b"50 %d 495 12 re S\n" % (40 + 12 * n) for n in range(8))
    content = zlib.compress(b"BT /F 11 Tf 12 TL 50 810 Td\n" + lines + b"ET\n" + rules)
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>",
        b"<< /Length %d /Filter /FlateDecode >>\nstream\n%s\nendstream" % (len(content), content),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    pdf, table = b"%PDF-1.4\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(pdf)
        pdf += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    path.write_bytes(pdf + table + b"trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % len(pdf))


def attach(server: Server, content: bytes) -> str:
    return f"{RECORD}/files/{json.load(server.send('POST', f'{RECORD}/files?name=a', content))['items'][0]['id']}"


def beside(server: Server, path: Path, command: list[str | Path]) -> tuple[float, float]:
    """Medians in milliseconds. Ours is the whole request, for a file that has no thumbnail yet."""
    ours, theirs = [], []
    for _ in range(RUNS):
        ours.append(seconds(partial(fetch, server, f"{attach(server, path.read_bytes())}/thumbnail")))
        theirs.append(seconds(partial(subprocess.run, command, check=True)))
    return statistics.median(ours) * 1000, statistics.median(theirs) * 1000


def fetch(server: Server, url: str) -> bytes:
    return server.send("GET", url).read()


def serving(server: Server, path: Path) -> tuple[float, float]:
    """Microseconds a request, for a stored thumbnail and for a file of its size."""
    stored = f"{attach(server, path.read_bytes())}/thumbnail"
    urls = (stored, f"{attach(server, fetch(server, stored))}/content")
    jobs = [
        wrk.Job("download.lua", server.address, 32, [url], {"Authorization": f"Bearer {KEY}"}) for url in urls
    ]
    rounds = [[wrk.run([job], 2)[0] for job in jobs] for _ in range(5)]
    ours, theirs = (
        statistics.median(1e6 * it.seconds / it.answers for it in runs) for runs in zip(*rounds, strict=True)
    )
    return ours, theirs


def main() -> None:
    program("wrk")
    with scratch_directory() as directory, serve("--job-interval", "0") as server:
        jpeg, pdf, out = directory / "photo.jpg", directory / "letter.pdf", directory / "out"
        photo(jpeg)
        letter(pdf)
        rows = {
            f"JPEG of {jpeg.stat().st_size / 1e6:.1f} MB; vipsthumbnail, ms": (
                *beside(server, jpeg, ["vipsthumbnail", jpeg, "-s", "256", "-o", f"{out}.jpg"]),
                1.5,
            ),
            "PDF; pdftoppm, ms": (
                *beside(server, pdf, ["pdftoppm", "-jpeg", "-singlefile", "-scale-to", "256", pdf, out]),
                1.5,
            ),
            "A stored thumbnail; a file of its size, µs": (*serving(server, jpeg), 1.1),
        }
        peak = server.peak_mib()
    lines = [
        [name, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"]
        for name, (ours, theirs, _) in rows.items()
    ]
    print_table(["Work; beside", "Attaché", "The other", "Ratio"], lines)
    print(f"The server's peak memory: {peak:.0f} MiB")
    if peak >= 64 or any(ours > most * theirs for ours, theirs, most in rows.values()):
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
