/** A plan as a page to print: each slot's meetings, and a card for each person. */
import { agendasOf, type Plan, partnerIn } from './plan.ts'
import { Scorer } from './scorer.ts'

const STYLE = `body { font: 11pt/1.4 system-ui, sans-serif; max-width: 50em; margin: 2em auto }
section { break-inside: avoid } h1:not(:first-of-type) { break-before: page }
table { border-collapse: collapse; width: 100% } td { border-top: 1px solid #bbb; padding: 0.2em 1em 0.2em 0 }`

const asText = (text: string) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`)

function section(title: string, rows: (string | undefined)[][]): string {
  const cells = (row: (string | undefined)[]) =>
    row.flatMap((cell) => (cell === undefined ? [] : `<td dir="auto">${asText(cell)}`))
  const body =
    rows.length > 0 ? `<table>${rows.map((row) => `\n<tr>${cells(row).join('')}`).join('')}</table>` : '<p>No meetings.'
  return `<section><h2 dir="auto">${asText(title)}</h2>${body}</section>`
}

export function pageOf(plan: Plan): string {
  const { event, roster, bookings } = plan
  const scorer = new Scorer(roster, plan.weights)
  const slots = event.slots.map(({ label }, at) =>
    section(
      label,
      bookings.flatMap(({ slot, pair, table }) =>
        slot === at ? [[table, ...pair.map((who) => roster.guests[who].name)]] : [],
      ),
    ),
  )
  const cards = agendasOf(plan).map((agenda, who) => {
    const rows = agenda
      .filter((booking) => booking !== undefined)
      .map((booking) => {
        const { name, role, title = role, company } = roster.guests[partnerIn(booking, who)]
        return [
          event.slots[booking.slot].label,
          booking.table,
          [name, title, company].filter(Boolean).join(', '),
          scorer.reason(booking.pair, false),
        ]
      })
    return section(roster.guests[who].name, rows)
  })
  const title = asText([event.name ?? 'Meetings', event.location, event.timeZone].filter(Boolean).join(' · '))
  const head = `<!doctype html>\n<meta charset="utf-8">\n<title>${title}</title>\n<style>${STYLE}</style>`
  return `${[head, `<h1>${title}</h1>`, ...slots, '<h1>For each person</h1>', ...cards].join('\n')}\n`
}
