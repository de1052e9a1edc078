"""Whether each --feature was known when the action was chosen."""

from regretlab.domain.learned import Leak, Learned
from regretlab.gate.declaring import check
from regretlab.gate.findings import Finding, Limit, blocks
from regretlab.messages.wording import counted, quoted
from regretlab.settings import Settings


@check(115, needs="rounds")
def feature_leaks(settings: Settings, learned: Learned) -> Finding | None:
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
