"""What a reader must know before believing a decision."""

from pytest_spike.analysis.summary import Summary
from pytest_spike.core.text import count

_NOT_REAL = {
    "scripted": "Scripted: no real model took part, and the prices are made up. The games and the judge are real.",
    "synthetic": "Synthetic: a dry run. No model, game or browser took part, and no figure here is about a real model.",
}


def alerts(summary: Summary, said: str = "") -> list[str]:
    """What a reader must know before believing the decision, besides what has been `said`."""
    found = []
    if summary.source in _NOT_REAL:
        found.append(_NOT_REAL[summary.source])
    for origin in {run.origin for batch in summary.batches for run in batch.state.runs} - {None}:
        found.append(
            f"Judged again from {origin}. The builder never saw these gates, so it could not fix what they find."
        )

    revisions = sorted({record.revision or 1 for model in summary.models for record in model.records})
    if len(revisions) > 1:
        listed = " and ".join(map(str, revisions))
        found.append(f"Its cells were judged by revisions {listed} of the judge. `spike rejudge` judges all alike.")
    if summary.caveat not in said:
        found.append(summary.caveat)

    for batch in summary.batches:
        freeze = batch.state.freeze
        if freeze:
            found.append(
                f"PUBLISHING IS FROZEN: {freeze.reason}. No verdict changes. Lift it with --publish --unfreeze."
            )

    if summary.partial:
        found.append(
            f"Partial batch ({summary.accounting}). Quick cells finish first, "
            "so the figures may shift; run again to go on."
        )
    for batch in summary.batches:
        for row in batch.state.stops:
            found.append(f"Stopped {', '.join(row.models) or 'the batch'}: {summary.currency.restated(row.reason)}")
        found += batch.state.problems[:10]

    for model in summary.models:
        hosts = sorted({host for record in model.records for host in record.served_hosts})
        if len(hosts) > 1:
            found.append(
                f"{model.name} was served by {', '.join(hosts)}, whose copies of it may differ. "
                "To measure one, set params.provider.only in a new batch."
            )
        retried = sum(record.pass_gate and bool(record.failed_attempts) for record in model.records)
        if retried:
            found.append(
                f"{model.name} passed {count(retried, 'cell')} only when called again, after an error that left "
                "a game which fails. Such a pass does not count toward a go."
            )
    if any(record.format is None for model in summary.models for record in model.records):
        found.append(
            "Some records came from another tool: their settings cannot be checked, "
            "and their repairs counted model calls."
        )
    return found
