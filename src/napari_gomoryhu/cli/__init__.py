"""The `gomoryhu` command. Numerical libraries load only once there is work for them."""

import atexit
import gc
import signal
from collections.abc import Sequence
from pkgutil import resolve_name

from ..errors import EXPECTED, explain
from .messages import complain, one_line_warnings
from .parser import build_parser

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0 on success, or 1 if any file failed; bad usage exits with 2."""
    if arguments is None:
        _spare_the_collector()
        # Job schedulers end a run with this signal. Tidy up as after Ctrl-C.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    options = build_parser().parse_args(arguments)
    try:
        with one_line_warnings():
            return resolve_name(f"{__name__}.{options.run}")(options) or 0
    except EXPECTED as error:
        complain(explain(error))
        return 1
    except KeyboardInterrupt:
        complain("Interrupted.")
        return _INTERRUPTED


def _spare_the_collector() -> None:
    """Combing Numba's many lasting objects, on import and at exit, is much of a short run."""
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
