import fc from 'fast-check'
import { expect, test } from 'vitest'
import { axisOf } from '../../src/ui/charts/axis.ts'
import { PALETTE } from '../../src/ui/text/style.ts'

test('ticks are round, and the axis holds every value', () => {
  expect([...axisOf(0.031, 0.71, 9).labels.values()]).toEqual(['0', '0.2', '0.4', '0.6', '0.8'])
  expect([...axisOf(-3.5, -0.2, 9, {}).labels.values()]).toEqual(['1', '0.1', '0.01', '0.001', '1.0e-4'])
  const value = fc.double({ min: -1e30, max: 1e30, noNaN: true })
  fc.assert(
    fc.property(value, value, fc.integer({ min: 2, max: 50 }), (one, other, rows) => {
      const [least, most] = [Math.min(one, other), Math.max(one, other)]
      const { low, high, labels } = axisOf(least, most, rows)
      expect(low <= least && high >= most).toBe(true)
      for (const [row, label] of labels) expect(row >= 0 && row < rows && label.length <= 7, label).toBe(true)
    }),
    { seed: 1, numRuns: 500 },
  )
})

test('every colour reads on white and on black', () => {
  for (const paint of PALETTE) {
    const cube = Number(/38;5;(\d+)m/.exec(paint('x'))[1]) - 16
    const [red, green, blue] = [36, 6, 1].map((size) => {
      const level = Math.floor(cube / size) % 6
      return level && (((55 + 40 * level) / 255 + 0.055) / 1.055) ** 2.4
    })
    const luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    expect(Math.min(1.05 / (luminance + 0.05), (luminance + 0.05) / 0.05)).toBeGreaterThan(3)
  }
})
