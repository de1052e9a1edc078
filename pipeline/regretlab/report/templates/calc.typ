#let data = json(bytes(sys.inputs.document))
#set document(title: "Bandit regret")
#set page(paper: "a4", margin: 2.2cm)
#set text(size: 11pt)
#set table(stroke: (x, y) => (bottom: 0.4pt + luma(190)), inset: (x: 8pt, y: 5pt))

= Bandit regret
#table(columns: 2, ..data.summary.flatten())

#for note in data.notes [#note #parbreak()]

#if data.arms.len() > 1 [
  == Arms
  #table(
    columns: 4,
    align: right,
    table.header(..data.arms.first().map(strong)),
    ..data.arms.slice(1).flatten(),
  )
  The UCB is Hoeffding's upper bound on an arm's mean. It is an aid to reading, not a policy.
]

#if data.rewards != "" [
  == Rewards
  #data.rewards
]
