import { afterEach, expect, test, vi } from 'vitest'
import type { ValueType } from '../../src/core/compute/onnx/graph.ts'
import { sessionOptions } from '../../src/core/compute/onnx/session-options.ts'

afterEach(() => vi.unstubAllEnvs())

function optionsFor(rows: number | string, width: number) {
  const type: ValueType = { type: 'float32', shape: [rows, width] }
  const product = { op: 'Gemm', inputs: ['x', 'weight'], outputs: ['y'], attributes: {} }
  return sessionOptions('cpu', [product], new Map(Object.entries({ x: type, y: type })))
}

test('only a graph with enough work gets more than one thread', () => {
  vi.stubEnv('REINS_THREADS', '3')
  const threads = [optionsFor(1, 256), optionsFor(256, 256), optionsFor('rows', 64), optionsFor('rows', 2048)]
  expect(threads.map(({ intraOpNumThreads }) => intraOpNumThreads)).toEqual([1, 3, 1, 3])
})

test('memory is planned only for shapes that never change', () => {
  expect([optionsFor(8, 64).enableMemPattern, optionsFor('rows', 64).enableMemPattern]).toEqual([true, false])
})
