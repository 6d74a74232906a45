"""A scripted runner that brings its own verdicts."""


async def run_one(*, game_id, brief, model, cfg):
    kind, cost = model.split("-")
    repeat = int(game_id.rpartition("-")[2])
    passed = {"good": True, "bad": False, "slow": repeat > 0}[kind]
    verdict = {"decision": "accept" if passed else "fix", "layerResults": {"L1": {"passed": passed}}}
    return {"last_verdict": verdict, "cost": {"cost_rmb": float(cost)}}
