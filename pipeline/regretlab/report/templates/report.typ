#let data = json(bytes(sys.inputs.document))
#let (ink, soft, rule) = (rgb("#1d2430"), rgb("#586170"), rgb("#dde1e7"))
#let (alarm, wash) = (rgb("#9a3412"), rgb("#fdf4ec"))
#let strokes = (
  (paint: rgb("#1f5fa8"), thickness: 1.6pt),
  (paint: rgb("#0b8a6a"), thickness: 1.1pt, dash: (4pt, 2pt)),
  (paint: rgb("#8a55b0"), thickness: 1.1pt, dash: (1pt, 1.5pt)),
  (paint: soft, thickness: 0.6pt),
  (paint: rgb("#c8551b"), thickness: 1.1pt, dash: (6pt, 2pt, 1pt, 2pt)),
  (paint: rgb("#a07c00"), thickness: 1.1pt, dash: (9pt, 3pt)),
)

#let note(body) = text(size: 9pt, fill: soft, body)
// A long label has no spaces, and would run into the next column.
#let wrapped(label) = label.replace(regex("[!-~]{18,}"), run => run.text.clusters().join(sym.zws))
#let mark(verdict) = if verdict == none {} else if verdict.level == "flag" {
  box(fill: alarm, inset: (x: 3pt), outset: (y: 2.5pt), radius: 2pt)[
    #text(size: 8.5pt, fill: white, weight: "bold", "▲ " + verdict.text)
  ]
} else if verdict.level == "warning" {
  text(size: 9pt, fill: alarm, weight: "bold", "△ " + verdict.text)
} else {
  note((partial: "△ ", quiet: "◇ ", fine: "").at(verdict.level) + verdict.text)
}
#let panel(level, body) = block(
  width: 100%, inset: (x: 8pt, y: 6pt), spacing: 3pt, breakable: false,
  fill: if level == "flag" { wash },
  stroke: (left: if level == "flag" { 4pt + alarm } else { 0.5pt + rule }),
  body,
)

#let standings(rows) = table(
  columns: (2.3fr, 1.3fr, 1.4fr, 1.2fr, 1.3fr, 1.3fr, 3.6fr),
  align: (x, _) => horizon + if x in (1, 2, 3, 4) { right } else { left },
  table.header(
    ..("Policy", "Rounds T", "Regret", "A round, raw", "Common mix", "Trend", "Context mix").map(note),
  ),
  ..for row in rows {
    (wrapped(row.policy), row.rounds, row.regret, row.raw, strong(row.common), row.trend, mark(row.mark))
  },
)

#let curves(title, plot) = {
  let (width, height) = (6.9cm, 4cm)
  let at((x, y)) = (width * x / 100, height * (1 - y / 100))
  let caption(x, y, side, body) = place(
    dx: x, dy: y, box(width: 1.4cm, align(side, text(size: 8pt, fill: soft, body))),
  )
  strong(title)
  pad(left: 1.2cm, top: 6pt, bottom: 0.8cm, box(width: width, height: height, {
    for (y, label) in plot.y_ticks {
      place(line(start: at((0, y)), end: at((100, y)), stroke: 0.4pt + rule))
      caption(-1.55cm, at((0, y)).last() - 3pt, right, label)
    }
    for (x, label) in plot.x_ticks { caption(width * x / 100 - 0.7cm, height + 5pt, center, label) }
    for change in plot.changes {
      let period = change.kind == "period"
      let stroke = (paint: ink, thickness: 0.5pt, dash: if not period { "dotted" })
      place(line(start: at((change.x, 100 - change.length)), end: at((change.x, 100)), stroke: stroke))
      let (shift, side) = if period { (-1.4cm, right) } else { (1pt, left) }
      caption(width * change.x / 100 + shift, -8pt, side, change.text)
    }
    for x in plot.mix_moves { caption(width * x / 100 - 0.7cm, height - 6pt, center, "▲") }
    for (stretches, stroke) in plot.lines.zip(strokes) {
      for points in stretches.map(stretch => stretch.map(at)) {
        place(curve(stroke: stroke, curve.move(points.first()), ..points.map(curve.line)))
      }
    }
  }))
}

#let interval(pair) = box(width: 100%, height: 16pt, {
  let dot(at, radius, fill) = place(
    horizon, dx: at * 1% - radius, circle(radius: radius, fill: fill, stroke: 0.6pt + ink),
  )
  place(dx: pair.zero * 1%, line(angle: 90deg, length: 16pt, stroke: 0.5pt + soft))
  dot(pair.at.raw_diff, 3.2pt, white)
  if "adjusted_diff" in pair.at {
    let length = (pair.at.adjusted_high - pair.at.adjusted_low) * 1%
    place(horizon, dx: pair.at.adjusted_low * 1%, line(length: length, stroke: 1pt + ink))
    dot(pair.at.adjusted_diff, 1.7pt, ink)
  }
})

#set document(title: "Regret report " + data.run)
#set page(paper: "a4", margin: (x: 1.8cm, y: 2cm), footer: context note[
  Against the #data.comparator, with rewards in #data.bounds. Run #data.run.
  #h(1fr) #counter(page).display()
])
#set text(size: 10pt, fill: ink)
#set table(stroke: (_, _) => (bottom: 0.4pt + rule), inset: (x: 4pt, y: 4.5pt))
#set table.cell(breakable: false)
#show table: set text(size: 9pt)
#show heading: set block(above: 1.6em)

#text(size: 14pt, strong[Regret report]) #h(1fr) #note(data.period)
#v(-6pt)
#line(length: 100%, stroke: 1pt + ink)
#for (index, answer) in data.answers.enumerate() {
  panel(answer.level)[
    #note((flag: "▲ ", quiet: "◇ ").at(answer.level, default: "") + answer.question) \
    #text(size: if index == 0 { 15pt } else { 11.5pt }, strong(answer.lead))
    #if answer.detail != "" [\ #answer.detail]
  ]
}
#block(width: 100%, fill: luma(245), inset: 8pt, grid(
  columns: 4, column-gutter: 2em, row-gutter: 6pt,
  ..("Comparator", "Horizon, in all", "Reward bounds", "Gate").map(note),
  ..(data.comparator, data.horizon, data.bounds).map(strong), mark(data.gate),
))
#standings(data.policies)
#note[
  Common mix: regret a round, had the policy met the contexts of all policies pooled. #data.estimate
]

#block(breakable: false, above: 1.6em)[
  #grid(
    columns: (1fr, 1fr),
    curves("Cumulative regret", data.cumulative),
    curves("Regret a round, by window", data.per_round),
  )
  #for ((name, verdict), stroke) in data.legend.zip(strokes) {
    box(note[#box(baseline: -2.5pt, line(length: 18pt, stroke: stroke)) #name])
    if verdict != none and verdict.level == "flag" [ #mark(verdict)]
    h(1.2em, weak: true)
  }

  #note[
    Across: #data.time_axis. Both charts are raw. #data.mixes
    #if data.cumulative.changes != () [P marks a change in rewards, and μ a new μ version.]
    #if data.per_round.mix_moves != () [▲ marks a mix mismatched with the window before.]
  ]
]

#if data.differences != () [
  = Raw and adjusted differences
  #block(sticky: true, note[
    Regret a round, the first policy minus the second; the upright line is zero. ○ is raw. ● gives
    both the same context mix, with a 95% interval that takes μ as exact. Shown:
    #data.differences.len() of #data.differences.first().total, the most misleading first.
  ])
  #for pair in data.differences {
    panel(pair.mark.level)[
      #grid(columns: (1fr, 4.5cm), column-gutter: 1em, align: horizon)[
        #strong(wrapped(pair.a)) minus #strong(wrapped(pair.b)) #h(3pt) #mark(pair.mark) \
        #text(size: 9pt)[○ raw #pair.raw #h(1em) ● adjusted *#pair.adjusted* #h(1em) logged reward #pair.reward]
      ][#interval(pair)]
      #if pair.reason != "" { block(above: 6pt, note(pair.reason)) }
    ]
  }
]

#if data.segments != () [
  = Segments
  #block(sticky: true, note[
    Shown: #data.segments.len() of #data.segment_count, those with the most regret first. A heading’s
    verdict is against the other segments, and a row’s against the other policies in that segment.
  ])
  #for segment in data.segments {
    block(breakable: false)[
      #strong(segment.name): #segment.share #h(3pt) #mark(segment.mark)
      #v(-6pt)
      #standings(segment.policies)
    ]
  }
]

#if data.choices != () [
  = The costliest choices
  #block(sticky: true, note[These show where to act, and rank no policy. #data.mixes])
  #table(
    columns: (2fr, 2fr, 2fr, 2fr, auto, auto, auto),
    align: (x, _) => if x > 3 { right } else { left },
    table.header(..("Policy", "Context", "Played", "Best", "Rounds", "× gap", "= regret").map(note)),
    ..data.choices.flatten().map(wrapped),
  )
]

= Checks
#data.rows
#table(
  columns: (auto, auto, 1fr),
  ..for check in data.checks {
    let level = (warned: "warning", passed: "fine", skipped: "quiet").at(check.status)
    (check.name, mark((level: level, text: check.status)), check.message)
  },
)

= Assumptions
#list(..data.assumptions)
