-- Mean logged reward against mean μ, in bands of μ that hold similar numbers of rounds.
WITH range AS (
    SELECT min(mu) AS low, max(mu) - min(mu) AS width FROM {{ ref("regret_by_action") }}
),
steps AS (
    SELECT
        floor(2000 * (mu - low) / nullif(width, 0)) AS step,
        fsum(weight) AS rounds, fsum(weight * mu) AS mu, fsum(weight * mean_reward) AS reward
    FROM {{ ref("regret_by_action") }}, range
    GROUP BY ALL
),
bands AS (
    SELECT
        *,
        floor({{ most }} * (sum(rounds) OVER (ORDER BY step) - rounds / 2) / sum(rounds) OVER ()) AS band
    FROM steps
)
SELECT
    sum(rounds) AS rounds,
    fsum(mu) / sum(rounds) AS mu,
    fsum(reward) / sum(rounds) AS reward
FROM bands
GROUP BY band
ORDER BY band
