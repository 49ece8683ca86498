"""A process that holds a model: rank.py FOLDER, as `accelerate launch` starts it, or rank.py FOLDER alone"""

import logging
import os
import re
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from lifeline import Refusal, hold, tell

LOST_PEER = re.compile(r"(closed|reset) by (remote )?peer|broken pipe|remote process exited", re.IGNORECASE)


def import_bitsandbytes() -> None:
    """PEFT and transformers import it anyway. If it finds `kernels` then, it fetches code from the hub."""
    sys.modules["kernels"] = None  # type: ignore[assignment]
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
    with suppress(ImportError):
        import_module("bitsandbytes")
    del sys.modules["kernels"]


if __name__ == "__main__":
    is_alone = sys.argv[2:] == ["alone"]
    hold(sys.argv[1] if is_alone else None)
    who = "The model's process" if is_alone else f"Rank {os.environ.get('RANK', '0')}"
    try:
        import_bitsandbytes()
        import_module("server" if is_alone else "learner").serve(Path(sys.argv[1]))
    except Exception as error:
        if isinstance(error, Refusal):
            tell("refused", str(error))
        elif LOST_PEER.search(str(error)):
            tell("peer", f"{who} lost another process. If that was on another host, its terminal says why.")
        else:
            tell("raised", f"{who} failed: {type(error).__name__}: {error}")
        traceback.print_exc()
        # An orderly exit would wait for ranks that are waiting for this one.
        os._exit(1)
