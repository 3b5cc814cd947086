"""`verimill ablation`."""

from verimill.cli.status import RunFolder


def ablation(out: RunFolder) -> None:
    """Compare one call, a vote, each channel and the full gate on seeds with answers. It makes no call."""
    from verimill.schemas.status import Proportion
    from verimill.tasks.verify.ablation import ablation as recompute

    tallies = recompute(out)
    print(f"{'Policy':<20}{'Rejected':>9}{'Not asked':>11}  Accepted answers that match the seed's")
    for policy, tally in tallies.items():
        precision = Proportion.of(tally.right, tally.right + tally.wrong)
        print(f"{policy:<20}{tally.rejected:>9,}{tally.not_asked:>11,}  {precision}")
    print("Seeds are easier than evolved questions, and their own answers can be wrong.")
