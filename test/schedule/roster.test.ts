import { join } from 'node:path'
import { expect, test } from 'vitest'
import { options } from '../../src/plugins/environments/schedule/options.ts'
import { readAvailability } from '../../src/plugins/shared/conference/roster/availability.ts'
import { readRoster } from '../../src/plugins/shared/conference/roster/roster.ts'
import { readEvent } from '../../src/plugins/shared/conference/slots.ts'
import { temporaryFolder } from '../support/cli.ts'

const fileWith = (name, text) => join(temporaryFolder({ [name]: text }), name)
const eventIn = (text) => readEvent(options.parse({ event: fileWith('event.yaml', text) }))
const rosterIn = (text, reading) => readRoster(fileWith('people.csv', text), reading)
/** Tuesday and Wednesday, at 10:00, 11:00, 13:00 and 14:00. */
const TWO_DAYS = `minutes: 45\nslots:\n${[14, 15].flatMap((day) => [10, 11, 13, 14].map((hour) => `  - 2030-05-${day} ${hour}:00\n`)).join('')}`

test.each([
  ['13:00-15:00', '3478'],
  ['1–3 p.m.', '3478'],
  ['11-2pm', '2367'],
  ['10:00 to 11:30', '15'],
  ['10.00-12.00', '1256'],
  ['from 11 to 2', '2367'],
  ['between 1pm and 2pm', '37'],
  ['after noon', '3478'],
  ['before 11am, after 2pm', '1458'],
  ['after 11am and before 2pm', '2367'],
  ['1pm onwards', '3478'],
  ['10:00, 14:00', '1458'],
  ['not 11:30-13:15', '1458'],
  ['Tuesday', '1234'],
  ['Tue 1-3pm; Wed morning', '3456'],
  ['Tuesday 10:00 AM, Wednesday 2:00 PM', '18'],
  ['Tue-Wed afternoons', '3478'],
  ['May 15', '5678'],
  ['14th of May, 10:00-12:00', '12'],
  ['2030-05-15T13:00', '7'],
  ['day 2 13:00-14:00', '7'],
  ['all day except 13:00', '124568'],
  ['slots 1-2', '12'],
  ['before 2pm and after 11am', '2367'],
  ['morning until 11am', '15'],
  ['Tue morning (10-11am)', '1'],
  ['afternoon after 2pm', '48'],
  ['morning, 2-3pm', '124568'],
  ['any time but 13:00', '124568'],
  ['18:00-20:00', ''],
])('at an event, the availability "%s" is the slots %s', async (typed, slots) => {
  expect(
    readAvailability(typed, await eventIn(TWO_DAYS))
      .map((slot) => slot + 1)
      .join(''),
  ).toBe(slots)
})

test.each([
  '1-3',
  'Friday',
  '12:15',
  '15:00-13:00',
  '5/14',
  '25:00',
  'probably',
  'after 11am, but only Tue',
  'busy Tue morning, free Wed',
  'not Tue, only Wed',
  'arriving at 1pm Tue',
  'N/A',
])('"%s" is refused there', async (typed) => {
  const event = await eventIn(TWO_DAYS)
  expect(() => readAvailability(typed, event)).toThrow(`the availability "${typed}"`)
})

test.each([
  ['slots: [2030-05-14T13:00, 2030-05-14T13:15]', 'begins before'],
  ['slots: [2030-02-30T13:00]', 'is no time'],
  ['slots: [13:00]', 'write each as'],
  ['slots: [2030-05-14T13:00]\ntabels: 3', 'tabels'],
  ['slots: [2030-05-14T13:00]\ntimezone: Paris', 'name a zone'],
  ['{"slots": [', 'Mend'],
])('the event %j is refused', (text, message) => expect(eventIn(text)).rejects.toThrow(message))

test.each([
  [
    'Luma',
    'name,first_name,last_name,email,approval_status,ticket_name,Role\nA One,A,One,a@x.org,approved,S,CTO\nC,C,,c@x.org,waitlist,S,\nB Two,B,Two,b@x.org,approved,S,',
  ],
  [
    'Eventbrite',
    'Order #,First Name,Last Name,Email,Attendee #,Attendee Status,Job Title\n1,A,One,a@x.org,7,Checked In,CTO\n2,C,,c@x.org,8,Not Attending,\n3,B,Two,b@x.org,9,Attending,',
  ],
  [
    'Meetup',
    'Name\tUser ID\tTitle\tEvent Host\tRSVP\tGuests\tRSVPed on\nA One\tu1\tCTO\tNo\tYes\t\t2030\nC\tu2\t\tNo\tNo\t\t2030\nB Two\tu3\t\tYes\tYes\t1\t2030',
  ],
  [
    'pretix',
    'Order code,Status,Email,Attendee name,Attendee name: Given name,Attendee email,Job title\nX,paid,o@x.org,A One,A,a@x.org,CTO\nY,canceled,o@x.org,C,C,,\nZ,paid,o@x.org,B Two,B,,',
  ],
  [
    'Google Forms',
    'Timestamp,Email Address,What is your name?,Will you attend?,Your role\n1,c@x.org,C,"Yes, I\'ll be there",\n2,a@x.org,A One,Yes,CTO\n3,b@x.org,B Two,Yes,\n4,c@x.org,C,"No, sorry",',
  ],
])('an export in the layout of %s is read with its RSVPs', async (_, text) => {
  const { guests, notes } = await rosterIn(text)
  expect(guests).toMatchObject([{ name: 'A One', title: 'CTO' }, { name: 'B Two' }])
  expect(notes).toEqual(['Not booked, by their status: C.'])
})

test('a column that may matter is asked about, and the advice works', async () => {
  const text = 'name,Keep away from (conflicts),Arriving at\nAda,,2pm\nBen,,'
  await expect(rosterIn(text)).rejects.toThrow("--set schedule.ignore='Keep away from (conflicts)'")
  expect((await rosterIn(text, { ignore: ['Keep away from (conflicts)', 'arriving at'] })).guests).toHaveLength(2)
  await expect(rosterIn('name,status\nAda,yes\nBen,VIP')).rejects.toThrow('row 3: the status "VIP"')
})

test('two people of one name are told apart, and a ban on that name holds for both', async () => {
  const text =
    'name,email,must_meet,Who would you rather not meet?\nKim,k@x.org,,\nKim,l@x.org,,\nAda,,l@x.org,\nBen,,,kim'
  expect(await rosterIn(text)).toMatchObject({
    guests: [{ name: 'Kim (k@x.org)' }, { name: 'Kim (l@x.org)' }, {}, {}],
    must: [[2, 1]],
    mustNot: [
      [3, 0],
      [3, 1],
    ],
  })
})

test.each([
  'When are you unable to attend?',
  "Which times don't work for you?",
  'Times you are NOT free',
  'unavailable',
])('the column "%s" says when someone is away', async (heading) => {
  const { guests } = await rosterIn(`name,${heading}\nAda,Tue\nBen,always available`, {
    event: await eventIn(TWO_DAYS),
  })
  expect(guests.map(({ available }) => available.join(''))).toEqual(['4567', '01234567'])
})

test.each(['Who do you never want to meet?', 'Do not pair with', 'Exclude', 'must_not_meet'])(
  'the column "%s" bans',
  async (heading) => {
    expect(await rosterIn(`name,${heading}\nAda,Ben\nBen,`)).toMatchObject({ mustNot: [[0, 1]], wishes: [] })
  },
)

test.each([
  ['name,Availability (times you can NOT make)\nAda,1\nBen,', 'may matter'],
  ['Timestamp,name,email,rsvp\n1,Robert,r@x.org,yes\n2,Bob,r@x.org,no\n3,Cy,,yes', 'under another name'],
  ['name,rsvp\nAda,No problem\nBen,yes', 'does not say'],
])('%j is asked about', (text, message) => expect(rosterIn(text)).rejects.toThrow(message))

test.each([
  'Timestamp,name,rsvp\n1,Ann,yes\n2,Bo,yes\n3,Cy,yes\n4,Ann,no',
  'name,status,rsvp\nAnn,cancelled,yes\nBo,paid,yes\nCy,paid,yes',
])('whoever has cancelled in %j is not booked', async (text) => {
  expect((await rosterIn(text)).guests.map(({ name }) => name)).toEqual(['Bo', 'Cy'])
})

test("pretix's second company, and the order's email where the attendee has none", async () => {
  const text = 'Email,Attendee name,Attendee email,Company,Company\no@x.org,Ann,,Own,\no@x.org,Bo,b@x.org,Own,Payer'
  expect((await rosterIn(text)).guests).toMatchObject([
    { email: 'o@x.org', company: 'Own' },
    { email: 'b@x.org', company: 'Own' },
  ])
})
