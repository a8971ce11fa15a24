"""A reply is read rightly, or not at all."""

import pytest
from helpers import do, in_every_phase, position

from spoons_env import actions
from spoons_env.bots import read_move
from spoons_env.text import Prompt

VIEWS = {
    "turn": position("7H TH AH", "4C", "5C").view(0),
    "no match": position("8C 3S", "4C", "5C").view(0),
    "suit": do(position("8C 3S", "4C", "5C"), "play 8C").view(0),
    "target": do(position("4C", "KH 3C", "5D", dealer=0), "play KH").view(1),
    "race": do(position("JH 3C", "4C", "5C"), "play JH").view(0),
    "call": do(position("JH 3C", "4C", "5C", etiquette=True), "play JH").view(0),
    "razz": do(position("JH 3C", "4C", "5C", etiquette=True), "play JH", "pass").view(1),
}


@pytest.mark.parametrize(
    ("where", "reply", "move"),
    [
        ("turn", "play TH", "play TH"),
        ("turn", "  **Play 10♥**.\r\n", "play TH"),
        ("turn", "`7h`", "play 7H"),
        ("turn", "Play the 7♥\ufe0f", "play 7H"),
        ("turn", "Show the ten of hearts!", "show TH"),
        ("turn", '```json\n{"move": "show 7H"}\n```', "show 7H"),
        ("turn", "[THINK]…\nMove: play 7H\nNo, the ten.[/THINK]Move: play TH", "play TH"),
        ("turn", "analysis…\nMove: play 7H\nNo, the ten.assistantfinalMove: play TH", "play TH"),
        ("turn", "Move: play 7H\nNo, the ten.**Move:** play TH", "play TH"),
        ("turn", "◁think▷\nMove: play 7H\n◁/think▷play TH", "play TH"),
        ("turn", "<seed:think>\nMove: play 7H\n</seed:think>\nTH", "play TH"),
        ("turn", "<|channel|>analysis<|message|>7H<|end|>final<|message|>TH<|return|>", "play TH"),
        ("turn", "<|START_THINKING|>7H<|END_THINKING|><|START_RESPONSE|>TH", "play TH"),
        ("turn", "Move: play TH<end_of_turn>\n<eos>", "play TH"),
        ("turn", " Move : play  TH</s>", "play TH"),
        ("turn", "[ANSWER]\nMove:play TH\n[/ANSWER]\n\n---\n", "play TH"),
        ("turn", "Move: [play TH]", "play TH"),
        ("turn", "Move：\u00a0play\u202fTH\u200b", "play TH"),
        ("no match", "[draw]", "draw"),
        ("turn", "Move: play 7H\r\nNo, wait.\r\n### **Move:** play TH\r\n", "play TH"),
        ("turn", "Move: play 7H\nOn second thoughts, no. Final move: play TH", "play TH"),
        ("turn", "Move:\n\nplay TH", "play TH"),
        ("turn", "My first choice is play 7H. … </think> play TH", "play TH"),
        ("turn", "<think>\nMove: play 7H\n</think>\n<answer>play TH</answer>", "play TH"),
        ("turn", r"Move: $\text{show}~\text{7H}$", "show 7H"),
        ("turn", r"\[ \boxed{play\ AH} \]", "play AH"),
        ("no match", "Move: 8C", "play 8C"),
        ("no match", "DRAW.", "draw"),
        ("suit", "Hearts", "name hearts"),
        ("suit", "Move: ♦", "name diamonds"),
        ("suit", "d", "name diamonds"),
        ("target", "Seat 2", "seat +2"),  # as the prompt counts, and not as the terminal does
        ("target", "+1", "seat +1"),
        ("race", "Spoon #1", "spoon 1"),
        ("call", "Spoons!", "call spoons"),
    ],
)
def test_a_reply_is_read_as_people_spell_it(where, reply, move):
    assert read_move(reply, VIEWS[where]) == actions.parse(move)


@pytest.mark.parametrize(
    ("where", "reply"),
    [
        ("no match", "Move: 8C (better than a draw)"),
        ("turn", "Move: draw, keeping TH"),
        ("razz", "Move: no razz"),
        ("race", "Move: spoon -1"),
        ("race", "-1"),
        ("race", "spoon 0.1"),
        ("race", "spoon 10"),
        ("target", "seat -1"),
        ("target", "seat 0"),
        ("turn", "play 7H\nplay TH"),
        ("turn", "Move: play 7H or play TH"),
        ("turn", "* Move: play 7H\n* Move: play TH"),
        ("turn", "1. Move: play 7H\n2. Move: play TH"),
        ("turn", "Move:\nplay 7H\nplay TH"),
        ("turn", "Move: play 7H\nMove: I am not sure"),
        ("turn", "A bad move: play 7H"),
        ("turn", "Don't play 7H"),
        ("turn", "~~play 7H~~"),
        ("turn", "play 7H?"),
        ("turn", "<think>\nMove: play 7H"),
        ("turn", "[THINK]Hm.\nMove: play 7H\n"),
        ("turn", "<scratchpad>Hm.\nMove: play 7H"),
        ("turn", "<|begin_of_thought|>Hm.\nMove: play 7H"),
        ("turn", "Hm.\nMove: play 7H\n</think>"),
        ("turn", "Hm.\nMove: play 7H\n<|END_THINKING|>"),
        ("turn", "Hm.\nMove: play 7H\nBut if I keep the seven, then"),
        ("turn", "Move: play 7H\nNo, the ten."),
        ("turn", "Move: play 7H\nNo, the ten.assistantfinal"),
        ("turn", "play 9H"),
        ("turn", "show AH TH"),
        ("turn", "play one of hearts"),
        ("turn", "any of the ten of hearts"),
        ("call", "No."),
        ("turn", ""),
        pytest.param("turn", "<think *" * 50_000, id="long"),
        pytest.param("turn", "<eos> " * 50_000, id="all marks"),
    ],
)
def test_anything_else_is_not_guessed_at(where, reply):
    assert read_move(reply, VIEWS[where]) is None


def test_in_every_phase_each_legal_move_is_read_and_no_other_nor_an_echo():
    for game in in_every_phase().values():
        view = game.view(game.to_act[0] if game.to_act else 0)
        for action in range(actions.NUM_ACTIONS):
            expected = action if action in view.legal_actions else None
            assert read_move(f"Move: {actions.describe(action)}", view) == expected
        assert read_move(Prompt()(view), view) is None
        assert read_move(Prompt(short=True)(view), view) is None
