
from pytest_spike import Template
t = Template("light", briefs={"面包": "A page that counts clicks."}, aliases={"bread": "面包"})

@t.gate
async def counts(game):
    await game.click(5, 5)
    clicks, luck = await game.evaluate("[window.clicks, Math.random()]")
    assert clicks == 1, f"it counts {clicks}, with a luck of {luck}"  # so the reason depends on the seed
