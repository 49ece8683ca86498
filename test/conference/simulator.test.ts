import { expect, test } from 'vitest'
import { Random } from '../../src/core/base/random.ts'
import { mean } from '../../src/core/base/statistics.ts'
import { describe } from '../../src/plugins/environments/conference/describe.ts'
import { drawScenario } from '../../src/plugins/environments/conference/scenario.ts'
import { drawAttendees } from '../../src/plugins/shared/conference/attendees.ts'
import { Conference } from '../../src/plugins/shared/conference/simulator.ts'

function party(...traits: object[]) {
  const [usual] = drawAttendees(1, new Random(0))
  return new Conference(traits.map((own) => ({ ...usual, energy: 0.8, mood: 0.5, introversion: 0.5, ...own })))
}
const [WELL, BADLY] = [() => 0, () => 1]

test('a meeting drains an introvert most, and a night restores energy but not all of the fatigue', () => {
  const conference = party({ introversion: 1 }, { introversion: 0 })
  const [shy, bold] = conference.conditions
  conference.hold([[0, 1]], WELL)
  expect(shy.energy).toBeLessThan(bold.energy)
  expect(bold.energy).toBeLessThan(0.8)
  conference.hold([[0, 1]], WELL)
  const evening = shy.energy
  conference.hold([[0, 1]], WELL)
  expect(shy.burntOut).toBe(true)
  expect(shy.energy).toBeGreaterThan(evening)
  expect(shy.fatigue).toBeGreaterThan(0)
})

test('how a meeting goes changes mood and contacts, and those change later chances', () => {
  const [good, bad] = [WELL, BADLY].map((luck) => {
    const conference = party({}, {}, {})
    conference.hold([[0, 1]], luck)
    conference.hold([[1, 2]], luck)
    return conference
  })
  expect([good.mutualContacts([0, 2]), bad.mutualContacts([0, 2])]).toEqual([1, 0])
  expect(good.conditions[0].mood).toBeGreaterThan(0.5)
  expect(bad.conditions[0].mood).toBeLessThan(0.5)
  expect(good.chance([0, 2])).toBeGreaterThan(bad.chance([0, 2]))
})

test('nobody can be booked twice, and the score is the weighted sum of its parts', () => {
  const conference = party({}, {}, {}, {})
  expect(() =>
    conference.hold(
      [
        [0, 1],
        [1, 2],
      ],
      WELL,
    ),
  ).toThrow('booked twice')
  conference.hold([[0, 1]], WELL)
  const satisfaction = (1 - Math.exp(-1 / 3)) / 2
  expect(conference.scores().score).toBeCloseTo(0.4 * satisfaction + 0.3 * 1 + 0.2 * 1 + 0.1 * 0.5)
})

test('about half of all meetings are worth having, and one scenario is described in many ways', () => {
  const random = new Random(1)
  const scenarios = Array.from({ length: 500 }, () => drawScenario(random))
  expect(Math.abs(mean(scenarios.map(({ apparent }) => Number(apparent >= 0.5))) - 0.5)).toBeLessThan(0.1)
  expect(new Set(Array.from({ length: 20 }, () => describe(scenarios[0].facts, random))).size).toBe(20)
})
