// Lays out the parts that report/document.py defines.
#let data = json(bytes(sys.inputs.document))
#let (ink, soft, rule) = (rgb("#1d2430"), rgb("#586170"), rgb("#dde1e7"))
#let (alarm, wash) = (rgb("#9a3412"), rgb("#fdf4ec"))

// A long name may break at its joints, or else anywhere. An option never breaks.
#let wrapped(words) = {
  show regex("--[a-z][a-z-]*"): box
  words
    .replace(regex("[!-~]{16,}"), name => name.text.replace(regex("[_/]"), m => m.text + sym.zws))
    .replace(regex("[!-~]{28,}"), name => name.text.clusters().join(sym.zws))
}
#let note(body) = text(size: 8.5pt, fill: soft, body)
#let mark(verdict) = if verdict == none {} else if verdict.level == "flag" {
  text(fill: alarm, weight: "bold", "▲ " + wrapped(verdict.text))
} else if verdict.level == "warning" {
  text(fill: alarm, "△ " + wrapped(verdict.text))
} else {
  note((partial: "△ ", quiet: "◇ ", fine: "").at(verdict.level) + wrapped(verdict.text))
}
#let content(cell) = {
  if cell.value == none { wrapped(cell.text) } else { box(cell.text) }
  if cell.text != "" and cell.mark != none { linebreak() }
  mark(cell.mark)
  if cell.note != "" and (cell.text != "" or cell.mark != none) { linebreak() }
  if cell.note != "" { text(size: 7.5pt, fill: soft, wrapped(cell.note)) }
}

#let lay-out-query(part) = par(note[#part.lead: #raw(part.sql)])

#let lay-out-table(part) = {
  if part.title != "" { heading(level: 2, wrapped(part.title)) }
  let last = part.headings.len() - 1
  let width(column) = {
    let longest = calc.max(..part.rows.map(row => {
      let cell = row.cells.at(column)
      let words = cell.text + if cell.mark != none { cell.mark.text + "    " }
      calc.max(words.clusters().len(), cell.note.clusters().len() * 0.8)
    }))
    (calc.clamp(longest, 7, if column != last { 22 } else if part.numbers == () { 100 } else { 40 }) + 2) * 1fr
  }
  table(
    columns: range(last + 1).map(width),
    align: (x, _) => horizon + if x in part.numbers { right } else { left },
    inset: (x, _) => (rest: 4pt, left: if x - 1 in part.numbers and x not in part.numbers { 10pt } else { 4pt }),
    table.header(..part.headings.map(name => note(wrapped(name)))),
    ..for row in part.rows {
      row.cells.map(cell => table.cell(
        fill: if row.flagged { wash } else if cell.shade != none {
          rgb("#427ec4").transparentize(100% - 60% * cell.shade)
        },
        content(cell),
      ))
    },
  )
  if part.note != "" { par(note(wrapped(part.note))) }
  if part.rest != none { lay-out-query(part.rest) }
}

#let lay-out-charts(part) = block(breakable: false, {
  grid(
    columns: (1fr,) * calc.max(part.charts.len(), 2), column-gutter: 8pt,
    ..part.charts.map(chart => strong(chart.title) + image(bytes(chart.svg), format: "svg", width: 100%)),
  )
  for key in part.legend {
    box(baseline: -1pt, image(bytes(data.swatches.at(key.style)), format: "svg", width: 16pt))
    note[~#wrapped(key.name) #mark(key.mark)]
    h(1.2em, weak: true)
  }
  par(note(part.note))
})

#let lay-out(part) = if part.kind == "table" {
  lay-out-table(part)
} else if part.kind == "charts" {
  lay-out-charts(part)
} else if part.kind == "download" {
  lay-out-query((lead: "To export these", sql: part.sql))
} else if part.kind == "query" {
  lay-out-query(part)
} else if part.kind == "facts" {
  block(width: 100%, fill: luma(245), inset: 8pt, grid(
    columns: part.items.len(), column-gutter: 2em, row-gutter: 6pt,
    ..part.items.map(((name, _)) => note(name)), ..part.items.map(((_, cell)) => content(cell)),
  ))
} else {
  if part.text != "" { par(wrapped(part.text)) }
  list(..part.points.map(wrapped))
}

#set document(title: "Regret report " + data.run)
#set page(paper: "a4", margin: (x: 1.8cm, y: 2cm), footer: context note[
  #text(size: 7pt)[#data.basis Run #data.run.]
  #h(1fr) #counter(page).display()
])
#set text(size: 10pt, fill: ink)
#set table(stroke: (_, _) => (bottom: 0.4pt + rule), inset: (x: 4pt, y: 4pt))
#set table.cell(breakable: false)
#show table: set text(size: 8.5pt)
#show heading: set block(above: 1.6em)
#show heading.where(level: 2): set text(size: 10pt)

#text(size: 14pt, strong[Regret report]) #h(1fr) #note(data.title)
#v(-6pt)
#line(length: 100%, stroke: 1pt + ink)
#for (index, answer) in data.answers.enumerate() {
  let flagged = answer.level == "flag"
  block(
    width: 100%, inset: (x: 8pt, y: 6pt), spacing: 3pt, breakable: false,
    fill: if flagged { wash }, stroke: (left: if flagged { 4pt + alarm } else { 0.5pt + rule }),
  )[
    #note((flag: "▲ ", quiet: "◇ ").at(answer.level, default: "") + answer.question) \
    #text(size: if index == 0 { 15pt } else { 11.5pt }, strong(wrapped(answer.lead))) \
    #wrapped(answer.detail)
  ]
}
#lay-out(data.policies)
#par(note(data.terms))
#let lay-out-section(section) = heading(section.title) + section.blocks.map(lay-out).join()
#data.sections.map(lay-out-section).join()
#pagebreak()
#text(size: 14pt, strong[Appendix])
#data.appendix.map(lay-out-section).join()
