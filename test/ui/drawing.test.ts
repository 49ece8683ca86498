import fc from 'fast-check'
import { renderToString, Text } from 'ink'
import { createElement } from 'react'
import stringWidth from 'string-width'
import { expect, test } from 'vitest'
import { lineChart } from '../../src/ui/charts/line-chart.ts'
import { shortNumber } from '../../src/ui/charts/series.ts'
import { sparkline } from '../../src/ui/charts/sparkline.ts'
import { fit, wrap } from '../../src/ui/text/lines.ts'
import { plain } from '../../src/ui/text/style.ts'

const curveOf = (values: number[]) => ({ steps: values.map((_, index) => index + 1), values })

test('a sparkline shows the shape of tiny values, and of a whole long run, and never reaches the line above', () => {
  expect(
    sparkline(
      [0, 1, 2, 3, 4, 5].map((value) => value * 1e-6),
      20,
    ),
  ).toBe('▁▂▃▄▅▆')
  expect(sparkline([...new Array(50_000).fill(1), ...new Array(50_000).fill(0)], 4)).toBe('▆▆▁▁')
})

test('a chart of a falling learning rate goes from top left to bottom right, with labels that are not 0', () => {
  const lines = lineChart([{ curve: curveOf([6e-5, 5e-5, 4e-5, 3e-5, 2e-5]), paint: plain }], 40, 6)
  expect(lines[0]).toMatch(/^ 6\.0e-5 ┤[⠁-⣿]+ +$/)
  expect(lines[4]).toMatch(/^ 2\.0e-5 ┤ +[⠁-⣿]+$/)
  expect(lines[5]).toMatch(/step 1 ─+ 5$/)
})

test('a chart fills exactly its area whatever the values, NaN and infinities included', () => {
  fc.assert(
    fc.property(fc.array(fc.float(), { maxLength: 200 }), fc.integer({ min: 30, max: 150 }), (values, width) => {
      const lines = lineChart([{ curve: curveOf([0.5, ...values]), paint: plain }], width, 7)
      expect(lines.map((line) => line.length)).toEqual(new Array(7).fill(width))
      for (const value of values) expect(shortNumber(value).length).toBeLessThanOrEqual(7)
    }),
  )
})

test('wrapping keeps every character and stays within the width, for wide ones too', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'word', ' ', '\n', '語', '🙂', 'é', '👩‍💻'), maxLength: 60 })
  fc.assert(
    fc.property(text, fc.integer({ min: 4, max: 30 }), (words, width) => {
      const lines = wrap(words, width)
      expect(lines.join('').replace(/\s/g, '')).toBe(words.replace(/\s/g, ''))
      for (const line of lines) expect(stringWidth(line)).toBeLessThanOrEqual(width)
      expect(stringWidth(fit(lines.join(''), width))).toBe(width)
    }),
    { numRuns: 500 },
  )
})

test('the screen tests run the Ink that ships, which leaves a style as it was written', () => {
  const styled = '\x1b[1;7mword\x1b[0m'
  expect(renderToString(createElement(Text, null, styled))).toBe(styled)
})
