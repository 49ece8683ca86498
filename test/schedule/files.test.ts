import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'csv-parse/sync'
import ICAL from 'ical.js'
import { expect, test, vi } from 'vitest'
import { collectEpisodes, recallEpisode } from '../../src/core/app/playing/collect.ts'
import { lastShown } from '../../src/core/app/playing/episode-files.ts'
import { LiveSession } from '../../src/core/app/sessions/live.ts'
import { packagePath } from '../../src/core/base/package.ts'
import { readAvailability } from '../../src/plugins/shared/conference/roster/availability.ts'
import { readRoster } from '../../src/plugins/shared/conference/roster/roster.ts'
import { planner, USUAL } from './support.ts'

const EXAMPLE = readFileSync(packagePath('data', 'attendees.csv'), 'utf8')
const START = { 'schedule.start': '2030-03-30' }

const eventsIn = (file: string) =>
  new ICAL.Component(ICAL.parse(readFileSync(file, 'utf8')))
    .getAllSubcomponents('vevent')
    .map((each) => new ICAL.Event(each))

test.each([
  ['day 1; day 2 morning', '1234'],
  ['Day 1, Day 2 AM', '1234'],
  ['days 1 and 3, mornings', '17'],
  ['day 1 morning, evening, day 3 - afternoon', '138'],
  ['morning of day 2, evening of day 3', '49'],
  ['day 2 to day 3', '456789'],
  ['slots 1–3, 7', '1237'],
  ['2;4', '24'],
  ['all except evenings', '124578'],
  ['day 1 but not morning; day 3', '23789'],
  ['mornings; not day 2', '17'],
])('the availability "%s" is the slots %s', (typed, slots) => {
  expect(readAvailability(typed, USUAL).map((slot) => slot + 1)).toEqual([...slots].map(Number))
})

test.each([
  'day 4',
  '0',
  '5-2',
  'none',
  'Monday',
  'day 1 3pm',
  'day 2 slot 1',
  'day 1 except day 1',
  'not day 1; day 2',
  '?',
])('the availability "%s" is refused, not guessed at', (typed) =>
  expect(() => readAvailability(typed, USUAL)).toThrow(`the availability "${typed}"`),
)

test('every fault of a list is reported at once, with its row', async () => {
  const { workbench, request } = await planner(
    'Our guests\nName,Role,Energy,Availability\nAda,founder,,\n\n ada ,wizard,,day 4\nBen,sales,7,\nCy,sales,1,1,2\n',
  )
  const { message } = await collectEpisodes(workbench, request).catch((error) => error)
  expect(message.split('\n').slice(1)).toEqual([
    expect.stringContaining('row 5: the availability "day 4" names day 4'),
    expect.stringContaining('row 5: the name "ada" is a duplicate of row 3'),
    expect.stringContaining('row 6: the energy "7"'),
    expect.stringContaining('row 7: it has 5 cells'),
  ])
})

test('a list reads as a European spreadsheet saves it', async () => {
  const { request } = await planner(
    '\uFEFFFull name;Role;Mood (0-1);Energy\r\nZoë;Investors;0,9;80 %\r\nBo;Researcher;;\r\n',
  )
  expect((await readRoster(request.data)).guests).toMatchObject([
    { name: 'Zoë', role: 'investor', mood: 0.9, energy: 0.8 },
    { name: 'Bo', role: 'research', available: { length: 9 } },
  ])
})

test('the grid, the sheet and the calendar hold the same meetings', async () => {
  const { folder, workbench, request } = await planner(EXAMPLE)
  const out = [join(folder, 'plan.csv'), join(folder, 'plan.ics')]
  const { configured, episodes } = await collectEpisodes(workbench, { ...request, out, settings: START })
  const rows: string[][] = parse(readFileSync(out[0]), { bom: true, from: 2 })
  const inSheet = rows.flatMap(([name, ...cells]) =>
    cells.slice(-9).flatMap((other, slot) => {
      const day = ['03-30', '03-31', '04-01'][Math.floor(slot / 3)]
      return /^(rest|away)$/.test(other) || other < name
        ? []
        : `2030-${day}T${10 + 4 * (slot % 3)}:00:00 ${name} and ${other}`
    }),
  )
  expect(inSheet.length).toBeGreaterThan(20)
  expect(
    eventsIn(out[1])
      .map(({ startDate, summary }) => `${startDate} ${summary}`)
      .sort(),
  ).toEqual(inSheet.sort())
  const [grid] = await lastShown(configured, episodes[0].episode)
  expect(grid.rows.map(({ cells }) => cells.map(({ text }) => text.replace('·', 'rest')))).toEqual(
    rows.map((row) => row.slice(-9)),
  )

  const ids = eventsIn(out[1]).map(({ uid }) => uid)
  await collectEpisodes(workbench, { ...request, out, settings: { ...START, 'schedule.minutes': 45 } })
  expect(eventsIn(out[1]).map(({ uid }) => uid)).toEqual([...new Set(ids)])
})

test('awkward names are safe in a spreadsheet and whole in a calendar, across a change of the clocks', async () => {
  const long = `O'Neil, Jr.; \\ ${'会議😀'.repeat(12)}`
  const { folder, workbench, request } = await planner(
    `name,role,email,availability\n=1+1,founder,a@example.com,"1,4"\n"${long}",investor,b@example.com,\n`,
  )
  const out = [join(folder, 'plan.csv'), join(folder, 'plan.ICS')]
  const settings = { ...START, 'schedule.timeZone': 'Europe/Paris' }
  await collectEpisodes(workbench, { ...request, out, settings }, 'greedy-plain')
  expect(readFileSync(out[0], 'utf8').match(/.=1\+1/gs)).toEqual(new Array(3).fill("'=1+1"))
  const events = eventsIn(out[1])
  expect(events.map(({ startDate }) => `${startDate}`)).toEqual(['2030-03-30T09:00:00Z', '2030-03-31T08:00:00Z'])
  expect(events[0].summary).toBe(`=1+1 and ${long}`)
  // They may be listed only beside an organizer.
  expect(events[0].attendees).toEqual([])
  for (const line of readFileSync(out[1], 'utf8').split('\r\n')) expect(Buffer.byteLength(line)).toBeLessThan(76)
})

test('an export that cannot be made writes nothing, and never replaces the list', async () => {
  const { folder, workbench, request } = await planner(EXAMPLE)
  const [sheet, calendar] = [join(folder, 'plan.csv'), join(folder, 'plan.ics')]
  const writing = (out: string[]) => collectEpisodes(workbench, { ...request, out })
  await expect(writing([request.data])).rejects.toThrow('would replace the data')
  await expect(writing(['plan.pdf'])).rejects.toThrow('End its name in .csv or .ics')
  await expect(collectEpisodes(workbench, { ...request, tasks: 2, out: [sheet] }, 'greedy')).rejects.toThrow(
    'one episode',
  )
  await expect(writing([sheet, calendar])).rejects.toThrow('--set schedule.start=')
  expect(existsSync(sheet)).toBe(false)
})

test('a person books the meetings by key, and exports what they made', async () => {
  const { folder, workbench, request } = await planner('name,role,availability\nAda,founder,1-2\nBen,investor,\n')
  const settings = { 'schedule.roster': request.data }
  const session = LiveSession.start(workbench, { environment: 'schedule', policy: 'you', settings })
  for (const label of ['rest', 'first']) {
    const choice = await vi.waitUntil(() => session.choice, { interval: 5, timeout: 20_000 })
    expect(JSON.stringify(session.blocks)).toContain('Who meets')
    choice.choose(choice.options.findIndex((option) => option.label === label))
    await vi.waitUntil(() => session.choice !== choice, { interval: 5, timeout: 20_000 })
  }
  await vi.waitUntil(() => session.state === 'ended', { interval: 5, timeout: 20_000 })
  await recallEpisode(workbench, { ...request, out: [join(folder, 'mine.csv')] })
  expect(readFileSync(join(folder, 'mine.csv'), 'utf8')).toContain('Ada,founder,rest,Ben,away')
})
