"""`design.json`: its schema, what can be proved from it alone, and its hash under renaming."""

import json
from collections import Counter
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from pytest_spike.core.text import digest, problems

DESIGN_FILE = "design.json"


def _whole(value: object) -> object:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


Number = Annotated[int, Field(strict=True, gt=0, lt=2**53), BeforeValidator(_whole)]
Id = Annotated[str, Field(min_length=1)]


class Malformed(ValueError):
    """The text is no valid design. The message lists what to correct."""


class _Part(BaseModel):
    """Written with camelCase keys. Other keys are ignored."""

    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)


class Item(_Part):
    """Something that can be in a cell."""

    id: Id
    name: str


class Supply(_Part):
    """An item that can be bought."""

    item: Id
    cost: Number


class Recipe(_Part):
    """Two items that merge, in either order, into a third."""

    inputs: tuple[Id, Id]
    output: Id


class Order(_Part):
    """What a customer may ask for. `patience` is in seconds."""

    id: Id
    requires: tuple[Id, ...] = Field(min_length=1, max_length=3)
    reward: Number
    patience: Number


class Economy(_Part):
    """The coins at the start and for a win, and the rent."""

    start_coins: Number
    target_coins: Number
    rent: Number
    rent_every: Number


class Design(_Part):
    """A well-formed design, which may still be unbalanced."""

    title: str
    cells: Number = Field(ge=9, le=36)
    order_slots: Number = Field(le=4)
    items: tuple[Item, ...] = Field(min_length=6, max_length=24)
    supplies: tuple[Supply, ...] = Field(min_length=2, max_length=6)
    recipes: tuple[Recipe, ...] = Field(min_length=3, max_length=20)
    orders: tuple[Order, ...] = Field(min_length=3, max_length=12)
    economy: Economy

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ids = [item.id for item in self.items]
        supplied = {supply.item for supply in self.supplies}
        ordered = {item for order in self.orders for item in order.requires}
        named = supplied | ordered | {item for recipe in self.recipes for item in (*recipe.inputs, recipe.output)}
        pairs = [" + ".join(map(repr, sorted(recipe.inputs))) for recipe in self.recipes]
        found = [
            *(f"the item id {name!r} is used twice" for name in _repeated(ids)),
            *(f"the order id {name!r} is used twice" for name in _repeated([order.id for order in self.orders])),
            *(f"{name!r} is named but is not in items" for name in sorted(named - set(ids))),
            *(f"the pair {pair} has two recipes" for pair in _repeated(pairs)),
            *(f"an order requires {name!r}, which is a supply" for name in sorted(ordered & supplied)),
        ]
        least = self.economy.start_coins + 2 * max(order.reward for order in self.orders)
        if self.economy.target_coins < least:
            found.append(f"targetCoins must be at least startCoins plus twice the largest reward, which is {least}")
        if found:
            raise ValueError("; ".join(found))
        return self

    def unclear_names(self) -> list[str]:
        """What is wrong with the items' names, by which a player tells them apart."""
        names = [" ".join(item.name.casefold().split()) for item in self.items]
        found = [f"two items have the name {name!r}" for name in _repeated(names)]
        found += ["an item has no name" for name in names if not name]
        return found

    @cached_property
    def order_by_id(self) -> dict[str, Order]:
        return {order.id: order for order in self.orders}

    @cached_property
    def outputs(self) -> dict[tuple[str | None, str | None], str]:
        """What dragging the first item onto the second makes."""
        return {pair: r.output for r in self.recipes for pair in (r.inputs, (r.inputs[1], r.inputs[0]))}

    @cached_property
    def reachable(self) -> set[str]:
        items = {supply.item for supply in self.supplies}
        for _ in self.recipes:
            items |= {recipe.output for recipe in self.recipes if items.issuperset(recipe.inputs)}
        return items

    @cached_property
    def needed_recipes(self) -> list[Recipe]:
        """Every recipe on some way from the supplies to an order."""
        usable = [recipe for recipe in self.recipes if self.reachable.issuperset(recipe.inputs)]
        wanted = {item for order in self.orders for item in order.requires}
        for _ in usable:
            wanted |= {item for recipe in usable if recipe.output in wanted for item in recipe.inputs}
        return [recipe for recipe in usable if recipe.output in wanted]

    def unreachable(self) -> str | None:
        for order in self.orders:
            for item in sorted(set(order.requires) - self.reachable):
                return f"order {order.id!r} requires {item!r}, which no chain of recipes makes from the supplies"
        return None

    def cycle(self) -> str | None:
        sorter: TopologicalSorter[str] = TopologicalSorter()
        for recipe in self.recipes:
            sorter.add(recipe.output, *recipe.inputs)
        try:
            sorter.prepare()
        except CycleError as error:
            return f"{error.args[1][0]!r} is its own ingredient: {' -> '.join(error.args[1])}"
        return None

    def rules_hash(self) -> str:
        """A hash that is the same for designs that differ only in names and in the order of their lists."""
        # Colour refinement alone confuses some symmetric designs; singling out each supply in turn does not.
        views = sorted(self._view_from(supply.item) for supply in self.supplies)
        return digest(self.cells, self.order_slots, self.economy.model_dump(), views)

    def _view_from(self, marked: str) -> str:
        colour = {
            i.id: digest(i.id == marked, sorted(s.cost for s in self.supplies if s.item == i.id)) for i in self.items
        }
        for _ in range(8):
            roles: dict[str, list[str]] = {item: [] for item in colour}
            for recipe in self.recipes:
                whole = digest(sorted(colour[item] for item in recipe.inputs), colour[recipe.output])
                roles[recipe.output].append(f"made by {whole}")
                for item in recipe.inputs:
                    roles[item].append(whole)
            for order in self.orders:
                for item in order.requires:
                    roles[item].append(digest(sorted(colour[i] for i in order.requires), order.reward, order.patience))
            colour = {item: digest(colour[item], sorted(roles[item])) for item in colour}
        return digest(sorted(colour.values()))


def _repeated(names: list[str]) -> list[str]:
    return [name for name, times in Counter(names).items() if times > 1]


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def parse(content: bytes) -> Design:
    try:
        return Design.model_validate(json.loads(content.decode("utf-8-sig"), parse_constant=_no_constant))
    except ValidationError as error:
        # A list with one bad entry is also reported as too short, which would only mislead.
        lines = problems(error)
        precise = [line for line in lines if not any(other.startswith(line.split(":")[0] + "[") for other in lines)]
        raise Malformed("; ".join(precise[:8])) from None
    except (ValueError, RecursionError) as error:
        raise Malformed(f"not valid UTF-8 JSON: {error}") from None
