"""Tell a user's mistake, which one line explains, from a bug, which needs its traceback."""

import dis

_PACKAGES = ("firegym", "firegym_agents")


def is_mistake(error: BaseException) -> bool:
    """Whether this is a `ValueError` from a `raise` of firegym's own.

    The frame alone does not tell: what NumPy or torch raise in compiled code ends in the frame that called them.
    """
    last = error.__traceback__
    if not (isinstance(error, ValueError) and last):
        return False
    while last.tb_next:
        last = last.tb_next
    frame = last.tb_frame
    ours = frame.f_globals.get("__name__", "").partition(".")[0] in _PACKAGES
    return ours and dis.opname[frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
