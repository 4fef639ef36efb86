"""Tries every stated limit on one server whose memory is capped. Usage: limits [CASE...]

The cap is RLIMIT_DATA. It counts the heap and every thread's stack, touched or not, and a server that
asks for more aborts. It leaves out the program's code, so the resident peak is held to the same figure.
"""

import resource
import sys

import fixed_limits
import set_limits
from client import KIB, MIB, require
from harness import serve
from probe import Probe

CAP_MIB = 256
# The usual 2 MiB for each of 128 threads would take the whole cap without a byte being used.
STACK_KIB = 512


def main(*chosen: str) -> None:
    cases = {case.__name__: case for case in [*fixed_limits.CASES, *set_limits.CASES]}
    refusals: list[float] = []
    capped = ["env", f"RUST_MIN_STACK={STACK_KIB * KIB}", "prlimit", f"--data={CAP_MIB * MIB}"]
    with serve(*set_limits.FLAGS, under=capped) as server:
        cap = resource.prlimit(server.process.pid, resource.RLIMIT_DATA)
        require(cap == (CAP_MIB * MIB,) * 2, f"the cap is {cap}")
        for name in chosen or cases:
            probe = Probe(server.address, name)
            cases[name](probe)
            refusals += probe.refusals
            slowest = f", the slowest in {max(probe.refusals) * 1000:.0f} ms" if probe.refusals else ""
            print(f"{name}: {len(probe.refusals)} refusals{slowest}; peak so far {server.peak_mib():.0f} MiB")
        require(server.peak_mib() < CAP_MIB, "the resident peak is past the cap")
        print(f"{len(refusals)} refusals, the slowest in {max(refusals, default=0) * 1000:.0f} ms.", end=" ")
        print(f"Resident peak {server.peak_mib():.0f} MiB, with RLIMIT_DATA at {CAP_MIB} MiB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
