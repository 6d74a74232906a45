"""From stored batches to figures, a decision and a comparison. Nothing here draws or writes."""
