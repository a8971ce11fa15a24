"""Step 3 of a run: load every agent, and check it against the rules and the budget."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

from spoons_env.bots import Policy
from training._common.messages import as_flag, for_the_shell, warn, without_notices
from training.agents import fit
from training.agents.origin import STRANGERS, Origin
from training.agents.spec import AgentSpec, BotSpec, SelfSpec, sources_of
from training.runs.settings import Settings


@dataclass(frozen=True)
class Cast:
    """The agents of a run, that sit at its tables or teach it."""

    opponents: tuple[Policy | None, ...]
    """In the order of --opponents, with None for `self`."""
    teacher: Policy | None = None
    learned_from: Mapping[str, Origin] = field(default_factory=dict)
    """The origins of the start and the teacher, by their stored names."""
    met: frozenset[str] = frozenset()
    """The traits of the opponents, and of all that those have met."""


def _check_trusted(settings: Settings) -> None:
    """A resumed run's folder may be a stranger's, so what only its config names must be safe."""
    roles = {
        "opponents": settings.opponents,
        "held_out": settings.held_out,
        "teacher": [settings.teacher] if settings.teacher else [],
    }
    for role, specs in roles.items():
        if settings.resume and role not in settings.typed:
            flag = for_the_shell(as_flag(role), *(spec.name for spec in specs))
            for spec in specs:
                spec.check_trusted(settings.resume, flag)


def _checked(policy: Policy, settings: Settings) -> Policy:
    # A task is meant to ask for what an agent may not have learned.
    with without_notices() if settings.task else nullcontext():
        for players in sorted(set(settings.players)):
            fit.check_fit(policy, settings.table(players))
    return policy


def _load_opponent(spec: AgentSpec, settings: Settings) -> Policy | None:
    if isinstance(spec, SelfSpec):
        return None
    if isinstance(spec, BotSpec):
        spec = spec.with_manners(settings.slip, settings.attention)
    return _checked(spec.load(), settings)


def _load_teacher(settings: Settings) -> Policy | None:
    if settings.teacher is None:
        return None
    teacher = settings.teacher.load()
    if settings.imitates and settings.etiquette and settings.etiquette_share:
        for origin in map(fit.origin_of, fit.members([teacher])):
            if not origin.knows_calls:
                raise ValueError(
                    f"The teacher {origin.name} does not know the calls, and with etiquette its "
                    "mistakes would be imitated to the end. Name another --teacher, such as expert."
                )
    return _checked(teacher, settings)


def _learned_from(settings: Settings, teacher: Policy | None) -> dict[str, Origin]:
    # A resumed run's start may have changed since, or gone.
    sources = sources_of(settings.resumed) if settings.resumed else {}
    if settings.init and not settings.resumed:
        sources[settings.init.stored_name] = settings.init.origin()
        fit.warn_of_other_cards(settings.init.origin(), settings.largest_table)
    if settings.teacher and settings.imitates:
        name, now = settings.teacher.stored_name, fit.origin_of(teacher)
        then = sources.get(name, now)
        larger = now if now.total_steps >= then.total_steps else then
        is_known = now.is_known and then.is_known
        sources[name] = replace(larger, met=now.shows | then.shows, is_known=is_known)
    return sources


def _warn_if_over_the_budget(settings: Settings, learned_from: Mapping[str, Origin]) -> None:
    if not settings.task:
        return
    budget = settings.task.steps
    inherited = Origin("").including(learned_from.values()).planned_steps
    if not settings.steps or settings.steps + inherited > budget:
        warn(
            f"The budget of {settings.task.name} is {budget:,} steps, with those of a start and a "
            "teacher. The score of a run that has more cannot be compared with others."
        )


def _warn_if_not_held_out(settings: Settings) -> None:
    def plain(spec: AgentSpec) -> AgentSpec:
        if isinstance(spec, BotSpec):
            return replace(spec, options={})
        return replace(spec.checkpoint, temperature=None, forget=None) if spec.checkpoint else spec

    met = [plain(spec) for spec in settings.opponents]
    if settings.teacher and settings.imitates:
        met.append(plain(settings.teacher))
    for spec in settings.held_out:
        if plain(spec) in met:
            warn(f"{spec.name} is not held out: the run also trains with it.")


def checked_cast(settings: Settings) -> Cast:
    _check_trusted(settings)
    opponents = tuple(_load_opponent(spec, settings) for spec in settings.opponents)
    teacher = _load_teacher(settings)
    for spec in settings.held_out:
        _checked(spec.load(), settings)
    learned_from = _learned_from(settings, teacher)
    _warn_if_over_the_budget(settings, learned_from)
    _warn_if_not_held_out(settings)
    if settings.objects and not settings.resume:
        warn(
            f"This run cannot be resumed from the command line, as it has an object in "
            f"{' and '.join(settings.objects)}. Give that to train() again to resume it, or name "
            "it now as module:name."
        )

    met = frozenset().union(*(fit.origin_of(each).shows for each in opponents if each))
    if settings.resumed:
        met |= settings.resumed.origin("", []).met
    if STRANGERS in met or any(origin.met_strangers for origin in learned_from.values()):
        warn("This run trains with strangers, so its scores on strangers and race will be void.")
    return Cast(opponents, teacher, learned_from, met)
