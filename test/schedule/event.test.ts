import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { strFromU8, unzipSync } from 'fflate'
import ICAL from 'ical.js'
import { expect, test } from 'vitest'
import { collectEpisodes } from '../../src/core/app/playing/collect.ts'
import { lastShown } from '../../src/core/app/playing/episode-files.ts'
import { LiveSession } from '../../src/core/app/sessions/live.ts'
import { choiceOf, rateTurn } from '../../src/core/app/sessions/rate.ts'
import { until } from '../sessions/support.ts'
import { reins } from '../support/cli.ts'
import { openApp } from '../support/terminal-app.tsx'
import { csvOf, madeEvent, meetingsIn, violationsIn } from './checker.ts'
import { planner } from './support.ts'

async function eventOf(made) {
  const { folder, workbench, request } = await planner()
  const path = (name) => join(folder, name)
  const read = (name) => readFileSync(path(name), 'utf8')
  const settings = { 'schedule.event': path('event.json'), 'schedule.roster': request.data }
  function save(): void {
    writeFileSync(request.data, csvOf(made.people))
    writeFileSync(path('event.json'), JSON.stringify(made.event))
  }
  async function plan(more = {}, out = []) {
    save()
    const files = ['plan.csv', ...out].map(path)
    const { configured, episodes } = await collectEpisodes(workbench, {
      ...request,
      out: files,
      settings: { ...settings, ...more },
    })
    return { csv: read('plan.csv'), shown: await lastShown(configured, episodes[0].episode) }
  }
  save()
  return { folder, workbench, settings, path, read, save, plan, keep: { 'schedule.keep': path('plan.csv') } }
}

const eventsIn = (text) =>
  new ICAL.Component(ICAL.parse(text)).getAllSubcomponents('vevent').map((each) => new ICAL.Event(each))
const pair = (names, more = {}) => ({
  people: names.map((name) => ({ name, must_meet: '', availability: '', ...more[name] })),
  event: madeEvent(4, 2).event,
})

test.each([
  [40, 4],
  [40, 12],
  [41, 30],
  [500, 150],
])('a plan for %i people at %i tables breaks no rule, and leaves no table idle', async (size, tables) => {
  const made = madeEvent(size, tables, size + tables)
  const { csv, shown } = await (await eventOf(made)).plan()
  expect(violationsIn(csv, made)).toEqual([])
  expect(meetingsIn(csv).length).toBeGreaterThanOrEqual(Math.min(8 * tables, 3.2 * size))
  expect(JSON.stringify(shown)).not.toMatch(/chance|%/)
})

test('the checker sees a broken rule', async () => {
  const made = madeEvent(40, 12)
  const { csv } = await (await eventOf(made)).plan()
  const [, one, other] = meetingsIn(csv)[0].split('|')
  made.people.find(({ name }) => name === one).must_not_meet = other
  made.event.tables--
  expect(violationsIn(csv, made)).toEqual(expect.arrayContaining([`${one} meets a banned one`, 'too many at slot 0']))
})

test.each([4, 12, 20])(
  'at %i tables, a cancellation moves at most 2 other meetings, whoever cancels',
  async (tables) => {
    for (const who of [1, 7, 18, 33]) {
      const made = madeEvent(40, tables, who)
      const { plan, keep } = await eventOf(made)
      const before = meetingsIn((await plan()).csv).filter((each) => !each.split('|').includes(`Person ${who}`))
      made.people[who].rsvp = 'no'
      const { csv, shown } = await plan(keep)
      expect(violationsIn(csv, made)).toEqual([])
      expect(before.filter((each) => !meetingsIn(csv).includes(each)).length).toBeLessThanOrEqual(2)
      expect(shown[1].text).toMatch(new RegExp(`Cancelled: .*Person ${who}\\b`))
    }
  },
)

test('keeping a plan with nothing changed gives the same file, by the command too, and a newcomer gets a share', async () => {
  const made = madeEvent(40, 12)
  const { plan, keep, folder, read } = await eventOf(made)
  const { csv } = await plan()
  const args =
    'play schedule --data attendees.csv --set schedule.event=event.json --set schedule.keep=plan.csv --out plan.csv --seed 5'
  expect((await reins(args.split(' '), { cwd: folder })).stdout).toContain('96 kept, 0 changed, 0 cancelled and 0 new')
  expect(read('plan.csv')).toBe(csv)
  made.people.push({ ...made.people[4], name: 'Late', email: '', availability: '' })
  expect(violationsIn((await plan(keep)).csv, made)).toEqual([])
})

test('an edit by hand and a new venue reach the calendars', async () => {
  const made = pair(['Ada', 'Ben', 'Cy', 'Di'], { Ada: { must_meet: 'Ben' } })
  made.event.slots.length = 1
  const { plan, keep, path } = await eventOf(made)
  const partners = { Ada: 'Cy', Cy: 'Ada', Ben: 'Di', Di: 'Ben' }
  writeFileSync(
    path('plan.csv'),
    (await plan()).csv.replace(/^(\w+),(.*),\w+$/gm, (_, name, rest) => `${name},${rest},${partners[name]}`),
  )
  made.people[0].must_meet = ''
  expect((await plan(keep)).shown[1].text).toMatch(/0 kept, 0 changed, 2 cancelled and 2 new[\s\S]*New: Ada and Cy/)
  made.event.location = 'New Hall'
  expect((await plan(keep)).shown[1].text).toContain('0 kept, 2 changed, 0 cancelled and 0 new')
})

test('rules that cannot all hold are named, and no others', async () => {
  const made = madeEvent(40, 12)
  Object.assign(made.people[3], { availability: '14:30-15:30', must_meet: 'Person 8; Person 13; Person 19' })
  for (const who of [8, 13, 19]) made.people[who].availability = ''
  await expect((await eventOf(made)).plan()).rejects.toThrow(
    'the 2 slots that Person 3 has for them: Person 3 with Person 8, Person 3 with Person 13, Person 3 with Person 19. Drop one',
  )
  const apart = pair(['Ada', 'Ben'], { Ada: { must_meet: 'ben', availability: '1pm' }, Ben: { availability: '2pm' } })
  await expect((await eventOf(apart)).plan()).rejects.toThrow('never available together: Ada with Ben')
  await expect((await eventOf(pair(['Ada', 'Ben'], { Ada: { must_meet: 'Benn' } }))).plan()).rejects.toThrow(
    '"Benn" is not on the list',
  )
})

test('an invitation, its update and its cancellation are one event to a calendar library', async () => {
  const made = pair(['Ada', 'Ben', 'Cy'], {
    Ada: { must_meet: 'Ben', email: 'a@example.org' },
    Ben: { email: 'b@example.org', availability: '13:00' },
  })
  const { plan, keep, path, read } = await eventOf(made)
  async function message(folder, settings) {
    await plan(settings, ['all.zip', 'plan.ics'])
    const files = unzipSync(readFileSync(path('all.zip')))
    const text = strFromU8(files[`${folder}/Ada-and-Ben.ics`])
    const [{ uid, sequence, startDate, location, organizer, attendees, component }] = eventsIn(text)
    for (const whole of [read('plan.ics'), strFromU8(files['people/Ben.ics'])])
      expect(
        eventsIn(whole)
          .filter((each) => each.uid === uid)
          .map((each) => each.sequence),
      ).toEqual([sequence])
    const said = [component.parent.getFirstPropertyValue('method'), component.getFirstPropertyValue('status')]
    return { uid, summary: [...said, sequence, `${startDate}`, location, organizer, attendees.length].join(' ') }
  }
  const all = [await message('invitations')]
  made.people[1].availability = '16:30'
  all.push(await message('invitations', keep))
  made.people.splice(1, 1)
  all.push(await message('cancellations', keep))
  // A replan with no change is the same revision, so a forgotten export can be made up for.
  expect(await message('cancellations', keep)).toEqual(all[2])
  expect(new Set(all.map(({ uid }) => uid)).size).toBe(1)
  expect(all.map(({ summary }) => summary)).toEqual([
    'REQUEST CONFIRMED 0 2030-05-14T11:00:00Z Table 1 mailto:host@example.org 2',
    'REQUEST CONFIRMED 1 2030-05-14T14:30:00Z Table 1 mailto:host@example.org 2',
    'CANCEL CANCELLED 2 2030-05-14T14:30:00Z Table 1 mailto:host@example.org 2',
  ])
})

test.each([
  ['the same job', (a, b) => a.role === b.role],
  ['nothing in common', (a, b) => !a.interests.split(', ').some((topic) => b.interests.includes(topic))],
  ['an interest in games', (a, b) => a.interests.includes('games') && b.interests.includes('games')],
])('forty ratings that favour %s give the next plan more of that', async (_, likes) => {
  const made = madeEvent(40, 12)
  const { plan, workbench, settings } = await eventOf(made)
  const person = (name) => made.people.find((each) => each.name === name)
  const scoreOf = ({ csv }) => meetingsIn(csv).filter((each) => likes(...each.split('|').slice(1).map(person))).length
  const before = scoreOf(await plan())
  const live = LiveSession.start(workbench, { environment: 'schedule', policy: 'matching', settings })
  await until(live, () => live.state === 'waiting')
  const cells = live.blocks[0].rows.flatMap(({ label, cells }) =>
    cells.flatMap((cell) => (cell.rated && label < cell.text ? { label, ...cell } : [])),
  )
  for (const { label, text, rated } of cells.filter((_, at) => at % 2).slice(0, 40))
    rateTurn(
      workbench.workspace,
      live.record,
      choiceOf(live.record, rated.key, 'scheduler', rated.about, ''),
      'thumbs',
      Number(likes(person(label), person(text))),
    )
  live.close()
  expect(scoreOf(await plan())).toBeGreaterThan(before)
  expect(scoreOf(await plan({ 'schedule.taste': false }))).toBe(before)
})

test('the grid opens on the same plan as the command makes, and keys rate, pin, ban, swap and undo', async () => {
  const made = pair(['Ada', 'Ben', 'Cy', 'Di', 'Eve', 'Flo'])
  made.event.slots.length = 2
  made.event.tables = 3
  const { plan, workbench, settings, save } = await eventOf(made)
  const [{ rows }] = (await plan()).shown
  const { app, see } = openApp(workbench)
  app.sessions.start('matching', 'schedule', settings)
  const first = rows[0].cells[0].text
  await see(`Ada meets ${first} at Table`)
  const now = () => app.page.grid.rows.map(({ cells }) => cells.map(({ text }) => text))
  expect(app.page.grid.rows).toEqual(rows)
  await see(`✓${first}`, '+')
  await see(`*${first}`, 'p')
  await see('Undone', 'z')
  await see('rating is undone', 'z')
  expect(workbench.workspace.feedback.ratings()).toEqual([])
  await see('will not meet', 'b')
  await see('kept', 'R')
  expect(now()[0]).not.toContain(first)
  await see('Undone', 'z')
  await see(`▌${first}`, 'z')

  const before = now()
  const other = rows.findIndex(
    ({ label, cells }, at) => at > 0 && label !== first && cells[1].text !== first && before[0][1] !== cells[0].text,
  )
  await see('swap with this one', 's')
  app.page.row = other
  await see('Swapped Ada', 's')
  expect([now()[0][0], now()[other][0]]).toEqual([`*${before[other][0]}`, `*${first}`])

  app.page.live.send('publish')
  made.people.shift()
  save()
  await see('2 cancelled', 'U')
  expect(app.page.live.blocks[1].text).toMatch(/Cancelled: .*Ada/)
})

test('the page to print keeps names as text, and says nothing of who asked for whom', async () => {
  const made = pair(['<b>Ada</b>', 'Ben'], { Ben: { must_meet: '<b>Ada</b>' } })
  const { plan, read } = await eventOf(made)
  await plan({}, ['plan.html'])
  expect(read('plan.html')).toContain('Table 1<td dir="auto">')
  expect(read('plan.html')).not.toMatch(/<b>|must/)
})
