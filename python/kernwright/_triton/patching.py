"""Changes to other libraries' objects, which are undone when a block ends."""

from __future__ import annotations

from contextlib import ExitStack

_ABSENT = object()


def restore_on_exit(stack: ExitStack, owner: object, name: str) -> None:
    """An attribute that `owner` inherits, or does not have yet, is removed again."""
    earlier = vars(owner).get(name, _ABSENT)

    def restore() -> None:
        if earlier is not _ABSENT:
            setattr(owner, name, earlier)
        elif name in vars(owner):
            delattr(owner, name)

    stack.callback(restore)


def patch(stack: ExitStack, owner: object, name: str, value: object) -> None:
    restore_on_exit(stack, owner, name)
    setattr(owner, name, value)
