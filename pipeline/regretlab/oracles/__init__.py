"""The ways to fill in gaps. Each file declares one oracle, and the steps that are its own.

The SQL in sql/4_oracles holds for a μ table. A folder there that is named for an oracle replaces
some of those tables. All oracles end in the same `scored_cells`.
"""
