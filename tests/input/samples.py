"""The six rounds that most input tests write in one way or another."""

from datetime import timedelta

from tests.support import day

# One mistake, a1 in B, costs 0.9 - 0.3.
ROUNDS = {
    "timestamp": [day(0) + timedelta(minutes=minute) for minute in range(6)],
    "context": ["A", "B", "A", "C", "B", "A"],
    "action": ["a1", "a1", "a1", "a1", "a2", "a1"],
    "reward": [1, 0, 1, 1, 1, 0],
}
ROWS = [dict(zip(ROUNDS, row, strict=True)) for row in zip(*ROUNDS.values(), strict=True)]
REGRET = 0.6
CSV = "\n".join([",".join(ROUNDS), *(",".join(map(str, row.values())) for row in ROWS)]) + "\n"
MU_CSV = "context,action,mu\nA,a1,0.8\nA,a2,0.2\nB,a1,0.3\nB,a2,0.9\nC,a1,0.6\nC,a2,0.6\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def rounds_by_policy(job):
    """Each policy's rounds in order, as ROWS has them."""
    found = {}
    columns = "policy, logged_at AS timestamp, context, action, reward"
    for row in job.rows(f"SELECT {columns} FROM regret_curve ORDER BY t"):
        found.setdefault(row.pop("policy"), []).append(row)
    return found


def assert_refused(job, *phrases):
    assert job.exit_code == 2, job.stderr
    for phrase in phrases:
        assert str(phrase) in job.result["error"], job.result["error"]
