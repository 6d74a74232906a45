import pytest

from pytest_spike.gates.goals import Goal, likely_goal


@pytest.mark.parametrize(
    ("screen", "told"),
    [
        ("YOU WIN!", "win"),
        ("Game over|You win", "win"),
        ("Level 1 complete", "win"),
        ("Player 1 wins", "win"),
        ("恭喜通关", "win"),
        ("Game over|Congratulations, a new record", "lose"),
        ("CPU wins", "lose"),
        ("游戏结束", "lose"),
        ("电脑获胜", "lose"),
        ("Enemy victory", "lose"),
        ("Collect five coins and you win", None),
        ("Reach the flag for victory", None),
        ("收集十个金币即可获胜", None),
        ("Player wins: 0", None),
        ("You won't get far", None),
        ("Levels completed: 0", None),
    ],
)
def test_what_a_screen_tells(screen, told):
    reached = [name for name in ("win", "lose") if Goal.of(name).is_told_by(screen.split("|"))]
    assert reached == ([told] if told else [])


@pytest.mark.parametrize(
    ("source", "goal"),
    [
        ("say('You win!')", "win"),
        ("label = `Level: ${n}`", "win"),
        ("let level = 1; say('Game over')  // you win nothing here", "score"),
    ],
)
def test_a_game_with_words_for_a_win_or_for_levels_must_be_won(source, goal):
    assert likely_goal({"game.js": source.encode()}) == goal
