"""The batched step: one compiled call runs each game on to its next real choice."""

import numpy as np

from spoons_env._compile import compiled, inlined, kernel
from spoons_env.actions import DRAW, NUM_ACTIONS
from spoons_env.batch.lanes import (
    AT_ONCE,
    CALLER,
    FINISHED,
    FOR_CALLER,
    FOR_POLICY,
    LANE,
    NEVER,
    PLAN,
    TO_RUN,
    TO_START,
    Lane,
    Plan,
    Posed,
    Results,
)
from spoons_env.batch.starting import TABLE_SIZE, open_lane
from spoons_env.batch.threads import claim, hand_in
from spoons_env.bots.decide import ASKED, ASKED_OFF_THE_RACE, SETTINGS, decide
from spoons_env.engine.bits import has, lowest, nth, size
from spoons_env.engine.dealing import begin_match, clear_tally, deal
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.legal import MAY_PASS, count_legal, first_legal, legal_for, write_mask
from spoons_env.engine.moves import move
from spoons_env.engine.observation import write_observation
from spoons_env.engine.scoring import write_rewards
from spoons_env.engine.state import (
    GAME,
    OVER,
    SEATS,
    SPOONS,
    Array,
    Journal,
    State,
    as_seat,
    players,
)
from spoons_env.engine.streams import derive, episode_seed, uniform
from spoons_env.engine.vectors import prefetch
from spoons_env.events import PRIVATE, Event

Arrays = tuple[Array, ...]
_PRIVATE = sum(1 << kind for kind in PRIVATE)
_ACTOR, _KIND = Event._fields.index("actor"), Event._fields.index("kind")
_NO_ACTION = -1
_GAME_BYTES = GAME.itemsize
_ANY_ROW = 2**31 - 1  # as a mask, it does for a row what `as_seat` does for a seat

_SIZE, _WAY, _SEAT, _PLACE = np.ogrid[: SEATS + 1, 1:-2:-2, :SEATS, :SEATS]
_SEAT_ORDERS = np.where(_PLACE < _SIZE, (_SEAT + _WAY * _PLACE) % _SIZE.clip(1), -1)
_SEAT_ORDERS = _SEAT_ORDERS.astype(np.int8).view(np.int64)[..., 0].copy()
"""By table size, direction and seat: the eight bytes of a step's `seats`."""


@compiled
def _start(game: State, lane: Lane, plan: Plan, pools: Array, journal: Journal) -> None:
    seed = episode_seed(lane["root"], lane["episode"])
    if plan["choices"]:
        choice = derive(seed, TABLE_SIZE) % np.uint64(plan["choices"])
        game["public"]["rules"]["num_players"] = plan["table_sizes"][choice]
    begin_match(game, seed)
    deal(game, journal)
    open_lane(lane, pools)


@compiled
def _file_events(
    journal: Journal, count: int, all_rings: Array, all_totals: Array, row: int
) -> None:
    """Move the journal's events into the ring of each seat that saw them."""
    rings, totals = all_rings[row], all_totals[row]
    for index in range(journal["count"]):
        event = journal["rows"][index]
        for seat in range(count):
            if event[_ACTOR] == seat or not has(_PRIVATE, event[_KIND]):
                place = totals[seat] % rings.shape[1]
                for column in range(4):
                    rings[seat, place, column] = event[column]
                totals[seat] += 1
    journal["count"] = 0


@compiled
def _write_history(ring: Array, total: int, out: Array) -> None:
    for row in range(len(out)):
        event = total - len(out) + row
        for column in range(4):
            out[row, column] = ring[event % len(ring), column] if event >= 0 else 0


@compiled
def _report(game: State, plan: Plan, row: int, out: Results) -> None:
    """What has happened since the last step. The arrays start as zeros."""
    tally = game["tally"]
    write_rewards(game, plan["reward"], out.rewards[row])
    out.round_over[row] = tally["rounds"] > 0
    out.rounds[row], out.blocked[row] = tally["rounds"], tally["blocked"]
    for seat in range(players(game["public"])):
        out.round_points[row, seat] = tally["points"][seat]
        out.races_lost[row, seat] = tally["races_lost"][seat]
    clear_tally(game)


@inlined
def _write_scores(game: State, scores: Array) -> None:
    for seat in range(SEATS):  # a constant, or the compiler prepares for a long loop
        if seat < len(scores):
            scores[seat] = game["public"]["scores"][seat]


@inlined
def _pose(game: State, lane: Lane, seat: int, row: int, out: Posed, orders: Array) -> None:
    """Put a seat's choice to whoever must make it. At the end it has only PASS.

    `orders` is `out.seats`, as a word for each row.
    """
    public, hand = game["public"], game["hands"][seat]
    legal = (0, 0, MAY_PASS) if public["phase"] == OVER else legal_for(public, hand[0])
    lane["legal"][0], lane["legal"][1], lane["legal"][2] = legal
    write_observation(public, hand, seat, out.observation[row])
    write_mask(legal, out.action_mask[row])
    out.seat[row], out.phase[row] = seat, public["phase"]
    out.first[row] = not has(lane["asked"], seat)
    lane["seat"] = seat
    order = _SEAT_ORDERS[players(public) & 15, public["direction"] >> 1 & 1, seat]
    orders[row] = order


@compiled
def _recall(rings: Array, totals: Array, seat: int, row: int, out: Posed) -> None:
    out.history_total[row] = totals[row, seat]
    _write_history(rings[row, seat], totals[row, seat], out.history[row])


@kernel
def pose_again(
    raw_games: Array, raw_lanes: Array, rings: Array, totals: Array, choices: Arrays, scores: Array
) -> None:
    """The choices that are due, from the games themselves."""
    games, lanes, posed = raw_games.view(GAME), raw_lanes.view(LANE), Posed(*choices)
    for row in range(len(games)):
        seat = int(np.int64(lanes[row]["seat"]))
        _pose(games[row], lanes[row], seat, row, posed, posed.seats.view(np.int64)[:, 0])
        _write_scores(games[row], scores[row])
        if totals.shape[1]:
            _recall(rings, totals, seat, row, posed)


@inlined
def _callers_seat(lane: Lane, count: int) -> int:
    for seat in range(count):
        if lane["lineup"][seat] == CALLER:
            return seat
    return 0


@inlined
def _automatic_move(game: State, lane: Lane, plan: Plan, bots: Array, seat: int) -> int:
    """A forced move or a compiled bot's, if that is what is due."""
    public, hand = game["public"], game["hands"][seat]
    legal = legal_for(public, hand[0])
    if count_legal(legal) == 1:
        return first_legal(legal)
    player = lane["lineup"][seat]
    if player == CALLER or bots[player]["kind"] == ASKED:
        return _NO_ACTION
    stream = game["secret"]["streams"][seat]
    if bots[player]["kind"] != ASKED_OFF_THE_RACE:
        return decide(bots[player], public, hand, seat, legal, stream)
    if public["phase"] != SPOONS:
        return _NO_ACTION
    # The very draw that `choosing.pick` would make from even probabilities.
    return DRAW + nth(legal[2], 0 if plan["greedy"] else int(uniform(stream) * size(legal[2])))


@kernel
def advance(
    raw_games: Array,
    raw_lanes: Array,
    raw_bots: Array,
    pools: Array,
    raw_plan: Array,
    raw_journal: Array,
    rings: Array,
    totals: Array,
    trails: Array,
    rows: Array,
    actions: Array,
    choices: Arrays,
    outcomes: Arrays,
    tickets: Array,
    thread: int,
) -> None:
    """Apply each row's checked action and run on. It hands in how many rows are not yet through.

    Those wait for a policy that is not compiled, or for their full trail of moves to be read.
    Threads that are given the same `tickets` share the rows between them.
    """
    games, lanes, bots = raw_games.view(GAME), raw_lanes.view(LANE), raw_bots.view(SETTINGS)
    plan, journal = raw_plan.view(PLAN)[0], raw_journal.view(JOURNAL)[0]
    posed, results = Posed(*choices), Results(*outcomes)
    orders = posed.seats.view(np.int64)[:, 0]
    done = waiting = 0
    at, end = claim(tickets, thread, len(rows))
    while at < end:
        row = rows[at] & _ANY_ROW
        at, end = (at + 1, end) if at + 1 < end else claim(tickets, thread, len(rows))
        # A batch does not fit in the nearer caches, so call for the next game while playing this.
        prefetch(raw_games, (row + 1) * _GAME_BYTES, _GAME_BYTES // 2)
        game: State = games[row]
        lane: Lane = lanes[row]
        public, status = game["public"], lane["status"]
        seat = as_seat(lane["seat"])
        action = actions[row] if status >= FOR_CALLER and public["phase"] != OVER else _NO_ACTION
        lane["unseen"] &= status != FOR_CALLER
        lane["asked"] |= (status >= FOR_CALLER) << seat
        while True:
            if status == TO_START:
                _start(game, lane, plan, pools, journal)
                for other in range(totals.shape[1]):
                    totals[row, other] = 0
            elif action != _NO_ACTION:
                move(game, journal, seat, action)
                if trails.shape[1]:
                    trails[row, lane["trail_size"]] = action * SEATS + seat
                    lane["trail_size"] += 1
            status = TO_RUN
            if journal["count"]:
                _file_events(journal, players(public), rings, totals, row)
            if trails.shape[1] and lane["trail_size"] == trails.shape[1]:
                break
            if public["phase"] != OVER:
                seat = as_seat(lowest(game["secret"]["owing"]))
                action = _automatic_move(game, lane, plan, bots, seat)
                if action != _NO_ACTION:
                    continue
                if lane["lineup"][seat] != CALLER:
                    status = FOR_POLICY
                    break
            else:
                seat = _callers_seat(lane, players(public))
            status = FOR_CALLER
            if not results.done[row]:
                _write_scores(game, results.scores[row])
            if lane["unseen"]:
                break
            if game["tally"]["rounds"] | game["tally"]["races"]:
                _report(game, plan, row, results)
            if public["phase"] == OVER:
                results.done[row] = True
                status = FINISHED if plan["restart"] == NEVER else TO_START
            if status == FOR_CALLER or plan["restart"] != AT_ONCE:
                break
        lane["status"] = status
        prefetch(raw_games, (row + 1) * _GAME_BYTES + _GAME_BYTES // 2, _GAME_BYTES // 2)
        done += 1
        waiting += (status == FOR_POLICY) | (status == TO_RUN)
        if status != TO_RUN:
            _pose(game, lane, as_seat(seat), row, posed, orders)
            prefetch(posed.action_mask, (row + 1) * NUM_ACTIONS, NUM_ACTIONS)
            if journal["wanted"]:
                _recall(rings, totals, seat, row, posed)
    hand_in(tickets, thread, len(rows), done, waiting)
