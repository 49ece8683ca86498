import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'csv-parse/sync'
import fc from 'fast-check'
import { Parser } from 'htmlparser2'
import ICAL from 'ical.js'
import { expect, test } from 'vitest'
import { html } from '../../src/core/app/evaluation/html/markup.ts'
import { collectEpisodes } from '../../src/core/app/playing/collect.ts'
import { csvOf } from '../../src/core/data/write-table.ts'
import { planner } from '../schedule/support.ts'
import { ESCAPES, OBEYED, SEEDED, textWith } from './support.ts'

test('text in a page stays text, in an element and in an attribute', () => {
  fc.assert(
    fc.property(textWith('<script>', '</p>', '"', "'", '&lt;', '<!--', '\x1b', '\u202e'), (text) => {
      const [tags, texts]: [unknown[], string[]] = [[], []]
      const page = html`<p title="${text}">${[text]}</p>`.text
      new Parser({ onopentag: (...tag) => tags.push(tag.slice(0, 2)), ontext: (part) => texts.push(part) }).end(page)
      const seen = [...text].filter((character) => character === '\t' || !OBEYED.test(character)).join('')
      expect(tags).toEqual([['p', { title: seen }]])
      expect(texts.join('')).toBe(seen)
    }),
    SEEDED,
  )
})

test('no cell starts a formula, whichever separator a spreadsheet is set to, and only apostrophes are added', async () => {
  const cell = textWith(...'=+-@＝,;"\t\r\n ', 'SUM(A1)').map((text) => `${text}x`)
  await fc.assert(
    fc.asyncProperty(fc.array(cell, { minLength: 1 }), async (cells) => {
      const line = await csvOf([cells])
      const [read]: string[][] = parse(line, { record_delimiter: '\n' })
      const bare = (text: string) => text.replaceAll("'", '')
      expect(read.map(bare)).toEqual(cells.map(bare))
      for (const start of [...read, ...line.split(/[;\t\r\n]/)]) expect(start).not.toMatch(/^[ "]*[=+\-@＝]/)
    }),
    SEEDED,
  )
})

test('a name adds no line, escape or markup to a calendar', async () => {
  const { folder, workbench, request } = await planner()
  const name = `<a href="x">\r\nEND:VEVENT\rATTENDEE:mailto:x@example.com";ROLE=CHAIR:${ESCAPES}`
  const people = [name, 'Ada'].map((each) => ({
    name: each,
    role: 'founder',
    email: 'a@example.com',
  }))
  const [data, out] = [join(folder, 'people.json'), join(folder, 'plan.ics')]
  writeFileSync(data, JSON.stringify(people))
  const own = join(folder, 'event.json')
  const organizer = { name, email: 'o@example.com' }
  writeFileSync(own, JSON.stringify({ slots: ['2030-03-30T10:00'], organizer, location: name }))
  await collectEpisodes(workbench, { ...request, data, out: [out], settings: { 'schedule.event': own } })
  const text = readFileSync(out, 'utf8')
  expect(text.replaceAll('\r\n', '')).not.toMatch(OBEYED)
  const [event, ...more] = new ICAL.Component(ICAL.parse(text))
    .getAllSubcomponents('vevent')
    .map((each) => new ICAL.Event(each))
  expect(more).toEqual([])
  expect(event.attendees.map((each) => [each.getFirstValue(), each.getParameter('role')])).toEqual(
    new Array(2).fill(['mailto:a@example.com', undefined]),
  )
  expect(event.description).toMatch(/^[^<]*href[^<]*$/)
})
