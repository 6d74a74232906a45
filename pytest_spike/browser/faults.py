"""How a play can end before its verdict."""


class PageFault(Exception):
    """The game broke its page: it hangs, takes too much memory, or leaves for another address."""


class PageCrash(Exception):
    """The page crashed or fell silent. That is the game's doing only if it happens again at the same step."""


class StalePicture(Exception):
    """Painting was skipped that turned out to matter. The play must be repeated with every frame painted."""


class GameError(AssertionError):
    """A gate asked the page for something that the game does not have, or that throws."""


class GoalMissed(GameError):
    """No input was found that reaches a goal. If it `seemed_reached`, the replay did not bear the search out."""

    def __init__(self, message: str, *, seemed_reached: bool) -> None:
        super().__init__(message)
        self.seemed_reached = seemed_reached


class Misuse(Exception):
    """A gate asked for something that no game could give."""
