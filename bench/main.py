"""Prints blobcheck beside its peers. A ratio above 1 is faster than the first line of its table."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import checking
import copying
import damage
import file_arguments
import hook
import model_files
import protecting
import publishers
import repairing
import scale
import small_files
import status
import stores
import watching
import windows
from bench import Bench

BENCHMARKS: dict[str, Callable[[Bench], None]] = {
    function.__name__: function
    for function in (
        checking.sixteen,
        checking.one,
        checking.disk,
        damage.damage,
        damage.advised,
        checking.tiny,
        checking.quick,
        hook.hook,
        status.status,
        repairing.repair,
        repairing.manifests,
        protecting.protect,
        protecting.parity_repair,
        protecting.scattered,
        copying.copy,
        stores.huggingface,
        stores.thousand,
        small_files.repos,
        model_files.content,
        model_files.seal,
        model_files.digestless,
        model_files.headers,
        publishers.online,
        publishers.online_repair,
        file_arguments.arguments,
        file_arguments.long_list,
        watching.guard,
        watching.idle,
        watching.arrival,
        watching.watch_repair,
        watching.watch_start,
        scale.many,
        scale.huge,
        windows.windows,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--dir", type=Path, help="where the data goes; needs 9 GiB on a real disk")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--brief", action="store_true", help="one peer and one kernel only")
    parser.add_argument("--before", type=Path, help="an earlier blobcheck, to race as well")
    args = parser.parse_args()
    if unknown := set(args.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    for name in args.names or BENCHMARKS:
        with tempfile.TemporaryDirectory(prefix="bench-", dir=args.dir or args.build) as directory:
            BENCHMARKS[name](
                Bench(args.build, Path(directory), args.rounds, args.brief, args.before)
            )


if __name__ == "__main__":
    main()
