"""Whether each --feature was known when the action was chosen."""

from regretlab.domain.learned import Leak, Learned
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding, Limit, blocks
from regretlab.messages.wording import counted, quoted
from regretlab.settings import Settings


@check(115, needs="rounds")
def feature_leaks(settings: Settings, learned: Learned) -> Finding | None:
    """Warns of a `--feature` that was not known when the action was chosen.

    Rules on such a feature cannot be deployed, and their gain is not real. A feature is left out of
    learning and of comparisons if:

    - It gives away the reward: it explains over 90% of the variance of the reward's rank, or some
      of its values make a rare reward certain.
    - It predicts the action better than the propensities allow. A feature that the policy chooses
      by passes, however closely the policy follows it.
    - It describes the chosen action, as an item's price or an article's age does: it changes from
      round to round, but seldom between two plays of one action.

    After either of the last two, no gain is proven until you remove the feature or correct the
    propensities. Without propensities such a feature is kept, with a warning, since a policy that
    never explores looks the same. A faint leak can pass unseen.
    """
    if not settings.feature:
        return None
    if not learned.rounds:
        return Finding("feature_leaks", "No round of the learning period is sound.")
    problem = " ".join(map(_describe, learned.leaks)) + (
        "\nA feature must be known before the choice. Drop one that is recorded afterwards."
    )
    limit = Limit("leaks", len(learned.leaks), 0, blocks("feature_leaks", settings), problem)
    message = (
        f"No feature gives away the reward or the action in {counted(learned.rounds, 'round')}."
    )
    return Finding("feature_leaks", message, [limit])


def _describe(leak: Leak) -> str:
    feature = f"The feature {quoted(leak.feature)}"
    if leak.reveals == "reward":
        return f"{feature} gives away the reward, so it was left out as a leak."
    if leak.left_out and leak.describes_action:
        return (
            f"{feature} foretells the action, because it describes the action chosen and not the"
            " round. It was left out, and no gain is proven until you take it out of --feature."
        )
    if leak.left_out:
        return (
            f"{feature} foretells the action better than the propensities allow. Either it is a"
            " leak or they are wrong, so it was left out, and no gain that it touches is proven."
        )
    return f"{feature} gives away the action. It is a leak, unless the policy never explores."
