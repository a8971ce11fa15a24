"""What happens to one row of a batch, on any device. None of it allocates, or calls Python."""

from typing import Any

from spoons_env._compile import compiled, inlined
from spoons_env.actions import DRAW, NUM_ACTIONS, OTHERS, PASS, PLAYS, SHOWS
from spoons_env.batch.step.buffers import (
    AT_ONCE,
    CALLER,
    FINISHED,
    FOR_CALLER,
    FOR_POLICY,
    LOG_FULL,
    NEVER,
    PLACED,
    SHAPED,
    TO_START,
    Buffers,
    Lane,
    Plan,
    legal_in,
)
from spoons_env.batch.step.episodes import deal_episode, player_for
from spoons_env.batch.step.history import record_events, write_history
from spoons_env.bots.decide import ASKED, ASKED_OFF_THE_RACE, decide, on_duty
from spoons_env.cards import ONCE
from spoons_env.engine.bits import has, lowest, nth, size
from spoons_env.engine.dealing import clear_tally
from spoons_env.engine.legal import (
    MAY_PASS,
    Legal,
    count_legal,
    first_legal,
    is_legal,
    legal_for,
    mark_legal,
    write_mask,
)
from spoons_env.engine.moves import move
from spoons_env.engine.observation import clear_observation, fill_observation, seat_order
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
from spoons_env.engine.streams import uniform
from spoons_env.engine.vectors import LINE, prefetch
from spoons_env.features.shaping import write_shaped_rewards
from spoons_env.layout import OBSERVATION_SIZE

NO_ACTION = -1
_ROW_BYTES, _GAME_BYTES = 4 * OBSERVATION_SIZE, GAME.itemsize
_ROW_PART, _GAME_PART = (size // (4 * LINE) * LINE for size in (_ROW_BYTES, _GAME_BYTES))


@inlined
def _automatic_move(
    game: State, lane: Lane, seat: int, legal: Legal, bots: Array, player: int
) -> int:
    """Return a forced move, a rule bot's move or a random spoon, or else `NO_ACTION`."""
    if count_legal(legal) == 1:
        return first_legal(legal)
    public, stream = game["public"], game["secret"]["streams"][seat]
    if player == CALLER:
        kind = ASKED_OFF_THE_RACE if has(lane["random_spoons"], seat) else ASKED
    else:
        kind = bots[player]["kind"]
    if kind > ASKED_OFF_THE_RACE:
        bot = on_duty(bots, player, public)
        return decide(bot, public, game["hands"][seat], seat, legal, stream)
    if kind == ASKED or public["phase"] != SPOONS:
        return NO_ACTION
    return DRAW + nth(legal[OTHERS], int(uniform(stream) * size(legal[OTHERS])))


@inlined
def _callers_seat(lane: Lane, count: int) -> int:
    for seat in range(count):
        if lane["lineup"][seat] == CALLER:
            return seat
    return 0


@inlined
def _clear_results(row: int, out: Any) -> None:
    out.done[row] = out.round_over[row] = False
    out.rounds[row] = out.blocked[row] = 0
    for seat in range(SEATS):  # a constant, or the compiler prepares for a long loop
        if seat < out.rewards.shape[1]:
            out.rewards[row, seat] = out.round_points[row, seat] = out.races_lost[row, seat] = 0


@inlined
def _write_scores(game: State, scores: Array) -> None:
    for seat in range(SEATS):
        if seat < len(scores):
            scores[seat] = game["public"]["scores"][seat]


@compiled
def _save_standings(game: State, lane: Lane) -> None:
    lane["round"] = game["public"]["round"]
    _write_scores(game, lane["scores"])


@compiled
def _report(game: State, lane: Lane, plan: Plan, row: int, out: Any) -> None:
    """Write what has happened since the last step."""
    public, tally = game["public"], game["tally"]
    round_over = tally["rounds"] > 0
    if plan["reward"] != SHAPED:
        if round_over:
            write_rewards(game, plan["reward"], out.rewards[row])
    else:
        round_over = public["phase"] == OVER or public["round"] != lane["round"]
        if round_over:
            write_shaped_rewards(public, lane["scores"], lane["round"], out.rewards[row])
            _save_standings(game, lane)
    out.round_over[row] = round_over
    out.rounds[row], out.blocked[row] = tally["rounds"], tally["blocked"]
    for seat in range(players(public)):
        out.round_points[row, seat] = tally["points"][seat]
        out.races_lost[row, seat] = tally["races_lost"][seat]
    clear_tally(game)


@inlined
def _prefetch_next_row(buffers: Buffers, row: int, out: Any, part: int, on_gpu: bool) -> None:
    """Prefetch a quarter of the next row's memory. A CPU stalls if it is asked for more at once."""
    if not on_gpu:
        prefetch(out.observation, (row + 1) * _ROW_BYTES + part * _ROW_PART, _ROW_PART)
        prefetch(buffers.games, (row + 1) * _GAME_BYTES + part * _GAME_PART, _GAME_PART)


@inlined
def _observe(buffers: Buffers, row: int, out: Any, on_gpu: bool) -> None:
    """Write the choice that the row is waiting on."""
    game, lane = buffers.games[row], buffers.lanes[row]
    public, seat = game["public"], as_seat(lane["seat"])
    _prefetch_next_row(buffers, row, out, 1, on_gpu)
    if not on_gpu:
        clear_observation(out.observation[row])
    _prefetch_next_row(buffers, row, out, 2, on_gpu)
    fill_observation(public, game["hands"][seat], seat, out.observation[row], on_gpu)
    _prefetch_next_row(buffers, row, out, 3, on_gpu)
    if on_gpu:
        mark_legal(legal_in(lane), out.action_mask[row])
    else:
        write_mask(legal_in(lane), out.action_mask[row])
    out.seat[row], out.phase[row] = seat, public["phase"]
    out.first[row] = not has(lane["asked"], seat)
    order, seats = seat_order(public, seat), out.seats[row]
    for place in range(SEATS):
        seats[place] = order >> 8 * place
    out.history_total[row] = buffers.event_totals[row, seat] if buffers.events.shape[2] else 0
    if out.history.shape[1]:
        write_history(buffers.events[row, seat], out.history_total[row], out.history[row])


@inlined
def _settle(game: State, lane: Lane, plan: Plan, row: int, out: Any) -> int:
    """Give the caller its results. Returns what the lane then waits for."""
    public, tally = game["public"], game["tally"]
    if not out.done[row]:
        _write_scores(game, out.scores[row])
    if lane["unseen"]:
        if public["phase"] != OVER:  # no choice of the caller's led to the rounds so far
            _save_standings(game, lane)
        return FOR_CALLER
    if tally["rounds"] | tally["races"]:
        _report(game, lane, plan, row, out)
    if public["phase"] != OVER:
        return FOR_CALLER
    out.done[row] = True
    return FINISHED if plan["restart"] == NEVER else TO_START


@inlined
def step_row(
    buffers: Buffers, row: int, action: int, journal: Journal, out: Any, on_gpu: bool
) -> bool:
    """Apply a checked action, run on to the next real choice, and write that row of the step.

    It returns True if the row needs Python first: to ask a policy, or to grow its move log.
    With `on_gpu`, the observation and the mask must be zeros already.
    """
    game, lane, plan = buffers.games[row], buffers.lanes[row], buffers.plan[0]
    _prefetch_next_row(buffers, row, out, 0, on_gpu)
    public, moves = game["public"], buffers.moves
    status, seat, legal = lane["status"], as_seat(lane["seat"]), (0, 0, MAY_PASS)
    answered = PLACED < status < LOG_FULL
    if not answered or public["phase"] == OVER:
        action = NO_ACTION
    if status < FOR_POLICY:
        _clear_results(row, out)
    lane["unseen"] &= status != FOR_CALLER
    lane["asked"] |= answered << seat
    while True:
        if status == TO_START:
            deal_episode(game, lane, plan, buffers.pools, journal)
            for other in range(buffers.event_totals.shape[1]):
                buffers.event_totals[row, other] = 0
        elif action != NO_ACTION:
            move(game, journal, seat, action)
            if moves.shape[1]:
                moves[row, lane["move_count"]] = action * SEATS + seat
                lane["move_count"] += 1
        if journal["count"]:
            record_events(journal, players(public), buffers.events[row], buffers.event_totals[row])
        if moves.shape[1] and lane["move_count"] == moves.shape[1]:
            lane["status"] = LOG_FULL
            return True
        status = FOR_CALLER
        if public["phase"] == OVER:
            seat, legal = _callers_seat(lane, players(public)), (0, 0, MAY_PASS)
        else:
            seat = as_seat(lowest(game["secret"]["to_act"]))
            player, legal = lane["lineup"][seat], legal_for(public, game["hands"][seat, ONCE])
            action = _automatic_move(game, lane, seat, legal, buffers.bots, player)
            if action != NO_ACTION:
                continue
            if player != CALLER:
                status = FOR_POLICY
                break
        status = _settle(game, lane, plan, row, out)
        if status == FOR_CALLER or plan["restart"] != AT_ONCE:
            break
    lane["status"], lane["seat"] = status, seat
    lane["legal"][PLAYS], lane["legal"][SHOWS], lane["legal"][OTHERS] = legal
    _observe(buffers, row, out, on_gpu)
    return bool(status == FOR_POLICY)


@inlined
def repeat_row(buffers: Buffers, row: int, out: Any, on_gpu: bool) -> None:
    """Write the choice that is due again, with no results."""
    _clear_results(row, out)
    _write_scores(buffers.games[row], out.scores[row])
    _observe(buffers, row, out, on_gpu)


@inlined
def is_refused(lane: Lane, action: int) -> bool:
    """Whether the caller's action is illegal. A finished game's action is ignored."""
    if lane["status"] != FOR_CALLER:
        return False
    return not (0 <= action < NUM_ACTIONS and is_legal(legal_in(lane), action))


@inlined
def suggest_row(buffers: Buffers, row: int, adviser: int) -> int:
    """Return the action of a policy or a pool in `buffers`, or `~policy` if Python must ask it."""
    game, lane = buffers.games[row], buffers.lanes[row]
    if game["public"]["phase"] == OVER:
        return PASS
    seat = as_seat(lane["seat"])
    player = player_for(lane, seat, adviser, buffers.pools)
    action = _automatic_move(game, lane, seat, legal_in(lane), buffers.bots, player)
    return ~player if action == NO_ACTION else action


@inlined
def count_cards(game: State, out: Array) -> None:
    """Add each seat's cards to its 52 counts."""
    for seat in range(players(game["public"])):
        for copy in range(2):
            held = game["hands"][seat, copy]
            while held:
                out[seat, lowest(held)] += 1
                held &= held - 1
