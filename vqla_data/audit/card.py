"""The dataset card."""

from vqla_data.schema import Finding, Manifest


def render_card(manifest: Manifest, findings: list[Finding]) -> str:
    rows = (f"| {split} | {counts.frames} | {counts.pairs} |" for split, counts in manifest.splits.items())
    return "\n".join([f"# {manifest.name}", "", "| split | frames | pairs |", "|---|---|---|", *rows, ""])
