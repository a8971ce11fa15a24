"""`python -m training.play`: play, watch or replay a match, in the terminal or a browser."""

import io
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from training._cli import command
from training._common.checks import MAX_SEED, PLAYERS, checked, within
from training._common.files import check_outputs, unused_name, write_whole
from training._common.flags import Flags
from training._common.machine import require, torch_threads
from training._common.messages import as_flag, printable, say, warn

if TYPE_CHECKING:
    from spoons_env import Rules


@dataclass(frozen=True)
class Play(Flags):
    """Take a seat against any agents, watch them play, or step through a record."""

    against: tuple[str, ...] = ("champion",)
    """One agent for all the other seats, or one for each in clockwise order from seat 0.
    Also --opponents."""
    players: int | None = within(None, *PLAYERS)
    """The table's size: 4, unless --against names an agent for each seat."""
    seat: int = 0
    """Your seat. A GIF shows its hand, and a replay page marks its costliest moves."""
    rounds: int | None = None
    """Stop after this many rounds; by default the match goes to 500. With --web, the start
    screen offers one round first."""
    etiquette: bool = False
    """Make your own calls, and razz the others' slips."""
    rules: tuple[str, ...] = ()
    """Fields of Rules, as in target_score=200 reshuffle=false."""
    seed: int | None = within(None, 0, MAX_SEED)
    """Fixes the deals and the agents' choices. With --web, the matches take this seed and those
    after it, so anybody who guesses it knows the deals."""
    hint: str = "champion"
    """The agent that gives hints. Under other powers or another deck, expert stands in for
    champion, here and in --against."""
    watch: bool = False
    """Let the agents take every seat, and see all the hands."""
    delay: float = within(0.7, 0, 3600)
    """Seconds between the agents' moves, with --watch or --web. With --watch --delay 0 --record,
    only the result is printed."""
    record: Path | None = None
    """A new file for the record; by default spoons-DATE-TIME.json. With --web it may be a folder,
    and is by default spoons-games. A folder takes 10,000 matches."""
    replay: Path | None = None
    """Step through this record, or with --html or --gif only export it."""
    html: Path | None = None
    """Write the match as a web page that needs no server or network to this file."""
    explain: str | None = None
    """On that page, show this agent's probabilities and values at every move. A bot's come from
    20 tries, and it disagrees with a move that it never chose. If its tries scatter, as random
    picks of a spoon do, it disagrees with none."""
    gif: Path | None = None
    """Write the match as an animated picture, of at most 600 positions, to this file."""
    all_hands: bool = False
    """Show every hand in the GIF."""
    web: bool = False
    """Play in a browser. With --watch or --replay, show the replay page there."""
    host: str = "127.0.0.1"
    """The address to listen on. With any other, visitors need the secret that is printed."""
    public_url: str | None = None
    """The address at which visitors reach the server through a proxy, such as
    https://hub.example/user/me/proxy/8104/. They then need the secret that is printed."""
    port: int = within(8104, 0, 65_535)
    """The port to listen on; 0 takes a free one."""
    visitors: int = within(32, 1, 64)
    """How many people may have a match at a time. A place is free again when its match ends, or
    after 15 idle minutes. Whoever has a match can always return to it, its review and replay."""

    SHORT_FOR_RULES: ClassVar[Mapping[str, str]] = {"max_rounds": "rounds"}


def _record_path(options: Play) -> Path:
    path = options.record or unused_name(time.strftime("spoons-%Y%m%d-%H%M%S"), ".json")
    check_outputs(record=(path, ()), gif=(options.gif, ()), html=(options.html, ()))
    if path.is_file():
        raise ValueError(f"{path} exists already, and is left as it is. Choose another --record.")
    return path


def _rules(options: Play) -> "Rules":
    from spoons_env import Rules
    from training._common.rules import rule_options

    if options.players is not None:
        size = options.players
    elif len(options.against) > 1:
        size = len(options.against) + (0 if options.watch else 1)
        if not PLAYERS[0] <= size <= PLAYERS[1]:
            raise ValueError(
                f"--against fills a table of {size}, but a table has {PLAYERS[0]} to {PLAYERS[1]} "
                "players. Name one agent for all the seats, or one for each."
            )
    else:
        size = Rules.num_players
    rules = Rules(size, options.etiquette, max_rounds=options.rounds, **rule_options(options.rules))
    checked("--seat", options.seat, int, (0, size - 1))
    return rules


def _agent_names(options: Play, rules: "Rules") -> list[str]:
    """Name an agent for each seat. The one in the human's seat gives the hints."""
    from spoons_env import bots

    usual = Play.hint if bots.can_play(bots.make(Play.hint), rules) else "expert"
    names = list(options.against) if "against" in options.typed else [usual]
    wanted = rules.num_players - (0 if options.watch else 1)
    if len(names) == 1:
        names *= wanted
    if len(names) != wanted:
        raise ValueError(f"--against needs one agent or {wanted}, not {len(names)}.")
    if not options.watch:
        names.insert(options.seat, options.hint if "hint" in options.typed else usual)
    return names


def _play(options: Play) -> dict[str, Any]:
    from numpy.random import default_rng

    from spoons_env import Game, records
    from spoons_env.bots import Player
    from spoons_env.records import HUMAN
    from training.agents import load
    from training.agents.fit import check_fit
    from training.play import screen, session

    human = None if options.watch else options.seat
    rules = _rules(options)
    names = _agent_names(options, rules)
    path = _record_path(options)
    game = Game(rules, options.seed)
    policies = {name: load(name) for name in names}
    for policy in policies.values():
        check_fit(policy, rules)
    seed = game.record()["seed"]
    players = [
        Player(
            policies[name], default_rng([seed, seat]), name=printable(name), sharpen=seat != human
        )
        for seat, name in enumerate(names)
    ]
    game.names = [HUMAN if seat == human else each.name for seat, each in enumerate(players)]
    delay = options.delay if sys.stdout.isatty() else 0
    display = screen.Screen(screen.labels(game, human), human)
    if human is not None:
        display.say(f"You are seat {human}. Type help for the moves, or hint for advice.", "cyan")
    is_unseen = options.watch and (options.web or (options.record and options.delay == 0))
    started = datetime.now(UTC).isoformat(timespec="seconds")
    hints: set[int] = set()
    try:
        with suppress(EOFError, KeyboardInterrupt), torch_threads(1):
            if is_unseen:
                session.play_unseen(game, players, display)
            else:
                session.play(game, players, human, display, delay, hints)
    finally:
        labels = {} if options.watch else {"started": started, "hints": sorted(hints)}
        records.save(game.record() | labels, path)
        say(f"\nThe record is in {path}")
    return game.record()


def _replay(path: Path, options: Play) -> dict[str, Any]:
    from spoons_env import Game, records
    from training.play import screen, session

    record = records.load(path)
    game = Game.replay(record)
    checked("--seat", options.seat, int, (0, game.rules.num_players - 1))
    if not (options.gif or options.html or options.web):
        with suppress(EOFError, KeyboardInterrupt):
            session.step_through(record, screen.Screen(screen.labels(game), None))
    return record


def _warn_of_idle_flags(options: Play) -> None:
    given = options.given()
    address = ["host", "port", "public_url"]
    if options.replay:
        outputs = {"gif", "html", "explain", "seat", "all_hands", "web", *address}
        idle = given.keys() - {"replay", *outputs}
        why = dict.fromkeys(idle, "a replay shows the record as it is")
    elif options.watch:
        why = dict.fromkeys(["hint", "visitors"], "nobody is asked to move")
    elif options.web:
        why = dict.fromkeys(["gif", "html", "all_hands"], "export a match's record with --replay")
    else:
        why = {"delay": "it needs --watch or --web"}
    if not options.web:
        why |= dict.fromkeys([*address, "visitors"], "it needs --web")
    if not options.gif:
        why["all_hands"] = "it needs --gif"
        if (options.watch or options.replay) and not (options.html or options.web):
            why["seat"] = "every hand is open"
    for name in sorted(why.keys() & given.keys()):
        warn(f"{as_flag(name)} is ignored: {why[name]}.")


def _page(record: dict[str, Any], options: Play) -> str:
    from spoons_env import Game
    from spoons_env.records import HUMAN
    from training.play.explaining import page_of
    from training.play.reviewing import mistakes

    people = [seat for seat, name in enumerate(Game.replay(record).names) if name == HUMAN]
    reviewed = [options.seat] if "seat" in options.typed else people
    return page_of(record, options.explain, reviewed, mistakes(record, reviewed))


def _one_match(options: Play) -> str:
    """Play or replay a match, and write the files. Return its page, if one is wanted."""
    record = _replay(options.replay, options) if options.replay else _play(options)
    page = _page(record, options) if options.html or options.web else ""
    if options.html:
        write_whole(options.html, page.encode())
        say(f"Wrote {options.html}. Open it in a browser.")
    if options.gif:
        from training.play.gif import write_gif

        write_gif(options.gif, record, options.seat, options.all_hands)
    return page


def _serve(options: Play) -> None:
    require("web")
    from training._common.rules import rule_options
    from training.play.web import server
    from training.play.web.address import Address
    from training.play.web.app import Defaults
    from training.play.web.roster import Roster

    address = Address(options.host, options.public_url)
    with server.listen(options.host, options.port) as listener:
        if options.watch or options.replay:
            server.serve_replay(_one_match(options), listener, address)
            return
        rules = _rules(options)
        if "rounds" not in options.typed and "target_score" not in rule_options(options.rules):
            rules = replace(rules, max_rounds=1)  # a newcomer should not begin with 500 points
        against = _agent_names(options, rules)
        hint = against.pop(options.seat)
        server.serve_table(
            Roster([*against, options.explain or hint], hint),
            Defaults(rules, against, options.seat, options.delay, options.explain),
            listener,
            address,
            record=options.record or Path("spoons-games"),
            places=options.visitors,
            seed=options.seed,
        )


def main(options: Play) -> None:
    check_outputs(gif=(options.gif, (".gif",)), html=(options.html, (".html", ".htm")))
    for flag, path in (("--gif", options.gif), ("--html", options.html)):
        if path and options.replay and path.resolve() == options.replay.resolve():
            raise ValueError(f"{flag} would overwrite the record. Give it another name.")
    if options.explain is not None:
        from training.agents import load

        if not (options.html or options.web):
            raise ValueError("--explain adds to the replay page. Name a file for it with --html.")
        load(options.explain)  # so that a mistake is found before a match is played
    _warn_of_idle_flags(options)
    if options.gif:
        require("render")
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    for name in {"SIGHUP", "SIGTERM"} & set(dir(signal)):  # a closed terminal keeps its record too
        signal.signal(getattr(signal, name), signal.default_int_handler)
    if options.web:
        _serve(options)
    else:
        _one_match(options)


if __name__ == "__main__":
    command(Play, main, "play", trains=False)
