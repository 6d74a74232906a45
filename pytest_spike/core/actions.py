"""A play as data: a seed and the actions that followed. The same play on the same game always goes the same way."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Point = tuple[float, float]
Button = Literal["left", "middle", "right"]
Target = Point | str  # a point, or the middle of a selector's first visible match


class _Action(BaseModel):
    """One thing that a player does."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Wait(_Action):
    """Let frames pass. The last `painted` of them are sure to be painted."""

    kind: Literal["wait"] = "wait"
    frames: int
    painted: int = 0
    fps: int | None = None  # None: the template's


class Key(_Action):
    """Press a key, or release it."""

    kind: Literal["key"] = "key"
    key: str
    down: bool


class Hover(_Action):
    """Move the mouse to a point."""

    kind: Literal["hover"] = "hover"
    point: Point


class Click(_Action):
    """Click, over four frames."""

    kind: Literal["click"] = "click"
    target: Target
    is_painted: bool = False
    button: Button = "left"


class Drag(_Action):
    """Drag from the first point of a path to its last, over three frames. A slow drag takes about twenty."""

    kind: Literal["drag"] = "drag"
    path: tuple[Target, ...]
    is_slow: bool = False
    is_painted: bool = False


class Flick(_Action):
    """Click or drag with no frame in between, which is quick. One that `jumps` leaves out the moves on the way."""

    kind: Literal["flick"] = "flick"
    start: Point
    end: Point
    jumps: bool = False


class Wheel(_Action):
    """Turn the mouse's wheel, by so many pixels across and down."""

    kind: Literal["wheel"] = "wheel"
    by: Point


class Touch(_Action):
    """Put a finger on a point or move it there. With no point, lift it."""

    kind: Literal["touch"] = "touch"
    point: Point | None
    finger: int = 0


class Reload(_Action):
    """Load the page again, with its storage kept."""

    kind: Literal["reload"] = "reload"


class Script(_Action):
    """Evaluate some JavaScript. It is part of a play because it may change the game."""

    kind: Literal["script"] = "script"
    expression: str


class Look(_Action):
    """Have the game paint itself once, if no frame has run yet."""

    kind: Literal["look"] = "look"


Action = Wait | Key | Hover | Click | Drag | Flick | Wheel | Touch | Reload | Script | Look


class Play(BaseModel):
    """All that happened to a game since it was loaded afresh."""

    model_config = ConfigDict(defer_build=True)

    seed: int
    pixel_ratio: int = 1
    smooth_motion: bool = True  # else CSS animations move only when the game is read, which is quicker
    actions: list[Annotated[Action, Field(discriminator="kind")]] = []
