"""What topics are called, and how a user's name or number finds one."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

from mmreg.errors import InputError

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel
    from mmreg.topics.themes.tree import Tree


def topic_names(model: "TopicModel", from_texts: Sequence[str | None]) -> list[str]:
    """Each topic's first name of these: the user's, a regularizer's, an earlier model's, its texts', its words'."""
    lineage = model.lineage_
    own = [phrases or words for phrases, words in zip(from_texts, model.names_by_words(), strict=True)]
    defaults = [lineage.kept_names.get(k, name) for k, name in enumerate(own)]
    for regularizer in reversed(model.fitted_regularizers().values()):
        named = regularizer.component_names()[: len(defaults)]
        defaults[: len(named)] = named
    return [lineage.given_names.get(k, name) for k, name in enumerate(_made_distinct(defaults, lineage.given_names))]


def other_names(model: "TopicModel") -> dict[str, int]:
    """What finds a topic whatever it is called: its most distinctive words, and a regularizer's name, as a code's."""
    numbers: dict[str, int] = {}
    by_regularizers = [each.component_names() for each in model.fitted_regularizers().values()]
    for names in (*by_regularizers, model.names_by_words()):
        for k, name in enumerate(names):
            numbers.setdefault(name, k)
    return numbers


def _made_distinct(names: list[str], given: Mapping[int, str]) -> list[str]:
    owners = {name: k for k, name in given.items()}
    distinct: dict[str, None] = {}
    for k, name in enumerate(names):
        while name in distinct or owners.get(name, k) != k:
            name = f"{name} (topic {k})"
        distinct[name] = None
    return list(distinct)


def by_node(
    new_names: Any, tree: "Tree", typed: Collection[int], others: Mapping[str, int]
) -> tuple[dict[int, str], dict[int, str]]:
    """The argument of `rename_topics`, checked: the topics' names by number, and the branches'.

    `typed` are the branches that the user has named already. Any other's name gives way to a new one.
    """
    if not isinstance(new_names, Mapping):
        raise InputError(f'names must be a dict such as {{0: "delivery"}}, not {new_names!r:.60}.')
    present = [tree.names[k] for k in range(len(tree.paths))]
    given = {tree.branch(node) or topic_number(node, present, others): name for node, name in new_names.items()}
    if len(given) < len(new_names):
        raise InputError("A topic is renamed twice, once by its name and once by its number.")
    for name in given.values():
        require_name(name)
    uses = Counter(({node: tree.names[node] for node in (*range(len(present)), *typed)} | given).values())
    for name in given.values():
        if uses[name] > 1:
            raise name_is_taken(name)
    of_topics = {node: name for node, name in given.items() if node < len(present)}
    return of_topics, {node: name for node, name in given.items() if node not in of_topics}


def require_name(name: Any) -> None:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"A topic's name must be text that isn't blank, not {name!r}.")


def name_is_taken(name: str) -> InputError:
    return InputError(f"Two topics would be named {name!r}. Each needs a name of its own.")


def topic_number(topic: Any, names: list[str], others: Mapping[str, int]) -> int:
    """The number of the topic that a user gave by its name, its number or one of its `other_names`."""
    if isinstance(topic, str) and topic in names:
        return names.index(topic)
    if isinstance(topic, str) and topic.isdecimal():  # as JSON and the command line give keys
        topic = int(topic)
    if isinstance(topic, Integral) and 0 <= int(topic) < len(names):
        return int(topic)
    if isinstance(topic, str) and topic in others:
        return others[topic]
    raise InputError(f"There is no topic {topic!r}. Give a number from 0 to {len(names) - 1}, or one of: {names}.")
